//! History, at any time and by any means of pointing.

use std::path::Path;
use std::process::Command;

use jiff::{Timestamp, ToSpan};
use serde_json::json;
use supercollector::model::summary::{Gaps, Jobs, Resources, SlotCounts, SlotState};
use supercollector::query::FigureValues;
use supercollector::top::history::History;

use crate::browser::{Browser, ENTER, HOME, RIGHT};
use crate::support::{BINARY, Daemon, Scratch, Server, capture};

const HOUR: i64 = 3600;

/// A month in which as many cores were in use as the hour of the day in UTC, with an outage of ten hours five days ago.
fn with_a_past(state: &Scratch) -> Server {
    let (path, now) = (state.path("history.sqlite"), Timestamp::now().as_second());
    let past = |_, time: i64| {
        let mut figures = SlotCounts::default();
        figures.claimed.cpus = (time / HOUR % 24) as u64;
        figures.by_state[SlotState::Claimed as usize] = Resources { slots: 1, cpus: 30, memory_mib: 4096, gpus: 2 };
        FigureValues::new(Some(figures), Some(Jobs { running: 1, ..Jobs::default() }), Gaps::default())
    };
    History::open(Path::new(&path)).unwrap().invent(now, 32 * 24 * HOUR, &["chem"], past).unwrap();
    let outage = [now - 130 * HOUR, now - 120 * HOUR];
    rusqlite::Connection::open(&path)
        .unwrap()
        .execute("DELETE FROM samples WHERE time BETWEEN ? AND ?", outage)
        .unwrap();
    Server::top(&["--state-dir", &state.path("")])
}

#[test]
fn an_hour_of_ten_days_ago_is_read_by_mouse_finger_and_keyboard_in_one_time_zone() {
    let (state, browser) = (Scratch::new(), Browser::start());
    let (top, day) = (with_a_past(&state), (Timestamp::now() - 240.hours()).strftime("%F").to_string());
    let _leaf = (top.leaf("chem", &["--file", &capture("pslots-25")]), top.pool_in("chem", "live"));
    browser.visit(&top, &format!("since={day}T08:00&until={day}T14:00&time_zone=Asia/Tokyo"));
    browser.shows("#period", &format!("{day} 08:00 to 14:00, Asia/Tokyo. Means over 15 minutes."));
    assert_eq!(browser.texts("figure h3"), ["Cores", "Jobs", "Memory", "GPUs"]);
    assert_eq!(
        browser.texts("[data-key=Cores] .x text"),
        ["08:00", "09:00", "10:00", "11:00", "12:00", "13:00", "14:00"]
    );
    for (pointer, share, expected) in
        [("mouse", 0.52, "11:00 to 11:15\n2 in use"), ("touch", 0.69, "12:00 to 12:15\n3 in use")]
    {
        browser.stroke(pointer, ".plot", [share; 2]);
        browser.shows("output", expected);
    }
    browser.shows("figure[data-key=Memory] output", "4.0 GiB in all");
    browser.tab_to(".plot");
    browser.press(&[HOME, RIGHT].concat());
    browser.shows("output", "08:15 to 08:30\n23 in use");
    browser.press(ENTER);
    browser.shows("#period", "08:00 to 09:45");
    browser.awaits("document.activeElement.id", "plot-Jobs");
    // Both the zoom and its address have kept the moment.
    browser.open(browser.evaluate("location.href.split('#')[0]").as_str().unwrap());
    browser.shows("output", "08:15 to 08:30\n23 in use");

    browser.visit(&top, &format!("since={day}T08:00&until={day}T12:00"));
    for (link, expected) in [
        ("later", "12:00 to 16:00"),
        ("zoom-in", "13:00 to 15:00"),
        ("earlier", "11:00 to 13:00"),
        ("zoom-out", "10:00 to 14:00"),
    ] {
        browser.click(&format!("#{link}"));
        browser.shows("#period", expected);
        browser.awaits("document.activeElement.id", link);
    }
    browser.stroke("mouse", ".plot", [0.27, 0.48]);
    browser.shows("#period", "11:00 to 12:00, UTC");
    browser.emulate("setTimezoneOverride", json!({"timezoneId": "Asia/Tokyo"}));
    browser.open(browser.evaluate("location.href.split('#')[0]").as_str().unwrap());
    browser.click("#own-zone");
    browser.shows("#period", "20:00 to 21:00, Asia/Tokyo");

    browser.visit(&top, &format!("since={day}T11:00&until={day}T12:00"));
    browser.click("#own-zone");
    browser.shows("#period", "20:00 to 21:00, Asia/Tokyo");

    browser.visit(&top, "range=30d");
    let marks = "[...document.querySelectorAll('figure[data-key=Cores] :is(.gap, .incomplete)')].map(own => own.getBoundingClientRect())";
    let outage = browser.evaluate(&format!("{marks}.filter(own => own.width >= 2 && own.height > 100).length"));
    assert!(outage.as_u64() >= Some(1), "{outage}");
    browser.stroke("mouse", ".plot", [1.0 - 125.0 / 720.0; 2]);
    browser.awaits("/no data|data for/.test(document.querySelector('output').innerText)", true);
}

#[test]
fn the_demo_says_that_its_past_is_invented_and_has_every_range() {
    let mut demo = Daemon::start(Command::new(BINARY).args(["demo", "--listen", ":0", "--http", ":0"]));
    let browser = Browser::start();
    browser.open(&demo.logged_after("Page     "));
    browser.shows("main .note", "their past is invented");
    for (place, step) in (1..).zip(["1 minute", "15 minutes", "1 hour", "6 hours", "2 days"]) {
        browser.click(&format!("[aria-label=range] a:nth-child({place})"));
        browser.shows("#period", &format!("Means over {step}."));
        // Nothing is sampled while the past is being invented, which on a slow machine leaves a gap near the end.
        let filled = "[...document.querySelectorAll('.plot .filled')].filter(line => line.getBBox().width > 900)";
        assert_eq!(browser.evaluate(&format!("{filled}.length")), 4);
    }
    drop(browser);
    crate::prometheus::every_dashboard_query_has_data_from(&mut demo);
}

#[test]
fn history_that_cannot_be_written_is_an_alert() {
    let (state, browser) = (Scratch::new(), Browser::start());
    Server::top(&["--state-dir", &state.path("")]).process.terminate();
    let limited = ["-c", "ulimit -f 72; exec \"$0\" serve --state-dir \"$1\"", BINARY, &state.path("")];
    let top = Server::of(Command::new("sh").args(limited));
    let _leaf = top.leaf("chem", &["--file", &capture("pslots-25")]);
    browser.visit(&top, "");
    browser.shows("#history .alert", "history is not being written");
}
