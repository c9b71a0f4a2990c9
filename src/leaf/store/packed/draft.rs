//! Writes where an incoming ad differs from a layer. Only values that the store does not hold yet are checked.

use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};

use super::PackedAd;
use super::base::Base;
use super::comparison::{Added, Comparison, checked_value};
use super::delta::{ADDED, AS_IN_BASE, Delta, DeltaWriter, EDIT_BYTES, split_added};
use super::ends::Spans;
use super::lines::{lines_in, place};
use super::window::{WINDOW_BYTES, common_start, window};
use crate::classad::{AdText, Flaw, Name, check_value, is_plain_literal, starts_with_number};

/// A value this long is looked for in the ad's last version before it is parsed.
const COSTLY_VALUE_BYTES: usize = 64;
/// A longer value is the ad's own, such as a list of its jobs, and no base would have it.
const MAX_SHARED_VALUE_BYTES: usize = 2048;

pub fn is_own(value: &[u8]) -> bool {
    (value.len() > MAX_SHARED_VALUE_BYTES) | (value.first() == Some(&b'{'))
}

/// How well a base and a layer fit an ad. Bytes are counted as in [`Delta::edit_bytes`].
#[derive(Clone, Copy, Default)]
pub struct Fit {
    /// Of the layer's edits that hold for the ad.
    pub kept: usize,
    /// Of the ad's edits that only undo one of the layer's.
    pub undoing: usize,
    /// Of the texts, in either, that no base would have.
    own: usize,
    /// Of the edits that were written.
    written: usize,
}

impl Fit {
    /// The bytes that a better base could save.
    pub fn misfit(self) -> usize {
        self.kept + self.written - self.undoing - self.own
    }

    #[inline(always)]
    fn count_own(&mut self, text: &[u8]) {
        self.own += if is_own(text) { text.len() } else { 0 };
    }
}

pub struct Draft<'a> {
    ad: &'a AdText,
    previous: Option<&'a PackedAd>,
    base: &'a Base,
    /// With that base.
    comparison: &'a Comparison,
    writer: &'a mut DeltaWriter,
    fit: Fit,
}

impl<'a> Draft<'a> {
    pub fn new(
        ad: &'a AdText,
        previous: Option<&'a PackedAd>,
        base: &'a Base,
        comparison: &'a Comparison,
        writer: &'a mut DeltaWriter,
    ) -> Self {
        writer.clear();
        Self { ad, previous, base, comparison, writer, fit: Fit::default() }
    }

    pub fn write_over(mut self, beneath: Delta<'_>) -> Result<Fit, Flaw> {
        dispatch!(Level::new(), simd => self.write_lines(simd, beneath))?;
        self.write_added(beneath)?;
        Ok(Fit { written: self.writer.edit_bytes(), ..self.fit })
    }

    #[inline(always)]
    fn write_lines<S: Simd>(&mut self, simd: S, beneath: Delta<'_>) -> Result<(), Flaw> {
        let (ad, comparison) = (self.ad, self.comparison);
        let (bytes, mut spans) = (ad.layout().0, beneath.ends.spans_from(0));
        for (number, &unequal) in comparison.unequal.iter().enumerate() {
            let edited = beneath.word(number);
            let own = (unequal | edited) & !self.find_holding(simd, beneath, number, &mut spans);
            self.writer.push_word(own);
            for key in lines_in(number, own) {
                let value = comparison.value(key, ad);
                match bytes[value.start..].first_chunk() {
                    _ if place(key).1 & unequal == 0 => self.undo_line(),
                    Some(window) if starts_with_number(simd, window, value.len()) => {
                        self.writer.push_short_text(window, value.len())
                    }
                    _ => self.write_value(key, bytes[value].trim_ascii_start())?,
                }
            }
        }
        Ok(())
    }

