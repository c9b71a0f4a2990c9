//! Times and amounts as `sacct` writes them. Each is None if it cannot be read.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;

/// In a zone whose clocks went back, a time may be either of two. Both are returned, the earlier first.
pub fn time(text: &str, zone: &TimeZone) -> Option<[i64; 2]> {
    if let Some(seconds) = text.parse().ok().or_else(|| Some(text.parse::<jiff::Timestamp>().ok()?.as_second())) {
        return (0..1 << 34).contains(&seconds).then_some([seconds; 2]);
    }
    // A date alone would pass for its midnight.
    let local = text.parse::<DateTime>().ok().filter(|_| text.contains(':'))?;
    let either = zone.to_ambiguous_timestamp(local);
    Some([either.earlier().ok()?.as_second(), either.later().ok()?.as_second()])
}

/// In seconds, from `[[DAYS-]HOURS:]MINUTES:SECONDS`.
pub fn length(text: &str) -> Option<f64> {
    let (days, clock) = text.split_once('-').unwrap_or(("0", text));
    let parts: Vec<_> = clock.split(':').map(number).collect::<Option<_>>()?;
    let seconds = parts.iter().fold(0.0, |sum, part| 60.0 * sum + part);
    (2..=3).contains(&parts.len()).then_some(86_400.0 * number(days)? + seconds)
}

pub fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|own| (0.0..1e15).contains(own))
}

/// In MiB. `bare` is the size of a number without a unit.
pub fn memory(text: &str, bare: f64) -> Option<f64> {
    let power = text.chars().last().and_then(|unit| "KMGTP".find(unit));
    match power {
        Some(power) => Some(number(&text[..text.len() - 1])? * 1024_f64.powi(power as i32 - 1)),
        None => Some(number(text)? * bare),
    }
}

/// Of cores or nodes, of which 2,048 may be written `2K`.
pub fn count(text: &str) -> Option<f64> {
    text.strip_suffix('K').map_or_else(|| number(text), |thousands| Some((1024.0 * number(thousands)?).round()))
}

/// How many there are in these resources, and their model if they have just one. Each has a name like `gres/gpu:a100`.
pub fn gpus(resources: impl Iterator<Item = (String, f64)>) -> (f64, String) {
    let (mut all, mut models) = (None, Vec::new());
    for (name, count) in resources {
        match name.strip_prefix("gres/gpu:") {
            Some(model) => models.push((model.to_owned(), count)),
            None if name == "gres/gpu" => all = Some(count),
            None => {}
        }
    }
    let all = all.unwrap_or_else(|| models.iter().fold(0.0, |sum, (_, count)| sum + count));
    (all, models.pop().filter(|(_, count)| *count == all).map(|(model, _)| model).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_and_sizes_are_read_in_all_their_forms() {
        assert_eq!(
            ["01:03.5", "02:00:01", "1-00:00:01", "5", "1:x"].map(length),
            [Some(63.5), Some(7201.0), Some(86_401.0), None, None]
        );
        assert_eq!(
            ["2048K", "1.5G", "7", "G"].map(|text| memory(text, 1.0)),
            [Some(2.0), Some(1536.0), Some(7.0), None]
        );
    }
}
