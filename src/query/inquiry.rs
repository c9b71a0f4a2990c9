//! What is sent down to a leaf, and what comes back. Expressions travel as text.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::BoxStream;

pub use super::finding::Finding;
use super::sort_key::MAX_KEY_BYTES;
pub use super::sort_key::SortKey;
use crate::classad::{Expr, compile};
use crate::model::changes::ChangesPage;
use crate::model::finished::{JobsPage, JobsRequest};
use crate::model::journal::{Page, PageRequest};
use crate::model::summary::{Area, Marks, SlotCounts, Sums};
use crate::query::Share;
use crate::query::matching::{Fit, Job};
use crate::query::waiting::{JobText, Prospect, QueueNews, Verdicts, WaitingInquiry, WaitingJobs};

/// In a question, every ad has this attribute: the name of its pool.
pub const POOL_ATTRIBUTE: &str = "SupercollectorPool";
/// And every slot has this one: a word for what it counts as.
pub const USE_ATTRIBUTE: &str = "SupercollectorUse";
pub const MAX_EXPRESSIONS: usize = 256;
/// Of `fit`. Further machines are added up.
pub const MAX_MACHINE_ROWS: usize = 50_000;
pub const MAX_SUMS: usize = 32;

#[derive(Clone, Debug)]
pub enum Inquiry {
    Totals(TotalsInquiry),
    Ads(AdsInquiry),
    Check(CheckInquiry),
    Fit(FitInquiry),
    Journal(PageRequest),
    /// Those that have finished.
    Jobs(JobsRequest),
    /// Those after the change of this number.
    Changes(u64),
    /// The keys of the traces in these areas.
    Roster(Vec<Area>),
    Marks(Marks),
    Waiting(WaitingInquiry),
    /// What the pool would do with each of these jobs.
    Prospects(Vec<JobText>),
    Verdicts(Verdicts),
    Shares {
        by_user: bool,
    },
    /// Totals, ads or a fit, without what counts in other pools.
    Without(LeftOut, Box<Inquiry>),
}

/// What one pool has that counts in other pools of the same answer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LeftOut {
    /// The slots that are in any of these pools too.
    pub twins: Vec<String>,
    /// The pilots on the machines of any of these.
    pub hosts: Vec<String>,
    /// The ads of these schedds, and of their submitters.
    pub schedds: Vec<String>,
}

impl LeftOut {
    pub fn of(&self, inquiry: Inquiry) -> Inquiry {
        if *self == Self::default() { inquiry } else { Inquiry::Without(self.clone(), Box::new(inquiry)) }
    }
}

#[derive(Clone, Debug)]
pub struct TotalsInquiry {
    pub constraint: Option<String>,
    pub by: Vec<Split>,
    pub sums: Option<SumsInquiry>,
}

#[derive(Clone, Debug)]
pub struct SumsInquiry {
    /// Values of `MyType`; empty means all.
    pub types: Vec<String>,
    pub expressions: Vec<String>,
    /// The schedds that count in another pool, in lower case.
    pub visitors: Vec<String>,
    /// The schedds whose waiting jobs count in another pool.
    pub repeats: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct FitInquiry {
    pub job: Arc<Job>,
    pub by_machine: bool,
}

#[derive(Clone, Debug, Default)]
pub struct CheckInquiry {
    pub rules: Vec<String>,
    /// Values of `MyType`; empty means all. With None, rules are about slots, and all else is checked too.
    pub types: Option<Vec<String>>,
}

impl CheckInquiry {
    /// `types` are as people name them.
    pub fn new(rules: Vec<String>, types: Vec<String>) -> Self {
        Self { rules, types: (!types.is_empty()).then(|| ad_types(types)) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Split {
    Label(String),
    Expression(String),
    /// One of [`crate::model::summary::facet`].
    Holder(String),
}

impl TotalsInquiry {
    pub fn split_expressions(&self) -> impl Iterator<Item = &String> {
        self.by.iter().filter_map(|split| if let Split::Expression(source) = split { Some(source) } else { None })
    }

    pub fn summed_expressions(&self) -> &[String] {
        self.sums.as_ref().map_or(&[], |sums| &sums.expressions)
    }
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

pub fn are_slots(types: &[String]) -> bool {
    matches!(types, [only] if ["Machine", "Slot"].iter().any(|name| only.eq_ignore_ascii_case(name)))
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
            Self::Totals(totals) if totals.summed_expressions().len() > MAX_SUMS => {
                return Err(format!("a question is over the limit of {MAX_SUMS} sums and maxima"));
            }
            Self::Totals(totals) => {
                compile_all("the constraint", &totals.constraint)?;
                compile_all("a sum or maximum", totals.summed_expressions())?;
                compile_all("a key", totals.split_expressions())
            }
            Self::Ads(ads) => {
                compile_all("the constraint", &ads.constraint)?;
                compile_all("an attribute", &ads.attributes)?;
                compile_all("a sort key", &ads.sort)
            }
            Self::Check(check) => compile_all("a rule", &check.rules),
            Self::Without(_, inner) => return inner.check(),
            _ => return Ok(()),
        }
        .map(drop)
    }
}

/// A pool's items, in order and in batches, or why there will be no more. Dropping it stops the work.
pub type Answer = BoxStream<'static, Result<Vec<Item>, super::Failure>>;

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
    Row(Vec<String>, Box<SlotCounts>),
    /// The same. The total comes last.
    Sums(Vec<String>, Sums),
    /// `Name = value` lines, or the values asked for.
    Ad(Vec<Bytes>),
    /// Of one machine, or else of the pool, which comes last.
    Fit(Option<String>, Fit),
    Finding(Finding),
    /// The same identity in two pools is one daemon counted twice.
    Startd {
        machine: String,
        identity: String,
    },
    Note(String),
    Doubt(Doubt),
    Page(Box<Page>),
    Jobs(JobsPage),
    Changes(ChangesPage),
    /// A part of a roster.
    Traces(Area, Vec<u64>),
    Waiting(Box<WaitingJobs>),
    Queue(QueueNews),
    /// With the place of its job in the inquiry.
    Prospect(usize, Box<Prospect>),
    Share(Box<Share>),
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

    /// So that answers are merged with the largest first.
    pub fn of_size(size: f64, body: Body) -> Self {
        Self { order: vec![SortKey::Number(-size)], ..Self::unordered(body) }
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
            Body::Fit(_, fit) => fit.obstacles.keys().map(|obstacle| obstacle.clause.len() + 32).sum(),
            Body::Sums(_, sums) => size_of_val(&sums.outcomes[..]),
            Body::Traces(_, keys) => size_of_val(&keys[..]),
            Body::Waiting(kind) => {
                kind.detail.len() + kind.candidate.iter().flat_map(|own| &*own.job).map(Bytes::len).sum::<usize>()
            }
            Body::Prospect(_, own) => own.fit.obstacles.keys().map(|obstacle| obstacle.clause.len() + 32).sum(),
            _ => 0,
        };
        body + self.tie_break.len() + MAX_KEY_BYTES / 2 * (1 + self.order.len())
    }
}
