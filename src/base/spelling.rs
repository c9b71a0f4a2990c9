//! Finds what a misspelt name was meant to be.

/// Longer names are not compared, which bounds the work.
const MAX_NAME_BYTES: usize = 100;

/// The closest of `known`, if any is close. Letter case does not count, and of equals the first wins.
pub fn nearest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    let name = name.to_lowercase();
    let distance = |known: &str| {
        let is_comparable = known.len().abs_diff(name.len()) <= 2 && name.len() <= MAX_NAME_BYTES;
        is_comparable.then(|| strsim::osa_distance(&name, &known.to_lowercase()))
    };
    let most = if name.len() > 5 { 2 } else { 1 };
    let close =
        known.into_iter().filter_map(|known| Some((distance(known.as_ref()).filter(|&edits| edits <= most)?, known)));
    close.min_by_key(|(edits, _)| *edits).map(|(_, known)| known)
}

/// The end of a sentence which says that there is no such name.
pub fn suggestion<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> String {
    nearest(name, known).map(|meant| format!("; did you mean {}?", meant.as_ref())).unwrap_or_default()
}
