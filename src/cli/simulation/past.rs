//! A made-up past for simulated pools.

use std::f64::consts::TAU;

use super::finished::shares_at_work;
use super::{GPU_MODELS, SUBMITTERS};
use crate::model::calendar::{DAY, MINUTE};
use crate::model::cause::Cause;
use crate::model::journal::{Book, Business, Busy, Level, Levels, Quality, Subject, levels_of};
use crate::model::summary::table::{summed, trim};
use crate::model::summary::{
    Figure, Homes, Jobs, Resource, Resources, Shard, SlotState, Summary, Tags, facet, stable_hash,
};
use crate::query::FigureValues;
use crate::top::books::{Books, Stretch};
use crate::top::history::{History, HistoryError};

/// Enough for twelve whole months.
pub const LENGTH_OF_PAST: i64 = 397 * DAY;

/// Fills the history up to `now` with what the pools might have been.
pub fn invent_past(
    history: &mut History,
    books: &mut Books,
    pools: &[(&str, &Summary)],
    now: i64,
) -> Result<(), HistoryError> {
    let (names, present): (Vec<_>, Vec<_>) =
        pools.iter().map(|(name, summary)| (*name, FigureValues::of(summary))).unzip();
    let then = |index: usize, time| past(present[index], now - time, index as u64);
    history.invent(now, LENGTH_OF_PAST, &names, then)?;

    let homes = Homes::new(pools.iter().copied());
    let levels: Vec<_> = pools.iter().map(|(_, summary)| levels_of(summary)).collect();
    let [mut time, _] = books.tiers.row_at(now - LENGTH_OF_PAST, now);
    while time < now {
        let end = books.tiers.row_at(time, now)[1].min(now);
        for (index, &pool) in names.iter().enumerate() {
            let mut levels = resized(&levels[index], then(index, time.midpoint(end)), time);
            let quality = Quality { is_whole: true, ..Quality::default() };
            books.enter(
                Stretch { pool, shard: Shard::WHOLE, times: [1000 * time, 1000 * end], quality, changes: &[] },
                &mut levels,
                &homes.seen_from(pool),
                1000 * now,
            );
        }
        books.find_peaks(1000 * end, 1000 * now);
        time = end;
    }
    history.save(books, now).map(drop)
}

/// Makes each book add up to the `whole`. Each holder has campaigns of its own.
fn resized(levels: &Levels, whole: FigureValues, time: i64) -> Levels {
    let (claimed, mut resized) = (whole.figures.unwrap_or_default().claimed, Vec::new());
    for book in [Book::Machines, Book::Holders] {
        let own: Vec<_> = levels.iter().filter(|((own, _), _)| *own == book).collect();
        let zeal = |hash: u64| 1.2 + (TAU * (time / MINUTE) as f64 / (20_000 + hash % 200_000) as f64).sin();
        let zeals: Vec<_> = own
            .iter()
            .map(|((_, tags), _)| if book == Book::Holders { zeal(stable_hash(tags.as_str().as_bytes())) } else { 1.0 })
            .collect();
        let shares = |part: &dyn Fn(&Level) -> u64, whole: u64| {
            let weights: Vec<_> = own.iter().zip(&zeals).map(|((_, level), zeal)| part(level) as f64 * zeal).collect();
            let sum = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            let mut shares: Vec<_> = weights.iter().map(|weight| (weight / sum * whole as f64).ceil() as u64).collect();
            trim(&mut shares, whole);
            shares
        };
        let [slots, cpus, memory, gpus] = Resource::ALL.map(|what| shares(&|level| level.claimed[what], claimed[what]));
        let capacity = shares(&|level| level.capacity, whole.get(Figure::CPUS).unwrap_or_default());
        resized.extend(own.iter().enumerate().map(|(at, (subject, _))| {
            let claimed = Resources { slots: slots[at], cpus: cpus[at], memory_mib: memory[at], gpus: gpus[at] };
            ((*subject).clone(), Level { claimed, capacity: capacity[at] })
        }));
    }
    let of_demand = levels.iter().filter(|((book, _), _)| [Book::Waiting, Book::Quotas].contains(book));
    // Held jobs are in no figure of a report, and would make the demo slower to start.
    let of_demand = of_demand.filter(|((_, tags), _)| tags.get(facet::CAUSE) != Some(Cause::Held.as_str()));
    resized.extend(of_demand.map(|(subject, level)| (subject.clone(), *level)));
    let of_work: Vec<_> =
        resized.iter().flat_map(|((book, tags), level)| work_of(*book, tags, level.claimed)).collect();
    let gpus = Resources { gpus: claimed.gpus, ..Resources::default() };
    let of_gpus =
        ((Book::Gpus, Tags::default()), Level { claimed: gpus, capacity: whole.get(Figure::GPUS).unwrap_or_default() });
    summed(resized.into_iter().chain(of_work).chain([of_gpus]).filter(|(_, level)| *level != Level::default()))
}

