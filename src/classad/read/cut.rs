//! Tells whether the last ad of a `-long` listing was cut short. The form itself has no mark for its end.

use crate::classad::{AdText, check_value, split_line};

/// No one writes an ad this long by hand.
const DAEMON_AD_LINES: usize = 40;
const MAX_EXAMPLES: usize = 16;
/// How many of its kind's closing attributes a last ad must lack to count as cut short.
const TELLING_LOSS: usize = 5;

/// The first ad of each type, to tell how such an ad should end.
#[derive(Default)]
pub struct Examples(Vec<AdText>);

impl Examples {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Judges a last ad that no blank line follows. Files written by hand end so too, and so do
    /// files whose last line end an editor has dropped.
    pub fn looks_cut(&self, ad: &AdText, mid_line: bool) -> bool {
        let Some((last_line, (last_name, _))) = ad.lines().next_back().and_then(|line| Some((line, split_line(line)?)))
        else {
            return mid_line;
        };
        let from_a_daemon = [ad].into_iter().chain(&self.0).any(|ad| ad.len() >= DAEMON_AD_LINES);
        let nameless = ad.get("MyType").is_none() && ad.get("Name").is_none();
        // The tool sorts attributes, and every daemon's ad has some that start with `Update`.
        let lower_case_names = || names(ad).map(<[u8]>::to_ascii_lowercase);
        let early_in_alphabet =
            ad.len() >= DAEMON_AD_LINES && lower_case_names().is_sorted() && last_name[0] | 0x20 < b'u';
        let shortened = |line: &[u8]| line.len() > last_line.len() + 1 && line.starts_with(last_line);
        (mid_line && ends_badly(ad))
            || (mid_line && from_a_daemon && self.0.iter().flat_map(AdText::lines).any(shortened))
            || (nameless && from_a_daemon)
            || early_in_alphabet
            || self.0.iter().any(|example| stops_early(ad, example))
    }

    pub fn remember(&mut self, ad: &AdText) {
        let my_type = ad.get("MyType");
        let known = self.0.iter().any(|example| example.get("MyType") == my_type);
        if my_type.is_some() && !known && self.0.len() < MAX_EXAMPLES {
            self.0.push(ad.clone());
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

pub fn names(ad: &AdText) -> impl Iterator<Item = &[u8]> {
    ad.lines().filter_map(split_line).map(|(name, _)| name)
}
