//! How a slot is known in another pool. Leaves of all versions must agree on these hashes.

use smallvec::SmallVec;

use super::reader::{FactReader, name};
use super::slot_ads::{Offspring, Shape, Slot};
use crate::leaf::store::key::AdKey;
use crate::model::foreign::is_foreign;
use crate::model::summary::{Area, Role, Trace, stable_hash_of_words};

const PRIVATE_ENDINGS: [&str; 11] =
    ["localdomain", "localhost", "cluster", "internal", "intranet", "lan", "private", "home", "corp", "hpc", "arpa"];

/// The host and port of a daemon and, behind a shared port, its socket. The rest of an address may change as it runs.
pub fn address_of(ad: FactReader<'_>) -> Option<Vec<u8>> {
    let address = ad.text(name!("MyAddress"))?;
    let (address, mut start) = (address.strip_prefix(b"<").unwrap_or(&address), 0);
    let ends = memchr::memchr3_iter(b'?', b'&', b'>', address).chain([address.len()]);
    let mut parts =
        ends.map(|end| &address[std::mem::replace(&mut start, end + 1)..end]).filter(|part| !part.is_empty());
    let port = parts.next()?;
    Some(
        parts
            .find(|part| part.starts_with(b"sock="))
            .map_or_else(|| port.to_vec(), |socket| [port, socket].join(&b'?')),
    )
}

pub fn is_pilot(ad: FactReader<'_>, key: &AdKey) -> bool {
    let signs = [name!("GLIDEIN_ToDie"), name!("GLIDEIN_ToRetire"), name!("TardisDroneUuid")];
    ad.flag(name!("IS_GLIDEIN"))
        || signs.into_iter().any(|sign| ad.0.get(sign).is_some())
        || key.name().split(|&byte| byte == b'@').rev().skip(1).any(|part| part.starts_with(b"glidein_"))
}

/// Many sites have a `node001`, and every host is `localhost.localdomain`.
fn is_full_name(host: &[u8]) -> bool {
    let mut labels = host.split(|&byte| byte == b'.').filter(|label| !label.is_empty());
    let is_shared = |last: &[u8]| {
        last.iter().all(u8::is_ascii_digit)
            || last.ends_with(b"local")
            || PRIVATE_ENDINGS.iter().any(|own| own.as_bytes() == last)
    };
    labels.next().is_some() && labels.next_back().is_some_and(|last| !is_shared(last))
}

/// `example.org` of `n1.hpc.example.org`, and nothing of a short name.
fn domain_of(host: &[u8]) -> &[u8] {
    memchr::memchr_iter(b'.', host).rev().take(2).last().map_or(b"", |dot| &host[dot + 1..])
}

/// The first two numbers of an address.
fn network_of(address: &[u8]) -> &[u8] {
    &address[..memchr::memchr2_iter(b'.', b':', address).nth(1).unwrap_or_default()]
}

/// `place` must follow from `words`.
fn trace(role: Role, words: &[&[u8]], place: &[&[u8]]) -> Trace {
    // Checksums add keys up, and the last bytes of an FNV hash would cancel out.
    let hash = stable_hash_of_words(words);
    let key = (hash ^ (hash >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(32) ^ hash;
    Trace { area: Area { role, place: (stable_hash_of_words(place) as u32).max(Area::ANYWHERE + 1) }, key }
}

/// None if the ad has nothing that tells it from a namesake.
fn twin_trace(ad: FactReader<'_>, key: &AdKey, slot: &Slot, host: &[u8]) -> Option<Trace> {
    let is_node = is_foreign(ad.0);
    let (address, started) = (address_of(ad), ad.0.get(name!("DaemonStartTime")));
    let proof = match (&address, is_full_name(host)) {
        // Two sites may well have the same private address, but not the same socket behind it.
        (Some(address), false) if !address.contains(&b'?') => [address, started.unwrap_or_default()].concat(),
        (Some(address), _) => address.clone(),
        // Two clouds may give their nodes the same names.
        (None, true) if is_node => {
            let size = [name!("TotalSlotCpus"), name!("TotalSlotMemory"), name!("NodeStartTimes")];
            size.map(|name| ad.0.get(name).unwrap_or_default()).join(&0)
        }
        (None, true) => started?.to_vec(),
        (None, false) => ad.0.get(name!("NodeStartTimes"))?.to_vec(),
    };
    let standing = [u8::from(slot.standing.unavailable)];
    let place = [domain_of(host), network_of(address.as_deref().unwrap_or_default())];
    Some(trace(Role::Twin, &[key.name(), host, &proof, &standing], &place))
}

fn is_busy(slot: &Slot) -> bool {
    match &slot.shape {
        Shape::Partitionable(Offspring::Described(children)) => {
            children.iter().any(|(state, held)| state.holds_a_claim() && held.cpus > 0)
        }
        Shape::Partitionable(Offspring::Unnumbered(held)) => held.cpus > 0,
        Shape::Partitionable(Offspring::Undescribed) => true,
        Shape::Static | Shape::Dynamic => slot.standing.state.holds_a_claim(),
    }
}

/// A pilot may run on any busy machine. A plain startd may too, if the machine is another batch system's.
pub(super) fn traces_of(ad: FactReader<'_>, key: &AdKey, slot: &Slot, is_pilot: bool) -> Box<[Trace]> {
    let host_name =
        ad.text(name!("NodeHostName")).map(|name| name.to_ascii_lowercase()).filter(|name| is_full_name(name));
    let host = host_name.as_deref().unwrap_or(&slot.machine);
    let mut traces = SmallVec::<[_; 4]>::from_iter(twin_trace(ad, key, slot, host));
    if is_full_name(host) && !slot.standing.unavailable {
        let on_host = |role, kind: &[u8]| trace(role, &[kind, host], &[kind, domain_of(host)]);
        let is_node = is_foreign(ad.0);
        let hosts = !is_pilot && is_busy(slot);
        traces.extend((!is_node).then(|| on_host(Role::Guest, if is_pilot { b"machine" } else { b"node" })));
        traces.extend(hosts.then(|| on_host(Role::Host, b"machine")));
        traces.extend((hosts && is_node).then(|| on_host(Role::Host, b"node")));
    }
    traces[..].into()
}
