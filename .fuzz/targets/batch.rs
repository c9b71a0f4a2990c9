//! Any bytes after the start of each other batch system's output. Every ad that comes of them must parse.
#![no_main]

use supercollector::leaf::batch::Listing;

const STARTS: [&str; 15] = [
    "node\n  state = ",
    "Queue: a\n  state_count = ",
    "<Data><Node>",
    "{\"nodes\":{",
    "{\"Queue\":{",
    "{\"nodes\":[",
    "NodeName=",
    "1|",
    "JOBID|STATE|CPUS|PARTITION|REASON|USER|ACCOUNT|TRES_ALLOC\n1|RUNNING|",
    "dn:",
    "{\"jobs\":[",
    "{\"Jobs\":{",
    "Job Id: 1[].s\n  job_state = ",
    "CLUSTER: a\n",
    "NodeName=n CPUAlloc=1 CPUTot=2 RealMemory=3 State=IDLE Gres=",
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for start in STARTS.into_iter().chain([""]) {
        let text = [start.as_bytes(), bytes].concat();
        let Ok(mut listing) = Listing::new(&text[..], Default::default()) else { continue };
        // Text that is read as HTCondor's may hold any ad.
        let may_be_copied = text.windows(11).any(|word| word.eq_ignore_ascii_case(b"BatchSystem"));
        while let Ok(Some(ad)) = listing.next_ad() {
            if let Some(converted) = ad.ok().filter(|ad| ad.get("BatchSystem").is_some() && !may_be_copied) {
                converted.check().unwrap();
            }
        }
    }
});
