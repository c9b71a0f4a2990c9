//! `condor_status -long`: an attribute on each line, and a blank line after each ad.

use std::io::Read;

use super::input::Input;
use super::{BYTE_ORDER_MARK, ReadError};
use crate::classad::ad_text::NOT_AN_ATTRIBUTE;
use crate::classad::{AdText, Flaw, check_value, split_line};

/// No one writes an ad this long by hand.
const DAEMON_AD_LINES: usize = 40;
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
            let Some(text) = line.text.map(|text| text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text).trim_ascii())
            else {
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
                    return Ok(Some(outcome.and_then(|()| check_is_one_ad(ad))));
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
        let mid_line = !input.at_line_start();
        let cut = match &outcome {
            Ok(()) => self.looks_cut(ad, mid_line),
            Err(flaw) => mid_line && flaw.line == line && !(ad.is_empty() && self.examples.is_empty()),
        };
        if cut {
            return Err(ReadError::Truncated { line, place: "in the middle of an ad" });
        }
        Ok(Some(outcome.and_then(|()| check_is_one_ad(ad))))
    }

    /// Judges a last ad that no blank line follows. Files written by hand end so too, and so do
    /// files whose last line end an editor has dropped.
    fn looks_cut(&self, ad: &AdText, mid_line: bool) -> bool {
        let Some((last_line, (last_name, _))) = ad.lines().next_back().and_then(|line| Some((line, split_line(line)?)))
        else {
            return mid_line;
        };
        let from_a_daemon = [ad].into_iter().chain(&self.examples).any(|ad| ad.len() >= DAEMON_AD_LINES);
        let nameless = ad.get("MyType").is_none() && ad.get("Name").is_none();
        // The tool sorts attributes, and every daemon's ad has some that start with `Update`.
        let lower_case_names = || names(ad).map(<[u8]>::to_ascii_lowercase);
        let early_in_alphabet =
            ad.len() >= DAEMON_AD_LINES && lower_case_names().is_sorted() && last_name[0] | 0x20 < b'u';
        let shortened = |line: &[u8]| line.len() > last_line.len() + 1 && line.starts_with(last_line);
        (mid_line && ends_badly(ad))
            || (mid_line && from_a_daemon && self.examples.iter().flat_map(AdText::lines).any(shortened))
            || (nameless && from_a_daemon)
            || early_in_alphabet
            || self.examples.iter().any(|example| stops_early(ad, example))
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
    let same_type = ad.get("MyType").is_none_or(|my_type| example.get("MyType") == Some(my_type));
    let last = names(ad).last();
    let after: Vec<_> = names(example).skip_while(|name| Some(*name) != last).skip(1).collect();
    let mostly_alike = ad.len() >= TELLING_LOSS && after.len() >= TELLING_LOSS;
    same_type && mostly_alike && !names(ad).any(|name| after.contains(&name))
}

fn names(ad: &AdText) -> impl Iterator<Item = &[u8]> {
    ad.lines().filter_map(split_line).map(|(name, _)| name)
}

/// An attribute may be set twice, but these two both mean a lost blank line.
fn check_is_one_ad(ad: &AdText) -> Result<(), Flaw> {
    let twice = |start: &[u8]| ad.lines().filter(|line| line.starts_with(start)).nth(1).is_some();
    if twice(b"MyType =") && twice(b"Name =") {
        return Err(Flaw::malformed(ad.first_line(), "two ads run together; put a blank line between them"));
    }
    Ok(())
}
