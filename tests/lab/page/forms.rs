//! Forms, links and hints that must not mislead.

use serde_json::json;

use super::Federation;
use crate::browser::{Browser, ENTER};
use crate::support::{Scratch, Server, eventually, http_get_with, slot};

fn machines() -> String {
    let free = r#"Cpus = 1; Memory = 2048; Disk = 20940000; State = "Unclaimed"; Arch = "X86_64"; OpSys = "LINUX"; Start = true"#;
    let used = |user: &str| slot(user, &format!(r#"Cpus = 3; State = "Claimed"; RemoteUser = "{user}""#));
    [1, 2, 10, 100, 11].map(|number| slot(&format!("n{number}"), free)).concat() + &used("ann") + &used("bob")
}

fn a_form_and_its_answer_agree(browser: &Browser) {
    let all = Federation::of(&[("p", &machines())]);
    browser.visit(&all.top, "view=fit");
    browser.type_into("[name=memory]", &format!("64{ENTER}"));
    browser.shows("#request", "1 core, 64 MiB of memory");
    browser.evaluate("window.isOld = true");
    browser.click("#fit button");
    browser.awaits("!window.isOld && document.querySelector('#request') != null", true);
    browser.type_into("[name=memory]", &format!("GiB{ENTER}"));
    browser.shows("#request", "64.0 GiB of memory");
    browser.evaluate("history.back()");
    browser.shows("#request", "64 MiB of memory");
    browser.awaits("document.querySelector('[name=memory]').value", "64");

    let day = jiff::Timestamp::now().strftime("%F").to_string();
    browser.visit(&all.top, &format!("since={day}T00:00&until={day}T00:01"));
    browser.click("#history summary");
    browser.type_into("[name=time_zone]", &format!("Asia/Tokyo{ENTER}"));
    browser.shows("#period", "09:00 to 09:01, Asia/Tokyo");
    browser.click("#history summary");
    browser.type_into("[name=time_zone]:not([type=hidden])", &format!("o{ENTER}"));
    browser.shows("main .alert", "no time zone");
    assert_eq!(browser.evaluate("scrollY"), 0);

    let guarded = Server::top(&["--http-token", &all.scratch.write("token", "0123456789abcdef")]);
    browser.open(&format!("http://anyone:another@{}/", guarded.http));
    browser.shows("h1", "That token is wrong");
    assert_eq!(browser.evaluate("document.links[0].pathname"), "/sign-in");
    // The browser's own prompt is out of a driver's reach.
    let sign_in = |headers| http_get_with(&guarded.http, "/sign-in", headers).unwrap().0;
    assert_eq!(["", "Authorization: Bearer 0123456789abcdef\r\n"].map(sign_in), [401, 303]);
}

#[test]
fn a_form_and_its_answer_agree_in_chromium() {
    a_form_and_its_answer_agree(&Browser::start());
}

#[test]
fn a_form_and_its_answer_agree_in_firefox() {
    a_form_and_its_answer_agree(&Browser::firefox());
}

#[test]
fn a_slip_gets_help_that_suits_a_form_and_names_lead_on() {
    let lent = slot("lent", r#"Cpus = 5; BackfillSlot = true; State = "Claimed""#);
    let own = machines() + &slot("off", "Cpus = 8; Absent = true") + &lent;
    let blind = slot("blind", r#"Cpus = 4; SupercollectorLacks = "cpus_claimed""#);
    let (all, browser) = (Federation::of(&[("p", &own), ("q", &blind)]), Browser::start());
    let many = ('A'..='G').map(|name| format!("{name} > 1")).collect::<Vec<_>>().join(" && ");
    let require = format!("view=fit&require={}", many.replace('&', "%26"));
    for (query, selector, words) in [
        ("constraint=Use == \"free\"", "main", "did you mean SupercollectorUse?"),
        ("constraint=Cores > 1", "main", "did you mean Cpus?"),
        ("constraint=Cpus => 1", "main", "write >= for =>"),
        ("constraint=Memory > 8GB", "main", "8 GB is 8192"),
        ("constraint=Cpus > 0 %26 State == \"Claimed\"", "main", "write && for and"),
        ("constraint=Absent", "#total", "1 unavailable slot, with 8 known cores"),
        ("constraint=BackfillSlot", "#total", "Backfill jobs use 5 cores"),
        ("pool=p&machine=n1&view=slots", "#ignored", "“machine” has no effect"),
        ("constraint=Machine == \"blind\"", "#total", "Cores: 4, with - in use"),
        ("view=fit&set=AcctGroup=ml", "#answer .alert", "like AcctGroup=\"ml\"."),
        ("view=fit&disk=30GiB", "#total", "with 19 GiB of disk"),
        (&require, "#answer td summary", "more reasons"),
        ("view=troubles&since=7d", "#ignored", "“since” has no effect"),
        ("view=report&month=2026-01&since=1h", "#ignored", "“month” has no effect"),
        ("since=2026-01-01T08:00&until=2026-01-01T08:00", "#history .alert", "that period is empty"),
        ("", "[data-key=Cores]", "4 of unknown use"),
        ("view=usage", "main .note", "cores in use"),
    ] {
        browser.visit(&all.top, query);
        browser.shows(selector, words);
    }
    browser.visit(&all.top, "pool=p&constraint=Cpus == 1");
    assert_eq!(browser.texts("tbody td:first-child"), [1, 2, 10, 11, 100].map(|number| format!("slot1@n{number}")));
    browser.visit(&all.top, "pool=p");
    browser.click("#all-pools");
    browser.awaits("location.search", "");

    eventually(|| {
        all.top.rows(&["report", "--since", "1h", "--by", "user"], &[]).get("ann").map(drop).ok_or("no hours")
    });
    browser.visit(&all.top, "view=report&by=user&since=300d&step=month");
    browser.click("#report tbody a[href$='user=ann']");
    browser.shows("#holder", "Only the user ann");
    browser.shows("[data-key=Peak]", "3");
    assert_eq!(browser.texts("figure.stacks figcaption")[0], "Core hours by pool");
    browser.visit(&all.top, "view=report");
    assert!(!browser.texts("main")[0].contains("has not ended"));
}

#[test]
fn a_pool_that_is_live_again_loses_its_alert() {
    let (mut all, browser) = (Federation::of(&[("p", &machines())]), Browser::start());
    all.leaves.clear();
    all.top.pool_in("p", "stale");
    browser.visit(&all.top, "pool=p");
    browser.shows("#findings .alert", "did not answer");
    let _leaf = all.top.leaf("p", &["--file", &all.scratch.path("0")]);
    browser.awaits("[...document.querySelectorAll('main .alert')].map(own => own.innerText)", json!([]));
}

#[test]
fn find_reaches_past_the_newest_10000_changes() {
    let (scratch, browser) = (Scratch::new(), Browser::start());
    let start = || Server::top(&["--state-dir", &scratch.path("")]);
    start().process.terminate();
    let insert = "WITH RECURSIVE numbers(n) AS (VALUES (0) UNION ALL SELECT n + 1 FROM numbers WHERE n < 10100)
        INSERT INTO changes (pool, time_ms, kind, name, detail, first_ms, witnesses)
        SELECT 'p' || (n % 2), ?1 + n, 'machine_drained', 'n' || n, iif(n = 0, 'a loud fan', 'kernel'), ?1, '' FROM numbers";
    let hour_ago = jiff::Timestamp::now().as_millisecond() - 3_600_000;
    rusqlite::Connection::open(scratch.path("history.sqlite")).unwrap().execute(insert, [hour_ago]).unwrap();
    let top = start();
    browser.visit(&top, "view=changes");
    browser.shows("#changes", "101 older changes are left out");
    browser.type_into("[name=find]", &format!("Loud{ENTER}"));
    browser.shows("#changes tbody", "a loud fan");
    assert_eq!(browser.texts("#changes tbody tr").len(), 1);
}
