//! The first line is an expression; the others are added to the ad that it is evaluated in.
#![no_main]

use supercollector::classad::{Name, Syntax, parse, split_line};

const AD: &[u8] = include_bytes!("../../tests/data/classad/ad.long");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut lines = bytes.split(|&byte| byte == b'\n');
    let Some(Ok(expr)) = lines.next().map(|source| parse(source, Syntax::Old)) else { return };
    let attributes = AD.split(|&byte| byte == b'\n').chain(lines).filter_map(split_line);
    let ad: Vec<_> = attributes.map(|(name, value)| (Name::new(name), value.to_vec())).collect();
    if let Ok(value) = expr.evaluate(&ad) {
        value.to_expr().to_json();
    }
});
