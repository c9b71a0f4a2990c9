//! The output of other batch systems, one trap at a time. All these texts were written for the tests.

#![allow(clippy::disallowed_methods, reason = "only the product's core must do without a clock")]

mod glue;
mod pbs;
mod saving;
mod slurm;
mod waiting;

use std::time::Instant;

use supercollector::leaf::batch::Listing;
use supercollector::leaf::store::{Store, StoreConfig};
use supercollector::model::summary::{Figure, Summary};
use supercollector::query::FigureValues;

/// Each text is a source of its own. Also returns how many items were not understood.
fn read(texts: &[&[u8]]) -> Result<(Summary, u64), String> {
    stored(texts).map(|(store, odd)| (store.summary(), odd))
}

fn stored(texts: &[&[u8]]) -> Result<(Store, u64), String> {
    let (store, mut odd) = (Store::new(StoreConfig::default(), Instant::now()), 0);
    for (source, text) in (0..).zip(texts) {
        let mut listing = Listing::new(*text, jiff::Timestamp::now()).map_err(|error| error.to_string())?;
        let mut poll = store.begin_poll(0, Instant::now());
        while let Some(ad) = listing.next_ad().map_err(|error| error.to_string())? {
            store.stage(&mut poll, ad.map_err(|flaw| flaw.message)?).map_err(|flaw| flaw.message)?;
        }
        store.commit(source, poll);
        odd += listing.oddities().count;
    }
    Ok((store, odd))
}

/// `wanted` is like `cpus=4 gpus=- drained=2 odd=1 @atlas=3`: a figure, an unknown one, the cores in a state, items
/// not understood, and a group's running jobs. It must hold as Windows would save the texts too.
#[track_caller]
fn check(texts: &[&str], wanted: &str) {
    let as_on_windows = |text: &&str| {
        format!("\u{feff}\n{text}").replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    for saved in [
        texts.iter().map(|text| text.as_bytes().to_vec()).collect::<Vec<_>>(),
        texts.iter().map(as_on_windows).collect(),
    ] {
        let (summary, odd) = read(&saved.iter().map(Vec::as_slice).collect::<Vec<_>>()).unwrap();
        let found = wanted.split(' ').map(|pair| {
            let name = pair.split('=').next().unwrap();
            let in_state =
                summary.total().states().find(|(state, _)| state.as_str() == name).map(|(_, held)| held.cpus);
            let value = match name.strip_prefix('@') {
                Some(group) => summary.jobs_by_group.get(group).map(|jobs| jobs.running),
                None if name == "odd" => Some(odd),
                None => in_state.or_else(|| {
                    FigureValues::of(&summary).get(Figure::all().find(|figure| figure.name() == name).unwrap())
                }),
            };
            format!("{name}={}", value.map_or("-".into(), |value| value.to_string()))
        });
        assert_eq!(found.collect::<Vec<_>>().join(" "), wanted, "{texts:?}");
    }
}
