//! What is sent down to a leaf, and what comes back. Expressions travel as text.

use std::cmp::Ordering;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::BoxStream;

use crate::classad::{Expr, Value, compare_ignoring_case, compile};
use crate::ledger::{Page, PageRequest};
use crate::summary::Figures;

/// In a question, every ad has this attribute: the name of its pool.
pub const POOL_ATTRIBUTE: &str = "SupercollectorPool";
pub const MAX_EXPRESSIONS: usize = 256;
const MAX_KEY_BYTES: usize = 256;

#[derive(Clone, Debug)]
pub enum Inquiry {
    Totals { constraint: Option<String>, by: Vec<Split> },
    Ads(AdsInquiry),
    Check { rules: Vec<String> },
    Journal(PageRequest),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Split {
    Label(String),
    Expression(String),
}

#[derive(Clone, Debug, Default)]
pub struct AdsInquiry {
    /// Values of `MyType`; empty means all.
    pub types: Vec<String>,
    pub constraint: Option<String>,
    /// Expressions whose values stand for each ad; empty means whole ads.
    pub attributes: Vec<String>,
    /// Cuts whole ads down to these attributes and all that they refer to.
    pub projection: Vec<String>,
    pub sort: Vec<String>,
    pub limit: Option<u64>,
}

/// The types that people name, as the inquiry wants them: slots if none, and all for `any`.
pub fn ad_types(names: Vec<String>) -> Vec<String> {
    let my_type = |name: String| match name.to_lowercase().as_str() {
        "any" => None,
        "schedd" => Some("Scheduler".into()),
        "submitters" => Some("Submitter".into()),
        "master" => Some("DaemonMaster".into()),
        _ => Some(name),
    };
    if names.is_empty() {
        vec!["Machine".into()]
    } else {
        names.into_iter().map(my_type).collect::<Option<_>>().unwrap_or_default()
    }
}

/// `what` names the part of the question that they are.
pub fn compile_all<'a>(what: &str, sources: impl IntoIterator<Item = &'a String>) -> Result<Vec<Expr>, String> {
    let compile_one = |(number, source): (usize, &String)| match number {
        MAX_EXPRESSIONS.. => Err(format!("a question is over the limit of {MAX_EXPRESSIONS} expressions of one kind")),
        _ => compile(source).map_err(|error| format!("in {what}: {error}")),
    };
    sources.into_iter().enumerate().map(compile_one).collect()
}

impl Inquiry {
    /// Finds mistakes before any leaf is bothered.
    pub fn check(&self) -> Result<(), String> {
        match self {
            Self::Totals { constraint, by } => {
                compile_all("the constraint", constraint)?;
                compile_all("a key", by.iter().map(|(Split::Label(source) | Split::Expression(source))| source))
            }
            Self::Ads(ads) => {
                compile_all("the constraint", &ads.constraint)?;
                compile_all("an attribute", &ads.attributes)?;
                compile_all("a sort key", &ads.sort)
            }
            Self::Check { rules } => compile_all("a rule", rules),
            Self::Journal(_) => return Ok(()),
        }
        .map(drop)
    }
}

/// A pool's items, in order and in batches, or why there will be no more. Dropping it stops the work.
pub type Answer = BoxStream<'static, Result<Vec<Item>, String>>;

#[derive(Clone, Debug)]
pub struct Item {
    /// Answers of several pools are merged by this.
    pub order: Vec<SortKey>,
    /// Decides between the shards of one pool where `order` does not.
    pub tie_break: Bytes,
    pub body: Body,
}

#[derive(Clone, Debug)]
pub enum Body {
    /// With no keys, it is the pool's total.
    Row(Vec<String>, Box<Figures>),
    /// `Name = value` lines, or the values asked for.
    Ad(Vec<Bytes>),
    Finding(Finding),
    /// The same identity in two pools is one daemon counted twice.
    Startd {
        machine: String,
        identity: String,
    },
    Note(String),
    Doubt(Doubt),
    Page(Box<Page>),
}

/// A sign that the question has a mistake in it. It comes first in an answer, and is shown only if every leaf raises it.
#[derive(Clone, Debug)]
pub struct Doubt {
    /// The same at every leaf, though their words may differ.
    pub topic: String,
    pub text: String,
}

impl Item {
    pub fn unordered(body: Body) -> Self {
        Self { order: Vec::new(), tie_break: Bytes::new(), body }
    }

    pub fn note(text: &str) -> Self {
        Self::unordered(Body::Note(text.into()))
    }

    pub fn topic(&self) -> Option<&str> {
        if let Body::Doubt(doubt) = &self.body { Some(&doubt.topic) } else { None }
    }

    /// Roughly, on the wire.
    pub fn size(&self) -> usize {
        let body = match &self.body {
            Body::Ad(parts) => parts.iter().map(|part| part.len() + 3).sum(),
            Body::Finding(finding) => {
                finding.detail.len()
                    + finding.values.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>()
            }
            _ => 0,
        };
        body + self.tie_break.len() + MAX_KEY_BYTES / 2 * (1 + self.order.len())
    }
}

/// Numbers first, then text without regard to case, then all else.
#[derive(Clone, Debug)]
pub enum SortKey {
    Number(f64),
    Text(Bytes),
    Other,
}

impl SortKey {
    pub fn text(text: &[u8]) -> Self {
        Self::Text(Bytes::copy_from_slice(&text[..text.len().min(MAX_KEY_BYTES)]))
    }

    pub fn of(value: &Value) -> Self {
        let number = value.number().filter(|number| !number.is_nan());
        number.map(Self::Number).or_else(|| value.bytes().map(Self::text)).unwrap_or(Self::Other)
    }
}

impl Ord for SortKey {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(ours), Self::Number(theirs)) => ours.total_cmp(theirs),
            (Self::Text(ours), Self::Text(theirs)) => compare_ignoring_case(ours, theirs),
            (Self::Other, Self::Other) => Ordering::Equal,
            (Self::Number(_), _) | (_, Self::Other) => Ordering::Less,
            _ => Ordering::Greater,
        }
    }
}

impl PartialOrd for SortKey {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for SortKey {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for SortKey {}

/// Something about one machine that explains a puzzling total.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Finding {
    /// Filled in above the leaf.
    pub pool: String,
    pub machine: String,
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
    pub const RULE_FAILED: &str = "rule_failed";
    pub const RULE_ERROR: &str = "rule_error";
    pub const RULE_UNDEFINED: &str = "rule_undefined";
}
