//! How the time to read a node list grows with it: `cargo bench --bench batch`.

#![allow(clippy::disallowed_methods, reason = "only the product's core must do without a clock")]

use std::time::{Duration, Instant};

use supercollector::leaf::batch::Listing;
use supercollector::leaf::store::{Store, StoreConfig};

/// A form's name, start, node, separator and end. `#` is the node's number.
const FORMS: [[&str; 5]; 7] = [
    ["Torque", "", "n#\n state = free\n np = 8\n jobs = 0-3/#.s\n status = opsys=linux,physmem=16438604kb\n\n", "", ""],
    [
        "Torque, XML",
        "<Data>",
        "<Node><name>n#</name><state>free</state><np>8</np><jobs>0-3/#.s</jobs></Node>",
        "",
        "</Data>",
    ],
    [
        "PBS Pro",
        "",
        "n#\n state = free\n jobs = #.s/0\n resources_available.ncpus = 8\n resources_assigned.ncpus = 4\n\n",
        "",
        "",
    ],
    [
        "PBS Pro, JSON",
        r#"{"nodes":{"#,
        r##""n#":{"state":"free","resources_available":{"ncpus":8},"resources_assigned":{"ncpus":4}}"##,
        ",",
        "}}",
    ],
    ["Slurm", "", "NodeName=n# CPUAlloc=4 CPUTot=8 Gres=gpu:a100:4 RealMemory=9000 AllocMem=100 State=MIXED\n", "", ""],
    [
        "Slurm, JSON",
        r#"{"nodes":["#,
        r#"{"name":"n#","state":["MIXED"],"cpus":8,"alloc_cpus":4,"real_memory":9000}"#,
        ",",
        "]}",
    ],
    [
        "GLUE 1.3, clusters",
        "",
        "dn: GlueCEUniqueID=c#,o=grid\nGlueCEUniqueID: c#\nGlueCEStateStatus: Production\nGlueCEInfoTotalCPUs: 8\nGlueCEStateFreeCPUs: 4\n\n",
        "",
        "",
    ],
];

fn time_to_count(text: &str, nodes: u64) -> Duration {
    let (start, store) = (Instant::now(), Store::new(StoreConfig::default(), Instant::now()));
    let (mut listing, mut poll) =
        (Listing::new(text.as_bytes(), jiff::Timestamp::now()).unwrap(), store.begin_poll(0, start));
    while let Some(ad) = listing.next_ad().unwrap() {
        store.stage(&mut poll, ad.unwrap()).unwrap();
    }
    store.commit(0, poll);
    assert_eq!(store.summary().total().claimed.cpus, 4 * nodes);
    start.elapsed()
}

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    for [name, start, node, separator, end] in FORMS {
        let [small, large] = [2000, 20_000].map(|nodes| {
            let all: Vec<_> = (0..nodes).map(|number| node.replace('#', &number.to_string())).collect();
            let text = format!("{start}{}{end}", all.join(separator));
            let mut times = [(); 7].map(|()| time_to_count(&text, nodes));
            *times.select_nth_unstable(3).1
        });
        println!(
            "{name:<20} 2,000 in {small:>6.0?}, 20,000 in {large:>6.0?}: {:.1} times",
            large.div_duration_f64(small)
        );
    }
}
