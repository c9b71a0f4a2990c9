//! The server's side of the handshake: a new session, or one resumed.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::cipher::KeyPair;
use super::codec::{Fields, text_line};
use super::commands::{AUTHENTICATE, Command, PING};
use super::server::USE_TCP;
use super::session::Session;
use super::stream::{Socket, Stream};
use super::token::Grant;
use super::{Fault, Rights, Server, VERSION, proof, random};

impl Server {
    /// `by_address` is what the peer may do without a token. Returns the command whose payload
    /// follows, if any does.
    pub(super) async fn accept(
        &self,
        stream: &mut Stream<impl Socket>,
        request: Fields,
        by_address: Rights,
    ) -> Result<(Session, Option<i64>), Fault> {
        let command = request.int("Command").ok_or(Fault::Malformed("a handshake names no command"))?;
        let asked_about = Command::of_same_level(request.int("AuthCommand").unwrap_or(command));
        let session = if request.says("UseSession", "YES") {
            self.resume(stream, &request).await?
        } else {
            self.negotiate(stream, &request, if command == PING { asked_about } else { command }, by_address).await?
        };
        if command == PING {
            let is_allowed = self.admit(asked_about, by_address.with(session.grant.rights)).is_ok();
            stream.send(|writer| writer.ad(&[format!("AuthorizationSucceeded = {is_allowed}")])).await?;
        }
        Ok((session, (command != AUTHENTICATE && command != PING).then_some(command)))
    }

    async fn resume(&self, stream: &mut Stream<impl Socket>, request: &Fields) -> Result<Session, Fault> {
        let id = request.text("Sid").unwrap_or_default();
        // Once its token has expired, the sender has to show a newer one.
        let session = self.seal.open(&id).filter(|session| session.grant.rights_now() == session.grant.rights);
        if request.int("ResumeResponse") == Some(1) {
            // The nonce enters the digests, so that a recorded connection cannot be played again.
            let (code, nonce) = (
                if session.is_some() { "AUTHORIZED" } else { "SID_NOT_FOUND" },
                BASE64_STANDARD.encode(random::<33>()?),
            );
            let reply = [("ReturnCode", code), ("Nonce", &nonce), ("RemoteVersion", VERSION)];
            stream.send(|writer| writer.ad(&reply.map(|(name, text)| text_line(name, text)))).await?;
        }
        let session = session.ok_or(Fault::UnknownSession(if id.starts_with("family:") {
            "it takes us for one of its own daemons; on the sender, set SEC_USE_FAMILY_SESSION = false"
        } else {
            "its session is from another key or has expired; it will make a new one"
        }))?;
        stream.settle(session.key.as_ref()).map(|()| session)
    }

    async fn negotiate(
        &self,
        stream: &mut Stream<impl Socket>,
        request: &Fields,
        number: i64,
        by_address: Rights,
    ) -> Result<Session, Fault> {
        // A session that is made for its own sake is meant for datagrams, whose ciphers are broken.
        let for_datagrams = number == AUTHENTICATE;
        let number = if for_datagrams { request.int("AuthCommand").unwrap_or(number) } else { number };
        let lacks_right = Command::numbered(number).is_some_and(|command| !by_address.include(command.needs));
        let signing_key = self.policy.key.as_ref().filter(|_| lacks_right && !for_datagrams);
        let their_key =
            request.text("ECDHPublicKey").filter(|_| request.says("CryptoMethods", "AES") && !for_datagrams);
        let exchange = their_key
            .map(|theirs| KeyPair::generate().and_then(|ours| Ok((ours.public(), ours.agree(&theirs)?))))
            .transpose()?;

        let yes_if = |wanted: bool| if wanted { "YES" } else { "NO" };
        let key_names = signing_key.map(|key| key.names()).unwrap_or_default();
        let mut decision =
            vec![("Enact", "YES"), ("RemoteVersion", VERSION), ("Authentication", yes_if(signing_key.is_some()))];
        decision.extend(["Encryption", "Integrity"].map(|feature| (feature, yes_if(exchange.is_some()))));
        if let Some((public, _)) = &exchange {
            decision.extend([
                ("ECDHPublicKey", public.as_str()),
                ("CryptoMethods", "AES"),
                ("CryptoMethodsList", "AES"),
            ]);
        }
        if let Some(key) = signing_key {
            decision.extend([
                ("AuthMethods", "TOKEN"),
                ("AuthMethodsList", "TOKEN"),
                ("TrustDomain", &key.trust_domain),
                ("IssuerKeys", &key_names),
            ]);
        }
        let decision: Vec<_> = decision.into_iter().map(|(name, text)| text_line(name, text)).collect();
        stream.send(|writer| writer.ad(&decision)).await?;

        let (user, grant) = match signing_key {
            Some(key) => proof::demand(stream, key).await?,
            None => ("unauthenticated@unmapped".into(), Grant::NONE),
        };
        let session =
            Session { key: exchange.map(|(_, key)| key), grant, forwarder: request.says("Subsystem", "COLLECTOR") };
        stream.settle(session.key.as_ref())?;

        let rights = by_address.with(grant.rights);
        let verdict = match self.admit(number, rights) {
            Err(_) if lacks_right && for_datagrams && self.policy.key.is_some() => Err(Fault::Denied(USE_TCP.into())),
            verdict => verdict,
        };
        // The sender makes another session for what is not listed: with a key, or with a token.
        let lasting_rights = if session.key.is_some() { rights } else { by_address };
        let valid = Command::all()
            .filter(|command| lasting_rights.include(command.needs) && !(for_datagrams && command.is_query()));
        // `condor_ping` looks for its session under the command that it asked about.
        let pinged = request.int("AuthCommand").filter(|_| request.int("Command") == Some(PING) && verdict.is_ok());
        let valid = valid.map(|command| command.number).chain(pinged);
        let valid = valid.map(|number| number.to_string()).collect::<Vec<_>>().join(",");
        let (code, id) = (if verdict.is_ok() { "AUTHORIZED" } else { "DENIED" }, self.seal.id(&session)?);
        let outcome = [("ReturnCode", code), ("Sid", &id), ("User", &user), ("ValidCommands", &valid)];
        stream.send(|writer| writer.ad(&outcome.map(|(name, text)| text_line(name, text)))).await?;
        verdict.map(|_| session)
    }
}
