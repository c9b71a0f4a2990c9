//! `pbsnodes -a` and `qstat -f` of queues, servers and jobs, in any order: a name, then indented `key = value` lines.

use std::collections::HashSet;
use std::io::Read;

use super::{Entry, EntryKind, Lists};
use crate::leaf::batch::harvest::Harvest;
use crate::leaf::batch::lines::{FreeText, Kind, Line, Lines, strip_word};

const TITLES: [(&str, EntryKind); 3] =
    [("Queue: ", EntryKind::Queue), ("Server: ", EntryKind::Server), ("Job Id: ", EntryKind::Job)];
/// Their line breaks are printed as they are.
const FREE_KEYS: [&str; 2] = ["comment", "note"];
/// A job's environment, which may hold whole scripts.
const VARIABLES: &str = "variable_list";
/// Torque puts whole messages there, with their blank lines.
const HINT: &str = "sched_hint";
const MAX_LAST_KEYS: usize = 64;

fn title(line: &str) -> Option<(EntryKind, &str)> {
    let titled = TITLES.iter().find_map(|&(title, kind)| Some((kind, strip_word(line, title)?.trim())));
    let (kind, name) = titled.unwrap_or((EntryKind::Node, line));
    let is_in_name = |letter: char| letter.is_alphanumeric() || "-_.[]@#/^:+~%".contains(letter);
    (name.starts_with(char::is_alphanumeric) && name.chars().all(is_in_name)).then_some((kind, name))
}

fn field(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.trim_start().split_once(" =")?;
    let key = key.trim_end();
    (line.starts_with([' ', '\t']) && !key.contains([' ', ',', '='])).then_some((key, value))
}

/// The key of its first field, if an entry starts at `head`.
fn first_key(head: &str) -> Option<&str> {
    let mut lines = head.lines().filter(|line| !line.trim().is_empty());
    title(lines.next()?.trim())?;
    field(lines.next()?).map(|(key, _)| key)
}

/// An indented ad of HTCondor's under a title is none.
pub fn starts_entry(head: &str) -> bool {
    let is_titled = head.lines().next().and_then(title).is_some_and(|(kind, _)| kind == EntryKind::Queue);
    is_titled
        || (first_key(head).is_some()
            && !head.lines().filter_map(field).take(2).any(|(_, value)| value.starts_with(" \"")))
}

/// An entry's kind, and whether it is a node of Torque's.
type Layout = (EntryKind, bool);

fn layout(entry: &Entry) -> Layout {
    (entry.kind, entry.fields.contains_key("np"))
}

#[derive(Default)]
struct TextReader {
    entry: Option<Entry>,
    key: String,
    /// With which the entries before have ended.
    last_keys: HashSet<(Layout, String)>,
    free_text: FreeText,
    /// Whether a blank line follows the last line of an entry, once something else has.
    is_closed: Option<bool>,
}

pub fn read_text(lines: &mut Lines<'_, impl Read>, harvest: &mut Harvest<'_, Lists>) -> Result<(), String> {
    let mut reader = TextReader::default();
    while let Some(line) = lines.next()? {
        if reader.is_in_long_text(&line, lines.after_blank) {
            continue;
        } else if reader.take(&line, lines, harvest)? {
            line.check_ending()?;
            reader.is_closed = None;
            continue;
        }
        reader.is_closed.get_or_insert(lines.after_blank);
        if !reader.free_text.takes(&line, Kind::Pbs, lines)? && lines.ends_listing(&line)? {
            break;
        }
    }
    let Some(entry) = reader.entry else { return Ok(()) };
    let mut of_its_kind = reader.last_keys.iter().filter(|(kind, _)| *kind == layout(&entry)).peekable();
    let ends_as_others = of_its_kind.peek().is_none() || of_its_kind.any(|(_, key)| *key == reader.key);
    if !(reader.is_closed.unwrap_or(lines.after_blank) || ends_as_others || FREE_KEYS.contains(&&*reader.key)) {
        return Err("cut short: its last entry stops where no other does, and without a blank line".into());
    }
    entry.add_to(harvest)
}

impl TextReader {
    /// Only the next field or entry ends a job's variables or its hint.
    fn is_in_long_text(&self, line: &Line, after_blank: bool) -> bool {
        let has_variables = self.entry.as_ref().is_some_and(|entry| entry.fields.contains_key(VARIABLES));
        let is_field = line.text.starts_with("    ") && field(&line.text).is_some();
        let is_titled = title(line.text.trim_end()).is_some_and(|(kind, _)| kind != EntryKind::Node);
        let is_folded = self.key != VARIABLES && line.text.starts_with('\t');
        let is_in_variables = has_variables && !is_folded && (self.key == VARIABLES || !after_blank);
        (is_in_variables || self.key == HINT) && !is_field && !is_titled
    }

    /// Returns false for a line that is of no entry.
    fn take(
        &mut self,
        line: &Line,
        lines: &mut Lines<'_, impl Read>,
        harvest: &mut Harvest<'_, Lists>,
    ) -> Result<bool, String> {
        let is_folded = line.text.starts_with([' ', '\t']) && (!lines.after_blank || line.text.starts_with('\t'));
        match (&mut self.entry, field(&line.text)) {
            (Some(entry), Some((key, value))) => {
                self.key = key.to_ascii_lowercase();
                if self.key == "state" && entry.fields.contains_key("state") {
                    return Err(format!("at line {}, a node has no name above it", line.number));
                } else if entry.fields.contains_key(VARIABLES) && entry.fields.contains_key(&self.key) {
                    return Ok(true);
                }
                entry.fields.remove(&self.key);
                entry.append(&self.key, if self.key == VARIABLES { "" } else { value })?;
                if FREE_KEYS.contains(&&*self.key) { self.free_text.start() } else { self.free_text.end() }
            }
            // Long values are folded, even within a word.
            (Some(entry), None) if is_folded && self.is_closed.is_none() => {
                entry.append(&self.key, line.text.trim_start())?
            }
            _ => {
                let Some((kind, name)) = title(line.text.trim()) else { return Ok(false) };
                if !self.starts_entry(kind, name, &lines.head(line)?, lines.after_blank) {
                    return Ok(false);
                }
                self.free_text.end();
                if let Some(done) = self.entry.replace(Entry::new(kind, name.into())) {
                    let last_key = (layout(&done), std::mem::take(&mut self.key));
                    self.last_keys.extend((self.last_keys.len() < MAX_LAST_KEYS).then_some(last_key));
                    done.add_to(harvest)?;
                }
            }
        }
        Ok(true)
    }

    /// A single word may also be the end of a comment, or what a shell has said.
    fn starts_entry(&self, kind: EntryKind, name: &str, head: &str, after_blank: bool) -> bool {
        let Some(last) = &self.entry else { return true };
        match first_key(head) {
            Some(key) if kind == EntryKind::Node && !after_blank && FREE_KEYS.contains(&&*self.key) => {
                last.kind != kind || last.fields.contains_key(&key.to_ascii_lowercase())
            }
            Some(_) => true,
            // The listing is cut after a name, which is then reported.
            None => {
                let is_last = head.lines().filter(|line| !line.trim().is_empty()).count() == 1;
                kind != EntryKind::Node
                    || (is_last
                        && !["exit", "logout"].contains(&name)
                        && name.chars().next() == last.name.chars().next())
            }
        }
    }
}
