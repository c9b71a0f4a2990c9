use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use prometheus::Registry;

use super::segments::{Kind, Log};
use super::*;
use crate::classad::AdText;
use crate::leaf::ObserverConfig;
use crate::leaf::source::{Sender, SourcesConfig};
use crate::leaf::store::StoreConfig;
use crate::model::journal::PageRequest;
use crate::model::summary::Shard;
use crate::query::SourceState;

/// A few seconds after the leaf of the first format was stopped.
const AFTER_VERSION_1: i64 = 1_798_596_850_000;

fn directory(path: &Path) -> Directory {
    let [sources, upstreams, ports] = Default::default();
    Directory::new(Some(path.to_owned()), Owner { pool: "rich".into(), shard: Shard::WHOLE, sources, upstreams, ports })
}

/// Of a leaf with the default settings.
fn start(disk: &Directory, now: Moment) -> Resumed {
    let (origins, store) = (Vec::new(), StoreConfig::default());
    let sources = SourcesConfig {
        origins,
        listens_to_condor: false,
        shard: Shard::WHOLE,
        store,
        warmup: None,
        silent_after: None,
    };
    let config = ObserverConfig { parents: 1, withholds_users: false, batch_window: Duration::from_secs(1) };
    let settings = sources.what_decides_the_ads();
    resume(disk, Start { sources, config, instance: 1, settings }, &Registry::new(), &|| now).unwrap()
}

fn copy_of_version_1() -> (tempfile::TempDir, Directory, Moment) {
    let scratch = tempfile::tempdir().unwrap();
    let disk = directory(scratch.path());
    disk.list().unwrap();
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/leaf-state/version-1")).unwrap() {
        let file = file.unwrap();
        fs::copy(file.path(), disk.place().join(file.file_name())).unwrap();
    }
    (scratch, disk, Moment { instant: Instant::now(), wall: AFTER_VERSION_1 })
}

#[test]
fn the_state_of_each_version_opens_whole() {
    let (_scratch, disk, now) = copy_of_version_1();
    let Resumed { observer, faults, .. } = start(&disk, now);
    observer.observe(true, || now.instant);
    let (seen, store) = (observer.latest(), &observer.sources.intake.store);
    let total = seen.summary.total();
    assert_eq!((faults, seen.sources[0].state, total.whole().cpus), (vec![], SourceState::Fresh, 102));
    let page = observer.read_journal(PageRequest { from: Some(0), ..PageRequest::default() }, now.instant).unwrap();
    let levels = page.frames.iter().flat_map(|frame| &frame.changes).map(|(_, level)| level.claimed.cpus);
    assert_eq!(levels.sum::<u64>(), 2 * total.claimed.cpus);
    assert!(page.frames.iter().any(|frame| frame.quality.is_some_and(|quality| quality.is_bridged)));
    let changes: Vec<_> = store.changes(0, now.instant).changes.into_iter().map(|change| change.name).collect();
    assert_eq!(changes, ["late.example"]);
}

/// The checksums are made to fit, so that every reader behind them is reached.
#[test]
fn no_damage_to_a_block_makes_a_leaf_panic() {
    let (_scratch, original, now) = copy_of_version_1();
    let (mut rng, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..150 {
        let scratch = tempfile::tempdir().unwrap();
        let disk = directory(scratch.path());
        for log in [Log("ads"), Log("hours")] {
            for number in log.numbers(&original).unwrap() {
                let mut segment = log.create(&disk).unwrap();
                let copy = |kind, bytes: &[u8]| {
                    let mut bytes = bytes.to_vec();
                    let count = if kind == Kind::Ads { rng.usize(..4) } else { usize::from(rng.u8(..10) == 0) };
                    for _ in 0..count.min(bytes.len()) {
                        let at = rng.usize(..bytes.len());
                        bytes[at] = [0, 255, rng.u8(..)][rng.usize(..3)];
                    }
                    segment.append(kind, &bytes).ok()
                };
                log.read(&original, number, copy).unwrap();
            }
        }
        let Resumed { observer, faults, .. } = start(&disk, now);
        observer.observe(true, || now.instant);
        let lines = observer
            .sources
            .intake
            .store
            .slot_ads(|_| true)
            .into_iter()
            .map(|slot| slot.ad.lines().collect::<Vec<_>>());
        for ad in lines.filter_map(|lines| AdText::from_lines(lines).ok()) {
            let _ = observer.sources.from_grpc.update(Ok(&ad), Sender::Grpc, now.instant);
        }
        refused += usize::from(!faults.is_empty());
    }
    assert!((10..140).contains(&refused), "{refused}");
}

#[test]
fn ads_that_are_not_sent_again_outlive_the_segments_that_they_came_in() {
    let scratch = tempfile::tempdir().unwrap();
    let (disk, mut now) = (directory(scratch.path()), Moment { instant: Instant::now(), wall: 0 });
    let Resumed { observer, writers, .. } = start(&disk, now);
    let mut saver = Saver::new(writers.unwrap().0.with_small_segments());
    let send = |name: &str, round: u64, now: Moment| {
        let text = format!(
            r#"MyType = "Machine"; Name = "{name}"; Cpus = {round}; Pad = "{}""#,
            round.to_string().repeat(50_000)
        );
        observer
            .sources
            .from_grpc
            .update(Ok(&AdText::from_lines(text.split(';')).unwrap()), Sender::Grpc, now.instant)
            .unwrap();
    };
    send("quiet", 1000, now);
    for round in 1..=120 {
        now = Moment { instant: now.instant + SAVING_INTERVAL, wall: now.wall + 1000 };
        send("busy", round, now);
        saver.save(&disk, round == 120, &|| now);
    }
    let numbers = Log("ads").numbers(&disk).unwrap();
    assert!(saver.trouble().is_none() && numbers.len() == 2 && numbers[0] > 3, "{numbers:?}");
    assert_eq!(start(&disk, now).observer.summary().total().whole().cpus, 1120);
}

#[test]
fn a_large_ad_that_keeps_changing_is_saved_at_once_and_then_within_seconds() {
    let scratch = tempfile::tempdir().unwrap();
    let (disk, start_time) = (directory(scratch.path()), Instant::now());
    let at = |second: u64| Moment { instant: start_time + Duration::from_secs(second), wall: 1000 * second as i64 };
    let Resumed { observer, writers, .. } = start(&disk, at(0));
    let mut saver = Saver::new(writers.unwrap().0);
    let mut saved = Vec::new();
    for second in 1..=8 {
        let pad = second.to_string().repeat(2000);
        let text = format!(
            r#"MyType = "Machine"; Name = "large"; Cpus = {second}; Pad = "{pad}"; Same = "{}""#,
            "x".repeat(50_000)
        );
        let ad = AdText::from_lines(text.split(';')).unwrap();
        observer.sources.from_grpc.update(Ok(&ad), Sender::Grpc, at(second).instant).unwrap();
        saver.save(&disk, second == 8, &|| at(second));
        saved.push(start(&disk, at(second)).observer.summary().total().whole().cpus);
    }
    assert_eq!(saved, [1, 2, 2, 4, 4, 4, 7, 8]);
}
