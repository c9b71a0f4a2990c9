//! Writes the ads that stand for a listing.

use crate::classad::{Expr, Syntax};
use crate::model::foreign::BATCH_SYSTEM;
use crate::model::summary::{Gaps, Jobs};

/// A count of jobs that is used only where the leaf has no better one. The best comes first.
#[derive(Clone, Copy)]
pub enum Fallback {
    Server = 1,
    JobList,
    OnNodes,
}

/// An ad as it is written, a line at a time. What is None is left out.
#[derive(Clone, Default)]
pub struct Draft(Vec<u8>);

impl Draft {
    pub fn new(system: &str) -> Self {
        Self::default().text(BATCH_SYSTEM, system)
    }

    /// Says that there are no machines, which a leaf without ads cannot know.
    pub fn no_machines() -> Self {
        let draft = Self::default().text("MyType", "Scheduler").text("Name", "empty node list").lacking(Gaps::OF_JOBS);
        draft.fallback(Fallback::OnNodes).flag("SupercollectorNoMachines", true)
    }

    pub fn lines(&self) -> impl Iterator<Item = &[u8]> {
        self.0.split(|&byte| byte == b'\n').filter(|line| !line.is_empty())
    }

    pub fn size(&self) -> usize {
        size_of::<Self>() + self.0.capacity()
    }

    pub fn expression(mut self, name: &str, value: Option<impl AsRef<[u8]>>) -> Self {
        if let Some(value) = value {
            for part in [name.as_bytes(), b" = ", value.as_ref(), b"\n"] {
                self.0.extend_from_slice(part);
            }
        }
        self
    }

    pub fn text<'a>(self, name: &str, text: impl Into<Option<&'a str>>) -> Self {
        let text = text.into().filter(|text| !text.is_empty()).map(|text| text.replace(char::is_control, " "));
        self.expression(name, text.map(|text| Expr::string(text.as_str()).to_text(Syntax::Old)))
    }

    pub fn number(self, name: &str, number: impl Into<Option<u64>>) -> Self {
        self.expression(name, number.into().map(|number| number.to_string()))
    }

    pub fn flag(self, name: &str, is_set: bool) -> Self {
        self.expression(name, is_set.then_some("true"))
    }

    pub fn lacking(self, gaps: Gaps) -> Self {
        self.text("SupercollectorLacks", &*gaps.names().collect::<Vec<_>>().join(","))
    }

    pub fn fallback(self, kind: Fallback) -> Self {
        let rank = match kind {
            Fallback::OnNodes => None,
            better => Some(better as u64),
        };
        self.flag("SupercollectorFallback", true).number("SupercollectorFallbackRank", rank)
    }

    /// A queue says nothing of machines.
    pub fn scheduler(self, name: &str, jobs: Jobs, gaps: Gaps) -> Self {
        let draft = self.text("MyType", "Scheduler").text("Name", name).lacking(gaps | Gaps::OF_SLOTS);
        draft
            .number("TotalRunningJobs", jobs.running)
            .number("TotalIdleJobs", jobs.idle)
            .number("TotalHeldJobs", jobs.held)
            .unmaterialized(jobs)
    }

    /// A submitter's group is what stands before the last dot of its name.
    pub fn group(self, group: &str, scheduler: &str, jobs: Jobs) -> Self {
        let name = format!("{}.all", group.replace('@', "_"));
        let draft = self.text("MyType", "Submitter").text("Name", &*name).text("ScheddName", scheduler);
        let draft = draft.number("RunningJobs", jobs.running).number("IdleJobs", jobs.idle);
        draft.number("HeldJobs", jobs.held).unmaterialized(jobs)
    }

    fn unmaterialized(self, jobs: Jobs) -> Self {
        self.number("JobsUnmaterialized", Some(jobs.unmaterialized).filter(|&count| count > 0))
    }
}
