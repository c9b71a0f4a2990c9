//! Slurm's nodes, jobs and shares.

mod accounts;
mod gres;
mod hostlist;
mod job_text;
mod jobs;
mod node_text;
mod nodes;
mod privacy;
mod reasons;
mod shares;

pub use self::accounts::{read_sacct, starts_sacct};
pub use self::hostlist::expand as expand_hostlist;
pub use self::job_text::{read_jobs, starts_jobs};
pub use self::jobs::{Job, JobList, tasks_in};
pub use self::node_text::{read_nodes, starts_node};
pub use self::nodes::{Fields, KEYS, add_node, node_drafts};
pub use self::privacy::{accounted_cluster, has_private_data, hides_jobs, settings_of_slurmdbd, unseen_queue};
pub use self::reasons::is_hold;
pub use self::shares::{read_shares, starts_shares};

const SYSTEM: &str = "Slurm";

#[derive(Default)]
pub struct Lists {
    pub nodes: super::node::NodeList,
    pub jobs: Option<JobList>,
    pub shares: shares::ShareTree,
}
