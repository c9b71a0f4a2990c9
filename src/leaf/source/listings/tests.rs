//! Listings of a model collector, which does to its ads what `condor_collector` does.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use fastrand::Rng;
use futures_util::FutureExt;
use prometheus::Registry;

use super::*;
use crate::classad::{Expr, Name, compile};
use crate::leaf::source::{Sources, SourcesConfig};
use crate::leaf::store::StoreConfig;
use crate::model::summary::Shard;

const COUNTS: &str = "counts:";

type Ad = BTreeMap<&'static str, String>;

#[derive(Clone, Default)]
struct Model {
    ads: BTreeMap<usize, Ad>,
    updates: BTreeMap<usize, u64>,
    time: i64,
    started: i64,
    last_update: i64,
    merges: u64,
    counts_updates: bool,
    counts_merges: bool,
    sent_whole: Arc<AtomicUsize>,
}

fn text_of<'a>(ad: impl IntoIterator<Item = (&'a &'static str, &'a String)>) -> AdText {
    AdText::from_lines(ad.into_iter().map(|(name, value)| format!("{name} = {value}"))).unwrap()
}

impl Collector for Model {
    async fn ask(
        &self,
        query: &Query,
        mut take: impl FnMut(Result<&AdText, Flaw>) -> ControlFlow<()> + Send,
    ) -> Result<(), Fault> {
        let query = AdText::from_lines(&query.lines).unwrap();
        if query.get("TargetType") == Some(br#""Collector""#) {
            let merges = format!("DCCommand_MERGE_STARTD_AD = {}", self.merges);
            let times = [("StatsLastUpdateTime", self.last_update), ("StatsLifetime", self.last_update - self.started)];
            let lines = times.map(|(name, time)| format!("{name} = {time}")).into_iter();
            let _ = take(Ok(&AdText::from_lines(lines.chain(self.counts_merges.then_some(merges))).unwrap()));
            return Ok(());
        }
        let names = query.string("Projection").unwrap_or_default();
        let (names, requirements) = (String::from_utf8_lossy(&names), Expr::Attribute(Name::new("Requirements")));
        let matches = |ad: &&Ad| {
            let own = AdText::from_lines(query.lines().filter(|line| line.starts_with(b"Requirements"))).unwrap();
            requirements.evaluate_against(&own, &text_of(*ad)).unwrap().truth() == Some(true)
        };
        for ad in self.ads.values().filter(matches) {
            self.sent_whole.fetch_add(names.is_empty().into(), Relaxed);
            let is_wanted = |name: &str| names.is_empty() || names.split(' ').any(|own| own == name);
            let _ = take(Ok(&text_of(ad.iter().filter(|(name, _)| is_wanted(name)))));
        }
        Ok(())
    }
}

impl Model {
    fn new(counts_updates: bool, counts_merges: bool) -> Self {
        Self { time: 9000, started: 9000, last_update: 9000, counts_updates, counts_merges, ..Self::default() }
    }

