//! The page, as a browser shows it.

mod charts;
mod forms;
mod honesty;
mod lists;
mod overview;
mod refresh;
mod tables;
mod views;

use crate::support::{Scratch, Server, repository};

/// A supercollector with a leaf for each pool.
struct Federation {
    top: Server,
    leaves: Vec<Server>,
    scratch: Scratch,
}

impl Federation {
    /// Each pool is a name and its listing.
    fn of(pools: &[(&str, &str)]) -> Self {
        let (top, scratch) = (Server::top(&["--stale-after", "10s"]), Scratch::new());
        let join = |(number, &(name, text)): (usize, &(&str, &str))| {
            let leaf = top.leaf(name, &["--file", &scratch.write(&number.to_string(), text)]);
            top.pool_in(name, "live");
            leaf
        };
        Self { leaves: pools.iter().enumerate().map(join).collect(), top, scratch }
    }
}

fn listing(path: &str) -> String {
    std::fs::read_to_string(repository(&format!("tests/data/{path}"))).unwrap()
}

fn captured(scenario: &str) -> String {
    listing(&format!("pools/{scenario}/ads.long"))
}
