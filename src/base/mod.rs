//! Small tools that use no other part of the crate.

pub mod duration;
pub mod files;
pub mod os;
pub mod refusals;
pub mod spelling;
pub mod text;
#[expect(clippy::disallowed_methods)]
pub mod throttle;
pub mod units;

/// The place of the first item that equals an earlier one. For short lists.
pub fn first_repeat<T: PartialEq>(items: &[T]) -> Option<usize> {
    (1..items.len()).find(|&at| items[..at].contains(&items[at]))
}
