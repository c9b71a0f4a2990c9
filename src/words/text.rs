//! Text that others have written.

/// Text from ads and peers must not steer the terminal, or reorder what is around it.
pub fn printable(text: &str) -> String {
    let steers =
        |letter: char| letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().fold(String::with_capacity(text.len()), |mut safe, letter| {
        if steers(letter) {
            safe.extend(letter.escape_default())
        } else {
            safe.push(letter)
        }
        safe
    })
}
