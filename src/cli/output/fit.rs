//! Where a job could run, as tables and as CSV.

use std::io;

use super::{csv_number, csv_text, footnotes, grid, pools};
use crate::matching::Fit;
use crate::query::{FitRow, Fitting, is_complete};
use crate::words::caveats::problems;
use crate::words::nearest::nearest;
use crate::words::units::{count, or_unknown};

/// For each row. JSON and CSV have more.
const SHOWN_OBSTACLES: usize = 5;

fn keys(fitting: &Fitting, pool: &str, machine: &str) -> Vec<String> {
    [pool].into_iter().chain(fitting.by_machine.then_some(machine)).map(String::from).collect()
}

fn keys_of(fitting: &Fitting, row: &FitRow) -> Vec<String> {
    keys(fitting, &row.pool, row.machine.as_deref().unwrap_or_default())
}

pub fn table(fitting: &Fitting) -> String {
    if fitting.pools.is_empty() {
        return pools::NONE_YET.into();
    }
    let (titles, places) = (keys(fitting, "POOL", "MACHINE"), 1 + usize::from(fitting.by_machine));
    let header = |rest: &[&str]| [titles.clone(), rest.iter().map(|&title| title.into()).collect()].concat();
    let line = |keys, fit: Option<&Fit>, waiting: String| {
        let copies = [fit.map(|fit| fit.now), fit.map(|fit| fit.when_empty)].map(|copies| or_unknown(copies, count));
        [keys, copies.into(), vec![waiting, nearest(fit)]].concat()
    };
    let mut lines = vec![header(&["NOW", "WHEN EMPTY", "JOBS WAITING", ""])];
    lines.extend(
        fitting.rows.iter().map(|row| line(keys_of(fitting, row), row.fit.as_ref(), or_unknown(row.waiting, count))),
    );
    lines.push(line(keys(fitting, "TOTAL", ""), fitting.total.as_ref(), String::new()));
    let mut text = grid(lines, |column| column < places || column == places + 3);

    let mut lines = vec![header(&["MACHINES", "WHEN", "SIDE", "CLAUSE THAT IS NOT MET"])];
    for row in &fitting.rows {
        for (obstacle, blocked) in row.fit.iter().flat_map(Fit::ranked_obstacles).take(SHOWN_OBSTACLES) {
            for (machines, when) in
                [(blocked.when_empty, "always"), (blocked.machines.saturating_sub(blocked.when_empty), "now")]
            {
                let own =
                    vec![count(machines), when.into(), obstacle.side.as_str().into(), obstacle.clause.to_string()];
                lines.extend((machines > 0).then(|| [keys_of(fitting, row), own].concat()));
            }
        }
    }
    if lines.len() > 1 {
        text += &format!("\n{}", grid(lines, |column| column != places));
    }
    text + &footnotes(problems(&fitting.pools))
}

pub fn csv(fitting: &Fitting) -> io::Result<()> {
    let names = ["now", "when_empty", "jobs_waiting", "nearest", "obstacles", "complete"].map(String::from);
    let lines = fitting.rows.iter().map(|row| {
        let fit = row.fit.as_ref();
        let obstacles = fit.into_iter().flat_map(Fit::ranked_obstacles).map(|(obstacle, blocked)| {
            format!("{} on {}: {}", obstacle.side.as_str(), blocked.machines, obstacle.clause)
        });
        let numbers = [fit.map(|fit| fit.now), fit.map(|fit| fit.when_empty), row.waiting].map(csv_number);
        let texts = [nearest(fit), obstacles.collect::<Vec<_>>().join("; "), is_complete(&fitting.pools).to_string()];
        let keys = keys_of(fitting, row).into_iter().map(|key| csv_text(&key));
        keys.chain(numbers).chain(texts.map(|text| csv_text(&text))).collect()
    });
    super::csv([[keys(fitting, "pool", "machine"), names.into()].concat()].into_iter().chain(lines))
}
