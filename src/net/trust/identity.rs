//! What a certificate allows, by the URIs among its alternative names.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use x509_parser::prelude::{GeneralName, X509Certificate};

const SCHEME: &str = "supercollector";
/// All that is not plain in both a URI and a file's name.
pub const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// Reports this pool, and may feed and ask its leaf.
    Pool(String),
    /// Passes on this pool's reports, or with None, any pool's.
    Relay(Option<String>),
    Reader,
    /// A reader who may also forget pools.
    Operator,
}

impl Role {
    fn parse(uri: &str) -> Option<Self> {
        let (scheme, rest) = uri.split_once(':')?;
        let name = |text| Some(percent_decode_str(text).decode_utf8().ok()?.into_owned());
        match rest.split_once(':') {
            _ if !scheme.eq_ignore_ascii_case(SCHEME) => None,
            Some(("pool", pool)) => name(pool).map(Self::Pool),
            Some(("relay", "*")) => Some(Self::Relay(None)),
            Some(("relay", pool)) => name(pool).map(Some).map(Self::Relay),
            None if rest == "reader" => Some(Self::Reader),
            None if rest == "operator" => Some(Self::Operator),
            _ => None,
        }
    }
}

/// As a URI.
impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pool(pool) => write!(f, "{SCHEME}:pool:{}", utf8_percent_encode(pool, ESCAPED)),
            Self::Relay(Some(pool)) => write!(f, "{SCHEME}:relay:{}", utf8_percent_encode(pool, ESCAPED)),
            Self::Relay(None) => write!(f, "{SCHEME}:relay:*"),
            Self::Reader => write!(f, "{SCHEME}:reader"),
            Self::Operator => write!(f, "{SCHEME}:operator"),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Identity {
    pub subject: String,
    roles: Vec<Role>,
    /// It names a host, so a client can check it.
    pub can_serve: bool,
}

impl Identity {
    pub(super) fn of(certificate: &X509Certificate<'_>) -> Self {
        let extension = certificate.subject_alternative_name().ok().flatten();
        let names = extension.iter().flat_map(|extension| &extension.value.general_names);
        let role = |name: &GeneralName<'_>| if let GeneralName::URI(uri) = name { Role::parse(uri) } else { None };
        Self {
            subject: certificate.subject().to_string(),
            can_serve: names.clone().any(|name| matches!(name, GeneralName::DNSName(_) | GeneralName::IPAddress(_))),
            roles: names.filter_map(role).collect(),
        }
    }

    pub fn is_pool(&self, pool: &str) -> bool {
        self.roles.iter().any(|role| matches!(role, Role::Pool(own) if own == pool))
    }

    pub fn may_report(&self, pool: &str) -> bool {
        let relays =
            |role: &Role| matches!(role, Role::Relay(listed) if listed.as_ref().is_none_or(|name| name == pool));
        self.is_pool(pool) || self.roles.iter().any(relays)
    }

    pub fn may_report_any(&self) -> bool {
        self.roles.iter().any(|role| matches!(role, Role::Pool(_) | Role::Relay(_)))
    }

    /// A pool's certificate may name a host, for its shards. That does not make it another pool's parent.
    pub fn must_shun(&self, server: &Self) -> bool {
        let is_other_pool = |role: &Role| matches!(role, Role::Pool(pool) if !self.is_pool(pool));
        self.may_report_any() && !server.roles.is_empty() && server.roles.iter().all(is_other_pool)
    }

    pub fn may_read(&self) -> bool {
        self.roles.contains(&Role::Reader) || self.is_operator()
    }

    pub fn is_operator(&self) -> bool {
        self.roles.contains(&Role::Operator)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_survives_a_uri_and_none_becomes_a_wildcard() {
        for name in ["chem", "*", "a:b c%2A", "Física"] {
            for role in [Role::Pool(name.into()), Role::Relay(Some(name.into()))] {
                assert_eq!(Role::parse(&role.to_string()), Some(role));
            }
        }
        for uri in ["spiffe://example/operator", "supercollector:operator:x", "supercollector:pool", "x:reader"] {
            assert_eq!(Role::parse(uri), None, "{uri}");
        }
    }
}
