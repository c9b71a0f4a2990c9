//! The page, as a browser shows it.

use std::process::Command;

use serde_json::json;

use crate::browser::Browser;
use crate::support::{BINARY, Daemon, Scratch, Server, capture, eventually};

const MARKUP: &str = "<img src=x onerror=alert(1)>";

#[test]
fn the_page_follows_pools_and_says_when_it_cannot() {
    let (browser, scratch) = (Browser::start(), Scratch::new());
    let token = "0123456789abcdef";
    let top = Server::top(&["--stale-after", "1s", "--http-token", &scratch.write("token", token)]);
    browser.open(&format!("http://anyone:{token}@{}/", top.http));
    browser.shows("main", "No pool has reported yet");
    let leaf = top.leaf("chem", &["--file", &capture("pslots-25")]);
    browser.shows(".tiles", "60\n20% in use");
    assert_eq!(browser.evaluate("document.querySelector('.pools .bar').ariaLabel"), "12 claimed, 48 unclaimed");

    browser.click(".pools a");
    browser.shows("#groups", "X86_64");
    browser.shows("#findings", "stranded");
    browser.type_into("input[name=constraint]", "Cpus >= 8 &&");
    browser.click("button");
    browser.shows("#machines .alert", "in the constraint");
    browser.type_into("input[name=constraint]", " PartitionableSlot");
    browser.click("button");
    browser.shows("#machines table", "slot1@");
    assert_eq!(browser.evaluate("location.search"), "?pool=chem&constraint=Cpus+%3E%3D+8+%26%26+PartitionableSlot");

    drop(leaf);
    browser.shows("tr.stale", "STALE");
    browser.shows("#live .alert", "chem is stale");
    drop(top);
    eventually(|| Some(browser.evaluate("offline.hidden")).filter(|hidden| hidden == true).map_or(Ok(()), Err));
}

#[test]
fn markup_shows_as_text_and_fits_a_phone() {
    let (browser, scratch, top) = (Browser::start(), Scratch::new(), Server::top(&[]));
    let ads = format!(
        "MyType = \"Machine\"\nName = \"{MARKUP}\"\nOpSys = \"{MARKUP}\"\nCpus = 1\nTotalCpus = 9\n\n\
         MyType = \"Submitter\"\nName = \"{MARKUP}.user@x\"\nRunningJobs = 1\n\n"
    );
    let name = format!("{MARKUP}\"'&{}", "x".repeat(80));
    let _leaf = top.leaf(&name, &["--file", &scratch.write("ads", ads)]);
    top.live_with_cpus(&name, 1);
    browser.emulate(
        "setDeviceMetricsOverride",
        json!({"width": 360, "height": 700, "deviceScaleFactor": 2, "mobile": true}),
    );
    browser.open(&format!("http://{}/", top.http));
    browser.click(".pools a");
    browser.shows("h1", &name);
    browser.type_into("input[name=constraint]", &format!("Name == \"{MARKUP}\""));
    browser.click("button");
    ["#machines table", "#groups", "#jobs", "#findings"].into_iter().for_each(|section| browser.shows(section, MARKUP));
    assert_eq!(browser.evaluate("[document.images.length, document.documentElement.scrollWidth]"), json!([0, 360]));
}

#[test]
fn the_demo_has_charts_for_every_range_and_a_dark_mode() {
    let mut demo = Daemon::start(Command::new(BINARY).args(["demo", "--listen", ":0", "--http", ":0"]));
    let browser = Browser::start();
    browser.open(&demo.logged_after("Page     "));
    for (place, step) in (1..).zip(["1 minute", "15 minutes", "1 hour", "6 hours", "2 days"]) {
        browser.click(&format!("#history nav a:nth-child({place})"));
        browser.shows("#history", &format!("Means over {step}."));
        let widths = browser
            .evaluate("[...document.querySelectorAll('.plot .filled')].map(line => Math.round(line.getBBox().width))");
        assert_eq!(widths, json!([1000, 1000]));
    }
    let backgrounds = ["light", "dark"].map(|scheme| {
        browser.emulate("setEmulatedMedia", json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}));
        browser.evaluate("getComputedStyle(document.body).backgroundColor")
    });
    assert_ne!(backgrounds[0], backgrounds[1]);
}
