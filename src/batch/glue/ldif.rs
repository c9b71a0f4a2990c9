//! LDIF (RFC 2849) as `ldapsearch` prints it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry::{Occupied, Vacant};

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::batch::{Ads, check_ending, quoted};

#[derive(Default, PartialEq)]
pub struct Entry {
    /// In lower case, without spaces around its commas.
    pub dn: String,
    /// Names are in lower case.
    attributes: Vec<(String, String)>,
}

impl Entry {
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.attributes.iter().filter(move |(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// The value of `key` among the parts of its DN.
    pub fn under(&self, key: &str) -> Option<&str> {
        self.dn
            .split(',')
            .filter_map(|part| part.split_once('='))
            .find(|(own, _)| own.eq_ignore_ascii_case(key))
            .map(|(_, value)| value)
    }
}

/// Of several entries with one DN, the first counts.
pub fn read(text: &str, ads: &mut Ads) -> Result<Vec<Entry>, String> {
    check_ending(text)?;
    let (unfolded, mut entries) = (text.replace("\r\n", "\n").replace("\n ", ""), Vec::<Entry>::new());
    for line in unfolded.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
        let (name, value) = line.split_once(':').ok_or_else(|| format!("the line {} is not LDIF", quoted(line)))?;
        let decoded = |encoded: &str| {
            BASE64_STANDARD.decode(encoded.trim()).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        };
        let value = value
            .strip_prefix(':')
            .map_or(Ok(value.trim().into()), decoded)
            .map_err(|_| format!("{} is not base64", quoted(name)))?;
        match (name.to_ascii_lowercase(), entries.last_mut()) {
            (name, _) if name == "dn" => {
                let dn = value.to_lowercase().split(',').map(str::trim).collect::<Vec<_>>().join(",");
                entries.push(Entry { dn, ..Entry::default() });
            }
            (name, _) if name == "result" && !value.starts_with('0') => {
                return Err(format!("the search ended with {}", quoted(&value)));
            }
            (name, Some(entry)) if name.starts_with("glue") => entry.attributes.push((name, value)),
            _ => {}
        }
    }
    let mut by_dn = BTreeMap::new();
    for mut entry in entries {
        entry.attributes.sort();
        match by_dn.entry(entry.dn.clone()) {
            Vacant(place) => drop(place.insert(entry)),
            Occupied(first) if *first.get() != entry && super::is_about_computing(&entry) => {
                ads.note(format!("{} stands twice, with other values; the first counts", quoted(&entry.dn)));
            }
            Occupied(_) => {}
        }
    }
    Ok(by_dn.into_values().collect())
}
