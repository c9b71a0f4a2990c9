//! What other systems' listings in one source have said, kept small until the source ends.

use jiff::Timestamp;

use super::draft::Draft;
use super::node::NodeList;
use super::{glue, pbs, slurm};

/// By an estimate that leaves room for the ads that are made of it: about 250,000 nodes.
const MAX_BYTES: usize = 256 << 20;

/// What was counted although it was not understood.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Oddities {
    pub count: u64,
    pub first: Option<String>,
}

impl Oddities {
    pub(super) fn note(&mut self, oddity: String) {
        self.count += 1;
        self.first.get_or_insert(oddity);
    }
}

#[derive(Default)]
pub struct Room(usize);

impl Room {
    pub fn take(&mut self, bytes: usize) -> Result<(), String> {
        self.0 += bytes;
        let full =
            || format!("what counts in it is over the limit of {} MiB; split it between leaves", MAX_BYTES >> 20);
        (self.0 <= MAX_BYTES).then_some(()).ok_or_else(full)
    }
}

/// They are made as they are asked for.
pub type Drafts = Box<dyn Iterator<Item = Draft> + Send>;

#[derive(Default)]
pub struct Harvest {
    /// For entries that are valid only for a time.
    now: Timestamp,
    pub oddities: Oddities,
    pub room: Room,
    /// It may have been an empty one.
    pub has_node_list: bool,
    pub slurm_nodes: NodeList,
    pub slurm_jobs: Option<slurm::JobList>,
    pub pbs_nodes: pbs::NodeLists,
    pub pbs_jobs: pbs::JobLists,
    pub ldif: Option<glue::Directory>,
}

impl Harvest {
    pub fn new(now: Timestamp) -> Self {
        Self { now, ..Self::default() }
    }

    /// Leaves only the oddities.
    pub fn finish(&mut self) -> Result<Drafts, String> {
        let Self { now, mut oddities, mut room, has_node_list, slurm_nodes, slurm_jobs, pbs_nodes, pbs_jobs, ldif } =
            std::mem::take(self);
        let clusters = ldif.map(|ldif| ldif.drafts(now, &mut oddities, &mut room)).transpose()?;
        self.oddities = oddities;
        let is_empty = has_node_list && slurm_nodes.is_empty() && pbs_nodes.is_empty();
        Ok(Box::new(
            slurm::node_drafts(slurm_nodes)
                .chain(slurm_jobs.into_iter().flat_map(slurm::JobList::drafts))
                .chain(pbs_nodes.drafts())
                .chain(pbs_jobs.drafts())
                .chain(clusters.into_iter().flatten())
                .chain(is_empty.then(Draft::no_machines)),
        ))
    }
}
