//! `condor_status -long`: an attribute on each line, and a blank line after each ad.

use std::io::Read;

use super::ReadError;
use super::input::Input;
use crate::classad::ad_text::NOT_AN_ATTRIBUTE;
use crate::classad::{AdText, Flaw, check_value, split_line};

const MAX_EXAMPLES: usize = 16;
/// How many of its kind's closing attributes a last ad must lack to count as cut short.
const TELLING_LOSS: usize = 5;

#[derive(Default)]
pub struct LongReader {
    /// The first ad of each type, to tell how such an ad should end.
    examples: Vec<AdText>,
}

impl LongReader {
    pub fn read(
        &mut self,
        input: &mut Input<impl Read>,
        ad: &mut AdText,
    ) -> Result<Option<Result<(), Flaw>>, ReadError> {
        let mut outcome = Ok(());
        let mut last_line = None;
        while let Some(line) = input.next_line()? {
            let Some(text) = line.text.map(<[u8]>::trim_ascii) else {
                outcome = outcome.and(Err(Flaw::too_large(line.number)));
                last_line = Some(line.number);
                continue;
            };
            match text {
                [b'#', ..] => continue,
                // Other HTCondor tools put a banner between ads.
                [] | [b'*', b'*', b'*', ..] | [b'-', b'-', ..] if last_line.is_none() => continue,
                [] | [b'*', b'*', b'*', ..] | [b'-', b'-', ..] => {
                    self.remember(ad);
                    return Ok(Some(outcome));
                }
                _ if outcome.is_err() => {}
                _ if split_line(text).is_some() => outcome = ad.push_line(text, line.number),
                // This form prints a line break in a string as it is.
                _ if ad.continue_string(text) => {}
                _ => outcome = Err(Flaw::malformed(line.number, NOT_AN_ATTRIBUTE)),
            }
            last_line = Some(line.number);
        }
        let Some(line) = last_line else {
            return Ok(None);
        };
        // Files written by hand lack the last blank line too, so it takes more to call this a cut.
        let broken_off = !input.at_line_start()
            && match &outcome {
                Ok(()) => ends_badly(ad),
                Err(flaw) => flaw.line == line && !(ad.is_empty() && self.examples.is_empty()),
            };
        if broken_off || (outcome.is_ok() && self.examples.iter().any(|example| stops_early(ad, example))) {
            return Err(ReadError::Truncated { line, place: "in the middle of an ad" });
        }
        Ok(Some(outcome))
    }

    fn remember(&mut self, ad: &AdText) {
        let my_type = ad.get("MyType");
        let known = self.examples.iter().any(|example| example.get("MyType") == my_type);
        if my_type.is_some() && !known && self.examples.len() < MAX_EXAMPLES {
            self.examples.push(ad.clone());
        }
    }
}

fn ends_badly(ad: &AdText) -> bool {
    let last_value = ad.lines().next_back().and_then(split_line).map(|(_, value)| value);
    last_value.is_none_or(|value| check_value(value).is_err()) || ad.get("MyType").is_none() || ad.get("Name").is_none()
}

/// Whether `example` goes on after the attribute where `ad` stops, with attributes that `ad` lacks.
fn stops_early(ad: &AdText, example: &AdText) -> bool {
    fn names(ad: &AdText) -> impl Iterator<Item = &[u8]> {
        ad.lines().filter_map(split_line).map(|(name, _)| name)
    }
    let same_type = ad.get("MyType").is_none_or(|my_type| example.get("MyType") == Some(my_type));
    let last = names(ad).last();
    let after: Vec<_> = names(example).skip_while(|name| Some(*name) != last).skip(1).collect();
    let mostly_alike = ad.len() >= TELLING_LOSS && after.len() >= TELLING_LOSS;
    same_type && mostly_alike && !names(ad).any(|name| after.contains(&name))
}
