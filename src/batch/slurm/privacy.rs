//! Under `PrivateData=jobs`, `squeue` shows most users only their own jobs, and does not say so.

use super::SYSTEM;
use super::jobs::QUEUE_NAME;
use crate::batch::draft::Draft;
use crate::classad::{AdText, Flaw};
use crate::summary::{Gaps, Jobs};

/// Whether `scontrol show config` says that a user other than root sees only some jobs.
pub fn hides_jobs(config: &str, user_id: &str) -> bool {
    let setting = |name: &str| {
        let mut settings = config.lines().filter_map(|line| line.split_once('='));
        settings.find(|(key, _)| key.trim() == name).map_or("", |(_, value)| value.trim())
    };
    setting("PrivateData").split(',').any(|kind| kind == "jobs")
        && !setting("SlurmUser").ends_with(&format!("({user_id})"))
}

pub fn unseen_queue() -> Result<AdText, Flaw> {
    AdText::from_lines(Draft::new(SYSTEM).scheduler(QUEUE_NAME, Jobs::default(), Gaps::OF_JOBS).lines())
}
