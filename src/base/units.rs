//! Numbers as people read them.

use std::time::Duration;

pub const NO_FIGURE: &str = "-";

pub fn count(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// With decimals only where they say something.
pub fn number(value: f64) -> String {
    match value.abs() {
        size if size >= 1e18 || (size > 0.0 && size < 0.001) => format!("{value:.3e}"),
        size if size.fract() == 0.0 || size >= 1000.0 => {
            format!("{}{}", if value < 0.0 { "-" } else { "" }, count(size.round() as u64))
        }
        _ => format!("{value:.3}"),
    }
}

pub fn hundredths(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}

pub fn or_unknown(value: Option<u64>, show: fn(u64) -> String) -> String {
    value.map_or_else(|| NO_FIGURE.into(), show)
}

/// `2 cores`, `1 core`.
pub fn things(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

pub fn memory(mib: u64) -> String {
    match (mib.max(1).ilog2() / 10).min(3) as usize {
        0 => format!("{mib} MiB"),
        power => format!("{:.1} {}", mib as f64 / (1_u64 << (10 * power)) as f64, ["GiB", "TiB", "PiB"][power - 1]),
    }
}

/// Only none reads 0% and only all reads 100%.
pub fn share(part: u64, whole: u64) -> String {
    match part {
        _ if whole == 0 => NO_FIGURE.into(),
        0 => "0%".into(),
        _ if part >= whole => "100%".into(),
        _ => format!("{:.0}%", (100.0 * part as f64 / whole as f64).clamp(1.0, 99.0)),
    }
}

/// A share from 0 to 1, to a tenth of a percent. Only none reads 0% and only all reads 100%.
pub fn percent(share: f64) -> String {
    match share {
        ..=0.0 => "0%".into(),
        ..0.001 => "<0.1%".into(),
        1.0.. => "100%".into(),
        _ => format!("{:.1}%", (100.0 * share).min(99.9)),
    }
}

/// With as many decimals as a small number needs.
pub fn hours(hours: f64) -> String {
    match hours {
        0.0 => "0".into(),
        ..1.0 => format!("{hours:.3}"),
        ..100.0 => format!("{hours:.1}"),
        _ => count(hours.round() as u64),
    }
}

pub fn age(age: Duration) -> String {
    match age.as_secs() {
        seconds @ 0..120 => format!("{seconds}s"),
        seconds @ 0..7200 => format!("{}m", seconds / 60),
        seconds @ 0..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// With two digits or more.
pub fn wait(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{seconds:.0}s"),
        ..600.0 => format!("{:.1}m", seconds / 60.0),
        ..7200.0 => format!("{:.0}m", seconds / 60.0),
        ..172_800.0 => format!("{:.1}h", seconds / 3600.0),
        _ => format!("{:.1}d", seconds / 86_400.0),
    }
}

pub fn money(amount: f64) -> String {
    let cents = (100.0 * amount).round() as u64;
    format!("{}.{:02}", count(cents / 100), cents % 100)
}

/// A whole number of minutes, exactly.
pub fn length(seconds: i64) -> String {
    let units = [(86_400, "day"), (3600, "hour")];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds % size == 0).unwrap_or((60, "minute"));
    things((seconds / size) as u64, unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well() {
        assert_eq!([0, 999, 1_234_567].map(count), ["0", "999", "1,234,567"]);
        assert_eq!([0, 1023, 1536, 5 << 20].map(memory), ["0 MiB", "1023 MiB", "1.5 GiB", "5.0 TiB"]);
        assert_eq!([0, 1, 500, 999, 1000].map(|part| share(part, 1000)), ["0%", "1%", "50%", "99%", "100%"]);
        assert_eq!([5, 150, 9000, 200_000].map(|seconds| age(Duration::from_secs(seconds))), ["5s", "2m", "2h", "2d"]);
    }
}
