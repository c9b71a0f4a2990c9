//! Figures in the words that tables and the page share.

use crate::base::units::{NO_FIGURE, count, memory, or_unknown, share};
use crate::model::summary::{Figure, Portion, Resource};
use crate::query::matching::Fit;
use crate::query::{FigureValues, PoolStatus};

pub fn nearest(fit: Option<&Fit>) -> String {
    let words = fit.into_iter().flat_map(Fit::nearest_in_words);
    let words = words.map(|(request, now)| format!("{request}, {} would start", count(now)));
    words.collect::<Vec<_>>().join("; ")
}

/// Of slots that all keep their use to themselves, the use is not 0. Nor is a sum to which only pools that lack it have slots.
pub fn known(measures: &FigureValues, figure: Figure, pools: &[PoolStatus]) -> Option<u64> {
    let is_unmeasured = |resource| measures.get(Figure::Part(resource, Portion::Unmeasured)) > Some(0);
    let may_be_more = matches!(figure, Figure::Part(resource, Portion::Claimed | Portion::Free) if is_unmeasured(resource))
        || pools.iter().any(|pool| pool.lacks.figures.hides(figure));
    measures.get(figure).filter(|&value| value > 0 || !may_be_more)
}

/// The whole, its use, that as a share, and what is free.
pub fn usage(measures: &FigureValues, resource: Resource) -> [String; 4] {
    let show = |figure| or_unknown(measures.get(figure), if resource == Resource::Memory { memory } else { count });
    [
        show(Figure::Whole(resource)),
        show(Figure::Part(resource, Portion::Claimed)),
        share_in_use(measures, resource).unwrap_or_else(|| NO_FIGURE.into()),
        show(Figure::Part(resource, Portion::Free)),
    ]
}

pub fn share_in_use(measures: &FigureValues, resource: Resource) -> Option<String> {
    measures.use_of(resource).map(|[used, measured]| share(used, measured))
}
