//! Each set-up in `tests/data/cases` gives its figures, in an answer that is complete.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::{Server, repository};

/// The members of `wanted` that `found` has otherwise.
fn mismatches(what: &str, wanted: &Value, found: &Value) -> Vec<String> {
    let figures = wanted.as_object().unwrap().iter().filter(|(_, value)| value.is_number());
    let wrong = figures.filter(|(name, value)| found[name] != **value);
    wrong.map(|(name, value)| format!("{what}: {name} is {}, not {value}", found[name])).collect()
}

fn faults_of(case: &Path) -> Vec<String> {
    let expected: Value = serde_json::from_slice(&fs::read(case.join("expect.json")).unwrap()).unwrap();
    let files = fs::read_dir(case).unwrap().map(|entry| entry.unwrap().path());
    let inputs = files.filter(|file| file.is_file() && !file.ends_with("why.txt") && !file.ends_with("expect.json"));
    let top = Server::top(&[]);
    let start = |file: &Path| {
        let name = file.file_stem().unwrap().to_str().unwrap();
        let leaf = top.leaf(name, &["--file", file.to_str().unwrap()]);
        top.pool_when(name, |pool| pool["state"] != "warming");
        leaf
    };
    let _leaves: Vec<_> = inputs.map(|file| start(&file)).collect();

    let answer = top.json(&["totals"]);
    let mut faults = mismatches("total", &expected, &answer["total"]);
    let has_note = answer["pools"][0]["notes"].as_array().is_some_and(|notes| !notes.is_empty());
    if answer["complete"] != true || (expected["warns"] == true && !has_note) {
        faults.push(answer["pools"].to_string());
    }
    let row = |key: &str, value: &Value| {
        let rows = top.json(&["totals", "--by", key])["rows"].take();
        rows.as_array().unwrap().iter().find(|row| row["by"][key] == *value).cloned()
    };
    for (key, rows) in expected["by"].as_object().into_iter().flatten() {
        for (value, figures) in rows.as_object().unwrap() {
            faults.extend(mismatches(value, figures, &row(key, &value.as_str().into()).unwrap_or_default()));
        }
    }
    for (key, value) in expected["no_row"].as_object().into_iter().flatten() {
        faults.extend(row(key, value).map(|_| format!("there is a row {value}")));
    }
    // A job asks for the system on which it is described.
    if let Some(flags) = expected["fit"]["args"].as_str().filter(|_| cfg!(target_os = "linux")) {
        let job = case.join("job/job.ad");
        let flags = flags.split(' ').map(|flag| if flag == "job/job.ad" { job.to_str().unwrap() } else { flag });
        let answer = top.json(&["fit"].into_iter().chain(flags).collect::<Vec<_>>());
        faults.extend(mismatches("fit", &expected["fit"], &answer["total"]));
    }
    faults
}

#[test]
fn every_case_holds() {
    let cases: Vec<_> =
        fs::read_dir(repository("tests/data/cases")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(cases.len() > 30);
    let faults = cases.iter().map(|case| (case.file_name().unwrap(), faults_of(case)));
    let failed: Vec<_> = faults.filter(|(_, faults)| !faults.is_empty()).collect();
    assert!(failed.is_empty(), "{failed:#?}");
}
