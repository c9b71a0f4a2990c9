//! Reading, updating and totals, in one process: `cargo bench --bench store`.

#![allow(clippy::disallowed_methods, reason = "only the product's core must do without a clock")]

mod load;

use std::hint::black_box;
use std::time::Instant;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use supercollector::classad::AdText;
use supercollector::classad::read::AdReader;
use supercollector::leaf::store::{Arrival, Store, StoreConfig};

const MACHINES: usize = 2000;

fn ads(machines: usize, round: u64) -> impl Iterator<Item = AdText> {
    (0..machines).flat_map(move |number| load::machine(number, round)).map(|lines| AdText::from_lines(lines).unwrap())
}

fn empty_store() -> Store {
    Store::new(StoreConfig::default(), Instant::now())
}

fn poll(store: &Store, listing: &[u8]) {
    let (mut reader, mut poll) = (AdReader::new(listing).unwrap(), store.begin_poll(0, Instant::now()));
    while let Some(ad) = reader.next_ad().unwrap() {
        store.stage(&mut poll, ad.unwrap()).unwrap();
    }
    store.commit(0, poll);
}

fn reading(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("read");
    let long: String =
        (0..MACHINES).flat_map(|number| load::machine(number, 0)).map(|lines| lines.join("\n") + "\n\n").collect();
    group.sample_size(10).throughput(Throughput::Bytes(long.len() as u64));
    group.bench_function("10,000 full slot ads, -long", |timer| timer.iter(|| poll(&empty_store(), long.as_bytes())));
    group.throughput(Throughput::Elements(1));
    for form in ["long", "json", "xml", "new"] {
        let capture =
            std::fs::read(format!("{}/tests/data/pools/rich-25/ads.{form}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let listing = capture.repeat(100);
        group.bench_function(BenchmarkId::new("100 trimmed captures", form), |timer| {
            timer.iter(|| poll(&empty_store(), &listing))
        });
    }
}

fn updating(criterion: &mut Criterion) {
    let (store, arrival) = (empty_store(), Arrival { feed: 0, time: Instant::now() });
    let rounds: Vec<_> = (0..2).flat_map(|round| ads(MACHINES, round)).collect();
    let mut updates = rounds.iter().cycle();
    criterion.bench_function("update one of 10,000 slots", |timer| {
        timer.iter(|| store.update(updates.next().unwrap(), arrival).unwrap())
    });
}

fn totals(criterion: &mut Criterion) {
    for machines in [MACHINES / 10, MACHINES * 10] {
        let store = empty_store();
        for ad in ads(machines, 0) {
            store.update(&ad, Arrival { feed: 0, time: Instant::now() }).unwrap();
        }
        let name = format!("totals of {} slots", machines * load::SLOTS_PER_MACHINE);
        criterion.bench_function(&name, |timer| timer.iter(|| black_box(store.summary())));
    }
}

criterion_group!(benches, reading, updating, totals);
criterion_main!(benches);
