//! What other systems' listings in one source have said, kept small until the source ends.

use jiff::Timestamp;

use super::draft::Draft;
use super::harvest::{Harvest, Room};
use super::{glue, pbs, slurm};
use crate::model::oddities::Oddities;

/// They are made as they are asked for.
pub type Drafts = Box<dyn Iterator<Item = Draft> + Send>;

#[derive(Default)]
pub struct Systems {
    pub oddities: Oddities,
    room: Room,
    pub has_node_list: bool,
    pub lists: Lists,
}

#[derive(Default)]
pub struct Lists {
    pub slurm: slurm::Lists,
    pub pbs: pbs::Lists,
    pub ldif: Option<glue::Directory>,
}

impl Systems {
    pub fn harvest<Own>(&mut self, own: fn(&mut Lists) -> &mut Own) -> Harvest<'_, Own> {
        let Self { oddities, room, has_node_list, lists } = self;
        Harvest { lists: own(lists), oddities, room, has_node_list }
    }

    /// Leaves only the oddities. `now` is for entries that are valid only for a time.
    pub fn finish(&mut self, now: Timestamp) -> Result<Drafts, String> {
        let Lists { slurm, pbs, ldif } = std::mem::take(&mut self.lists);
        let clusters = ldif.map(|ldif| ldif.drafts(now, &mut self.oddities, &mut self.room)).transpose()?;
        let is_empty = self.has_node_list && slurm.nodes.is_empty() && pbs.nodes.is_empty();
        Ok(Box::new(
            slurm::node_drafts(slurm.nodes)
                .chain(slurm.jobs.into_iter().flat_map(slurm::JobList::drafts))
                .chain(slurm.shares.drafts(&mut self.oddities))
                .chain(pbs.nodes.drafts())
                .chain(pbs.jobs.drafts())
                .chain(clusters.into_iter().flatten())
                .chain(is_empty.then(Draft::no_machines)),
        ))
    }
}
