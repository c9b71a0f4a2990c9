//! `sacct --parsable2` with its header, and with any columns that say enough.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Read;

use jiff::tz::TimeZone;

use super::record::{Record, Settler};
use super::values;
use crate::classad::read::{Input, PassedOver};
use crate::leaf::batch::slurm::gres::in_tres;

const SEPARATORS: [char; 4] = ['|', '\t', ';', ','];
const ADVICE: &str = "run sacct --allusers --duplicates --parsable2 --format JobID,Cluster,User,Account,Partition,\
    State,Submit,Start,End,Elapsed,AllocCPUS,AllocTRES,TotalCPU,MaxRSS";
const NEEDED: [&[&str]; 5] =
    [&["JobID"], &["State"], &["End"], &["Start", "Elapsed", "ElapsedRaw"], &["AllocCPUS", "NCPUS", "AllocTRES"]];
/// What `sacct` prints for a value that it lacks.
const NOTHING: [&str; 6] = ["", "Unknown", "None", "INVALID", "0?", "16?"];
const BYTES_IN_MIB: f64 = (1 << 20) as f64;

struct Header {
    separator: char,
    /// By their names in lower case.
    places: HashMap<String, usize>,
    count: usize,
}

fn is_header(line: &str) -> bool {
    let has =
        |name| line.split(|letter: char| !letter.is_ascii_alphanumeric()).any(|word| word.eq_ignore_ascii_case(name));
    !line.contains('=') && (has("JobID") || has("JobIDRaw")) && (has("State") || has("User") || has("End"))
}

pub fn starts(head: &[u8]) -> bool {
    let line = head.split(|&byte| byte == b'\n').next().unwrap_or_default();
    str::from_utf8(line).is_ok_and(is_header)
}

/// `sacct` quotes nothing, but a spreadsheet that has saved its output does.
fn cells_in(line: &str, separator: char) -> Vec<Cow<'_, str>> {
    if (separator == '|' && !line.starts_with('"')) || !line.contains('"') {
        return line.split(separator).map(|cell| cell.trim().into()).collect();
    }
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).delimiter(separator as u8).from_reader(line.as_bytes());
    let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
    record.iter().map(|cell| cell.trim().to_owned().into()).collect()
}

impl Header {
    fn of(line: &str) -> Result<Self, String> {
        let separator = SEPARATORS.into_iter().find(|own| line.contains(*own));
        let separator = separator.ok_or(format!("its columns are padded, and may be cut short; {ADVICE}"))?;
        let names = cells_in(line, separator);
        let places: HashMap<_, _> = names.iter().map(|name| name.to_ascii_lowercase()).zip(0..).collect();
        match NEEDED.iter().find(|any| !any.iter().any(|name| places.contains_key(&name.to_ascii_lowercase()))) {
            Some(any) => Err(format!("it has no column {}; {ADVICE}", any.join(" or "))),
            None => Ok(Self { separator, places, count: names.len() }),
        }
    }
}

struct Line<'a> {
    header: &'a Header,
    cells: Vec<Cow<'a, str>>,
}