/// What a holder has kept at work, and the model of its GPUs.
fn work_of(book: Book, tags: &Tags, claimed: Resources) -> Vec<(Subject, Level)> {
    let submitter = SUBMITTERS.iter().position(|(_, name)| tags.value(facet::USER).starts_with(name));
    let Some(submitter) = submitter.filter(|_| book == Book::Holders) else { return Vec::new() };
    let [busy, used] = shares_at_work(submitter);
    let amounts = [(claimed.cpus, busy), (claimed.memory_mib, used), (claimed.gpus, busy)];
    let business = Business(amounts.map(|(all, share)| Busy { at_work: share * all as f64, measured: all as f64 }));
    let mut levels = business.levels().map(|(book, level)| ((book, tags.clone()), level)).to_vec();
    if claimed.gpus > 0 {
        let gpus = Level { claimed: Resources { gpus: claimed.gpus, ..Resources::default() }, capacity: 0 };
        levels.push(((Book::GpuUse, tags.with(facet::GPU_MODEL, GPU_MODELS[submitter % 2])), gpus));
    }
    levels
}

/// What a simulated pool that is like `now` might have been `seconds_ago`: busier by day and in term, and smaller long ago.
fn past(now: FigureValues, seconds_ago: i64, seed: u64) -> FigureValues {
    let (days, offset) = (seconds_ago as f64 / DAY as f64, seed as f64 / 7.0);
    let wave = |(period, height): (f64, f64)| height * ((TAU * (days / period + offset)).sin() - (TAU * offset).sin());
    let size = 1.0 - (days / 75.0 + offset.fract()).floor() * 0.04;
    let (Some(mut figures), Some(jobs)) = (now.figures, now.jobs) else { return now };
    let usable = figures.claimed.cpus + figures.free.cpus;
    let share = figures.claimed.cpus as f64 / usable.max(1) as f64;
    let change = [(0.031, 0.02), (0.17, 0.03), (1.0, 0.12), (7.0, 0.07), (122.0, 0.06)].map(wave).iter().sum::<f64>();
    let (then, scaled) =
        ((share + change).clamp(0.05, 0.99), |count: u64, factor: f64| (count as f64 * factor * size) as u64);
    let resized = |held: Resources, factor| Resources {
        slots: scaled(held.slots, factor),
        cpus: scaled(held.cpus, factor),
        memory_mib: scaled(held.memory_mib, factor),
        gpus: scaled(held.gpus, factor),
    };
    let (busier, freer) = (then / share.max(0.01), (1.0 - then) / (1.0 - share).max(0.01));
    figures.machines = scaled(figures.machines, 1.0);
    let usable_gpus = scaled(figures.claimed.gpus + figures.free.gpus, 1.0);
    (figures.claimed, figures.free) = (resized(figures.claimed, busier), resized(figures.free, freer));
    figures.free.gpus = usable_gpus.saturating_sub(figures.claimed.gpus);
    figures.by_state = figures.by_state.map(|held| resized(held, 1.0));
    figures.by_state[SlotState::Claimed as usize] = figures.claimed;
    figures.by_state[SlotState::Unclaimed as usize] = figures.free;
    let idle = scaled(jobs.idle, 1.0).saturating_add_signed((jobs.running as f64 * change) as i64);
    FigureValues {
        figures: Some(figures),
        jobs: Some(Jobs { running: scaled(jobs.running, busier), idle, held: scaled(jobs.held, busier), ..jobs }),
        ..now
    }
}
