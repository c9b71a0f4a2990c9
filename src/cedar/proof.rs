//! The exchange in which two sides prove that they know a token's signature.

use hmac::{Hmac, KeyInit, Mac};
use sha1::Sha1;

use super::cipher::derive;
use super::codec::{Fields, Reader, Writer};
use super::commands::MAX_HANDSHAKE_BYTES as LIMIT;
use super::stream::{Socket, Stream};
use super::token::{Grant, SigningKey, Token};
use super::{Fault, random};

/// Its bit among the methods of authentication.
pub(super) const TOKEN: i64 = 2048;

const SERVER_NAME: &[u8] = b"condor@password";
const OK: i64 = 0;
const FAILED: i64 = -1;

/// A constant of the protocol.
const SEED: [u128; 16] = [
    0x3e4a502047d5f4e5dc7c69bb5210cbb6,
    0x167add8084f7dd9ef3ad2cca71d283dd,
    0x114a4fbb7b1ee90adfa862c44304de54,
    0x73a3172f735c2cbb6e775b5d40d39fac,
    0xe873182523f9252b623be0d4b167a3a8,
    0x040cacfee9ee3da02c0abbf4d9d8b11f,
    0x89004c943923ce5d9508bb3f04bc66a3,
    0xfa20a13a416c5e6f4e0d3187d45fc783,
    0x35c5e485db2c5a3717970cc26e7b6b9d,
    0x1965b47a67df77a31f22f08a6c0ba570,
    0x97a21a9ca7c60424f72739ab5cb915a4,
    0x185bd109828e35e42108ab851c08a3df,
    0xfde0e3b06f3d3938cdad6df6ef9a6f6d,
    0xc2cb74f0228512eb7a3d6823010684b0,
    0x15c12ac3014c4f9f938e384dad1e3bd7,
    0x45ff8c141fd70b465ba8af5d1b98b4b1,
];

struct Prover(Hmac<Sha1>);

impl Prover {
    fn new(signature: &[u8], token: &[u8]) -> Result<Self, Fault> {
        let salt = [SEED.map(u128::to_be_bytes).as_flattened(), token].concat();
        Hmac::new_from_slice(&derive(signature, &salt, "master ka")).map(Self).map_err(|_| Fault::TooLarge)
    }

    fn of_server(&self, [client, server]: [&[u8]; 2], [client_nonce, server_nonce]: [&[u8]; 2]) -> Hmac<Sha1> {
        self.0.clone().chain_update([client, b" ", server, b"\0", client_nonce, server_nonce].concat())
    }

    fn of_client(&self, client: &[u8], server_nonce: &[u8]) -> Hmac<Sha1> {
        self.0.clone().chain_update([client, b"\0", server_nonce].concat())
    }
}

fn write_name<'w>(writer: &'w mut Writer, name: &[u8]) -> &'w mut Writer {
    writer.int(name.len() as i64).string(name)
}

fn read_name<'a>(reader: &mut Reader<'a>) -> Result<&'a [u8], Fault> {
    reader.int().and_then(|_| reader.string())
}

/// The server's side. Returns who the peer is and what it may do.
pub async fn demand(stream: &mut Stream<impl Socket>, key: &SigningKey) -> Result<(String, Grant), Fault> {
    let chosen = stream.read(LIMIT).await?.int()? & TOKEN;
    stream.send(|writer| writer.int(chosen)).await?;
    if chosen == 0 {
        return Err(Fault::denied("it offers no token; make one with `supercollector token`"));
    }
    let mut hello = stream.read(LIMIT).await?;
    let (status, client) = (hello.int()?, read_name(&mut hello)?.to_vec());
    let (token, client_nonce) = (hello.string()?, hello.blob()?.to_vec());
    let examined = if status == OK { key.examine(token, &client) } else { Err("it has no token for our trust domain") };
    let (prover, grant) = match examined {
        Ok((signature, grant)) => (Prover::new(&signature, token)?, grant),
        Err(cause) => {
            stream
                .send(|writer| write_name(write_name(writer.int(FAILED), b""), b"").blob(b"").blob(b"").blob(b""))
                .await?;
            return Err(Fault::denied(cause));
        }
    };
    let nonce = random::<256>()?;
    let proof = prover.of_server([&client, SERVER_NAME], [&client_nonce, &nonce]).finalize().into_bytes();
    stream
        .send(|writer| {
            write_name(write_name(writer.int(OK), &client), SERVER_NAME).blob(&client_nonce).blob(&nonce).blob(&proof)
        })
        .await?;

    let mut reply = stream.read(LIMIT).await?;
    let (_status, _name, _nonce) = (reply.int()?, read_name(&mut reply)?, reply.blob()?);
    prover
        .of_client(&client, &nonce)
        .verify_slice(reply.blob()?)
        .map_err(|_| Fault::denied("its token was not signed with our key"))?;
    // No key follows: it comes from the key exchange.
    stream.send(|writer| writer.int(0)).await?;
    Ok((String::from_utf8_lossy(&client).into_owned(), grant))
}

/// The client's side, once the method is agreed. `decision` is the server's.
pub async fn present(stream: &mut Stream<impl Socket>, token: &Token, decision: &Fields) -> Result<(), Fault> {
    let (name, nonce) = (token.subject.as_bytes(), random::<256>()?);
    stream.send(|writer| write_name(writer.int(OK), name).string(token.text.as_bytes()).blob(&nonce)).await?;

    let mut reply = stream.read(LIMIT).await?;
    if reply.int()? != OK {
        return Err(Fault::Denied(format!("it refused the token{}", token.likely_flaw(decision))));
    }
    let (_name, server, _nonce) = (read_name(&mut reply)?, read_name(&mut reply)?, reply.blob()?);
    let (server_nonce, prover) = (reply.blob()?.to_vec(), Prover::new(&token.signature, token.text.as_bytes())?);
    let their_proof = prover.of_server([name, server], [&nonce, &server_nonce]).verify_slice(reply.blob()?);
    their_proof.map_err(|_| Fault::denied("it does not have the key that signed the token"))?;
    let proof = prover.of_client(name, &server_nonce).finalize().into_bytes();
    stream.send(|writer| write_name(writer.int(OK), name).blob(&server_nonce).blob(&proof)).await
}
