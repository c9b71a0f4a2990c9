//! Where a job could run.

use super::{all_into, cut};
use crate::query::inquiry::FitInquiry;
use crate::query::matching::{Blocked, Fit, Job, MAX_OBSTACLES, Nearest, Obstacle, Side};
use crate::rpc::proto::{self, fit};

impl From<FitInquiry> for proto::FitInquiry {
    fn from(FitInquiry { job, by_machine }: FitInquiry) -> Self {
        Self { job: all_into(job.lines().to_vec()), by_machine }
    }
}

impl TryFrom<proto::FitInquiry> for FitInquiry {
    type Error = String;

    fn try_from(proto::FitInquiry { job, by_machine }: proto::FitInquiry) -> Result<Self, String> {
        Ok(Self { job: Job::from_lines(job)?.into(), by_machine })
    }
}

impl From<Fit> for proto::Fit {
    fn from(own: Fit) -> Self {
        let obstacle = |(Obstacle { side, clause }, Blocked { machines, when_empty }): (&Obstacle, _)| fit::Obstacle {
            is_of_machine: *side == Side::Machine,
            clause: clause.to_string(),
            machines,
            machines_when_empty: when_empty,
        };
        let obstacles = own.ranked_obstacles().into_iter().map(obstacle).collect();
        let nearest =
            own.nearest.into_iter().map(|(resource, Nearest { amount, now })| fit::Nearest { resource, amount, now });
        Self { now: own.now, when_empty: own.when_empty, obstacles, nearest: nearest.collect() }
    }
}

impl From<proto::Fit> for Fit {
    fn from(proto::Fit { now, when_empty, obstacles, nearest }: proto::Fit) -> Self {
        let obstacle = |fit::Obstacle { is_of_machine, clause, machines, machines_when_empty }| {
            let side = if is_of_machine { Side::Machine } else { Side::Job };
            (Obstacle { side, clause: cut(clause).into() }, Blocked { machines, when_empty: machines_when_empty })
        };
        let of_resource = |fit::Nearest { resource, amount, now }| (cut(resource), Nearest { amount, now });
        Self {
            now,
            when_empty,
            obstacles: obstacles.into_iter().take(MAX_OBSTACLES).map(obstacle).collect(),
            nearest: nearest.into_iter().take(MAX_OBSTACLES).map(of_resource).collect(),
        }
    }
}
