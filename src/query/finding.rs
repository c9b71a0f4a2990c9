//! What `check` finds.

use std::time::Duration;

use bytes::Bytes;

/// Something about one machine or daemon that is in trouble, or that explains a puzzling total.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Finding {
    /// Filled in above the leaf.
    pub pool: String,
    /// The pool that has the same startd. Filled in above the leaf too.
    pub other_pool: Option<String>,
    /// Or the daemon. Empty if it is about the whole pool.
    pub machine: String,
    pub is_of_schedd: bool,
    /// One of the constants here or, from a later version, another word.
    pub kind: String,
    pub detail: String,
    /// Names, with values in the old syntax.
    pub values: Vec<(String, Bytes)>,
    /// How long ago it happened, if it is an event.
    pub age: Option<Duration>,
}

impl Finding {
    pub const NOT_IN_ANY_SLOT: &str = "not_in_any_slot";
    pub const STRANDED: &str = "stranded";
    pub const CAPACITY_CHANGED: &str = "capacity_changed";
    pub const COUNTED_TWICE: &str = "counted_twice";
    pub const DRAINED: &str = "drained";
    pub const UNAVAILABLE: &str = "unavailable";
    pub const LONG_IN_OWNER: &str = "long_in_owner";
    pub const LONG_DRAINED: &str = "long_drained";
    pub const REFUSING: &str = "refusing";
    pub const SCHEDD_SATURATED: &str = "schedd_saturated";
    pub const NEGOTIATOR_STOPPED: &str = "negotiator_stopped";
    pub const DAEMON_GONE: &str = "daemon_gone";
    pub const IDLE_BESIDE_FREE: &str = "idle_beside_free";
    pub const IDLE_GPUS: &str = "idle_gpus";
    pub const NEVER_RUNS: &str = "never_runs";
    pub const MANY_HELD: &str = "many_held";
    pub const RULE_FAILED: &str = "rule_failed";
    pub const RULE_ERROR: &str = "rule_error";
    pub const RULE_UNDEFINED: &str = "rule_undefined";
    pub const KINDS: [&str; 19] = [
        Self::NOT_IN_ANY_SLOT,
        Self::STRANDED,
        Self::CAPACITY_CHANGED,
        Self::COUNTED_TWICE,
        Self::DRAINED,
        Self::UNAVAILABLE,
        Self::LONG_IN_OWNER,
        Self::LONG_DRAINED,
        Self::REFUSING,
        Self::SCHEDD_SATURATED,
        Self::NEGOTIATOR_STOPPED,
        Self::DAEMON_GONE,
        Self::IDLE_BESIDE_FREE,
        Self::IDLE_GPUS,
        Self::NEVER_RUNS,
        Self::MANY_HELD,
        Self::RULE_FAILED,
        Self::RULE_ERROR,
        Self::RULE_UNDEFINED,
    ];

    /// The value that says why a machine is drained or unavailable.
    pub const REASON: &str = "Reason";

    /// A whole pool may have these at once.
    pub fn is_of_outage(&self) -> bool {
        [Self::DRAINED, Self::LONG_DRAINED, Self::UNAVAILABLE].contains(&self.kind.as_str())
    }

    /// Whether its values are those of the attributes that a rule or a policy names.
    pub fn is_of_expression(&self) -> bool {
        [Self::RULE_FAILED, Self::RULE_ERROR, Self::RULE_UNDEFINED, Self::REFUSING].contains(&self.kind.as_str())
    }

    pub fn new(kind: &str, detail: String, numbers: &[(&str, u64)]) -> Self {
        let values = numbers.iter().map(|(name, number)| ((*name).to_owned(), number.to_string().into())).collect();
        Self { kind: kind.into(), detail, values, ..Self::default() }
    }
}
