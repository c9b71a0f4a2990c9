//! The output of other batch systems, turned into ads. Knows nothing of where it comes from or goes.

mod document;
mod draft;
mod glue;
mod harvest;
mod holders;
mod json;
mod lines;
mod node;
mod pbs;
mod recognise;
mod slurm;
mod systems;

use std::io::Read;

pub use self::holders::Whereabouts;
use self::lines::{Kind, Lines};
use self::recognise::kind_at;
pub use self::slurm::{
    accounted_cluster, expand_hostlist, has_private_data, hides_jobs, read_sacct, settings_of_slurmdbd, starts_sacct,
    unseen_queue,
};
use self::systems::{Drafts, Systems};
use crate::classad::AdText;
use crate::classad::read::{AdOrFlaw, AdReader, HEAD_BYTES, PassedOver, ReadError, Step};
use crate::model::oddities::Oddities;

/// A listing with more bad ads than this is given up.
pub const MAX_SKIPPED_ADS: u64 = 1_000_000;

/// The ads in the output of any systems. Listings may follow each other, and each is recognised from its content.
pub struct Listing<R> {
    reader: AdReader<R>,
    systems: Systems,
    now: jiff::Timestamp,
    /// Other systems' ads come last, since their listings may complete each other.
    converted: Option<Drafts>,
    ad: AdText,
    has_foreign: bool,
}

impl<R: Read> Listing<R> {
    pub fn new(source: R, now: jiff::Timestamp) -> Result<Self, ReadError> {
        let reader = AdReader::among_others(source, |head| kind_at(head).is_some())?;
        Ok(Self {
            reader,
            systems: Systems::default(),
            now,
            converted: None,
            ad: AdText::default(),
            has_foreign: false,
        })
    }

    /// In what has been read so far.
    pub fn oddities(&self) -> Oddities {
        let PassedOver { lines, first_line } = self.reader.passed_over;
        let passed = first_line.map(|line| format!("line {line} is no part of a listing, and was passed over"));
        let Oddities { count, first } = self.systems.oddities.clone();
        Oddities { count: count + passed.as_ref().map_or(0, |_| lines), first: first.or(passed) }
    }

    /// Whether what has been read can say that there are no ads, as opposed to saying nothing.
    pub fn is_definite(&self) -> bool {
        self.has_foreign || self.reader.has_brackets()
    }

    pub fn next_ad(&mut self) -> Result<Option<AdOrFlaw<'_>>, ReadError> {
        while self.converted.is_none() {
            match self.reader.step()? {
                Step::Ad(outcome) => return Ok(Some(outcome.map(|()| self.reader.ad()))),
                Step::Foreign => self.read_foreign().map_err(ReadError::Unusable)?,
                Step::End => self.converted = Some(self.systems.finish(self.now).map_err(ReadError::Unusable)?),
            }
        }
        let draft = self.converted.as_mut().and_then(Iterator::next);
        Ok(draft.map(|draft| self.ad.refill(draft.lines())))
    }

    fn read_foreign(&mut self) -> Result<(), String> {
        self.has_foreign = true;
        let (input, systems) = (&mut self.reader.input, &mut self.systems);
        let (start, kind) = (input.line(), kind_at(input.ahead(HEAD_BYTES).map_err(|error| error.to_string())?));
        let mut lines = Lines::new(input, &mut self.reader.passed_over, kind_at);
        match kind {
            Some(Kind::Json) => return json::read(input, systems),
            Some(Kind::TorqueXml) => return pbs::read_xml(input, &mut systems.harvest(|lists| &mut lists.pbs)),
            Some(Kind::SlurmNodes) => slurm::read_nodes(&mut lines, &mut systems.harvest(|lists| &mut lists.slurm))?,
            Some(Kind::SlurmJobs) => slurm::read_jobs(&mut lines, &mut systems.harvest(|lists| &mut lists.slurm))?,
            Some(Kind::SlurmShares) => slurm::read_shares(&mut lines, &mut systems.harvest(|lists| &mut lists.slurm))?,
            Some(Kind::Pbs) => pbs::read_text(&mut lines, &mut systems.harvest(|lists| &mut lists.pbs))?,
            Some(Kind::Ldif) => glue::read_ldif(&mut lines, &mut systems.harvest(|lists| &mut lists.ldif))?,
            Some(Kind::NoNodes) => {
                systems.has_node_list = true;
                return lines.next().map(drop);
            }
            None => {}
        }
        // A reader that took nothing would be called here again and again.
        if lines.number() == start
            && let Some(line) = lines.next()?
        {
            lines.pass_over(&line);
        }
        Ok(())
    }
}

/// The ad of a cluster that has no nodes, if this is how its tool complains of that.
pub fn of_no_nodes(complaint: &str) -> Option<AdText> {
    recognise::says_no_nodes(complaint).then(|| AdText::from_lines(draft::Draft::no_machines().lines()).ok())?
}

/// Text from a listing, for a message.
fn quoted(text: &str) -> String {
    format!("{:?}", &text[..text.floor_char_boundary(64)])
}
