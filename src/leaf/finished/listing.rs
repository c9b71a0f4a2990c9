//! Reads a file of finished jobs: a history of HTCondor's, or what `condor_history` or `sacct` has printed.

use std::io::Read;

use jiff::tz::TimeZone;

use super::condor::entry_of;
use super::{Entry, Take};
use crate::classad::read::{AdReader, PassedOver, Step};
use crate::leaf::batch::{read_sacct, starts_sacct};
use crate::leaf::store::SubmitterNames;

/// `zone` is that of the times which name none. What was taken before an error stands.
pub fn read_listing(
    source: impl Read,
    zone: &TimeZone,
    names: &SubmitterNames<'_>,
    take: Take<'_>,
) -> Result<PassedOver, String> {
    let mut reader = AdReader::among_others(source, starts_sacct).map_err(|error| error.to_string())?;
    loop {
        match reader.step().map_err(|error| error.to_string())? {
            Step::Ad(Ok(())) => match entry_of(reader.ad(), names) {
                Entry::Bad(cause) => take(Entry::Bad(format!("line {}: {cause}", reader.ad().first_line())))?,
                entry => take(entry)?,
            },
            Step::Ad(Err(flaw)) => take(Entry::Bad(flaw.to_string()))?,
            Step::Foreign => read_sacct(&mut reader.input, zone, &mut reader.passed_over, &mut |_, entry| take(entry))?,
            Step::End => return Ok(reader.passed_over),
        }
    }
}
