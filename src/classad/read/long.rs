//! `condor_status -long`: an attribute on each line, and a blank line after each ad.

use std::collections::HashSet;
use std::io::Read;

use super::cut::{Examples, names};
use super::form::{self, Form};
use super::input::Input;
use super::{IsForeign, PassedOver, ReadError};
use crate::classad::ad_text::NOT_AN_ATTRIBUTE;
use crate::classad::{AdText, Flaw, split_line};

#[derive(Default)]
pub struct LongReader {
    examples: Examples,
    /// The start of the next ad, which followed the last without a blank line.
    carried: Option<AdText>,
}

/// Lines within or after an ad that are no attributes.
struct Stray {
    first_line: u64,
    count: u64,
    /// How many attributes came before them.
    place: usize,
}

impl LongReader {
    /// None where the listing ends, or something else begins.
    pub fn read(
        &mut self,
        input: &mut Input<impl Read>,
        ad: &mut AdText,
        passed_over: &mut PassedOver,
        is_foreign: IsForeign,
    ) -> Result<Option<Result<(), Flaw>>, ReadError> {
        let (mut outcome, mut stray, mut last_line) = (Ok(()), None::<Stray>, None);
        // How often it has said its type and its name. Any attribute may be set twice, but not both of these.
        let mut namings = [0, 0];
        if let Some(start) = self.carried.take() {
            (last_line, namings, *ad) = (Some(start.first_line()), [1, 1], start);
        }
        let (mut is_closed, mut is_cut_name) = (false, false);
        while let Some(line) = input.next_line()? {
            let number = line.number;
            let Some(whole) = line.text else {
                (outcome, last_line) = (outcome.and(Err(Flaw::too_large(number))), Some(number));
                continue;
            };
            let (length, text) = (whole.len(), whole.trim_ascii());
            if let Some((name, _)) = split_line(text) {
                // HTCondor's tools put a space there, so their lines are spared the question.
                if text[name.len()] == b'=' && is_foreign(text) {
                    input.unread_line(length);
                    break;
                }
                outcome = outcome.and_then(|()| ad.push_line(text, number));
                namings[0] += usize::from(name.eq_ignore_ascii_case(b"MyType"));
                namings[1] += usize::from(name.eq_ignore_ascii_case(b"Name"));
                if namings[0] > 1 && namings[1] > 1 && outcome.is_ok() {
                    outcome = self.split(ad, stray.as_ref());
                    is_closed = outcome.is_ok();
                }
            } else if text.starts_with(b"#") {
                continue;
            } else if text.is_empty() || form::is_decoration(text) {
                if last_line.is_none() {
                    continue;
                }
                is_closed = true;
            } else if last_line.is_none() {
                input.unread_line(length);
                return Ok(None);
            // This form prints a line break in a string as it is.
            } else if outcome.is_ok() && (stray.is_some() || !ad.continue_string(text)) {
                is_cut_name = !whole.ends_with(b"\n") && text.iter().all(u8::is_ascii_alphanumeric);
                input.unread_line(length);
                let head = input.ahead(form::HEAD_BYTES)?;
                if matches!(Form::at(head), Some(Form::Framed(..))) || is_foreign(head) {
                    break;
                }
                input.next_line()?;
                stray.get_or_insert(Stray { first_line: number, count: 0, place: ad.len() }).count += 1;
            }
            if is_closed {
                break;
            }
            last_line = Some(number);
        }
        let Some(line) = last_line else { return Ok(None) };
        let is_followed = stray.as_ref().is_some_and(|stray| stray.place == ad.len());
        match stray {
            Some(stray) if is_followed => passed_over.note(stray.first_line, stray.count),
            Some(stray) => outcome = outcome.and(Err(Flaw::malformed(stray.first_line, NOT_AN_ATTRIBUTE))),
            None => {}
        }
        let mid_line = !input.at_line_start() && !is_followed;
        let is_cut = match &outcome {
            _ if is_closed && !is_followed => false,
            Ok(()) => is_cut_name || self.examples.looks_cut(ad, mid_line),
            Err(flaw) => mid_line && flaw.line == line && !(ad.is_empty() && self.examples.is_empty()),
        };
        if is_cut {
            return Err(ReadError::Truncated { line, place: "in the middle of an ad" });
        }
        self.examples.remember(ad);
        Ok(Some(outcome))
    }

    /// Leaves the first of two ads in `ad`, if it is clear where the second starts.
    fn split(&mut self, ad: &mut AdText, stray: Option<&Stray>) -> Result<(), Flaw> {
        let names: Vec<_> = names(ad).map(<[u8]>::to_ascii_lowercase).collect();
        let mut seen = HashSet::new();
        let repeat = names.iter().position(|name| !seen.insert(name)).unwrap_or_default();
        let is_named =
            |at: &usize| [&b"mytype"[..], b"name"].iter().all(|own| names[..*at].iter().any(|name| name == own));
        // The tool sorts attributes. Other programs at least start all their ads alike.
        let end_of_order = (1..names.len()).find(|&at| names[at] < names[at - 1]).filter(|&at| names[at..].is_sorted());
        let starts_alike = Some(repeat).filter(|&at| names[at] == names[0]);
        let mut places = [stray.map(|stray| stray.place), end_of_order, starts_alike].into_iter().flatten();
        let place = places.find(|at| *at <= repeat && is_named(at));
        let unclear = || Flaw::malformed(ad.first_line(), "two ads run together; put a blank line between them");
        let place = place.ok_or_else(unclear)?;
        self.carried = Some(ad.split_off(place));
        Ok(())
    }
}
