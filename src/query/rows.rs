//! Rows that would be too large to hold all at once.

use std::fmt;
use std::sync::Arc;

/// Each is made when it is read, from something smaller.
#[derive(Clone)]
pub struct Rows<R> {
    count: usize,
    make: Arc<dyn Fn(usize) -> R + Send + Sync>,
}

impl<R> Rows<R> {
    pub fn new(count: usize, make: impl Fn(usize) -> R + Send + Sync + 'static) -> Self {
        Self { count, make: Arc::new(make) }
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// `place` must be below [`Self::len`].
    pub fn at(&self, place: usize) -> R {
        (self.make)(place)
    }

    pub fn iter(&self) -> impl Iterator<Item = R> + Clone {
        (0..self.count).map(|place| self.at(place))
    }
}

impl<R: Clone + Send + Sync + 'static> From<Vec<R>> for Rows<R> {
    fn from(rows: Vec<R>) -> Self {
        Self::new(rows.len(), move |place| rows[place].clone())
    }
}

impl<R: fmt::Debug> fmt::Debug for Rows<R> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.iter()).finish()
    }
}

impl<R: PartialEq> PartialEq for Rows<R> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}
