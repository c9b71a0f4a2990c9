//! Any bytes as an expression and as a listing. What parses must print as something that parses.

#![allow(clippy::disallowed_methods, reason = "only the product's core must do without a clock")]
#![no_main]

use std::time::Instant;

use supercollector::classad::read::AdReader;
use supercollector::classad::{Syntax, parse};
use supercollector::leaf::store::{Arrival, Store, StoreConfig};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for syntax in [Syntax::Old, Syntax::New] {
        if let Ok(expr) = parse(bytes, syntax) {
            let printed = expr.to_text(Syntax::Old);
            // Infinity prints as a call, which is one level deeper.
            if let Err(error) = parse(&printed, Syntax::Old) {
                assert!(error.message.contains("deep"), "{error} in {}", printed.escape_ascii());
            }
        }
    }
    let Ok(mut reader) = AdReader::new(bytes) else { return };
    let store = Store::new(StoreConfig::default(), Instant::now());
    while let Ok(Some(item)) = reader.next_ad() {
        let _ = item.and_then(|ad| store.update(ad, Arrival { feed: 0, time: Instant::now() }));
    }
    store.summary();
});
