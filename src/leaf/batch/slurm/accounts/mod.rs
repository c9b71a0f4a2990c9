//! Finished jobs, as `sacct` prints them.

mod json;
mod record;
mod text;
mod values;

use std::io::Read;

use jiff::tz::TimeZone;

use self::record::Settler;
use crate::classad::read::{HEAD_BYTES, Input, PassedOver};
use crate::leaf::finished::Entry;

/// Each entry comes with its `JobIDRaw`, if that is listed. An error ends the reading.
pub type Take<'a> = &'a mut dyn FnMut(Option<u32>, Entry) -> Result<(), String>;

pub fn starts_sacct(head: &[u8]) -> bool {
    json::starts(head) || text::starts(head)
}

/// `zone` is that of the times which name none.
pub fn read_sacct(
    input: &mut Input<impl Read>,
    zone: &TimeZone,
    passed_over: &mut PassedOver,
    take: Take<'_>,
) -> Result<(), String> {
    let mut settler = Settler::new(take);
    let outcome = match json::starts(input.ahead(HEAD_BYTES).map_err(|error| error.to_string())?) {
        true => json::read(input, &mut settler),
        false => text::read(input, zone, passed_over, &mut settler),
    };
    settler.finish().and(outcome)
}
