//! A table that gives users, groups or accounts a department or the like, as a spreadsheet saves it.

use std::collections::{HashMap, HashSet};

use csv::ReaderBuilder;
use encoding_rs::UTF_8;
use itertools::Itertools;

use crate::base::units::things;
use crate::model::summary::{OTHER, REMOVED, Tags, UNKNOWN, WITHHELD, facet};

pub const MAX_MAP_BYTES: usize = 2 << 20;
/// The row of all that the map lacks.
const UNMAPPED: &str = "unmapped";

const KEYS: [&str; 3] = [facet::USER, facet::GROUP, facet::ACCOUNT];
const MAX_TITLE_LINES: usize = 100;
const SEPARATORS: [u8; 4] = *b",;\t|";
/// Of a column that is a key, since every row of a report holds a copy.
const MAX_CELL_BYTES: usize = 256;
const MAX_NAMED: usize = 10;

/// The number of a line, and its cells after the first.
type Entry = (usize, Vec<String>);

#[derive(Debug)]
pub struct NameMap {
    text: String,
    /// The tag that its first column names.
    pub key: &'static str,
    /// The other headers, in lower case.
    pub columns: Vec<String>,
    /// By a name in lower case.
    rows: HashMap<String, Entry>,
}

/// The cells of each line, without the empty ones at its end. None where a quote is not closed.
fn cells_in(text: &str, separator: u8) -> impl Iterator<Item = Option<Vec<String>>> {
    let reader =
        ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    reader.into_records().map(|record| {
        let record = record.ok().filter(|own| !own.as_slice().contains('\n'))?;
        // A quote after a space is not taken for one.
        let mut cells: Vec<_> = record.iter().map(|cell| cell.trim().trim_matches('"').to_owned()).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        Some(cells)
    })
}

/// The key and the other headers, if these cells are such.
fn headers_in(cells: &[String]) -> Option<(&'static str, Vec<String>)> {
    let (first, others) = cells.split_first().filter(|(_, others)| !others.is_empty())?;
    let key = KEYS.into_iter().find(|key| first.eq_ignore_ascii_case(key))?;
    Some((key, others.iter().map(|cell| cell.to_lowercase()).collect()))
}

