//! IDTOKENS: JSON web tokens whose signature never travels, but is the secret that both sides prove
//! they know.

use std::cmp::Reverse;
use std::io;
use std::path::Path;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use super::cipher::{Key, derive};
use super::codec::Fields;
use super::{Rights, random, unix_time};
use crate::base::files;

/// The key's name in the tokens that we make, whatever its file is called.
const OWN_KEY_NAME: &str = "supercollector";
/// The key of a token that names none, and of a server that lists none.
const DEFAULT_KEY_NAME: &str = "POOL";
const MIN_KEY_BYTES: usize = 16;
const MAX_FILE_BYTES: u64 = 64 << 10;

pub struct SigningKey {
    master: Key,
    /// HTCondor's own tools name a key by its file.
    file_name: String,
    pub trust_domain: String,
}

/// What a good token grants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grant {
    pub rights: Rights,
    pub expires: i64,
}

impl Grant {
    pub const NONE: Self = Self { rights: Rights::NONE, expires: i64::MAX };

    pub fn rights_now(self) -> Rights {
        if self.expires == i64::MAX || unix_time() < self.expires { self.rights } else { Rights::NONE }
    }
}

impl SigningKey {
    /// `file` is in the form of HTCondor's own key files.
    pub fn new(file: &[u8], file_name: &str, trust_domain: Option<String>) -> Self {
        let plain: Vec<_> =
            file.iter().zip([0xde, 0xad, 0xbe, 0xef].iter().cycle()).map(|(byte, mask)| byte ^ mask).collect();
        let master =
            derive(&plain.repeat(if file_name == DEFAULT_KEY_NAME { 2 } else { 1 }), b"htcondor", "master jwt");
        // A sender picks its token by trust domain, so each key needs one of its own.
        let own_domain = || format!("supercollector-{}", BASE64.encode(&derive(&master, b"", "trust domain")[..6]));
        Self { trust_domain: trust_domain.unwrap_or_else(own_domain), master, file_name: file_name.into() }
    }

    pub fn load(path: &Path, trust_domain: Option<String>) -> io::Result<Self> {
        let file = files::read_small(path, MAX_FILE_BYTES)?;
        if file.len() < MIN_KEY_BYTES {
            return Err(io::Error::other(format!(
                "a key needs at least {MIN_KEY_BYTES} bytes; `supercollector token` makes one"
            )));
        }
        Ok(Self::new(&file, &path.file_name().unwrap_or_default().to_string_lossy(), trust_domain))
    }

    pub(super) fn names(&self) -> String {
        format!("{OWN_KEY_NAME},{}", self.file_name)
    }

    /// A secret for another use than signing.
    pub fn secret_for(&self, purpose: &str) -> Key {
        derive(&self.master, b"supercollector", purpose)
    }

    fn sign(&self, text: &[u8]) -> Vec<u8> {
        let mac = Hmac::<Sha256>::new_from_slice(&self.master);
        mac.map(|mac| mac.chain_update(text).finalize().into_bytes().to_vec()).unwrap_or_default()
    }

    pub fn issue(&self, subject: &str, levels: &[String], lifetime: Option<i64>) -> io::Result<String> {
        let scope: Vec<_> = levels.iter().map(|level| format!("condor:/{level}")).collect();
        let subject =
            if subject.contains('@') { subject.to_owned() } else { format!("{subject}@{}", self.trust_domain) };
        let (id, now) = (BASE64.encode(random::<16>()?), unix_time());
        let mut claims =
            json!({"iat": now, "iss": self.trust_domain, "jti": id, "scope": scope.join(" "), "sub": subject});
        lifetime.into_iter().for_each(|seconds| claims["exp"] = json!(now + seconds));
        let text = [json!({"alg": "HS256", "kid": OWN_KEY_NAME}), claims]
            .map(|part| BASE64.encode(part.to_string()))
            .join(".");
        Ok(format!("{text}.{}", BASE64.encode(self.sign(text.as_bytes()))))
    }

    /// The signature that the holder of this token must know, and what the token grants if it does.
    pub(super) fn examine(&self, text: &[u8], subject: &[u8]) -> Result<(Vec<u8>, Grant), &'static str> {
        let [_, claims] = header_and_claims(text).ok_or("its token is no JSON web token")?;
        let expires = expiry(&claims);
        // Without a scope, a token is not narrowed.
        let rights =
            claims.get("scope").map_or(Rights::ALL, |scope| Rights::of_scope(scope.as_str().unwrap_or_default()));
        if claims["sub"].as_str().map(str::as_bytes) != Some(subject) {
            Err("its token is for another identity")
        } else if expires <= unix_time() {
            Err("its token has expired")
        } else {
            Ok((self.sign(text), Grant { rights, expires }))
        }
    }
}

fn header_and_claims(text: &[u8]) -> Option<[Value; 2]> {
    let mut parts =
        text.split(|&byte| byte == b'.').map(|part| serde_json::from_slice(&BASE64.decode(part).ok()?).ok());
    Some([parts.next()??, parts.next()??])
}

fn expiry(claims: &Value) -> i64 {
    claims.get("exp").map_or(i64::MAX, |time| time.as_f64().unwrap_or_default() as i64)
}

/// A token that we hold.
pub struct Token {
    pub(super) text: String,
    pub(super) signature: Vec<u8>,
    pub(super) subject: String,
    issuer: String,
    key_name: String,
    issued: i64,
    expires: i64,
}

