//! Under `PrivateData=jobs`, `squeue` shows most users only their own jobs, and does not say so.

use super::SYSTEM;
use super::jobs::QUEUE_NAME;
use crate::classad::{AdText, Flaw};
use crate::leaf::batch::draft::Draft;
use crate::model::summary::{Gaps, Jobs, label_value};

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

/// Its name, if `scontrol show config` says that it keeps accounts.
pub fn accounted_cluster(config: &str) -> Option<String> {
    let name = || label_value(setting(config, "ClusterName").to_lowercase().as_bytes());
    setting(config, "AccountingStorageType").ends_with("slurmdbd").then(name)
}

/// Of what `sacctmgr show config` prints, which has a `PrivateData` of its own.
pub fn settings_of_slurmdbd(config: &str) -> &str {
    config.split_once("SlurmDBD configuration").map_or(config, |(_, own)| own)
}

pub fn unseen_queue() -> Result<AdText, Flaw> {
    AdText::from_lines(Draft::new(SYSTEM).scheduler(QUEUE_NAME, Jobs::default(), Gaps::OF_JOBS).lines())
}
