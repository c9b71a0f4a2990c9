//! The manual's links lead somewhere, and every command has its page.

use std::fs;
use std::path::Path;

use crate::support::{Scratch, repository, run};

/// As GitHub makes them from headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|letter| letter.is_alphanumeric() || "-_".contains(*letter)).collect()
    };
    fs::read_to_string(page).unwrap().lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let pages = fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    let (mut broken, mut count) = (Vec::new(), 0);
    for page in pages.filter(|path| path.extension().unwrap() == "md").chain([repository("README.md")]) {
        for rest in fs::read_to_string(&page).unwrap().split("](").skip(1) {
            let link = rest.split(')').next().unwrap();
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists() || !(anchor.is_empty() || anchors(&target).iter().any(|known| known == anchor)) {
                broken.push(format!("{}: {link}", page.display()));
            }
            count += 1;
        }
    }
    assert!(count > 100 && broken.is_empty(), "of {count}: {broken:#?}");
}

#[test]
fn a_manual_page_has_the_flags_and_examples_of_its_command() {
    let scratch = Scratch::new();
    run(&["manual", &scratch.path("man1")]).success();
    let page = fs::read_to_string(scratch.path("man1/supercollector-leaf.1")).unwrap().replace("\\-", "-");
    for part in ["--condor-poll", "SUPERCOLLECTOR_CONDOR_POLL", "leaf --pool hpc"] {
        assert!(page.contains(part), "{part} is not in {page}");
    }
}
