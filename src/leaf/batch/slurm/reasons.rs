//! What Slurm's reasons for a wait mean.

use crate::model::cause::Cause;

const NOT_DUE: &str = "Dependency DependencyNeverSatisfied BeginTime JobArrayTaskLimit Reservation";
const NO_MACHINE_FITS: &str = "BadConstraints Constraints PartitionNodeLimit PartitionTimeLimit PartitionConfig \
                               PartitionDown PartitionInactive ReqNodeNotAvail NodeDown MaxMemPerLimit InvalidAccount \
                               InvalidQOS AccountNotAllowed QOSNotAllowed ReservationInvalid ReservationDeleted";
const MACHINES_BUSY: &str = "Resources Priority MaxPoweredUpNodes";
const CONCURRENCY_LIMIT: &str = "Licenses BurstBufferResources MpiPortsBusy NvidiaImexChannels";

/// Slurm has three reasons of its own for a hold, and several sentences.
pub fn is_hold(reason: &str) -> bool {
    let mut words = reason.split(|letter: char| !letter.is_ascii_alphanumeric());
    let is_own = |word: &str| word.starts_with("JobHeld") || word.starts_with("JobHold");
    // This one lists nodes, whose names may be anything.
    !reason.contains("ReqNodeNotAvail") && words.any(|word| is_own(word) || word.eq_ignore_ascii_case("held"))
}

pub fn short(text: &str) -> &str {
    let reason = text.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).unwrap_or(text);
    match reason {
        // It goes on to list nodes.
        _ if reason.starts_with("ReqNodeNotAvail") => "ReqNodeNotAvail",
        // This sentence names three possible causes. Slurm's own code for it says what they have in common.
        _ if reason.starts_with("Nodes required for job are DOWN") => "Resources",
        _ => reason,
    }
}

/// Of a job that is not held.
pub fn cause_of(text: &str) -> Cause {
    let reason = short(text);
    let is_among = |words: &str| words.split(' ').any(|word| word.eq_ignore_ascii_case(reason));
    let is_limit = ["Assoc", "QOS", "Max", "AccountingPolicy"].iter().any(|start| reason.starts_with(start));
    // No end of another job lifts a limit on one job's own size.
    let is_of_size =
        is_limit && (reason.contains("PerJob") || reason.contains("PerNode") || reason.starts_with("QOSMin"));
    match () {
        _ if text.contains("May be reserved for other job") => Cause::MachinesBusy,
        _ if is_among(NOT_DUE) || text.contains("Reserved for maintenance") => Cause::NotDue,
        _ if is_among(NO_MACHINE_FITS) || is_of_size => Cause::NoMachineFits,
        _ if is_among(MACHINES_BUSY) => Cause::MachinesBusy,
        _ if is_among(CONCURRENCY_LIMIT) => Cause::ConcurrencyLimit,
        _ if is_limit => Cause::GroupQuota,
        _ => Cause::NotYetMatched,
    }
}
