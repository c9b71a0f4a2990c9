//! Lists of keys and attributes, as people write them.

use crate::classad::compile;

/// Splits lists of keys at the commas that are outside any brackets and quotes.
pub fn split_keys(lists: &[String]) -> Vec<String> {
    let split = |list: &String| {
        let (mut depth, mut quoted) = (0, false);
        let mut last = ' ';
        let at_top = |letter| {
            quoted ^= letter == '"' && !(quoted && last == '\\');
            last = letter;
            depth += if quoted { 0 } else { i32::from("([{".contains(letter)) - i32::from(")]}".contains(letter)) };
            letter == ',' && depth == 0 && !quoted
        };
        list.split(at_top).map(str::trim).filter(|key| !key.is_empty()).map(String::from).collect::<Vec<_>>()
    };
    lists.iter().flat_map(split).collect()
}

/// The same, but an expression that is whole as it stands keeps its very text, which names its value in an answer.
pub fn split_attributes(lists: &[String]) -> Vec<String> {
    let split = |list: &String| match split_keys(std::slice::from_ref(list)) {
        parts if parts.is_empty() || compile(list).is_ok() => vec![list.clone()],
        parts => parts,
    };
    lists.iter().flat_map(split).collect()
}
