use super::*;
use crate::model::journal::*;
use crate::model::summary::{Gaps, Homes, Resources, Shard, Tags};

const WHOLE: Option<Quality> = Some(Quality {
    is_whole: true,
    unknown: Gaps::of(&[]),
    unattributed: Gaps::of(&[]),
    sampled_ms: 0,
    is_bridged: false,
    is_unconfirmed: false,
});
const START: i64 = 1_800_000_000_000;

fn levels(users: &[(&str, u64)]) -> Option<PackedBooks> {
    let level = |cpus| Level { claimed: Resources { cpus, ..Resources::default() }, capacity: 0 };
    let row = |&(user, cpus)| ((Book::Holders, Tags::new([("user", user), ("group", "g")])), level(cpus));
    Some(PackedBooks::new(&users.iter().map(row).collect()))
}

/// With one entry for each second.
fn journal(seconds: u64, users: impl Fn(u64) -> Vec<(&'static str, u64)>) -> Journal {
    let mut journal = Journal::new(1);
    (0..=seconds).for_each(|second| journal.record(1000 * second, WHOLE, levels(&users(second))));
    journal
}

/// The leaf's clock reads `theirs` and ours `now`. Returns how many pages that took.
fn read(books: &mut Books, journal: &mut Journal, theirs: u64, now: i64) -> usize {
    let source = JournalSource {
        pool: "a".into(),
        shard: Shard::WHOLE,
        instance: 1,
        mark: journal.mark(),
        resumption: None,
        age_ms: 0,
        seniors: Vec::new(),
        juniors: Vec::new(),
    };
    let (homes, mut pages, now) = (Homes::default(), 0, ClockReading { steady: now - START, wall: now });
    while let Some(request) = books.plan(&source, 0, &homes.seen_from("a"), now) {
        books.receive(
            &source,
            SentRequest { request, time: now },
            journal.read(request, theirs),
            &homes.seen_from("a"),
            now,
        );
        pages += 1;
    }
    pages
}

fn booked(books: &Books, is_wanted: impl Fn(&Heading) -> bool) -> Cell {
    let mut sum = Cell::default();
    books
        .unsaved
        .sheets
        .values()
        .flatten()
        .filter(|(heading, _)| is_wanted(heading))
        .for_each(|(_, cell)| sum += *cell);
    sum
}

#[test]
fn a_group_peaks_only_when_its_users_do_so_together() {
    let mut journal = journal(30, |second| match second {
        ..10 => vec![("ann", 8)],
        10..20 => vec![("bob", 9)],
        _ => vec![("ann", 5), ("bob", 6)],
    });
    let mut books = Books::default();
    read(&mut books, &mut journal, 30_000, START + 30_000);
    let [group, ann] =
        [("group", "g"), ("user", "ann")].map(|(name, value)| booked(&books, |own| own.tags.get(name) == Some(value)));
    assert_eq!((group.claimed.cpus, group.peak, group.peak_time), (2800, 11, START + 20_000));
    assert_eq!((ann.claimed.cpus, ann.peak, ann.peak_time), (1300, 8, START));
}

#[test]
fn a_pool_at_rest_is_booked_without_being_asked_and_a_frozen_leaf_is_not() {
    let (mut journal, mut books) = (journal(10, |_| vec![("ann", 2)]), Books::default());
    assert_eq!(read(&mut books, &mut journal, 10_000, START + 10_000), 2);
    (11..=100).for_each(|second| journal.record(1000 * second, WHOLE, None));
    assert_eq!(read(&mut books, &mut journal, 100_000, START + 100_000), 0);
    journal.record_break(false);
    (160..=170).for_each(|second| journal.record(1000 * second, WHOLE, None));
    read(&mut books, &mut journal, 170_000, START + 170_000);
    assert_eq!(booked(&books, |_| true).claimed.cpus, 2 * 1100);
    let spans: Vec<_> = books.unsaved.spans["a"].iter().map(|span| [span.start - START, span.end - START]).collect();
    assert_eq!([spans[0][0], spans[spans.len() - 2][1], spans[spans.len() - 1][0]], [0, 100_000, 160_000]);
}

#[test]
fn a_leafs_clock_that_leaps_or_stands_still_drops_and_doubles_nothing() {
    for jump in [-50_000, 3_600_000] {
        let (mut journal, mut books) = (journal(100, |_| vec![("ann", 1)]), Books::default());
        read(&mut books, &mut journal, 100_000, START + 100_000);
        (101..=200).for_each(|second| journal.record(1000 * second, WHOLE, levels(&[("bob", 1)])));
        read(&mut books, &mut journal, 200_000, START + 200_000 + jump);
        assert_eq!(booked(&books, |_| true).claimed.cpus, 2000);
    }
}

#[test]
fn a_long_journal_comes_in_pages_and_is_let_go_once_it_is_saved() {
    let (mut journal, mut books) = (journal(20_000, |second| vec![("ann", 1 + second % 2)]), Books::default());
    assert!(read(&mut books, &mut journal, 20_000_000, START) > 3);
    assert_eq!(booked(&books, |_| true).claimed.cpus, 300_000);

    let oldest = |journal: &mut Journal, saved| {
        let request = PageRequest { saved, from: Some(0), ..PageRequest::default() };
        journal.read(request, 20_000_000);
        journal.record(20_000_000, WHOLE, None);
        journal.read(request, 20_000_000).opening.unwrap().time
    };
    assert_eq!([5000, 20_000_000].map(|saved| oldest(&mut journal, saved)), [5000, 19_880_000]);
}

#[test]
fn a_full_journal_loses_its_oldest_part_and_no_more() {
    let mut journal = Journal::new(1);
    journal.max_weight = 1000;
    (1..=30).for_each(|second| journal.record(1000 * second, WHOLE, levels(&[("ann", second)])));
    let page = journal.read(PageRequest { from: Some(0), has_levels: true, ..PageRequest::default() }, 30_000);
    let moments: Vec<_> =
        page.opening.iter().chain(&page.frames).map(|frame| (frame.time, frame.changes[0].1.claimed.cpus)).collect();
    assert!(page.opening.is_some() && (5..15).contains(&moments.len()), "{moments:?}");
    assert_eq!(moments, Vec::from_iter((31 - moments.len() as u64..=30).map(|second| (1000 * second, second))));
}

#[test]
fn a_leaf_that_is_told_to_withhold_users_does_so_in_what_it_has_kept_too() {
    let users = |second| if second < 2 { vec![("ann", 2), ("bob", 3)] } else { vec![("bob", 4)] };
    let mut frames = journal(3, users).all_frames();
    withhold_users(&mut frames);
    let changes: Vec<_> =
        frames.iter().map(|frame| Some(PackedBooks::new(&frame.changes.unpack().collect()))).collect();
    assert_eq!(changes, [levels(&[]), levels(&[("withheld", 5)]), levels(&[("withheld", 4)])]);
}
