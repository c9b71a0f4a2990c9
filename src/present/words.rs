//! Figures in the words that tables and the page share.

use crate::base::units::{NO_FIGURE, count, memory, or_unknown, share};
use crate::model::summary::{Figure, Portion, Resource};
use crate::query::FigureValues;
use crate::query::matching::Fit;

pub fn nearest(fit: Option<&Fit>) -> String {
    let words = fit.into_iter().flat_map(Fit::nearest_in_words);
    let words = words.map(|(request, now)| format!("{request}, {} would start", count(now)));
    words.collect::<Vec<_>>().join("; ")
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