    /// The first two are one user's, at two schedds. A value of 0 makes the ad a bad one.
    fn update(&mut self, number: usize, value: u8, own_time: Option<i64>) {
        let (my_type, name) = if number < 2 { ("Submitter", 0) } else { ("Machine", number) };
        let count = self.updates.entry(number).or_default();
        *count += 1;
        let mut ad = Ad::from([
            ("MyType", format!("{my_type:?}")),
            ("Name", format!(r#""n{name}""#)),
            ("ScheddName", format!(r#""s{number}""#)),
            ("LastHeardFrom", own_time.unwrap_or(self.time).to_string()),
            ("Cpus", if value == 0 { "999999999999".into() } else { value.to_string() }),
        ]);
        ad.extend(self.counts_updates.then(|| ("UpdatesTotal", count.to_string())));
        self.ads.insert(number, ad);
        self.last_update = self.time;
    }

    /// Returns how much time has really passed.
    fn change(&mut self, rng: &mut Rng) -> Duration {
        let number = rng.usize(..8);
        match (rng.u8(..40), self.ads.get_mut(&number)) {
            (0, Some(ad)) => {
                ad.insert("Merged", rng.u8(..).to_string());
                self.merges += 1;
            }
            (1..3, Some(ad)) => ad.extend([("Absent", "true".into()), ("LastHeardFrom", self.time.to_string())]),
            (3..5, _) => drop(self.ads.remove(&number)),
            (5, _) => self.update(number, rng.u8(..5), Some(rng.i64(8990..8993))),
            (6, _) => self.time += rng.i64(-100..100),
            (7, _) if self.time != self.started => {
                // Absent ads outlive it.
                self.ads.retain(|_, ad| ad.contains_key("Absent"));
                (self.started, self.last_update, self.merges) = (self.time, self.time, 0);
                self.updates.clear();
            }
            (8..20, _) => {
                let seconds = rng.u64(1..5);
                self.time += seconds as i64;
                return Duration::from_secs(seconds);
            }
            _ => self.update(number, rng.u8(..5), None),
        }
        Duration::ZERO
    }
}

fn attempt(keep: Option<&str>) -> Attempt {
    let config = SourcesConfig {
        origins: Vec::new(),
        listens_to_condor: false,
        shard: Shard { index: 0, count: 1 },
        store: StoreConfig { keep: keep.map(|keep| compile(keep).unwrap()), ..StoreConfig::default() },
        warmup: None,
        silent_after: None,
    };
    let intake = Sources::new(config, &Registry::new(), Instant::now()).unwrap().intake;
    let turn = Arc::new(tokio::sync::Mutex::new(())).try_lock_owned().unwrap();
    Attempt { intake, replacing: 0, privacy: Arc::default(), _turn: turn }
}

/// All that a poll tells: its ads, its counts and its complaints.
fn poll(
    collector: &impl Collector,
    last: &mut Option<LastListing>,
    attempt: &Attempt,
    now: Instant,
) -> BTreeSet<String> {
    let Loaded { poll, ads, skipped, flaws, .. } = list(collector, last, attempt, now).now_or_never().unwrap().unwrap();
    let mut told = BTreeSet::from([format!("{COUNTS} {ads} {skipped} {}", poll.records().len())]);
    told.extend(flaws.iter().map(|flaw| format!("{COUNTS} {}", flaw.split_once(": ").unwrap().1)));
    for record in poll.records() {
        let lines: BTreeSet<_> = record.ad.lines().map(|line| String::from_utf8(line).unwrap()).collect();
        told.insert(format!("{lines:?}"));
    }
    attempt.intake.store.commit(0, poll);
    told
}

/// It goes from one state to the other after so many queries.
struct Changing<'a> {
    states: [&'a Model; 2],
    after: usize,
    asked: AtomicUsize,
}

impl Collector for Changing<'_> {
    async fn ask(
        &self,
        query: &Query,
        take: impl FnMut(Result<&AdText, Flaw>) -> ControlFlow<()> + Send,
    ) -> Result<(), Fault> {
        self.states[usize::from(self.asked.fetch_add(1, Relaxed) >= self.after)].ask(query, take).await
    }
}

#[test]
fn what_changes_during_a_listing_is_in_it_as_before_or_as_after_and_in_the_next_as_after() {
    for seed in 0..60 {
        let (mut rng, mut now, mut last) = (Rng::with_seed(seed), Instant::now(), None);
        let (mut model, ours, full) = (Model::new(true, true), attempt(None), attempt(None));
        for round in 0..30 {
            now += (0..4).map(|_| model.change(&mut rng)).sum::<Duration>();
            let (before, start) = (model.clone(), now);
            now += (0..2).map(|_| model.change(&mut rng)).sum::<Duration>();
            let changing = Changing { states: [&before, &model], after: rng.usize(1..4), asked: 0.into() };
            let mut found = poll(&changing, &mut last, &ours, start);
            let [mut old, new] = [&before, &model].map(|model| poll(model, &mut None, &full, now));
            [&mut found, &mut old].into_iter().for_each(|told| told.retain(|line| !line.starts_with(COUNTS)));
            assert!(found.is_superset(&(&old & &new)) && found.is_subset(&(&old | &new)), "{seed}, {round}");
            if before.started != model.started {
                assert!(found == old || found.is_subset(&new), "{seed}, {round}");
            }
            assert_eq!(poll(&model, &mut last, &ours, now), new, "{seed}, {round}");
        }
    }
}

#[test]
fn it_gives_just_what_a_full_listing_gives() {
    for seed in 0..60 {
        let (mut rng, mut now, mut last) = (Rng::with_seed(seed), Instant::now(), None);
        let mut model = Model::new(seed % 10 != 1, seed % 10 != 2);
        let [ours, full] = [(); 2].map(|()| attempt((seed % 3 == 0).then_some("Cpus != 2")));
        for round in 0..40 {
            now += (0..rng.usize(..6)).map(|_| model.change(&mut rng)).sum::<Duration>();
            assert_eq!(poll(&model, &mut last, &ours, now), poll(&model, &mut None, &full, now), "{seed}, {round}");
        }
    }
}

#[test]
fn only_what_has_changed_comes_whole_unless_keep_reads_the_clock() {
    for (keep, expected) in [("Cpus > 1", [100, 100, 1, 1, 0]), ("time() > Cpus", [100; 5])] {
        let (mut model, start, mut last, attempt) = (Model::new(true, true), Instant::now(), None, attempt(Some(keep)));
        (2..102).for_each(|number| model.update(number, number as u8 % 3, None));
        let sent = [0, 1, 2, 3, 4].map(|minute| {
            model.time += 60;
            if minute == 2 {
                model.update(7, 1, None);
            }
            poll(&model, &mut last, &attempt, start + Duration::from_secs(60 * minute));
            model.sent_whole.swap(0, Relaxed)
        });
        assert_eq!(sent, expected, "{keep}");
    }
}
