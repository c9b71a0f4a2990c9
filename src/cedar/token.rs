//! IDTOKENS: JSON web tokens whose signature never travels, but is the secret that both sides prove
//! they know.

use std::io;
use std::path::Path;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use super::cipher::{Key, derive};
use super::{Rights, random, unix_time};
use crate::files;

/// The key's name in the tokens that we make, whatever its file is called.
const OWN_KEY_NAME: &str = "supercollector";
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
        let master = derive(&plain.repeat(if file_name == "POOL" { 2 } else { 1 }), b"htcondor", "master jwt");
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
        let claims = claims(text).ok_or("its token is no JSON web token")?;
        let expires = claims.get("exp").map_or(i64::MAX, |time| time.as_f64().unwrap_or_default() as i64);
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

fn claims(text: &[u8]) -> Option<Value> {
    serde_json::from_slice(&BASE64.decode(text.split(|&byte| byte == b'.').nth(1)?).ok()?).ok()
}

/// A token that we hold.
pub struct Token {
    pub(super) text: String,
    pub(super) signature: Vec<u8>,
    pub(super) subject: String,
    pub(super) issuer: String,
}

impl Token {
    /// A file has a token on each line, and may have comments.
    pub fn load_all(path: &Path) -> io::Result<Vec<Self>> {
        let file = files::read_text(path, MAX_FILE_BYTES)?;
        let lines = file.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let tokens = lines.map(Self::parse).collect::<Option<Vec<_>>>().filter(|tokens| !tokens.is_empty());
        tokens.ok_or_else(|| io::Error::other("each line must be one token, as condor_token_create prints it"))
    }

    fn parse(line: &str) -> Option<Self> {
        let (text, signature) = line.rsplit_once('.')?;
        let claims = claims(text.as_bytes())?;
        let [subject, issuer] = ["sub", "iss"].map(|name| claims[name].as_str().map(String::from));
        Some(Self { text: text.into(), signature: BASE64.decode(signature).ok()?, subject: subject?, issuer: issuer? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cedar::unhex;

    #[test]
    fn signatures_are_htcondors() {
        let key = SigningKey::new(&(0..32).collect::<Vec<_>>(), "POOL", None);
        let text = b"eyJhbGciOiJIUzI1NiIsImtpZCI6IlBPT0wifQ.eyJpc3MiOiJ4IiwianRpIjoiMSIsInN1YiI6ImFAeCJ9";
        let signature = unhex("c3d77b43fd419359837d55d144b388c283bc6ef0cacb134f527cfe699d008b5a");
        assert_eq!(key.examine(text, b"a@x"), Ok((signature, Grant { rights: Rights::ALL, expires: i64::MAX })));
        assert!(key.examine(text, b"b@x").is_err());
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
