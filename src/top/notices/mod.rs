//! Which troubles are worth a notice, and when. It is handed what was seen and how much time has passed.

mod ledger;
mod sighting;
mod sizes;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::ledger::Ledger;
pub use self::sighting::Survey;
use self::sizes::Sizes;

const VERSION: u32 = 1;
pub const MAX_WAITING: usize = 1000;

/// What a notice is about. One that stands for many machines has no name, and one for many pools no pool.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Subject {
    pub kind: String,
    pub pool: Option<String>,
    pub name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Firing,
    Resolved,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    pub time: String,
    #[serde(flatten)]
    pub subject: Subject,
    pub state: State,
    pub detail: String,
}

/// All that must outlive a restart.
#[derive(Debug, Serialize, Deserialize)]
pub struct Notices {
    version: u32,
    ledger: Ledger,
    sizes: Sizes,
    /// Those that the command has not taken yet, the oldest first.
    pub waiting: VecDeque<Notice>,
}

impl Default for Notices {
    fn default() -> Self {
        Self { version: VERSION, ledger: Ledger::default(), sizes: Sizes::default(), waiting: VecDeque::new() }
    }
}

impl Notices {
    pub fn read(saved: &[u8]) -> Result<Self, String> {
        let notices: Self = serde_json::from_slice(saved).map_err(|error| error.to_string())?;
        if notices.version == VERSION { Ok(notices) } else { Err("a later version has written it".into()) }
    }

    /// `passed` is the time since the last survey, and `after` how long trouble must last. Returns how many notices are new,
    /// and how many old ones have had to make room.
    pub fn review(&mut self, survey: &Survey<'_>, passed: Duration, after: Duration) -> [usize; 2] {
        let mut sighting = survey.sighting();
        sighting.troubles.extend(self.sizes.drops(survey.pools, passed));
        let time = crate::query::time_text(survey.now);
        let due = self.ledger.review(sighting, passed, after);
        let new = due.len();
        self.waiting.extend(due.into_iter().map(|(subject, state, detail)| Notice {
            time: time.clone(),
            subject,
            state,
            detail,
        }));
        [new, self.waiting.drain(..self.waiting.len().saturating_sub(MAX_WAITING)).count()]
    }
}
