//! Pages of a journal, and a pool's past.

use super::MAX_LEAF_TIME_MS;
use super::figures::names_of;
use super::tags::{WordList, Words};
use crate::model::calendar::DAY;
use crate::model::journal::{Book, Frame, Level, Page, PageRequest, Quality, Subject};
use crate::model::summary::{Gaps, Resources};
use crate::query::{Amendment, FigureValues, Past, check_pool_name};
use crate::rpc::proto::{self, import_history_request, journal_page};

const LONGEST_IMPORT: i64 = 31 * DAY;

fn level_to_wire<'a>((book, tags): &'a Subject, level: &Level, list: &mut WordList<'a>) -> proto::Level {
    let (Resources { slots, cpus, memory_mib, gpus }, capacity) = (level.claimed, level.capacity);
    proto::Level { tags: list.places(tags), is_holder: *book == Book::Holders, slots, cpus, memory_mib, gpus, capacity }
}

/// Unless its `book` is given, it says itself whether it is of machines or of a holder.
fn level_from_wire(sent: proto::Level, book: Option<Book>, words: &Words) -> Result<(Subject, Level), String> {
    let proto::Level { tags, is_holder, slots, cpus, memory_mib, gpus, capacity } = sent;
    let claimed = Resources { slots, cpus, memory_mib, gpus };
    match book {
        Some(Book::Busy) => Resources { cpus: cpus / 100, memory_mib: memory_mib.max(capacity), ..claimed },
        _ => Resources { cpus: cpus.max(capacity), ..claimed },
    }
    .check_size()?;
    let book = book.unwrap_or(if is_holder { Book::Holders } else { Book::Machines });
    Ok(((book, words.tags(&tags)?), Level { claimed, capacity }))
}

impl From<PageRequest> for proto::JournalInquiry {
    fn from(PageRequest { reader, saved, from, has_levels }: PageRequest) -> Self {
        Self { reader, saved_ms: saved, from_ms: from, has_levels }
    }
}

impl From<proto::JournalInquiry> for PageRequest {
    fn from(proto::JournalInquiry { reader, saved_ms, from_ms, has_levels }: proto::JournalInquiry) -> Self {
        Self { reader, saved: saved_ms, from: from_ms, has_levels }
    }
}

fn frame_to_wire<'a>(frame: &'a Frame, list: &mut WordList<'a>) -> journal_page::Frame {
    let quality = |Quality { is_whole, unknown, unattributed, sampled_ms, is_bridged, is_unconfirmed }| {
        Box::new(journal_page::frame::Quality {
            is_whole,
            unknown: names_of(unknown),
            unattributed: names_of(unattributed),
            sampled_ms,
            is_bridged,
            is_unconfirmed,
        })
    };
    let mut sent =
        journal_page::Frame { time_ms: frame.time, quality: frame.quality.map(quality), ..Default::default() };
    for (subject, level) in &frame.changes {
        let levels = match subject.0 {
            Book::Machines | Book::Holders => &mut sent.changes,
            Book::Waiting => &mut sent.waiting,
            Book::Quotas => &mut sent.quotas,
            Book::Busy => &mut sent.busy,
            Book::GpuUse => &mut sent.gpu_use,
            Book::Gpus => &mut sent.gpus,
            Book::Finished => continue,
        };
        levels.push(level_to_wire(subject, level, list));
    }
    sent
}

impl From<&Page> for proto::JournalPage {
    fn from(page: &Page) -> Self {
        let mut list = WordList::default();
        Self {
            now_ms: page.now,
            opening: page.opening.as_ref().map(|frame| frame_to_wire(frame, &mut list)),
            frames: page.frames.iter().map(|frame| frame_to_wire(frame, &mut list)).collect(),
            words: list.words,
            until_ms: page.until,
            has_more: page.has_more,
        }
    }
}

impl TryFrom<proto::JournalPage> for Page {
    type Error = String;

    fn try_from(sent: proto::JournalPage) -> Result<Self, String> {
        let times = sent.opening.iter().chain(&sent.frames).map(|frame| frame.time_ms);
        // A frame that comes just after a reading may be a millisecond ahead.
        if !times.chain([sent.until_ms, sent.now_ms.saturating_add(1000)]).is_sorted() {
            return Err("the times of its journal are out of order".into());
        } else if sent.now_ms > MAX_LEAF_TIME_MS {
            return Err("its clock has run for longer than any can have".into());
        }
        let words = Words::new(sent.words)?;
        let frame = |sent: journal_page::Frame| -> Result<_, String> {
            let quality = sent.quality.map(|quality| Quality {
                is_whole: quality.is_whole,
                unknown: Gaps::named(quality.unknown),
                unattributed: Gaps::named(quality.unattributed),
                sampled_ms: quality.sampled_ms,
                is_bridged: quality.is_bridged,
                is_unconfirmed: quality.is_unconfirmed,
            });
            let books = [
                (None, sent.changes),
                (Some(Book::Waiting), sent.waiting),
                (Some(Book::Quotas), sent.quotas),
                (Some(Book::Busy), sent.busy),
                (Some(Book::GpuUse), sent.gpu_use),
                (Some(Book::Gpus), sent.gpus),
            ];
            let levels = books.into_iter().flat_map(|(book, all)| all.into_iter().map(move |level| (book, level)));
            let changes = levels.map(|(book, level)| level_from_wire(level, book, &words));
            Ok(Frame { time: sent.time_ms, quality, changes: changes.collect::<Result<_, _>>()? })
        };
        Ok(Self {
            now: sent.now_ms,
            has_more: sent.has_more,
            opening: sent.opening.map(frame).transpose()?,
            frames: sent.frames.into_iter().map(frame).collect::<Result<_, _>>()?,
            until: sent.until_ms,
        })
    }
}

impl proto::ImportHistoryRequest {
    pub(crate) fn new(pool: &str, past: &[Past]) -> Self {
        let mut list = WordList::default();
        let past = past.iter().map(|past| import_history_request::Past {
            since: past.since,
            until: past.until,
            measures: Some(past.measures.into()),
            levels: past.levels.iter().map(|(subject, level)| level_to_wire(subject, level, &mut list)).collect(),
        });
        Self { pool: pool.to_owned(), past: past.collect(), words: list.words }
    }
}

impl TryFrom<proto::ImportHistoryRequest> for Amendment {
    type Error = String;

    fn try_from(sent: proto::ImportHistoryRequest) -> Result<Self, String> {
        let start = sent.past.first().map_or(0, |first| first.since);
        let times = sent.past.iter().flat_map(|past| [past.since, past.until]);
        if !times.chain([start.saturating_add(LONGEST_IMPORT)]).is_sorted() {
            return Err("the past must be in order, and of at most 31 days at a time".into());
        }
        let words = Words::new(sent.words)?;
        let past = |sent: import_history_request::Past| -> Result<_, String> {
            let levels =
                sent.levels.into_iter().map(|level| level_from_wire(level, None, &words)).collect::<Result<_, _>>()?;
            Ok(Past { since: sent.since, until: sent.until, measures: FigureValues::from(sent.measures), levels })
        };
        Ok(Self::Import {
            pool: check_pool_name(&sent.pool)?,
            past: sent.past.into_iter().map(past).collect::<Result<_, _>>()?,
        })
    }
}
