//! The figures of all pools and of one.

use std::process::Command;

use serde_json::json;

use super::{Federation, captured};
use crate::browser::{Browser, ENTER};
use crate::support::{BINARY, Daemon, Scratch, Server, slot};

#[test]
fn every_core_is_accounted_for_and_leads_to_its_slots() {
    let states = [
        ("a", r#"Cpus = 1; State = "Claimed""#),
        ("b", r#"Cpus = 2; State = "Owner""#),
        ("c", r#"Cpus = 3; State = "Drained""#),
        ("d", r#"Cpus = 4; State = "Unclaimed"; PartitionableSlot = true; Memory = 0"#),
        ("e", r#"Cpus = 5; State = "Unclaimed"; Start = false"#),
        ("f", r#"Cpus = 6; State = "Unclaimed""#),
    ];
    let (all, browser) =
        (Federation::of(&[("p", &states.map(|(name, rest)| slot(name, rest)).concat())]), Browser::start());
    browser.visit(&all.top, "");
    browser.shows(".tiles", "21\n1 in use (5%)\n6 free");
    let words =
        ["1 in use", "2 with their owner", "3 drained", "4 stranded without memory", "5 refusing all jobs", "6 free"];
    assert_eq!(browser.texts("#cores a"), words);
    for (place, (machine, _)) in (2..).zip(states) {
        browser.visit(&all.top, "pool=p");
        browser.click(&format!("#cores li:nth-child({place}) a"));
        browser.shows("#total", "1 slot on 1 machine");
        assert_eq!(browser.texts("#machines td:first-child"), [format!("slot1@{machine}")]);
    }
}

#[test]
fn what_is_unknown_or_down_is_not_drawn_as_idle_and_jobs_add_up() {
    let of_others = slot("down", r#"Cpus = 8; OpSys = "GONE"; Absent = true"#)
        + "MyType = \"Scheduler\"\nName = \"s\"\nTotalRunningJobs = 5\nTotalIdleJobs = 0\nTotalHeldJobs = 0\n\n\
           MyType = \"Submitter\"\nName = \"group_a.ann@x\"\nScheddName = \"s\"\nRunningJobs = 2\n\n";
    let all = Federation::of(&[
        ("blind", &slot("a", r#"Cpus = 4; State = "Unclaimed"; SupercollectorLacks = "cpus_claimed""#)),
        ("dark", &slot("b", r#"State = "Unclaimed"; SupercollectorLacks = "cpus""#)),
        ("down", &slot("c", "Cpus = 4; Absent = true")),
        ("jobs", &(slot("d", r#"Cpus = 4; OpSys = "LINUX"; State = "Unclaimed""#) + &of_others)),
    ]);
    let browser = Browser::start();
    browser.visit(&all.top, "");
    assert_eq!(
        browser.evaluate("[...document.querySelectorAll('td.cores')].map(cell => cell.querySelector('svg')?.ariaLabel ?? cell.innerText)"),
        json!(["4 of unknown use", "cores unknown", "no cores", "4 free"])
    );
    browser.visit(&all.top, "pool=jobs");
    assert_eq!(browser.texts("#groups tbody td:nth-child(2)"), ["LINUX"]);
    browser.shows("#uncounted", "1 unavailable machine with 8 known cores");
    assert_eq!(
        browser.texts("#jobs :is(tbody, tfoot) tr"),
        ["group_a\t2\t0\t0", "The rest, of no known group\t3\t0\t0", "Total\t5\t0\t0"]
    );
}

#[test]
fn many_pools_are_found_sorted_and_paged_under_a_header_that_stays() {
    let scratch = Scratch::new();
    let files = (1..=150)
        .map(|number| scratch.write(&format!("pool{number}"), slot("a", &format!("Cpus = {}", 1 + number % 77))));
    let mut demo = Daemon::start(Command::new(BINARY).args(["demo", "--listen", ":0", "--http", ":0"]).args(files));
    let browser = Browser::start();
    browser.open(&demo.logged_after("Page     "));
    assert_eq!(browser.texts(".pools .name")[..3], ["pool1", "pool2", "pool3"]);
    browser.emulate(
        "setDeviceMetricsOverride",
        json!({"width": 1200, "height": 600, "deviceScaleFactor": 1, "mobile": false}),
    );
    browser.evaluate("document.querySelector('.pools tr:nth-child(60)').scrollIntoView()");
    assert_eq!(browser.evaluate("Math.round(document.querySelector('.pools th').getBoundingClientRect().top)"), 0);
    browser.click(".pager [rel=next]");
    browser.shows(".pager", "101 to 150 of 150");
    browser.click(".pools th:nth-child(5) a");
    browser.shows(".pools .name", "pool76");
    browser.type_into("[name=find]", &format!("POOL14{ENTER}"));
    browser.shows("#pools .quiet", "in them: 11.");
    assert_eq!(browser.texts(".pools .name")[0], "pool149");
    assert_eq!(browser.evaluate("location.search"), "?find=POOL14&sort=-cpus");
}

#[test]
fn findings_say_none_only_of_a_pool_that_was_checked_and_say_when() {
    let twin = slot("a", r#"Cpus = 1; MyAddress = "<10.0.0.1:9618>""#);
    let of_no_machine = "MyType = \"Negotiator\"\nName = \"n\"\n\n";
    let mut all =
        Federation::of(&[("a", &twin), ("b", &twin), ("empty", of_no_machine), ("fine", &slot("c", "Cpus = 1"))]);
    let browser = Browser::start();
    for (pool, expected) in
        [("a", "counted twice"), ("b", "counted twice"), ("empty", "no slots here to check"), ("fine", "None.")]
    {
        browser.visit(&all.top, &format!("pool={pool}"));
        browser.shows("#findings", expected);
    }
    let asked = browser.texts("#findings time");
    browser.shows("#findings", "not refreshed");
    all.leaves.pop();
    browser.shows("#live .alert", "fine is stale");
    assert_eq!(browser.texts("#findings time"), asked);
    browser.click("#findings a");
    browser.shows("#findings", "fine did not answer");
    assert!(!browser.texts("#findings")[0].contains("None"));
}

#[test]
fn a_stale_row_fits_a_small_phone_and_there_is_a_dark_mode() {
    let name = "a-pool-with-a-name-that-is-longer-than-any-phone-is-wide";
    let (mut all, browser) = (Federation::of(&[(name, &captured("rich-25"))]), Browser::start());
    browser.become_phone();
    browser.visit(&all.top, "");
    all.leaves.clear();
    browser.shows("tr.stale", "STALE");
    let overflows =
        "[...document.querySelectorAll('html, .pools td')].filter(own => own.scrollWidth > own.clientWidth).length";
    assert_eq!(browser.evaluate(&format!("[{overflows}, innerWidth]")), json!([0, 320]));
    let backgrounds = ["light", "dark"].map(|scheme| {
        browser.emulate("setEmulatedMedia", json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}));
        browser.evaluate("getComputedStyle(document.body).backgroundColor")
    });
    assert_ne!(backgrounds[0], backgrounds[1]);
}

#[test]
fn a_leaf_has_the_views_that_need_no_history() {
    let (leaf, browser) =
        (Server::start(&["leaf", "--pool", "a", "--file", &crate::support::capture("pslots-25")]), Browser::start());
    leaf.live_with_cpus("a", 60);
    browser.visit(&leaf, "");
    assert_eq!(
        browser.texts("header nav a"),
        ["Overview", "Slots", "Users", "Waiting", "Shares", "Flocking", "Troubles", "Fit a job"]
    );
    assert_eq!(browser.texts("#history").len(), 0);
}
