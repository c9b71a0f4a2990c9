//! Round places on a chart's axes.

use jiff::ToSpan;
use jiff::civil::Time;
use jiff::tz::TimeZone;

use super::time::local;

const MAX_TICKS: i64 = 6;
const DAY_MINUTES: i64 = 24 * 60;

/// A round number that has a whole half, and is no less than `most`.
pub fn ceiling(most: u64) -> u64 {
    let unit = 10_u64.pow(most.max(10).ilog10() - 1);
    let rounds = [2, 4, 6, 10, 12, 16, 20, 30, 40, 50, 60, 80, 100].map(|times| unit.saturating_mul(times));
    rounds.into_iter().find(|&round| round >= most).unwrap_or(most)
}

/// Whole minutes, hours, days, Mondays, months or years of the zone, each with its label.
pub fn ticks(since: i64, until: i64, zone: &TimeZone) -> Vec<(i64, String)> {
    let (day, least_minutes) = (local(since, zone).date(), (until - since) / 60 / MAX_TICKS);
    let first_of = |steps: &[i64], unit: i64| steps.iter().copied().find(|step| step * unit >= least_minutes);
    let (first, step, format) = if let Some(minutes) = first_of(&[1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720], 1) {
        (day, minutes.minutes(), "%b %-d")
    } else if let Some(days) = first_of(&[1, 2], DAY_MINUTES) {
        (day, days.days(), "%b %-d")
    } else if let Some(weeks) = first_of(&[1, 2], 7 * DAY_MINUTES) {
        (day.saturating_sub(day.weekday().to_monday_zero_offset().days()), weeks.weeks(), "%b %-d")
    } else if let Some(months) = first_of(&[1, 2, 3, 6], 30 * DAY_MINUTES) {
        (day.first_of_year(), months.months(), "%b %Y")
    } else {
        (day.first_of_year(), (1 + least_minutes / (365 * DAY_MINUTES)).years(), "%Y")
    };
    let times = first.to_datetime(Time::midnight()).series(step);
    let times = times.map_while(|time| Some((zone.to_timestamp(time).ok()?.as_second(), time)));
    let within = times.skip_while(|(at, _)| *at < since).take_while(|(at, _)| *at <= until);
    within
        .map(|(at, time)| {
            (at, time.strftime(if time.time() == Time::midnight() { format } else { "%H:%M" }).to_string())
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_in_their_zone() {
        let zone = TimeZone::get("Asia/Kolkata").unwrap();
        let since = "2026-12-16T15:07:00Z".parse::<jiff::Timestamp>().unwrap().as_second();
        for (hours, expected) in [
            (1, "20:40 20:50 21:00 21:10 21:20 21:30"),
            (24, "Dec 17 06:00 12:00 18:00"),
            (30 * 24, "Dec 21 Dec 28 Jan 4 Jan 11"),
            (365 * 24, "Jan 2027 Apr 2027 Jul 2027 Oct 2027"),
        ] {
            let labels: Vec<_> =
                ticks(since, since + hours * 3600, &zone).into_iter().map(|(_, label)| label).collect();
            assert_eq!(labels.join(" "), expected);
        }
    }
}
