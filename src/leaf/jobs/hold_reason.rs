//! Keeps paths and arguments out of the reasons for which jobs are held.

const MAX_BYTES: usize = 300;

/// A path may have spaces in it, so all is left out from the first word that may be one, up to the system's own words.
pub fn without_paths(reason: &str) -> String {
    let may_tell = |word: &str| word.contains(['/', '\\']) || word.starts_with(['\'', '"']) || word == "arguments";
    let mut words = reason.split_whitespace().peekable();
    let mut kept: Vec<_> = std::iter::from_fn(|| words.next_if(|word| !may_tell(word))).collect();
    if words.peek().is_some() {
        let of_system = reason.rfind("(errno").map(|start| &reason[start..]);
        let has_number =
            |own: &&str| own["(errno".len()..].trim_start_matches([' ', '=']).starts_with(char::is_numeric);
        let of_system = of_system.filter(has_number).filter(|own| !own.contains(['/', '\\']));
        kept.extend(["..."].into_iter().chain(of_system.and_then(|own| own.split(';').next())));
    }
    let text = kept.join(" ");
    text[..text.floor_char_boundary(MAX_BYTES)].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_paths_nor_arguments_are_kept() {
        for (reason, kept) in [
            ("submitted on hold at user's request", "submitted on hold at user's request"),
            (
                "reading from file /home/al/my data.txt: (errno 2) No such file",
                "reading from file ... (errno 2) No such file",
            ),
            (
                "Failed to execute 'run.sh' with arguments --key 1: (errno=2: 'No')",
                "Failed to execute ... (errno=2: 'No')",
            ),
            (r"Cannot access C:\Users\al", "Cannot access ..."),
        ] {
            assert_eq!(without_paths(reason), kept);
        }
    }
}
