//! Who may do what on HTCondor's port.

use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;

use super::rights::Rights;
use super::token::SigningKey;

/// The other end of a connection.
#[derive(Clone, Copy)]
pub struct Peer {
    pub address: SocketAddr,
    /// It is on this host, under an account that is not one of ours.
    pub is_outsider: bool,
}

#[derive(Default)]
pub struct Policy {
    /// These need no token.
    pub allowed: Vec<IpNet>,
    pub key: Option<SigningKey>,
    /// With neither of the above, let everyone in.
    pub insecure: bool,
}

impl Policy {
    pub fn has_credentials(&self) -> bool {
        self.key.is_some() || !self.allowed.is_empty()
    }

    pub fn takes_ads(&self) -> bool {
        self.has_credentials() || self.insecure
    }

    /// What a peer may do without a token.
    pub fn rights_of(&self, peer: IpAddr) -> Rights {
        let peer = peer.to_canonical();
        if self.allowed.iter().any(|network| network.contains(&peer)) || (self.insecure && !self.has_credentials()) {
            Rights::ALL
        } else if peer.is_loopback() {
            Rights::READ
        } else {
            Rights::NONE
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rights_follow_the_address_and_the_credentials() {
        let rights = |allowed: &[&str], keyed: bool, insecure| {
            let key = keyed.then(|| SigningKey::new(&[7; 32], "key", None));
            let policy =
                Policy { allowed: allowed.iter().map(|network| network.parse().unwrap()).collect(), key, insecure };
            ["127.0.0.1", "::ffff:192.0.2.7", "198.51.100.1"].map(|peer| policy.rights_of(peer.parse().unwrap()))
        };
        let [none, read, all] = [Rights::NONE, Rights::READ, Rights::ALL];
        assert_eq!(rights(&[], false, false), [read, none, none]);
        assert_eq!(rights(&[], false, true), [all, all, all]);
        assert_eq!(rights(&["192.0.2.0/24"], false, true), [read, all, none]);
        assert_eq!(rights(&["127.0.0.1/32"], false, false), [all, none, none]);
        assert_eq!(rights(&[], true, true), [read, none, none]);
        assert_eq!(rights(&["192.0.2.0/24"], true, false), [read, all, none]);
    }
}