impl Token {
    /// From a file, or from the files of a directory, where those that hold no tokens are passed over.
    pub fn load_all(path: &Path) -> io::Result<Vec<Self>> {
        if !path.is_dir() {
            return Self::load_file(path);
        }
        let (mut tokens, mut cause) = (Vec::new(), "the directory holds no file".to_owned());
        for file in files::in_directory(path)? {
            match Self::load_file(&file) {
                Ok(more) => tokens.extend(more),
                Err(error) => cause = format!("{}: {error}", file.file_name().unwrap_or_default().display()),
            }
        }
        if tokens.is_empty() { Err(io::Error::other(cause)) } else { Ok(tokens) }
    }

    /// A file has a token on each line, and may have comments.
    fn load_file(path: &Path) -> io::Result<Vec<Self>> {
        let file = files::read_text(path, MAX_FILE_BYTES)?;
        let lines = file.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let tokens = lines.map(Self::parse).collect::<Option<Vec<_>>>().filter(|tokens| !tokens.is_empty());
        tokens.ok_or_else(|| io::Error::other("each line must be one token, as condor_token_create prints it"))
    }

    fn parse(line: &str) -> Option<Self> {
        let (text, signature) = line.rsplit_once('.')?;
        let [header, claims] = header_and_claims(text.as_bytes())?;
        Some(Self {
            text: text.into(),
            signature: BASE64.decode(signature).ok()?,
            subject: claims["sub"].as_str()?.into(),
            issuer: claims["iss"].as_str()?.into(),
            key_name: header["kid"].as_str().unwrap_or(DEFAULT_KEY_NAME).into(),
            issued: claims["iat"].as_i64().unwrap_or_default(),
            expires: expiry(&claims),
        })
    }

    /// Best first for the server that made this `decision`. None is left out, since a server never checks the issuer.
    pub(super) fn ranked<'a>(tokens: &'a [Self], decision: &Fields) -> Vec<&'a Self> {
        let mut tokens: Vec<_> = tokens.iter().collect();
        tokens.sort_by_key(|token| {
            (token.has_expired(), !token.key_is_known(decision), !token.is_for(decision), Reverse(token.issued))
        });
        tokens
    }

    /// The end of a sentence which says that the token was refused.
    pub(super) fn likely_flaw(&self, decision: &Fields) -> String {
        if self.has_expired() {
            ", which has expired".into()
        } else if !self.key_is_known(decision) {
            format!(", whose key {} it does not have; ask the pool for a new token", self.key_name)
        } else if !self.is_for(decision) {
            format!(", which is for the trust domain {}", self.issuer)
        } else {
            ", which may be revoked".into()
        }
    }

    fn has_expired(&self) -> bool {
        self.expires <= unix_time()
    }

    fn key_is_known(&self, decision: &Fields) -> bool {
        let names = decision.text("IssuerKeys").unwrap_or(DEFAULT_KEY_NAME.into());
        names.split([',', ' ']).any(|name| name == self.key_name)
    }

    fn is_for(&self, decision: &Fields) -> bool {
        decision.text("TrustDomain").as_ref() == Some(&self.issuer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cedar::unhex;
    use crate::classad::AdText;

    #[test]
    fn signatures_are_htcondors() {
        let key = SigningKey::new(&(0..32).collect::<Vec<_>>(), "POOL", None);
        let text = b"eyJhbGciOiJIUzI1NiIsImtpZCI6IlBPT0wifQ.eyJpc3MiOiJ4IiwianRpIjoiMSIsInN1YiI6ImFAeCJ9";
        let signature = unhex("c3d77b43fd419359837d55d144b388c283bc6ef0cacb134f527cfe699d008b5a");
        assert_eq!(key.examine(text, b"a@x"), Ok((signature, Grant { rights: Rights::ALL, expires: i64::MAX })));
        assert!(key.examine(text, b"b@x").is_err());
    }

    #[test]
    fn the_best_token_is_the_newest_that_the_server_has_the_key_of() {
        let token = |subject: &str, key: &str, issuer: &str, issued: i64, expires: i64| {
            let parts = [json!({"kid": key}), json!({"sub": subject, "iss": issuer, "iat": issued, "exp": expires})];
            Token::parse(&format!("{}.AAAA", parts.map(|part| BASE64.encode(part.to_string())).join("."))).unwrap()
        };
        let tokens = [
            token("expired", "new", "here", 9, 1),
            token("lost key", "POOL", "here", 8, i64::MAX),
            token("elsewhere", "new", "there", 7, i64::MAX),
            token("older", "other", "here", 1, i64::MAX),
            token("best", "new", "here", 2, i64::MAX),
        ];
        let lines = [r#"IssuerKeys = "new, other""#, r#"TrustDomain = "here""#];
        let decision = Fields(AdText::from_lines(lines.into_iter().map(Vec::from)).unwrap());
        let order: Vec<_> = Token::ranked(&tokens, &decision).iter().map(|token| token.subject.as_str()).collect();
        assert_eq!(order, ["best", "older", "elsewhere", "lost key", "expired"]);
    }

    #[test]
    fn a_token_grants_its_scope_until_it_expires() {
        let key = SigningKey::new(&[7; 32], "key", None);
        let grant = |level: &str, lifetime| {
            let token = Token::parse(&key.issue("chem", &[level.into()], lifetime).unwrap()).unwrap();
            key.examine(token.text.as_bytes(), token.subject.as_bytes()).map(|(_, grant)| grant.rights)
        };
        assert_eq!(grant("ADVERTISE_STARTD", Some(60)), Ok(Rights::STARTD.with(Rights::READ)));
        assert_eq!(grant("SOMETHING_ELSE", None), Ok(Rights::NONE));
        assert_eq!(grant("DAEMON", Some(0)), Err("its token has expired"));
        assert_eq!(Grant { rights: Rights::ALL, expires: 1 }.rights_now(), Rights::NONE);
    }
}
