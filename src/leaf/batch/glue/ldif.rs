//! LDIF (RFC 2849) as `ldapsearch` prints it.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::Entry;
use super::entry::Directory;
use crate::leaf::batch::harvest::Harvest;
use crate::leaf::batch::lines::Lines;
use crate::leaf::batch::quoted;

const MAX_VALUE_BYTES: usize = 1 << 20;
const BETWEEN_ENTRIES: [&str; 8] = ["dn", "version", "search", "result", "text", "ref", "control", "objectclass"];

fn is_attribute(line: &str) -> bool {
    let name = line.split_once(':').map(|(name, _)| name).unwrap_or_default();
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-;".contains(letter))
}

pub fn read_ldif(lines: &mut Lines<'_, impl Read>, harvest: &mut Harvest<'_, Option<Directory>>) -> Result<(), String> {
    harvest.lists.get_or_insert_default();
    // The attribute that is being unfolded.
    let (mut entry, mut waiting, mut in_entry) = (Entry::default(), String::new(), false);
    while let Some(line) = lines.next()? {
        if let Some(rest) = line.text.strip_prefix(' ').filter(|_| !waiting.is_empty()) {
            line.check_ending()?;
            waiting.push_str(if waiting.len() < MAX_VALUE_BYTES { rest } else { "" });
            continue;
        }
        take(&std::mem::take(&mut waiting), &mut entry, harvest)?;
        in_entry &= !lines.after_blank;
        let name = line.text.split(':').next().unwrap_or_default().to_ascii_lowercase();
        // Between entries, a line like `Warning: ...` is none of ours.
        let is_expected = in_entry || BETWEEN_ENTRIES.contains(&&*name);
        if line.text.starts_with('#') || name.starts_with("glue") || (is_attribute(&line.text) && is_expected) {
            line.check_ending()?;
            in_entry |= name == "dn";
            waiting = line.text;
        } else if lines.ends_listing(&line)? {
            break;
        }
    }
    take(&waiting, &mut entry, harvest)?;
    entry.add_to(harvest)
}

fn take(line: &str, entry: &mut Entry, harvest: &mut Harvest<'_, Option<Directory>>) -> Result<(), String> {
    if line.is_empty() || line.starts_with('#') {
        return Ok(());
    }
    let (name, written) = line.split_once(':').ok_or_else(|| format!("the line {} is not LDIF", quoted(line)))?;
    let value = || match written.strip_prefix(':') {
        Some(encoded) => (BASE64_STANDARD.decode(encoded.trim()))
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
            .map_err(|_| format!("{} is not base64", quoted(name))),
        None => Ok(written.trim().to_owned()),
    };
    if name.eq_ignore_ascii_case("dn") {
        std::mem::replace(entry, Entry::named(&value()?)).add_to(harvest)?;
    } else if name.eq_ignore_ascii_case("result") && !value()?.starts_with('0') {
        return Err(format!("the search ended with {}", quoted(&value()?)));
    } else if let Some(name) = Entry::wanted(name) {
        entry.set(name, value()?, harvest.room)?;
    }
    Ok(())
}
