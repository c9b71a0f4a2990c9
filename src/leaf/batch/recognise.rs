//! Tells from a few bytes which system's listing starts there, if any does.

use super::lines::Kind;
use super::{lines, pbs, slurm};
use crate::classad::read::HEAD_BYTES;

/// What Slurm's and PBS's JSON may start with. No ad of HTCondor's does.
const FIRST_KEYS: &str =
    "nodes meta errors warnings last_update last_backfill jobs timestamp pbs_version pbs_server Queue Server Jobs";

/// As Slurm, PBS Pro and Torque put it.
const NO_NODES: [&str; 3] = ["no nodes in the system", "server has no node list", "no nodes found"];

/// None for HTCondor's own forms, and for what is of no known kind.
pub fn kind_at(head: &[u8]) -> Option<Kind> {
    let head = lines::plain(&head[..head.len().min(HEAD_BYTES)]);
    let head = head.trim_start();
    let first = head.lines().next()?.trim_end();
    let first_key = head.strip_prefix('{').and_then(|rest| rest.trim_start().strip_prefix('"')?.split('"').next());
    Some(if first_key.is_some_and(|key| FIRST_KEYS.split(' ').any(|known| known == key)) {
        Kind::Json
    } else if head.starts_with('<') && head.split('<').take(3).any(|tag| tag.starts_with("Data")) {
        Kind::TorqueXml
    } else if slurm::starts_node(first) {
        Kind::SlurmNodes
    } else if lines::strip_word(first, "dn:").is_some() || ["version: 1", "# extended LDIF"].contains(&first) {
        Kind::Ldif
    } else if slurm::starts_jobs(first) {
        Kind::SlurmJobs
    } else if slurm::starts_shares(first) {
        Kind::SlurmShares
    } else if pbs::starts_entry(head) {
        Kind::Pbs
    } else {
        return says_no_nodes(first).then_some(Kind::NoNodes);
    })
}

/// The tool's name may stand before it.
pub fn says_no_nodes(line: &str) -> bool {
    let statement = line.split_once("pbsnodes: ").map_or(line, |(_, statement)| statement);
    // Torque says the same when it has nodes but cannot look up their names.
    !statement.contains("resolves") && NO_NODES.iter().any(|words| lines::strip_word(statement, words).is_some())
}
