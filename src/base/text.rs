//! Text that others have written.

/// Whether it could steer a terminal, or reorder what is around it.
pub fn steers(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn printable(text: &str) -> String {
    escaped(text, steers)
}

/// For text whose tabs and line ends are its own.
pub fn printable_lines(text: &str) -> String {
    escaped(text, |letter| steers(letter) && !matches!(letter, '\t' | '\n' | '\r'))
}

fn escaped(text: &str, is_unsafe: impl Fn(char) -> bool) -> String {
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        if is_unsafe(letter) {
            safe.extend(letter.escape_default());
        } else {
            safe.push(letter);
        }
    }
    safe
}
