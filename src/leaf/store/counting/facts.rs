//! Reads from an ad, once, the few things that counting needs.

use std::num::NonZeroU32;

use super::labels::Labeller;
use super::queue_ads::{Account, GridJobs, Holder, Schedd, Submitter};
use super::reader::{FactReader, name};
use super::slot_ads::{Shape, Slot};
use crate::classad::Attributes;
use crate::leaf::store::key::{AdKey, AdKind};
use crate::leaf::store::packed::PackedAd;

/// What counting reads of a slot besides its claims. A name that is missing here only makes updates slower.
pub const READ: &str = "Absent Activity Arch BackfillSlot ChildCpus ChildGPUs ChildMemory ChildState ClassAdLifetime \
    COLLECTOR_HOST_STRING Cpus DaemonStartTime Draining DynamicSlot GPUs IsAccountingGroup Machine Memory \
    NumDynamicSlots Offline OpSys PartitionableSlot SlotType State SupercollectorLacks \
    TotalCpus TotalGPUs TotalMemory TotalSlotCpus TotalSlotGPUs TotalSlotMemory \
    BatchSystem GLIDEIN_ToDie GLIDEIN_ToRetire IS_GLIDEIN MyAddress NodeHostName NodeStartTimes TardisDroneUuid";

#[derive(Debug, PartialEq)]
pub enum Facts {
    Slot(Slot),
    Scheduler(Schedd),
    Submitter(Submitter),
    Accounting(Account),
    Holder(Box<Holder>),
    JobRouter,
    Grid(Box<GridJobs>),
    Uncounted,
}

impl Facts {
    /// A slot's policy is left to [`Self::judge_policy`].
    pub fn of(key: &AdKey, ad: &dyn Attributes, labeller: &Labeller, previous: Option<&Self>) -> Result<Self, String> {
        let ad = FactReader(ad);
        Ok(match key.kind() {
            AdKind::Slot => {
                let previous = previous.and_then(Self::slot);
                Self::Slot(ad.slot(key, labeller.labels(ad.0, previous.map(|slot| &slot.labels)), previous)?)
            }
            // A daemon that is gone says nothing of today's jobs.
            _ if ad.flag(name!("Absent")) => Self::Uncounted,
            AdKind::Scheduler => Self::Scheduler(Schedd::read(ad)?),
            AdKind::Submitter => Self::Submitter(Submitter::read(ad)?),
            AdKind::Accounting => Self::Accounting(Account::read(ad)),
            AdKind::Holder => Self::Holder(Box::new(Holder::read(ad)?)),
            AdKind::Other if key.my_type() == b"job_router" => Self::JobRouter,
            AdKind::Other if key.my_type() == b"grid" => Self::Grid(Box::new(GridJobs::read(ad))),
            AdKind::Other => Self::Uncounted,
        })
    }

    /// A policy may read any attribute, and the time, so it is judged apart from the rest, at every update.
    pub fn judge_policy(&mut self, ad: &PackedAd) {
        if let Self::Slot(slot) = self {
            slot.standing.refuses_jobs = slot.is_refusing(ad);
        }
    }

    pub fn policy_is_as_judged(&self, ad: &PackedAd) -> bool {
        self.slot().is_none_or(|slot| slot.standing.refuses_jobs == slot.is_refusing(ad))
    }

    pub fn is_periodic(&self) -> bool {
        match self {
            Self::Slot(slot) => slot.shape != Shape::Dynamic && !slot.standing.unavailable,
            other => matches!(other, Self::Scheduler(_)),
        }
    }

    pub fn slot(&self) -> Option<&Slot> {
        match self {
            Self::Slot(slot) => Some(slot),
            _ => None,
        }
    }
}

pub fn is_absent(ad: &PackedAd) -> bool {
    FactReader(ad).flag(name!("Absent"))
}

/// For how many seconds the ad asks to be kept.
pub fn lifetime(ad: &PackedAd) -> Option<NonZeroU32> {
    NonZeroU32::new(FactReader(ad).value(name!("ClassAdLifetime")).number()?.round() as u32)
}
