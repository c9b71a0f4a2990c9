//! The examples on a page of the manual are run, and must print what the page shows. UPDATE_GOLDEN rewrites the page.

use std::fs;

use super::repository;

pub enum Example<'a> {
    /// A block marked `sh`, whose output is not shown.
    Script(&'a str),
    /// A line after `$ ` in a block marked `console`, and the output under it.
    Shown { command: &'a str, output: &'a str },
}

/// `run` returns the output that belongs on the page.
#[track_caller]
pub fn check_page(path: &str, mut run: impl FnMut(Example) -> String) {
    let (page, mut rerun, mut count) = (fs::read_to_string(repository(path)).unwrap(), Vec::new(), 0);
    for part in page.split("```") {
        if let Some(script) = part.strip_prefix("sh\n") {
            run(Example::Script(script));
        }
        let Some(block) = part.strip_prefix("console\n$ ") else {
            rerun.push(part.to_owned());
            continue;
        };
        let mut written = String::from("console\n");
        for entry in block.replace("\n$ ", "\n\0").split('\0') {
            let (command, output) = entry.split_once('\n').unwrap();
            written += &format!("$ {command}\n{}", run(Example::Shown { command, output }));
            count += 1;
        }
        rerun.push(written);
    }
    assert!(count > 0, "{path} has no examples");
    match std::env::var_os("UPDATE_GOLDEN") {
        Some(_) => fs::write(repository(path), rerun.join("```")).unwrap(),
        None => assert_eq!(rerun.join("```"), page),
    }
}
