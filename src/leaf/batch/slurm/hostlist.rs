//! Slurm's short form for many nodes, like `n[01-03,7],gpu[1-2]-ib`.

/// None if it cannot be read, or stands for more than `most` names.
pub fn expand(list: &str, most: usize) -> Option<Vec<String>> {
    let (mut names, mut in_brackets) = (Vec::new(), false);
    let ends_item = |letter| {
        in_brackets = letter == '[' || (in_brackets && letter != ']');
        letter == ',' && !in_brackets
    };
    for item in list.split(ends_item).filter(|item| !item.is_empty()) {
        names.extend(expand_item(item, most.checked_sub(names.len()).filter(|&room| room > 0)?)?);
    }
    Some(names)
}

const MAX_NAME_BYTES: usize = 255;

fn expand_item(item: &str, most: usize) -> Option<Vec<String>> {
    let (mut names, mut rest) = (vec![String::new()], item);
    while let Some((text, after)) = rest.split_once('[') {
        let ranges;
        (ranges, rest) = after.split_once(']')?;
        let numbers = numbers(ranges, most / names.len())?;
        (names[0].len() + text.len() <= MAX_NAME_BYTES).then_some(())?;
        names =
            names.iter().flat_map(|start| numbers.iter().map(move |number| format!("{start}{text}{number}"))).collect();
    }
    (rest.len() <= MAX_NAME_BYTES).then(|| names.into_iter().map(|start| start + rest).collect())
}

/// A range keeps the width of its first number.
fn numbers(ranges: &str, most: usize) -> Option<Vec<String>> {
    let mut numbers = Vec::new();
    for range in ranges.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (width, [first, last]) = (first.len(), [first.parse::<u32>().ok()?, last.parse().ok()?]);
        (width <= 10 && numbers.len() + (last.checked_sub(first)? as usize) < most).then_some(())?;
        numbers.extend((first..=last).map(|number| format!("{number:0width$}")));
    }
    Some(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_spelt_out_within_the_limit() {
        let spelt = |list| expand(list, 6).map(|names| names.join(" "));
        assert_eq!(spelt("n[08-10,7],login").as_deref(), Some("n08 n09 n10 n7 login"));
        assert_eq!(spelt("r[1-2]n[1-2]-ib").as_deref(), Some("r1n1-ib r1n2-ib r2n1-ib r2n2-ib"));
        for list in ["n[1-7]", "n[1-3]x[1-3]", "n[1-6],m", "n[0-4294967295]", "n[2-1]", "n[1-", "n[]"] {
            assert_eq!(spelt(list), None, "{list}");
        }
    }
}
