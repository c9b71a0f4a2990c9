//! Plays a collector on a TCP and a UDP port.

use std::cell::RefCell;
use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use compact_str::{CompactString, ToCompactString};
use parking_lot::Mutex;
use prometheus::{IntCounterVec, Opts};
use smallvec::SmallVec;
use strum::VariantNames;
use tokio::net::UdpSocket;
use tokio::task::JoinSet;

use super::codec::{Reader, text_line};
use super::commands::{AUTHENTICATE, Action, Command, NOTHING};
use super::datagram::Reassembly;
use super::{Fault, Peer, Policy, Rights, SessionSeal, unix_time};
use crate::base::throttle::Throttle;
use crate::classad::{AdText, Flaw, Literal};
use crate::net::{Budget, Listener};
use crate::query::{CLOSED, Desk, is_complete};

/// Where ads go. It counts those that it cannot take. `forwarder` is the address of a collector that sends by TCP.
pub trait Collector: Send + Sync {
    fn update(&self, ad: Result<&AdText, Flaw>, forwarder: Option<IpAddr>, now: Instant);
    /// Lays the attributes of `ad` over the ad of its name.
    fn merge(&self, ad: &AdText, forwarder: Option<IpAddr>, now: Instant);
    /// `request` names an ad, or else has the `Requirements` of those that are to go.
    fn invalidate(&self, my_type: &str, request: &AdText, forwarder: Option<IpAddr>, now: Instant);
    fn forwarder_connected(&self, _address: IpAddr, _now: Instant) {}
    fn forwarder_disconnected(&self, _address: IpAddr, _now: Instant) {}
}

pub struct Server {
    pub(super) policy: Policy,
    pub(super) seal: SessionSeal,
    pub(super) desk: Desk,
    /// None at a supercollector, which only answers.
    pub(super) collector: Option<Arc<dyn Collector>>,
    pub(super) refuse_incomplete: bool,
    pub(super) budget: Arc<Budget>,
    pub faults: IntCounterVec,
    logs: Mutex<HashMap<&'static str, Throttle>>,
}

impl Server {
    pub fn new(
        policy: Policy,
        seal: SessionSeal,
        desk: Desk,
        collector: Option<Arc<dyn Collector>>,
        refuse_incomplete: bool,
        budget: Arc<Budget>,
    ) -> prometheus::Result<Self> {
        let help = "Connections, commands and datagrams given up on HTCondor's port, by reason.";
        let faults = IntCounterVec::new(Opts::new("supercollector_condor_faults_total", help), &["reason"])?;
        Fault::VARIANTS.iter().for_each(|reason| drop(faults.with_label_values(&[reason])));
        Ok(Self { policy, seal, desk, collector, refuse_incomplete, budget, faults, logs: Mutex::default() })
    }

    /// Dropping the future ends all its connections.
    pub async fn serve_tcp(self: Arc<Self>, listener: Listener) {
        let mut conversations = JoinSet::new();
        loop {
            let (connection, server) = (listener.next().await, self.clone());
            while conversations.try_join_next().is_some() {}
            conversations.spawn(async move {
                let address = connection.caller.address;
                let is_outsider = address.ip().to_canonical().is_loopback() && !connection.caller.is_trusted().await;
                if let Err(fault) = server.converse(connection, Peer { address, is_outsider }).await {
                    server.note(address, &fault);
                }
            });
        }
    }

    pub async fn serve_udp(self: Arc<Self>, socket: UdpSocket) {
        let (mut buffer, mut reassembly) = (vec![0; 1 << 16], Reassembly::default());
        let mut sweeps = tokio::time::interval(Duration::from_secs(1));
        loop {
            tokio::select! {
                _ = sweeps.tick() => self.faults.with_label_values(&[Fault::Timeout.reason()]).inc_by(reassembly.expire(Instant::now()) as u64),
                received = socket.recv_from(&mut buffer) => {
                    if let Ok((length, peer)) = received
                        && let Err(fault) = self.take_datagram(&mut reassembly, &buffer[..length], peer)
                    {
                        self.note(peer, &fault);
                    }
                }
            }
        }
    }

    /// Only its address speaks for a datagram, so its session is not looked at.
    pub fn take_datagram(&self, reassembly: &mut Reassembly, datagram: &[u8], peer: SocketAddr) -> Result<(), Fault> {
        let rights = self.policy.rights_of(peer.ip());
        if rights != Rights::ALL {
            return Err(Fault::Denied(if self.policy.key.is_some() { USE_TCP } else { NOT_ALLOWED }.into()));
        }
        let Some(message) = reassembly.add(peer, datagram, Instant::now())? else { return Ok(()) };
        let mut payload = Reader { rest: &message, encrypted: false };
        let number = match payload.int()? {
            AUTHENTICATE => payload.fields()?.int("Command").ok_or(Fault::Malformed("a datagram names no command"))?,
            number => number,
        };
        if number == NOTHING { Ok(()) } else { self.apply(self.admit(number, rights)?, payload, None) }
    }

