//! Under `PrivateData=jobs`, `squeue` shows most users only their own jobs, and does not say so.

use super::SYSTEM;
use super::jobs::QUEUE_NAME;
use crate::classad::{AdText, Flaw};
use crate::leaf::batch::draft::Draft;
use crate::model::summary::{Gaps, Jobs};

fn setting<'a>(config: &'a str, name: &str) -> &'a str {
    let mut settings = config.lines().filter_map(|line| line.split_once('='));
    settings.find(|(key, _)| key.trim() == name).map_or("", |(_, value)| value.trim())
}

/// Whether `scontrol show config` says that anything is kept from ordinary users. `cloud` only makes more nodes visible.
pub fn has_private_data(config: &str) -> bool {
    setting(config, "PrivateData").split(',').any(|kind| !["", "none", "cloud"].contains(&kind))
}

/// Whether it says that a user other than root sees only some jobs.
pub fn hides_jobs(config: &str, user_id: &str) -> bool {
    setting(config, "PrivateData").split(',').any(|kind| kind == "jobs")
        && !setting(config, "SlurmUser").ends_with(&format!("({user_id})"))
}

pub fn unseen_queue() -> Result<AdText, Flaw> {
    AdText::from_lines(Draft::new(SYSTEM).scheduler(QUEUE_NAME, Jobs::default(), Gaps::OF_JOBS).lines())
}
