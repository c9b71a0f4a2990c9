//! Puts queries to a real collector or schedd.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::time::timeout;

use super::Fault;
use super::codec::Fields;
use super::commands::{MAX_MESSAGE_BYTES, QUERY_ANY, QUERY_COLLECTORS, QUERY_JOB_HISTORY, QUERY_JOBS, SHARED_PORT};
use super::login::Login;
use super::stream::{Socket, Stream};
use crate::classad::{AdText, Flaw, Literal};
use crate::model::summary::MAX_LABEL_BYTES;
use crate::net::ServerAddress;

const DEFAULT_PORT: u16 = 9618;
/// After this, the next address is tried.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Ads are taken from the reply whenever this much of it has come.
const BATCH_BYTES: usize = 256 << 10;

/// `HOST`, `HOST:PORT`, or HTCondor's own `<HOST:PORT?sock=ID&alias=NAME>`.
#[derive(Clone, Debug)]
pub struct DaemonAddress {
    server: ServerAddress,
    shared_port_id: Option<String>,
    /// The name in its certificate, if that is not the host's.
    alias: Option<String>,
}

impl FromStr for DaemonAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.trim().trim_matches(['<', '>']).split(['?', '&']);
        let host = parts.next().filter(|host| !host.is_empty()).ok_or(ADVICE)?;
        let server = host.parse().or_else(|_| format!("{host}:{DEFAULT_PORT}").parse()).map_err(|_| ADVICE)?;
        let option = |name| parts.clone().find_map(|part| part.strip_prefix(name)).map(String::from);
        Ok(Self { server, shared_port_id: option("sock="), alias: option("alias=") })
    }
}

/// One spelling of the ways in which a collector's address can be written.
pub fn collector_name(address: &str) -> Option<String> {
    Some(address.parse::<DaemonAddress>().ok()?.to_string().to_ascii_lowercase())
        .filter(|own| own.len() <= MAX_LABEL_BYTES)
}

const ADVICE: &str = "write it as HOST or HOST:PORT, with fallbacks after commas";

impl fmt::Display for DaemonAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.server.fmt(f)
    }
}

pub struct Query {
    command: i64,
    pub lines: Vec<String>,
}

impl Query {
    /// For ads of all types, the absent ones too.
    pub fn of_all() -> Self {
        Self::of_any_type("true || Absent")
    }

    /// A collector gives absent ads only if `requirements` name that attribute.
    pub fn of_any_type(requirements: &str) -> Self {
        Self::new(QUERY_ANY, "Any", requirements)
    }

    /// Only such a query has the collector's own ad brought up to date.
    pub fn of_collectors(requirements: &str) -> Self {
        Self::new(QUERY_COLLECTORS, "Collector", requirements)
    }

    /// For a schedd. It also gives the attributes that those in `projection` refer to.
    pub fn of_jobs(requirements: &str, projection: &str) -> Self {
        Self::new(QUERY_JOBS, "Job", requirements).with("Projection", &format!(r#""{projection}""#))
    }

    /// The same for the jobs that have left its queue, of which it gives the newest first.
    pub fn of_finished_jobs(requirements: &str, projection: &str) -> Self {
        Self { command: QUERY_JOB_HISTORY, ..Self::of_jobs(requirements, projection) }.with("StreamResults", "true")
    }

    fn new(command: i64, target_type: &str, requirements: &str) -> Self {
        Self { command, lines: Vec::new() }
            .with("MyType", r#""Query""#)
            .with("TargetType", &format!(r#""{target_type}""#))
            .with("Requirements", requirements)
    }

    pub fn with(mut self, name: &str, expression: &str) -> Self {
        self.lines.push(format!("{name} = {expression}"));
        self
    }
}

/// A reply that is being read.
pub struct QueryReply<S> {
    stream: Stream<S>,
    ad: AdText,
}

/// If it is refused in every way, the first refusal is returned.
pub async fn ask(address: &DaemonAddress, login: &Login, query: &Query) -> Result<QueryReply<TcpStream>, Fault> {
    let attempt = async |choice| timeout(HANDSHAKE_TIMEOUT, ask_once(address, login, query, choice)).await?;
    let outcome = attempt(0).await;
    if matches!(outcome, Err(Fault::Denied(_))) {
        for choice in 1..login.choices() {
            if let Ok(reply) = attempt(choice).await {
                return Ok(reply);
            }
        }
    }
    outcome
}

async fn ask_once(
    address: &DaemonAddress,
    login: &Login,
    query: &Query,
    choice: usize,
) -> Result<QueryReply<TcpStream>, Fault> {
    let socket = TcpStream::connect(address.server.to_string()).await?;
    socket.set_nodelay(true)?;
    let mut stream = Stream::new(socket);
    if let Some(id) = &address.shared_port_id {
        stream
            .send(|writer| writer.int(SHARED_PORT).string(id.as_bytes()).string(b"supercollector").int(-1).int(0))
            .await?;
        stream.restart_digests();
    }
    login
        .negotiate(&mut stream, query.command, address.alias.as_deref().unwrap_or(address.server.host()), choice)
        .await?;
    stream.send(|writer| writer.ad(&query.lines)).await.map(|()| QueryReply::new(stream))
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

    /// Reads all of a schedd's reply, which has a message for each ad. Returns the ad that closes it.
    pub async fn of_schedd(mut self, mut take: impl FnMut(Result<&AdText, Flaw>)) -> Result<Fields, Fault> {
        loop {
            let outcome = self.stream.read(MAX_MESSAGE_BYTES).await?.ad(&mut self.ad)?;
            // A job's owner is a name, so a number there marks the start or the end.
            match self.ad.literal("Owner") {
                Some(Literal::Integer(0)) => break,
                Some(Literal::Integer(_)) => {}
                _ => take(outcome.map(|()| &self.ad)),
            }
        }
        let last = Fields(self.ad);
        match last.int("ErrorCode").unwrap_or_default() {
            0 => Ok(last),
            _ => Err(Fault::Unanswered(format!("it says: {:.200}", last.text("ErrorString").unwrap_or_default()))),
        }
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
