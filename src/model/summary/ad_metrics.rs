//! The metrics that a leaf works out from single ads. They change at their own pace, so they travel beside the summary.

use std::collections::BTreeMap;

use super::Tags;

/// For each pool.
pub const MAX_SERIES: usize = 10_000;
/// Of names, help and labels together, so that they fit in a message.
pub const MAX_METRIC_BYTES: usize = 1 << 20;

/// The names of a series' tags.
pub mod series_tag {
    pub const NAME: &str = "name";
    /// These three tell apart ads of one name.
    pub const AD_TYPE: &str = "ad_type";
    pub const SCHEDD: &str = "schedd";
    pub const SCOPE: &str = "scope";
    pub const GROUP: &str = "group";
    /// A value that is text.
    pub const VALUE: &str = "value";
    /// No label, but the schedd whose ad it is of, so that one that flocks can be counted once.
    pub const FROM: &str = "from";

    pub const ALL: [&str; 7] = [NAME, AD_TYPE, SCHEDD, SCOPE, GROUP, VALUE, FROM];
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AdMetrics {
    /// Grows with each change. It is 0 before the first.
    pub version: u64,
    /// By their names without `supercollector_`.
    pub by_name: BTreeMap<String, AdMetric>,
    /// How many series were over a limit, or had the name and the labels of another.
    pub refused: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AdMetric {
    pub help: String,
    pub is_counter: bool,
    pub aggregate: Option<Aggregate>,
    /// Known only at the leaf, which decides who may see it.
    pub may_name_users: bool,
    pub series: BTreeMap<Tags, Partial>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    Sum,
    Mean,
    Min,
    Max,
}

/// A value in a form that can be joined with that of other ads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Partial {
    /// For a mean, the sum.
    pub value: f64,
    pub ads: u64,
}

impl Partial {
    pub fn join(&mut self, other: Self, aggregate: Aggregate) {
        self.ads = self.ads.saturating_add(other.ads);
        self.value = match aggregate {
            Aggregate::Sum | Aggregate::Mean => self.value + other.value,
            Aggregate::Min => self.value.min(other.value),
            Aggregate::Max => self.value.max(other.value),
        };
    }

    pub fn finish(self, aggregate: Option<Aggregate>) -> f64 {
        if aggregate == Some(Aggregate::Mean) { self.value / self.ads as f64 } else { self.value }
    }
}
