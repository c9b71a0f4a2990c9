//! What `amend` asks for.

use crate::query::{Correction, PeriodQuestion, check_pool_name};
use crate::rpc::proto::amend_request::{Erase, Kind, RenamePool};

impl From<Correction> for Kind {
    fn from(correction: Correction) -> Self {
        match correction {
            Correction::RenamePool { old, new } => Self::RenamePool(RenamePool { old_name: old, new_name: new }),
            Correction::Erase { pool, period: PeriodQuestion { since, until, time_zone, .. } } => {
                Self::Erase(Erase { pool, since: since.unwrap_or_default(), until, time_zone })
            }
        }
    }
}

impl TryFrom<Kind> for Correction {
    type Error = String;

    fn try_from(kind: Kind) -> Result<Self, String> {
        Ok(match kind {
            Kind::RenamePool(RenamePool { old_name, new_name }) => {
                Self::RenamePool { old: check_pool_name(&old_name)?, new: check_pool_name(&new_name)? }
            }
            Kind::Erase(Erase { pool, since, until, time_zone }) => {
                let period = PeriodQuestion { since: Some(since), until, time_zone, ..PeriodQuestion::default() };
                Self::Erase { pool: check_pool_name(&pool)?, period }
            }
        })
    }
}
