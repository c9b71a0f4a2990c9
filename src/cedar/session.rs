//! Sessions without a table: all that one holds is sealed into its id. So they cost no memory, and
//! they outlive a restart, after which a sender would otherwise lose a whole round of updates.

use aes_gcm::KeyInit;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};

use super::cipher::{self, Cipher, Key, NONCE_BYTES};
use super::token::Grant;
use super::{Fault, Rights, random};

/// Ids of sessions that hold no secret, and are good at any leaf.
const OPEN_PREFIX: &str = "open:";
const OPEN_FORWARDER_PREFIX: &str = "open-forwarder:";
/// Names the layout of a sealed id.
const SEALED_PREFIX: &str = "sealed1:";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Session {
    pub key: Option<Key>,
    pub grant: Grant,
    /// It is a collector, which loses an update whenever its connection is closed.
    pub forwarder: bool,
}

impl Session {
    pub const RAW: Self = Self { key: None, grant: Grant::NONE, forwarder: false };
}

pub struct SessionSeal(Cipher);

impl SessionSeal {
    pub fn new(secret: &[u8]) -> Self {
        Self(Cipher::new(&cipher::derive(secret, b"supercollector", "session ids").into()))
    }

    /// An id travels in the clear, so without a key to prove it, the grant is left out.
    pub(super) fn id(&self, session: &Session) -> Result<String, Fault> {
        let nonce = random::<NONCE_BYTES>()?;
        let Some(key) = session.key else {
            let prefix = if session.forwarder { OPEN_FORWARDER_PREFIX } else { OPEN_PREFIX };
            return Ok(format!("{prefix}{}", BASE64.encode(nonce)));
        };
        let Grant { rights, expires } = session.grant;
        let mut bytes = [&nonce[..], &key, &expires.to_be_bytes(), &[rights.0, session.forwarder.into()]].concat();
        cipher::seal(&self.0, nonce, b"", &mut bytes, NONCE_BYTES)?;
        Ok(format!("{SEALED_PREFIX}{}", BASE64.encode(bytes)))
    }

    pub(super) fn open(&self, id: &str) -> Option<Session> {
        let forwarder = id.starts_with(OPEN_FORWARDER_PREFIX);
        if forwarder || id.starts_with(OPEN_PREFIX) {
            return Some(Session { forwarder, ..Session::RAW });
        }
        let mut bytes = BASE64.decode(id.strip_prefix(SEALED_PREFIX)?).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk_mut()?;
        let (key, rest) = cipher::open(&self.0, *nonce, b"", sealed)?.split_first_chunk()?;
        let [expires @ .., rights, forwarder] = <[u8; 10]>::try_from(rest).ok()?;
        let grant = Grant { rights: Rights(rights), expires: i64::from_be_bytes(expires) };
        Some(Session { key: Some(*key), grant, forwarder: forwarder == 1 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_secret_opens_an_id_and_a_keyless_one_grants_nothing() {
        let session =
            Session { key: Some([3; 32]), grant: Grant { rights: Rights::ALL, expires: 99 }, forwarder: true };
        let id = SessionSeal::new(b"one").id(&session).unwrap();
        assert_eq!([b"one", b"two"].map(|secret| SessionSeal::new(secret).open(&id)), [Some(session), None]);
        let keyless = SessionSeal::new(b"one").id(&Session { key: None, ..session }).unwrap();
        assert_eq!(SessionSeal::new(b"two").open(&keyless), Some(Session { forwarder: true, ..Session::RAW }));
    }
}
