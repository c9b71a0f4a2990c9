//! Each room of `src/` imports only what the table in `docs/architecture.md` allows.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Each room with those that it may use. The table's rows are like ``| `src/net/` | Its job | base |``.
fn allowed() -> BTreeMap<String, BTreeSet<String>> {
    let page = fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let mut rooms = BTreeMap::new();
    for row in page.lines().filter_map(|line| line.strip_prefix("| `src/")) {
        let (room, rest) = row.split_once("/` |").unwrap();
        let uses = rest.rsplit('|').nth(1).unwrap().split(',').map(str::trim).filter(|name| !name.is_empty());
        let uses: BTreeSet<_> = uses.map(String::from).collect();
        assert!(uses.iter().all(|other| rooms.contains_key(other)), "{room} may use only rooms above it");
        rooms.insert(room.to_owned(), uses);
    }
    rooms
}

/// Tests and simulations may put any rooms together.
fn files_of_the_product(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let is_of_tests = ["tests.rs", "top/simulation", "federation/simulation"].iter().any(|end| path.ends_with(end));
        if path.is_dir() && !is_of_tests {
            files.extend(files_of_the_product(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") && !is_of_tests {
            files.push(path);
        }
    }
    files
}

/// The rooms that a file names, which is `depth` modules below the crate's root. A way round `crate::NAME` gives "".
fn rooms_named(code: &str, depth: usize) -> Vec<String> {
    let (before, tests) = code.split_once("#[cfg(test)]\nmod tests {").unwrap_or((code, ""));
    let after = tests.split_once("\n}\n").map_or("", |(_, after)| after);
    let code = [before, after].concat();
    let name = |rest| str::split(rest, |letter: char| !letter.is_ascii_alphanumeric()).next().unwrap();
    let climbs_out = code.contains(&"super::".repeat(depth));
    let named = code.split("crate::").skip(1).map(name).filter(|name| *name != "VERSION");
    named.chain(climbs_out.then_some("")).map(String::from).collect()
}

#[test]
fn imports_run_one_way() {
    let (allowed, source) = (allowed(), repository("src"));
    let (mut rooms, mut wrong) = (BTreeSet::new(), Vec::new());
    for file in files_of_the_product(&source) {
        let path = file.strip_prefix(&source).unwrap();
        if ["lib.rs", "main.rs"].map(Path::new).contains(&path) {
            continue;
        }
        let room = path.iter().next().unwrap().to_str().unwrap().to_owned();
        let depth = path.iter().filter(|part| *part != "mod.rs").count();
        let code = fs::read_to_string(&file).unwrap().replace('\r', "");
        for other in rooms_named(&code, depth) {
            if other != room && !allowed.get(&room).is_some_and(|uses| uses.contains(&other)) {
                wrong.push(format!("{} may not use crate::{other}", path.display()));
            }
        }
        rooms.insert(room);
    }
    assert_eq!(rooms, allowed.into_keys().collect(), "the folders are not those of the table");
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn every_way_into_another_room_is_seen() {
    assert_eq!(rooms_named("use crate::top::Now; fn f() { crate::leaf::g() }", 2), ["top", "leaf"]);
    assert_eq!(rooms_named("use crate::{top, leaf};", 2), [""]);
    assert_eq!(rooms_named("use super::super::top;", 2), [""]);
    assert_eq!(rooms_named("#[cfg(test)]\nmod tests {\n    use crate::cli;\n}\nuse crate::top;", 2), ["top"]);
}
