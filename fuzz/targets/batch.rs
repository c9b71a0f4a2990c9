//! Any bytes after the start of each other batch system's output. Every ad that comes of them must parse.
#![no_main]

use supercollector::batch::Listing;

const STARTS: [&str; 9] = [
    "node\n  state = ",
    "Queue: a\n  state_count = ",
    "<Data><Node>",
    "{\"nodes\":{",
    "{\"Queue\":{",
    "{\"nodes\":[",
    "NodeName=",
    "1|",
    "dn:",
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for start in STARTS.into_iter().filter(|start| !bytes.starts_with(start.as_bytes())).chain([""]) {
        let text = [start.as_bytes(), bytes].concat();
        let Ok(mut listing) = Listing::new(&text[..]) else { continue };
        while let Ok(Some(ad)) = listing.next_ad() {
            if let Some(ad) = ad.ok().filter(|ad| {
                ad.lines().next().is_some_and(|line| line.starts_with(b"BatchSystem = \""))
                    && !text.windows(11).any(|word| word == b"BatchSystem")
            }) {
                ad.check().unwrap();
            }
        }
    }
});
