//! `scontrol show nodes`, on one line or many.

use std::collections::HashSet;
use std::io::Read;

use super::{Fields, KEYS, Lists, add_node};
use crate::leaf::batch::harvest::Harvest;
use crate::leaf::batch::lines::{FreeText, Kind, Lines, strip_word};

const START: &str = "NodeName=";
/// People write these, and they come after all that is counted.
const FREE_KEYS: [&str; 3] = ["Reason", "Comment", "Extra"];
const KEYS_AFTER_REASON: [&str; 6] =
    [" Comment=", " Extra=", " InstanceId=", " ReservationName=", " TLSCertTokenSet=", " Topology="];
const MAX_LAST_KEYS: usize = 64;

/// In an ad of HTCondor's, a quote would follow.
pub fn starts_node(line: &str) -> bool {
    strip_word(line, START).is_some_and(|name| !name.starts_with('"'))
}

#[derive(Default)]
struct NodeText {
    fields: Fields,
    has_free_text: bool,
    /// With which its last line starts.
    last_key: String,
}

impl NodeText {
    /// Returns the rest of the line if another node starts in it, as where a file without a line end was joined to another.
    fn take<'a>(&mut self, line: &'a str) -> Option<&'a str> {
        self.last_key = line.split('=').next().unwrap_or_default().into();
        for word in line.split_whitespace() {
            let rest = &line[word.as_ptr().addr() - line.as_ptr().addr()..];
            let may_start =
                |at: &usize| !self.fields.is_empty() && (!self.has_free_text || rest[*at..].contains(" CPUTot="));
            if let Some(at) = word.find(START).filter(may_start) {
                return Some(&rest[at..]);
            }
            let Some((key, value)) = word.split_once('=').filter(|_| !self.has_free_text) else { continue };
            if FREE_KEYS.contains(&key) {
                self.has_free_text = true;
                if let Some((reason, time)) = rest.strip_prefix("Reason=").map(reason) {
                    self.fields.insert("Reason", reason.into());
                    self.fields.extend(time.map(|time| ("ReasonTime", time.into())));
                }
            } else if key == "BootTime" {
                // Partitions would have come before this, and are left out where there are none.
                self.fields.entry("Partitions").or_default();
                self.fields.insert("BootTime", value.into());
            } else if let Some((known, _)) = KEYS.iter().find(|(known, _)| known.eq_ignore_ascii_case(key)) {
                self.fields.entry(known).and_modify(|own| fill(own, value)).or_insert_with(|| value.into());
            }
        }
        None
    }
}

fn fill(own: &mut String, value: &str) {
    if own.is_empty() {
        *own = value.into();
    }
}

/// Its words, and the time in the `[user@time]` that ends them.
fn reason(text: &str) -> (&str, Option<&str>) {
    let is_stamp = |at: &usize| {
        text[*at..].split_once(']').is_some_and(|(stamp, _)| stamp.rfind('[') == Some(1) && stamp.contains('@'))
    };
    let stamp = text.match_indices(" [").map(|(at, _)| at).take(16).find(is_stamp);
    let end = stamp.or_else(|| KEYS_AFTER_REASON.iter().filter_map(|key| text.find(key)).min());
    let time = stamp.and_then(|at| text[at..].split(']').next()?.rsplit('@').next());
    (text[..end.unwrap_or(text.len())].trim(), time)
}

fn is_pairs(line: &str) -> bool {
    let key = line.split_once('=').map(|(key, _)| key).unwrap_or_default();
    !key.is_empty() && key.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

pub fn read_nodes(lines: &mut Lines<'_, impl Read>, harvest: &mut Harvest<'_, Lists>) -> Result<(), String> {
    let (mut node, mut free_text, mut last_keys) = (NodeText::default(), FreeText::default(), HashSet::new());
    // Whether a blank line follows the last line of a node.
    let mut is_closed = None;
    while let Some(line) = lines.next()? {
        let (text, after_blank) = (line.text.trim(), lines.after_blank);
        // Pasting may have lost the indentation, but an ad of HTCondor's would not start in the middle of a node.
        let is_inside = line.text.starts_with([' ', '\t']) || !node.fields.contains_key("State");
        let is_own = START.starts_with(text) || starts_node(text) || (is_pairs(text) && (is_inside || !after_blank));
        if !is_own {
            is_closed.get_or_insert(after_blank);
            if free_text.takes(&line, Kind::SlurmNodes, lines)? || !lines.ends_listing(&line)? {
                continue;
            }
            break;
        }
        line.check_ending()?;
        let (mut rest, mut is_new) = (Some(text), starts_node(text));
        while let Some(text) = rest {
            if is_new && !node.fields.is_empty() {
                let NodeText { fields, last_key, .. } = std::mem::take(&mut node);
                last_keys.extend((last_keys.len() < MAX_LAST_KEYS && last_key != "NodeName").then_some(last_key));
                add_node(fields, harvest)?;
            }
            (rest, is_new) = (node.take(text), true);
        }
        if node.has_free_text {
            free_text.start()
        } else {
            free_text.end()
        }
        is_closed = None;
    }
    let ends_as_others = last_keys.is_empty() || last_keys.contains(&node.last_key) || node.last_key == "NodeName";
    if !(is_closed.unwrap_or(lines.after_blank) || ends_as_others || node.has_free_text) {
        return Err("cut short: its last node stops where no other does, and without a blank line".into());
    }
    add_node(node.fields, harvest)
}