    pub(super) fn rights_without_token(&self, peer: Peer) -> Rights {
        let rights = self.policy.rights_of(peer.address.ip());
        if peer.is_outsider && self.desk.is_closed() { rights.without(Rights::READ) } else { rights }
    }

    pub(super) fn admit(&self, number: i64, rights: Rights) -> Result<Command, Fault> {
        let denied = |cause: String| Err(Fault::Denied(cause));
        match Command::numbered(number) {
            None => denied(format!("command {number} is not served here; private ads never are")),
            Some(command) if !command.is_query() && self.collector.is_none() => {
                denied("a supercollector takes no ads; send them to a leaf".into())
            }
            Some(command) if !rights.include(command.needs) => Err(self.refusal(command.needs)),
            Some(command) if command.is_query() && self.refuse_incomplete && self.knows_no_pool() => {
                Err(Fault::Unanswered("no pool is live; `supercollector pools` says why".into()))
            }
            Some(command) => Ok(command),
        }
    }

    pub(super) fn refusal(&self, needed: Rights) -> Fault {
        let cause = if self.policy.key.is_some() { "it has no token that allows this command" } else { NOT_ALLOWED };
        Fault::Denied(match needed == Rights::READ && self.desk.is_closed() {
            true => format!("{cause}, or it is another account of this host, and {CLOSED}"),
            false => cause.into(),
        })
    }

    /// Then a query is refused before it is read, which has a tool turn to the next collector at once.
    fn knows_no_pool(&self) -> bool {
        !self.desk.views().iter().any(|pool| is_complete([&pool.status]))
    }

    /// The private ad that may follow the public one is never read.
    pub(super) fn apply(
        &self,
        command: Command,
        mut payload: Reader<'_>,
        forwarder: Option<IpAddr>,
    ) -> Result<(), Fault> {
        thread_local! {
            static AD: RefCell<AdText> = RefCell::default();
        }
        let collector =
            self.collector.as_ref().filter(|_| !command.is_query()).ok_or(Fault::Malformed("a query needs TCP"))?;
        let now = Instant::now();
        AD.with_borrow_mut(|ad| {
            match payload.ad(ad)?.and_then(|()| complete(command, ad)) {
                Ok(my_type) if command.action == Action::Invalidate => {
                    collector.invalidate(&my_type, ad, forwarder, now)
                }
                Ok(_) if command.action == Action::Merge => collector.merge(ad, forwarder, now),
                outcome => collector.update(outcome.map(|_| &*ad), forwarder, now),
            }
            Ok(())
        })
    }

    pub(super) fn note(&self, peer: SocketAddr, fault: &Fault) {
        let reason = fault.reason();
        self.faults.with_label_values(&[reason]).inc();
        if self.logs.lock().entry(reason).or_default().allows() {
            tracing::warn!(%peer, reason, cause = fault.to_string(), "gave up on an HTCondor peer");
        }
    }
}

pub const USE_TCP: &str = "UDP cannot carry a token; on the sender, set UPDATE_VIEW_COLLECTOR_WITH_TCP = true (a collector) or \
                           UPDATE_COLLECTOR_WITH_TCP = true (a daemon)";
const NOT_ALLOWED: &str = "its address is not in --condor-allow";

/// Adds what a collector adds, and returns the type that the command is about. The command decides
/// that, or the right to send one type would be the right to send all.
fn complete(command: Command, ad: &mut AdText) -> Result<CompactString, Flaw> {
    let named = ad.string(if command.action == Action::Invalidate { "TargetType" } else { "MyType" });
    let named = named.map(|named| CompactString::from_utf8_lossy(&named));
    let my_type = command.ad_type(named.as_deref()).unwrap_or_default();
    if named.as_deref() != Some(my_type) || command.action == Action::Invalidate {
        ad.push_line(&text_line("MyType", my_type), 0)?;
    }
    if command.action != Action::Invalidate && ad.get("LastHeardFrom").is_none() {
        ad.push_line(&heard_now(), 0)?;
    }
    let says_whether_offline = || matches!(ad.literal("Offline"), Some(Literal::Bool(_) | Literal::Integer(_)));
    if command.action == Action::UpdateOffline && !says_whether_offline() {
        ad.push_line(b"Offline = true", 0)?;
        ad.push_line(format!("ClassAdLifetime = {}", i32::MAX).as_bytes(), 0)?;
    }
    Ok(my_type.into())
}

fn heard_now() -> SmallVec<[u8; 40]> {
    let mut line = SmallVec::from_slice(b"LastHeardFrom = ");
    line.extend_from_slice(unix_time().to_compact_string().as_bytes());
    line
}
