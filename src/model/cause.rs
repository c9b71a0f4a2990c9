//! Why jobs wait. `docs/waiting.md` has the rules.

use strum::{IntoStaticStr, VariantArray};

/// In the order in which they are tried. So of two pools, the one with the later cause is nearer to starting a job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    Held,
    NotDue,
    NoMachineFits,
    MachinesBusy,
    ScheddLimit,
    GroupQuota,
    ConcurrencyLimit,
    #[default]
    NotYetMatched,
}

impl Cause {
    pub const ALL: [Self; Self::VARIANTS.len()] = *Self::VARIANTS.first_chunk().unwrap();

    pub fn as_str(self) -> &'static str {
        self.into()
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|cause| cause.as_str() == name)
    }

    /// In words that fit any job, and name no one.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Held => "it is held",
            Self::NotDue => "it waits for a time or for another job",
            Self::NoMachineFits => "no machine would take it, even when empty",
            Self::MachinesBusy => "it would start if other jobs ended",
            Self::ScheddLimit => "its schedd runs all that it may",
            Self::GroupQuota => "its group is at a quota, or its user at a ceiling",
            Self::ConcurrencyLimit => "it needs something that is limited, and that running jobs hold",
            Self::NotYetMatched => "nothing that can be seen stands in its way",
        }
    }
}
