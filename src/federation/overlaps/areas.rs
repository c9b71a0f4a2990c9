//! Which pools may share machines, by their sketches alone.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use smallvec::SmallVec;

use crate::model::summary::{Area, Role, Sketch};
use crate::query::PoolView;

pub fn sketch_of(pool: &PoolView) -> Option<&Sketch> {
    pool.summary.as_ref()?.sketch.as_ref()
}

type Two = SmallVec<[usize; 2]>;

/// Two of the pools that have traces in each area, which is enough to find one that is another.
#[derive(Default)]
pub struct Tenants {
    by_area: HashMap<Area, Two, RandomState>,
    by_role: [Two; Role::ALL.len()],
}

impl Tenants {
    /// Each pool has a number.
    pub fn new(areas: impl Iterator<Item = (usize, Area)>) -> Self {
        let mut tenants = Self::default();
        for (pool, area) in areas {
            for pools in [tenants.by_area.entry(area).or_default(), &mut tenants.by_role[area.role as usize]] {
                if pools.len() < 2 && !pools.contains(&pool) {
                    pools.push(pool);
                }
            }
        }
        tenants
    }

    /// Another pool whose keys may be among those that `pool` has in `area`.
    pub fn neighbour(&self, pool: usize, area: Area) -> Option<usize> {
        let opposite = area.opposite();
        let within = match area.place {
            Area::ANYWHERE => Some(&self.by_role[opposite.role as usize]),
            _ => self.by_area.get(&opposite),
        };
        within.into_iter().chain(self.by_area.get(&opposite.widened())).flatten().copied().find(|&other| other != pool)
    }
}

/// For each pool, the areas in which it has a neighbour, with their checksums.
pub fn shared_areas(pools: &[PoolView]) -> Vec<Vec<(Area, u64)>> {
    let areas =
        |pool: usize| sketch_of(&pools[pool]).into_iter().flat_map(|sketch| &sketch.0).map(|(area, sum)| (*area, *sum));
    let tenants = Tenants::new((0..pools.len()).flat_map(|pool| areas(pool).map(move |(area, _)| (pool, area))));
    let shared = |pool| areas(pool).filter(|(area, _)| tenants.neighbour(pool, *area).is_some()).collect();
    (0..pools.len()).map(shared).collect()
}

/// `shared` is one pool's part of [`shared_areas`].
pub fn has_area(shared: &[(Area, u64)], area: &Area) -> bool {
    shared.binary_search_by_key(area, |(own, _)| *own).is_ok()
}