    /// The bits of the layer's edits in one word that hold for the ad. `spans` go on with the first of those edits.
    #[inline(always)]
    fn find_holding<S: Simd>(&mut self, simd: S, beneath: Delta<'_>, number: usize, spans: &mut Spans<'_>) -> u64 {
        let (bytes, unequal) = (self.ad.layout().0, self.comparison.unequal[number]);
        let (mut holding, mut kept, mut own) = (0, 0, 0);
        for (key, Range { start, end }) in lines_in(number, beneath.word(number)).zip(spans) {
            let value = self.comparison.value(key, self.ad);
            let (length, bit) = (end - start, place(key).1);
            let (is_same, is_own) = match (window(beneath.texts, start), window(bytes, value.start)) {
                (Some(ours), Some(theirs)) if length <= WINDOW_BYTES => {
                    let is_same = (common_start(simd, ours, theirs) >= length) & (value.end - value.start == length);
                    (is_same, is_own(ours))
                }
                _ => (beneath.texts[start..end] == bytes[value], is_own(&beneath.texts[start..end])),
            };
            // No processor can foresee which values have changed.
            let holds = is_same & (bit & unequal != 0);
            holding |= select_unpredictable(holds, bit, 0);
            kept += select_unpredictable(holds, EDIT_BYTES + length, 0);
            own += select_unpredictable(holds & is_own, length, 0);
        }
        self.fit.kept += kept;
        self.fit.own += own;
        holding
    }

    fn undo_line(&mut self) {
        self.writer.push_text(AS_IN_BASE);
        self.fit.undoing += EDIT_BYTES + AS_IN_BASE.len();
    }

    fn write_value(&mut self, key: usize, value: &[u8]) -> Result<(), Flaw> {
        let is_known = |last: &PackedAd| std::ptr::eq(&**last.base(), self.base) && last.value_of_line(key) == value;
        let mended = self.check(value, self.comparison.line(key), is_known)?;
        let value = mended.as_deref().unwrap_or(value);
        self.writer.push_text(value);
        self.fit.count_own(value);
        Ok(())
    }

    fn write_added(&mut self, beneath: Delta<'_>) -> Result<(), Flaw> {
        let mut beneath = beneath.added_from(ADDED).peekable();
        for &added in &self.comparison.added {
            while let Some((key, line)) = beneath.next_if(|(key, _)| *key < added.key()) {
                self.hide_unless_held(key, line);
            }
            let text = added.text(self.ad);
            match beneath.next_if_eq(&(added.key(), text)) {
                Some(_) => {
                    self.fit.kept += EDIT_BYTES + text.len();
                    self.fit.count_own(text);
                }
                None => self.write_added_line(added, text)?,
            }
        }
        beneath.for_each(|(key, line)| self.hide_unless_held(key, line));
        Ok(())
    }

    fn write_added_line(&mut self, added: Added, text: &[u8]) -> Result<(), Flaw> {
        let value = checked_value(self.ad, added.line())?;
        let is_known = |last: &PackedAd| last.get(&Name::new(split_added(text).0)) == Some(value);
        let mended = self.check(value, added.line(), is_known)?;
        let mended = mended.map(|mended| [&text[..text.len() - value.len()], &mended].concat());
        let text = mended.as_deref().unwrap_or(text);
        self.writer.push(added.key(), text);
        self.fit.count_own(text);
        Ok(())
    }

    /// `line` is an added attribute of the layer.
    fn hide_unless_held(&mut self, key: u16, line: &[u8]) {
        let (added, (name, _)) = (&self.comparison.added, split_added(line));
        let from_key = &added[added.partition_point(|own| own.key() < key)..];
        let mut same_key = from_key.iter().take_while(|own| own.key() == key);
        if !same_key.any(|own| split_added(own.text(self.ad)).0.eq_ignore_ascii_case(name)) {
            self.writer.push(key, &[name, b"="].concat());
            self.fit.undoing += EDIT_BYTES + name.len() + 1;
        }
    }

    /// Returns the value anew if it had to be mended.
    #[inline(always)]
    fn check(&self, value: &[u8], line: u16, is_known: impl Fn(&PackedAd) -> bool) -> Result<Option<Vec<u8>>, Flaw> {
        let is_costly = || value.len() >= COSTLY_VALUE_BYTES && value[0] != b'"';
        if value.is_empty() || is_plain_literal(value) || (is_costly() && self.previous.is_some_and(is_known)) {
            return Ok(None);
        }
        check_value(value).map_err(|error| self.ad.bad_value(line.into(), &error))
    }
}
