//! Key agreement on P-256, and AES-GCM over the packets of a connection.

use aes_gcm::aead::consts::U16;
use aes_gcm::aes::Aes256;
use aes_gcm::{AeadInOut, AesGcm, KeyInit};
use base64::prelude::{BASE64_STANDARD, Engine};
use hkdf::Hkdf;
use p256::elliptic_curve::sec1::ToSec1Point;
use p256::{PublicKey, SecretKey};
use sha2::Sha256;

use super::{Fault, random};

pub type Key = [u8; 32];
/// HTCondor's nonces are 16 bytes, not the usual 12.
pub type Cipher = AesGcm<Aes256, U16>;
pub const NONCE_BYTES: usize = 16;
pub const TAG_BYTES: usize = 16;

pub fn derive(secret: &[u8], salt: &[u8], purpose: &str) -> Key {
    let mut key = Key::default();
    // It fails only for far longer keys.
    let _ = Hkdf::<Sha256>::new(Some(salt), secret).expand(purpose.as_bytes(), &mut key);
    key
}

/// Encrypts `bytes[start..]` and appends the tag.
pub fn seal(
    cipher: &Cipher,
    nonce: [u8; NONCE_BYTES],
    context: &[u8],
    bytes: &mut Vec<u8>,
    start: usize,
) -> Result<(), Fault> {
    let tag = cipher
        .encrypt_inout_detached(&nonce.into(), context, (&mut bytes[start..]).into())
        .map_err(|_| Fault::TooLarge)?;
    bytes.extend_from_slice(&tag);
    Ok(())
}

pub fn open<'a>(cipher: &Cipher, nonce: [u8; NONCE_BYTES], context: &[u8], sealed: &'a mut [u8]) -> Option<&'a [u8]> {
    let (text, tag) = sealed.split_last_chunk_mut::<TAG_BYTES>()?;
    cipher.decrypt_inout_detached(&nonce.into(), context, (&mut *text).into(), &(*tag).into()).ok()?;
    Some(text)
}

pub struct KeyPair(SecretKey);

impl KeyPair {
    pub fn generate() -> Result<Self, Fault> {
        loop {
            if let Ok(secret) = SecretKey::from_slice(&random::<32>()?) {
                return Ok(Self(secret));
            }
        }
    }

    pub fn public(&self) -> String {
        BASE64_STANDARD.encode(self.0.public_key().to_sec1_point(false))
    }

    pub fn agree(&self, theirs: &str) -> Result<Key, Fault> {
        let point =
            BASE64_STANDARD.decode(theirs.trim()).ok().and_then(|bytes| PublicKey::from_sec1_bytes(&bytes).ok());
        let point = point.ok_or(Fault::Malformed("the public key is no point of P-256"))?;
        let shared = p256::ecdh::diffie_hellman(self.0.to_nonzero_scalar(), point.as_affine());
        Ok(derive(shared.raw_secret_bytes(), b"htcondor", "keygen"))
    }
}

/// Both directions of one connection.
pub struct Channel {
    cipher: Cipher,
    /// Of all that was sent and received in the clear. The first packet each way vouches for them.
    digests: [[u8; 32]; 2],
    sending: Direction,
    receiving: Direction,
}

#[derive(Default)]
struct Direction {
    iv: [u8; NONCE_BYTES],
    packets: u32,
}

impl Direction {
    fn next_nonce(&mut self) -> Result<[u8; NONCE_BYTES], Fault> {
        let step = u128::from(self.packets) << 96;
        self.packets = self.packets.checked_add(1).ok_or(Fault::Malformed("the connection has used up its nonces"))?;
        Ok(u128::from_be_bytes(self.iv).wrapping_add(step).to_be_bytes())
    }
}

impl Channel {
    pub fn new(key: &Key, iv: [u8; NONCE_BYTES], sent: [u8; 32], received: [u8; 32]) -> Self {
        Self {
            cipher: Cipher::new(key.into()),
            digests: [sent, received],
            sending: Direction { iv, packets: 0 },
            receiving: Direction::default(),
        }
    }

    /// `header` makes a packet's header from the length of what follows it.
    pub fn seal(&mut self, header: impl Fn(usize) -> [u8; 5], payload: &[u8]) -> Result<Vec<u8>, Fault> {
        let first = self.sending.packets == 0;
        let (iv, digests) =
            if first { (&self.sending.iv[..], self.digests.as_flattened()) } else { (&[][..], &[][..]) };
        let header = header(iv.len() + payload.len() + TAG_BYTES);
        let (mut packet, context) = ([&header, iv, payload].concat(), [digests, &header].concat());
        let start = packet.len() - payload.len();
        seal(&self.cipher, self.sending.next_nonce()?, &context, &mut packet, start).map(|()| packet)
    }

    pub fn open<'a>(&mut self, header: &[u8], mut body: &'a mut [u8]) -> Result<&'a [u8], Fault> {
        let (mut context, first_context) = (header, self.receiving.packets == 0);
        let long_context;
        if first_context {
            let (iv, rest) = body.split_first_chunk_mut().ok_or(Fault::Short)?;
            (self.receiving.iv, body) = (*iv, rest);
            long_context = [&self.digests[1], &self.digests[0], header].concat();
            context = &long_context;
        }
        open(&self.cipher, self.receiving.next_nonce()?, context, body)
            .ok_or(Fault::Malformed("a packet fails its integrity check"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cedar::unhex;

    /// The values were checked against real daemons.
    #[test]
    fn keys_and_packets_are_htcondors() {
        let [client, server] = [0x11, 0x22].map(|byte| KeyPair(SecretKey::from_slice(&[byte; 32]).unwrap()));
        let key = client.agree(&server.public()).unwrap();
        assert_eq!(key[..], unhex("210c3e339c3a5e9743e64f7cf478cc963d37d96b613c885117a5cc1da41af6c5"));
        let sent = unhex("9fda9a30ff820da497c92577a29a9aca32c2810d1f933c67570afc105d81b454").try_into().unwrap();
        let received = unhex("df9d550f08164d2acea4e95a81aed260faaf042d525f3143043149a52f7ad142").try_into().unwrap();
        let iv = unhex("ffffffff0405060708090a0b0c0d0e0f").try_into().unwrap();
        let (mut ours, mut theirs) =
            (Channel::new(&key, iv, sent, received), Channel::new(&key, [0; 16], received, sent));
        for (plain, packet) in [
            (
                "0000000000000005",
                "0100000028 ffffffff0405060708090a0b0c0d0e0f 0bb33de6e1844fd8 bcc0e7714eaee7b68ec9ffa1040ac490",
            ),
            ("0000000000000003616200", "010000001b 7c6e3036e49c841f314257 2595899779656cd094fbf9ebc812b653"),
        ] {
            let mut sealed = ours.seal(|length| [1, 0, 0, 0, length as u8], &unhex(plain)).unwrap();
            assert_eq!(sealed, unhex(packet));
            let (header, body) = sealed.split_at_mut(5);
            assert_eq!(theirs.open(header, body).unwrap(), unhex(plain));
        }
        assert!(theirs.open(&[1, 0, 0, 0, 20], &mut [0; 20]).is_err());
    }
}
