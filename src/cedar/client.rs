//! Reads all the ads of a real collector.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::time::timeout;

use super::cipher::KeyPair;
use super::codec::text_line;
use super::commands::{AUTHENTICATE, MAX_HANDSHAKE_BYTES, MAX_MESSAGE_BYTES, QUERY_ANY, SHARED_PORT};
use super::stream::{Socket, Stream};
use super::token::Token;
use super::{Fault, VERSION, proof};
use crate::classad::{AdText, Flaw};
use crate::net::ServerAddress;

const DEFAULT_PORT: u16 = 9618;
/// After this, the next address is tried.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Ads are taken from the reply whenever this much of it has come.
const BATCH_BYTES: usize = 256 << 10;

/// `HOST`, `HOST:PORT`, or HTCondor's own `<HOST:PORT?sock=ID>`.
#[derive(Clone, Debug)]
pub struct CollectorAddress {
    server: ServerAddress,
    shared_port_id: Option<String>,
}

impl FromStr for CollectorAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.trim().trim_matches(['<', '>']).split(['?', '&']);
        let host = parts.next().filter(|host| !host.is_empty()).ok_or(ADVICE)?;
        let server = host.parse().or_else(|_| format!("{host}:{DEFAULT_PORT}").parse()).map_err(|_| ADVICE)?;
        Ok(Self { server, shared_port_id: parts.find_map(|part| part.strip_prefix("sock=")).map(String::from) })
    }
}

const ADVICE: &str = "write it as HOST or HOST:PORT, with fallbacks after commas";

impl fmt::Display for CollectorAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.server.fmt(f)
    }
}

/// A reply that is being read.
pub struct QueryReply<S> {
    stream: Stream<S>,
    ad: AdText,
}

/// Asks for ads of all types, the absent ones too.
pub async fn ask(address: &CollectorAddress, tokens: &[Token]) -> Result<QueryReply<TcpStream>, Fault> {
    let opening = async {
        let socket = TcpStream::connect(address.server.to_string()).await?;
        socket.set_nodelay(true)?;
        let mut stream = Stream::new(socket);
        if let Some(id) = &address.shared_port_id {
            stream
                .send(|writer| writer.int(SHARED_PORT).string(id.as_bytes()).string(b"supercollector").int(-1).int(0))
                .await?;
            stream.restart_digests();
        }
        negotiate(&mut stream, QUERY_ANY, tokens).await?;
        let query =
            [r#"MyType = "Query""#, r#"TargetType = "Any""#, "Requirements = Absent =?= true || Absent =!= true"];
        stream.send(|writer| writer.ad(&query)).await.map(|()| QueryReply::new(stream))
    };
    timeout(HANDSHAKE_TIMEOUT, opening).await?
}

/// Makes a session for `command`. With tokens, the server must prove itself and encrypt.
pub async fn negotiate(stream: &mut Stream<impl Socket>, command: i64, tokens: &[Token]) -> Result<(), Fault> {
    let denied = |cause: &str| Fault::Denied(cause.into());
    let (keys, wish) = (KeyPair::generate()?, if tokens.is_empty() { "OPTIONAL" } else { "REQUIRED" });
    let public = keys.public();
    let mut request = vec![
        ("NewSession", "YES"),
        ("Enact", "NO"),
        ("RemoteVersion", VERSION),
        ("Subsystem", "TOOL"),
        ("SessionDuration", "60"),
    ];
    request.extend([("AuthMethods", "TOKEN"), ("CryptoMethods", "AES"), ("ECDHPublicKey", &public)]);
    request.extend(["Authentication", "Encryption", "Integrity"].map(|feature| (feature, wish)));
    // This lets a newer collector encrypt without asking who we are.
    request.extend(tokens.is_empty().then_some(("AuthenticationNew", wish)));
    let request: Vec<_> = request
        .into_iter()
        .map(|(name, text)| text_line(name, text))
        .chain([format!("Command = {command}").into()])
        .collect();
    stream.send(|writer| writer.int(AUTHENTICATE).ad(&request)).await?;

    let decision = stream.read(MAX_HANDSHAKE_BYTES).await?.fields()?;
    let key = decision
        .text("ECDHPublicKey")
        .filter(|_| decision.says("CryptoMethods", "AES"))
        .map(|theirs| keys.agree(&theirs))
        .transpose()?;
    let token =
        tokens.iter().find(|token| decision.text("TrustDomain").as_ref() == Some(&token.issuer)).or(tokens.first());
    match (token, decision.says("Authentication", "YES")) {
        (None, true) => return Err(denied("it wants to know who we are; give the leaf a token with --condor-token")),
        (None, false) => {}
        (Some(token), true) if key.is_some() => proof::present(stream, token).await?,
        (Some(_), _) => {
            return Err(denied(
                "it will not both authenticate and use AES; leave out --condor-token to read it anyway",
            ));
        }
    }
    stream.settle(key.as_ref())?;
    if stream.read(MAX_HANDSHAKE_BYTES).await?.fields()?.says("ReturnCode", "DENIED") {
        return Err(denied("it does not let us in; see its ALLOW_READ, and --condor-token"));
    }
    stream.message.clear();
    Ok(())
}

impl<S: Socket> QueryReply<S> {
    pub fn new(stream: Stream<S>) -> Self {
        Self { stream, ad: AdText::default() }
    }

    /// Waits for a good deal more of the reply, and says if that is all.
    pub async fn receive(&mut self) -> Result<bool, Fault> {
        let enough = self.stream.message.len() + BATCH_BYTES;
        while self.stream.message.len() < enough {
            if self.stream.read_packet(2 * MAX_MESSAGE_BYTES).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Hands over the ads that have come whole, and says if the closing mark followed them.
    pub fn drain(&mut self, mut take: impl FnMut(Result<&AdText, Flaw>)) -> Result<bool, Fault> {
        let mut reader = self.stream.reader();
        let left = loop {
            let left = reader.rest.len();
            match reader.int().and_then(|more| (more != 0).then(|| reader.ad(&mut self.ad)).transpose()) {
                Ok(Some(outcome)) => take(outcome.map(|()| &self.ad)),
                Ok(None) => return Ok(true),
                Err(Fault::Short) => break left,
                Err(fault) => return Err(fault),
            }
        };
        self.stream.message.drain(..self.stream.message.len() - left);
        Ok(false)
    }
}
