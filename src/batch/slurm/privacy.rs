//! Under `PrivateData=jobs`, `squeue` shows most users only their own jobs, and does not say so.

use super::SYSTEM;
use super::jobs::QUEUE_NAME;
use crate::batch::draft::Draft;
use crate::classad::AdText;
use crate::summary::{Gaps, Jobs};

/// The ad of a queue that cannot be seen, if `scontrol show config` says that it is hidden from this user.
pub fn hides_jobs(config: &str, user_id: &str) -> Option<AdText> {
    let setting = |name: &str| {
        let mut settings = config.lines().filter_map(|line| line.split_once('='));
        settings.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
    };
    let is_private = setting("PrivateData")?.split(',').any(|kind| kind == "jobs");
    let sees_all = user_id == "0" || setting("SlurmUser").is_some_and(|user| user.ends_with(&format!("({user_id})")));
    let draft = Draft::new(SYSTEM).scheduler(QUEUE_NAME, Jobs::default(), Gaps::OF_JOBS);
    (is_private && !sees_all).then(|| AdText::from_lines(draft.lines()).ok())?
}
