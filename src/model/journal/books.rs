//! All levels of one moment, packed book by book, so that a book that has not changed costs nothing.

use std::ops::{Index, IndexMut};

use itertools::Itertools;

use super::levels::{Book, Level, Levels, Subject};
use super::packed::PackedLevels;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PackedBooks([PackedLevels; Book::ALL.len()]);

impl PackedBooks {
    pub fn new(levels: &Levels) -> Self {
        Self::of_sorted(levels.iter())
    }

    /// The same as of a map of them, whose hundreds of nodes would leave gaps in memory.
    pub fn of_rows(mut rows: Vec<(Subject, Level)>) -> Self {
        rows.sort_by(|(a, _), (b, _)| a.cmp(b));
        let last_of_each = rows.chunk_by(|(a, _), (b, _)| a == b).filter_map(<[_]>::last);
        Self::of_sorted(last_of_each.map(|(subject, level)| (subject, level)))
    }

    fn of_sorted<'a>(levels: impl Iterator<Item = (&'a Subject, &'a Level)>) -> Self {
        let mut books = Self::default();
        for (book, rows) in &levels.chunk_by(|((book, _), _)| *book) {
            books[book] = PackedLevels::new(rows);
        }
        books
    }

    pub fn changes_to(&self, after: &Self) -> PackedLevels {
        PackedLevels::changes(self.0.iter().zip(&after.0))
    }
}

impl Index<Book> for PackedBooks {
    type Output = PackedLevels;

    fn index(&self, book: Book) -> &PackedLevels {
        &self.0[book as usize]
    }
}

impl IndexMut<Book> for PackedBooks {
    fn index_mut(&mut self, book: Book) -> &mut PackedLevels {
        &mut self.0[book as usize]
    }
}
