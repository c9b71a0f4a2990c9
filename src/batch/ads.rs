//! Writes the ads that stand for a listing.

use jiff::Timestamp;

use super::Oddities;
use crate::classad::{AdText, Expr, Syntax};
use crate::summary::{Gaps, Jobs};

pub struct Ads {
    /// For entries that are valid only for a time.
    pub now: Timestamp,
    pub all: Vec<AdText>,
    pub oddities: Oddities,
}

/// An ad as it is written. What is None is left out.
#[derive(Clone)]
pub struct Draft(Vec<Vec<u8>>);

impl Draft {
    pub fn new(system: &str) -> Self {
        Self(Vec::new()).text("BatchSystem", system)
    }

    pub fn text<'a>(mut self, name: &str, text: impl Into<Option<&'a str>>) -> Self {
        let value = text
            .into()
            .filter(|text| !text.is_empty())
            .map(|text| Expr::string(text.replace(char::is_control, " ").as_str()));
        self.0.extend(value.map(|value| [name.as_bytes(), b" = ", &value.to_text(Syntax::Old)].concat()));
        self
    }

    pub fn number(mut self, name: &str, number: impl Into<Option<u64>>) -> Self {
        self.0.extend(number.into().map(|number| format!("{name} = {number}").into()));
        self
    }

    pub fn flag(mut self, name: &str, is_set: bool) -> Self {
        self.0.extend(is_set.then(|| format!("{name} = true").into()));
        self
    }

    pub fn lacking(self, gaps: Gaps) -> Self {
        self.text("SupercollectorLacks", &*gaps.names().collect::<Vec<_>>().join(","))
    }

    /// A queue says nothing of machines.
    pub fn scheduler(self, name: &str, jobs: Jobs, gaps: Gaps) -> Self {
        let draft = self.text("MyType", "Scheduler").text("Name", name).lacking(gaps | Gaps::OF_SLOTS);
        draft
            .number("TotalRunningJobs", jobs.running)
            .number("TotalIdleJobs", jobs.idle)
            .number("TotalHeldJobs", jobs.held)
    }

    /// A submitter's group is what stands before the last dot of its name.
    pub fn group(self, group: &str, scheduler: &str, jobs: Jobs) -> Self {
        let name = format!("{}.all", group.replace('@', "_"));
        let draft = self.text("MyType", "Submitter").text("Name", &*name).text("ScheddName", scheduler);
        draft.number("RunningJobs", jobs.running).number("IdleJobs", jobs.idle).number("HeldJobs", jobs.held)
    }
}

impl Ads {
    pub fn new(now: Timestamp) -> Self {
        Self { now, all: Vec::new(), oddities: Oddities::default() }
    }

    pub fn add(&mut self, draft: Draft) -> Result<(), String> {
        self.all.push(AdText::from_lines(draft.0).map_err(|flaw| flaw.message)?);
        Ok(())
    }

    pub fn note(&mut self, oddity: String) {
        self.oddities.count += 1;
        self.oddities.first.get_or_insert(oddity);
    }
}
