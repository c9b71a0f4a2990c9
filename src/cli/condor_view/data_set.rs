//! One kind of CondorView's files. Each line is a time, a name, a colon and some means, with tabs between them.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, ensure};

use crate::base::files;

const MAX_FILE_BYTES: u64 = 256 << 20;
/// The year 2100. CondorView counts seconds in an `int`.
const LATEST: i64 = 4_102_444_800;
const MAX_MEAN: f64 = 100_000_000.0;

pub type Means = BTreeMap<String, Vec<u64>>;

#[derive(Default)]
pub struct DataSet {
    /// By the end of the time that they are the means of, with its start.
    pub rows: BTreeMap<i64, (i64, Means)>,
}

impl DataSet {
    /// The set is kept at three levels, each four times as coarse and so four times as long. The finest is taken.
    pub fn read(directory: &Path, number: u8, columns: usize) -> anyhow::Result<Self> {
        let mut set = Self::default();
        for level in 0..3 {
            let mut rows = BTreeMap::new();
            for name in ["old", "new"].map(|age| format!("viewhist{number}.{level}.{age}")) {
                match files::read_text(&directory.join(&name), MAX_FILE_BYTES) {
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    text => text.map_err(Into::into).and_then(|text| parse(&text, columns, &mut rows)).context(name)?,
                }
            }
            set.extend_back(rows, 240 << (2 * level));
        }
        Ok(set)
    }

    /// `usual` is the time between two rows unless they show another.
    fn extend_back(&mut self, rows: BTreeMap<i64, Means>, usual: i64) {
        let times: Vec<_> = rows.keys().copied().collect();
        let mut pauses: Vec<_> = times.array_windows().map(|[before, after]| after - before).collect();
        pauses.sort_unstable();
        let pace = pauses.get(pauses.len().saturating_sub(1) / 2).map_or(usual, |&pause| pause.min(16 * usual));
        let (covered_from, mut last) = (self.rows.first_key_value().map_or(i64::MAX, |(_, (start, _))| *start), None);
        for (time, means) in rows {
            // After a longer pause, the collector was down or had no such ads.
            let start = last.replace(time).filter(|last| time - last <= pace + pace / 2).unwrap_or(time - pace);
            self.rows.extend((start < covered_from).then_some((time.min(covered_from), (start, means))));
        }
    }

    pub fn at(&self, time: i64) -> Option<&Means> {
        let (_, (start, means)) = self.rows.range(time + 1..).next()?;
        (*start <= time).then_some(means)
    }
}

fn parse(text: &str, columns: usize, rows: &mut BTreeMap<i64, Means>) -> anyhow::Result<()> {
    ensure!(!text.ends_with('\r'), "its lines end in CR alone; copy it as it is");
    ensure!(text.is_empty() || text.ends_with('\n'), "its last line is cut short; copy the directory again");
    let mut widest = columns;
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let mean =
            |cell: &str| Some(cell.trim().parse::<f64>().ok().filter(|mean| mean.abs() <= MAX_MEAN)?.round() as u64);
        let read = || {
            let ((time, name), means) =
                line.split_once("\t:\t").and_then(|(start, means)| Some((start.split_once('\t')?, means)))?;
            let means: Vec<_> = means.trim_end().split('\t').map(mean).collect::<Option<_>>()?;
            // Later versions have added columns, but none has dropped any.
            Some((time.trim().parse().ok().filter(|time| (0..LATEST).contains(time))?, name, means))
                .filter(|(.., means)| means.len() >= widest)
        };
        let (time, name, means) = read().with_context(|| {
            format!("line {number} is not a time, a name, a colon and {widest} numbers, with tabs between them")
        })?;
        widest = means.len();
        rows.entry(time).or_default().insert(name.trim().to_owned(), means);
    }
    Ok(())
}