impl NameMap {
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        let (text, _, is_garbled) = UTF_8.decode(bytes);
        if text.len() > MAX_MAP_BYTES {
            return Err(format!("the text is over the limit of {} MiB", MAX_MAP_BYTES >> 20));
        } else if is_garbled || text.contains('\0') {
            return Err("the text is neither UTF-8 nor UTF-16 with a byte order mark; save it as CSV UTF-8".into());
        }
        let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{feff}', "");
        let mut lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
        let headers_by = |line, separator| Some((separator, headers_in(&cells_in(line, separator).next()??)?));
        let mut top = lines.by_ref().take(MAX_TITLE_LINES);
        let found = top.find_map(|(_, line)| SEPARATORS.into_iter().find_map(|own| headers_by(line, own)));
        let (separator, (key, columns)) = found.ok_or(
            "no line has the headers; the first must be user, group or account, and one like department must follow",
        )?;
        if let Some(repeat) = columns.iter().filter(|name| !name.is_empty()).duplicates().next() {
            return Err(format!("two columns are headed {repeat:?}"));
        }
        let mut map = Self { text: String::new(), key, columns, rows: HashMap::new() };
        let body: String = lines.clone().flat_map(|(_, line)| [line, "\n"]).collect();
        for ((number, line), cells) in lines.zip(cells_in(&body, separator)) {
            match cells.ok_or_else(|| format!("line {number} has a quote that is not closed"))? {
                cells if cells.len() == 1 && !line.contains(char::from(separator)) => {
                    return Err(format!("line {number} has no {:?}, as the headers do", char::from(separator)));
                }
                cells => map.add(number, cells)?,
            }
        }
        if map.rows.is_empty() {
            return Err("there is no line below the headers".into());
        }
        Ok(Self { text, ..map })
    }

    fn add(&mut self, number: usize, mut cells: Vec<String>) -> Result<(), String> {
        let fault = match (&cells[..], headers_in(&cells)) {
            ([], _) => return Ok(()),
            (_, Some((key, columns))) if key == self.key && columns == self.columns => return Ok(()),
            (_, Some((key, _))) if key != self.key => "has other headers than the first; give one table".into(),
            ([name, ..], _) if name.is_empty() => format!("names no {}", self.key),
            ([_, rest @ ..], _) if rest.len() > self.columns.len() => "has more cells than there are headers".into(),
            _ => {
                let name = cells.remove(0);
                return match self.rows.insert(name.to_lowercase(), (number, cells)) {
                    Some((first, _)) => Err(format!("{name} is named twice, on lines {first} and {number}")),
                    None => Ok(()),
                };
            }
        };
        Err(format!("line {number} {fault}"))
    }

    /// The place of the column that this key names.
    pub fn column(&self, key: &str) -> Option<usize> {
        self.columns.iter().position(|own| own == key)
    }

    /// `by` are the keys of a report in lower case, and `is_taken` knows those that mean something without a map.
    pub fn check_use(&self, by: &[String], is_taken: impl Fn(&str) -> bool) -> Result<(), String> {
        let used: Vec<_> = by.iter().filter(|key| self.column(key).is_some()).collect();
        for column in used.iter().filter_map(|key| self.column(key)) {
            let is_long = |entry: &&Entry| entry.1.get(column).is_some_and(|cell| cell.len() > MAX_CELL_BYTES);
            if let Some(line) = self.rows.values().filter(is_long).map(|(line, _)| line).min() {
                return Err(format!("in the map, line {line} has a cell over the limit of {MAX_CELL_BYTES} bytes"));
            }
        }
        match used.iter().find(|key| is_taken(key)) {
            Some(key) => Err(format!("the map's column {key} has the name of another key; head it differently")),
            None if used.is_empty() => {
                Err(format!("the map is of no use unless by names one of its columns: {}", self.columns.join(", ")))
            }
            None => Ok(()),
        }
    }

    /// As it would be read again.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// That of the whole name, and that of a user's name without its domain, which stands for that name in any.
    fn entries_of(&self, holder: &Tags) -> [Option<&Entry>; 2] {
        let name = holder.get(self.key).filter(|name| ![UNKNOWN, OTHER, WITHHELD, REMOVED].contains(name));
        let Some(name) = name.map(str::to_lowercase) else { return [None; 2] };
        let local_part = name.split_once('@').filter(|_| self.key == facet::USER).map(|(start, _)| start);
        [self.rows.get(&name), local_part.and_then(|start| self.rows.get(start))]
    }

    pub fn value<'a>(&'a self, holder: &Tags, column: usize) -> &'a str {
        let [whole, short] = self.entries_of(holder);
        let cell = whole.or(short).and_then(|(_, cells)| cells.get(column));
        cell.filter(|cell| !cell.is_empty()).map_or(UNMAPPED, String::as_str)
    }

    /// The numbers of the lines that match it.
    pub fn lines_of(&self, holder: &Tags) -> impl Iterator<Item = usize> {
        self.entries_of(holder).into_iter().flatten().map(|(line, _)| *line)
    }

    /// A name on a line that has `matched` nobody may be misspelt.
    pub fn note_of_unmatched(&self, matched: &HashSet<usize>) -> Option<String> {
        let all = self.rows.iter().map(|(name, (line, _))| (*line, name));
        let unmatched: Vec<_> = all.filter(|(line, _)| !matched.contains(line)).sorted().collect();
        let names = unmatched.iter().take(MAX_NAMED).map(|(line, name)| format!("{name:.100} (line {line})"));
        let names = names.chain((unmatched.len() > MAX_NAMED).then(|| "and more".to_owned())).join(", ");
        let holders = things(unmatched.len() as u64, self.key);
        (!unmatched.is_empty()).then(|| format!("the history knows nothing of {holders} in the map: {names}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn departments(bytes: &[u8]) -> Result<Vec<String>, String> {
        let map = NameMap::read(bytes)?;
        let of = |user| map.value(&Tags::new([(facet::USER, user)]), 0).to_owned();
        Ok(["ann@a.example", "bo@a.example", "bo@b.example", "cy@a.example"].map(of).to_vec())
    }

    #[test]
    fn a_map_reads_the_same_however_it_was_saved() {
        let plain = "user,department\nann,\"Art, Design\"\nbo@a.example,Física\ncy,\n";
        let wide: Vec<_> = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let others = [
            "\u{feff}sep=;\r\nOur map;;\r\n\r\n USER ; Department;\r\nAnn;Art, Design;\r\n;;\r\nbo@a.example;Física",
            "User\tDepartment\rann\tArt, Design\rUser\tDepartment\rBO@A.example\tFísica\r",
        ];
        for bytes in [plain.as_bytes(), &wide, others[0].as_bytes(), others[1].as_bytes()] {
            assert_eq!(departments(bytes).unwrap(), ["Art, Design", "Física", UNMAPPED, UNMAPPED]);
        }
    }

    #[test]
    fn a_long_cell_is_refused_only_in_a_key() {
        let text = format!("user,department,remark\nann,Art,{}", "x".repeat(MAX_CELL_BYTES + 1));
        let map = NameMap::read(text.as_bytes()).unwrap();
        assert_eq!(map.check_use(&["department".into()], |_| false), Ok(()));
        assert!(map.check_use(&["remark".into()], |_| false).unwrap_err().contains("line 2"));
    }

    #[test]
    fn what_could_bill_the_wrong_department_is_refused_with_its_line() {
        for (bytes, words) in [
            (&b"user,d\nann,x\n\nANN,y"[..], "lines 2 and 4"),
            (b"user,d\nann,Art, Design", "line 2 has more"),
            (b"user,d\nann,\"Art\nbo,x", "line 2 has a quote"),
            (b"user,d\nann;x", "line 2 has no ','"),
            (b"user,d\n,x", "line 2 names no user"),
            (b"user,d\nann,F\xedsica", "UTF-8"),
            (b"name,d\nann,x", "headers"),
            (b"user,d\nann,x\ngroup,d", "line 3 has other headers"),
        ] {
            assert!(departments(bytes).unwrap_err().contains(words), "{words}");
        }
    }
}