impl Line<'_> {
    /// `name` is in lower case.
    fn text(&self, name: &str) -> &str {
        self.header.places.get(name).map_or("", |&place| &self.cells[place])
    }

    fn value<T>(&self, name: &str, read: impl Fn(&str) -> Option<T>) -> Result<Option<T>, String> {
        match self.text(name) {
            text if NOTHING.contains(&text) => Ok(None),
            text => read(text).map(Some).ok_or_else(|| format!("its column {name} cannot be read")),
        }
    }

    /// Older versions have it for each core or node.
    fn requested_memory(&self, cpus: Option<f64>) -> Result<Option<f64>, String> {
        let nodes = self.value("nnodes", values::count)?.unwrap_or(1.0);
        let read = |text: &str| match (text.strip_suffix('c'), text.strip_suffix('n')) {
            (Some(each), _) => Some(values::memory(each, 1.0)? * cpus.unwrap_or_default()),
            (_, Some(each)) => Some(values::memory(each, 1.0)? * nodes),
            _ => values::memory(text, 1.0),
        };
        Ok(self.value("reqmem", read)?.filter(|mib| *mib > 0.0))
    }

    /// `MaxRSS` is that of the largest task alone.
    fn used_memory(&self) -> Result<Option<f64>, String> {
        let of_all_tasks =
            in_tres(self.text("tresusageintot"), "mem").and_then(|own| values::memory(own, 1.0 / BYTES_IN_MIB));
        let tasks = self.value("ntasks", values::count)?.unwrap_or(1.0);
        Ok(of_all_tasks
            .or(self.value("maxrss", |own| values::memory(own, 1.0 / BYTES_IN_MIB))?.map(|each| each * tasks)))
    }

    fn record(&self, line: u64, zone: &TimeZone) -> Result<Record, String> {
        let [submit, start, end] =
            ["submit", "start", "end"].map(|name| self.value(name, |own| values::time(own, zone)));
        let elapsed = self.value("elapsedraw", values::number)?.or(self.value("elapsed", values::length)?);
        let (start, end) = settled(start?, end?, elapsed);
        let tres = self.text("alloctres");
        let of_tres = |name, read: fn(&str) -> Option<f64>| {
            in_tres(tres, name).map(|own| read(own).ok_or("its column alloctres cannot be read")).transpose()
        };
        let counts = ["alloccpus", "ncpus", "reqcpus"].map(|name| self.value(name, values::count));
        let counts = counts.into_iter().collect::<Result<Vec<_>, _>>()?;
        let cpus = of_tres("cpu", values::count)?.or(counts.into_iter().flatten().find(|own| *own > 0.0));
        let resource =
            |item: &str| item.rsplit_once('=').and_then(|(name, own)| Some((name.into(), values::count(own)?)));
        let (gpus, gpu_model) =
            values::gpus(tres.split(',').filter(|item| item.starts_with("gres/")).filter_map(resource));
        Ok(Record {
            line,
            id: self.text("jobid").into(),
            number: self.text("jobidraw").parse().ok(),
            cluster: self.text("cluster").into(),
            user: self.text("user").into(),
            account: self.text("account").into(),
            partition: self.text("partition").into(),
            state: self.text("state").split([' ', '+']).next().unwrap_or_default().to_ascii_uppercase(),
            submit: submit?.map(|[earlier, _]| earlier),
            start,
            end,
            elapsed,
            has_allocation: !tres.is_empty(),
            cpus,
            memory_mib: of_tres("mem", |own| values::memory(own, 1.0))?.or(self.requested_memory(cpus)?),
            gpus,
            gpu_model,
            cpu_seconds: self.value("totalcpu", values::length)?,
            used_memory_mib: self.used_memory()?,
        })
    }
}

/// Of the times that a start and an end may be, those that lie as far apart as the job has run.
fn settled(start: Option<[i64; 2]>, end: Option<[i64; 2]>, elapsed: Option<f64>) -> (Option<i64>, Option<i64>) {
    let pairs = start.into_iter().flatten().flat_map(|start| end.into_iter().flatten().map(move |end| (start, end)));
    let fitting = pairs.into_iter().find(|(start, end)| Some((end - start) as f64) == elapsed);
    (fitting.map(|own| own.0).or(start.map(|own| own[0])), fitting.map(|own| own.1).or(end.map(|own| own[0])))
}

/// To the end of the input. Steps follow their job.
pub fn read(
    input: &mut Input<impl Read>,
    zone: &TimeZone,
    passed_over: &mut PassedOver,
    settler: &mut Settler<'_>,
) -> Result<(), String> {
    let (mut header, mut open) = (None::<Header>, None::<Record>);
    while let Some(line) = input.next_line().map_err(|error| error.to_string())? {
        let (number, Some(whole)) = (line.number, line.text.map(String::from_utf8_lossy)) else {
            settler.reject(line.number, "it is too long")?;
            continue;
        };
        let text = whole.trim_end_matches(['\r', '\n']).trim_start_matches('\u{feff}');
        let known =
            header.as_ref().filter(|_| text.starts_with(|first: char| first.is_ascii_digit()) || !is_header(text));
        let Some(known) = known else {
            header = Some(Header::of(text)?);
            continue;
        };
        let line = Line { header: known, cells: cells_in(text, known.separator) };
        match line.cells.len() {
            _ if line.cells.iter().all(|cell| cell.is_empty()) => {}
            1 if !text.starts_with(|first: char| first.is_ascii_digit()) => passed_over.note(number, 1),
            count if count != known.count => {
                settler.reject(number, &format!("it has {count} columns, and the header {}", known.count))?
            }
            _ if !whole.ends_with('\n') => settler.reject(number, "it has no line end, and so may be cut short")?,
            _ if let Some((job, _)) = line.text("jobid").split_once('.').filter(|(job, _)| !job.contains('[')) => {
                match (line.used_memory(), open.as_mut().filter(|record| record.id == job)) {
                    (Ok(Some(used)), Some(record)) => {
                        record.used_memory_mib = Some(used.max(record.used_memory_mib.unwrap_or_default()))
                    }
                    (Err(cause), _) => settler.reject(number, &cause)?,
                    _ => {}
                }
            }
            _ => {
                open.take().map_or(Ok(()), |record| settler.add(record))?;
                match line.record(number, zone) {
                    Ok(record) => open = Some(record),
                    Err(cause) => settler.reject(number, &cause)?,
                }
            }
        }
    }
    open.map_or(Ok(()), |record| settler.add(record))
}
