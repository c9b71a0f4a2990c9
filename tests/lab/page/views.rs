//! Users, flocking, the report, changes, troubles and fit.

use serde_json::json;

use super::{Federation, listing};
use crate::browser::{Browser, ENTER};
use crate::support::{eventually, slot};

const MARKUP: &str = "<img src=x onerror=alert(1)>";

#[test]
fn the_keyboard_alone_finds_who_uses_what_where_a_job_fits_and_the_months_report() {
    // The captures were trimmed of that attribute, and `fit` would not judge them.
    let without_limits = |pool| listing(&format!("flocking/{pool}.long")).replace(" && WithinResourceLimits", "");
    let ads = ["chem", "phys", "gpu"].map(|pool| (pool, without_limits(pool)));
    let (all, browser) = (Federation::of(&ads.each_ref().map(|(pool, ads)| (*pool, &**ads))), Browser::start());
    let go_to = |view: &str| {
        browser.tab_to(&format!("header [href$={view}]"));
        browser.press(ENTER);
        browser.awaits("location.search", format!("?view={view}"));
    };
    browser.visit(&all.top, "");
    go_to("usage");
    browser.shows("tbody tr", "dave@lab.example\t49\t63.6%");
    browser.shows("tfoot", "Total\t77");
    go_to("flocking");
    assert_eq!(browser.texts("tbody tr"), ["chem\t6\t8\t6\t20", "phys\t1\t48\t8\t57"]);
    go_to("fit");
    browser.tab_to("[name=cpus]");
    browser.press(&format!("128{ENTER}"));
    browser.shows("#total", "0 now");
    browser.shows("#answer tbody", "TARGET.Cpus >= RequestCpus");
    browser.visit(&all.top, "view=fit&memory=lots");
    browser.shows("#answer .alert", "memory must be a size");
    go_to("report");
    browser.shows("tfoot", "Total");
}

#[test]
fn text_from_ads_stays_text_and_fits_a_phone_in_every_view() {
    let ads = |state| {
        let held = format!(
            r#"Cpus = 1; TotalCpus = 9; State = "Claimed"; OpSys = "{MARKUP}"; RemoteUser = "{MARKUP}"; RemoteScheddName = "{MARKUP}""#
        );
        let policy = format!(r#"Cpus = 1; State = "Unclaimed"; Start = TARGET.Owner == "{MARKUP}""#);
        [
            slot(MARKUP, &held),
            slot("b", &policy),
            slot("c", &format!(r#"Cpus = 1; State = "{state}"; DrainReason = "{MARKUP}""#)),
        ]
        .concat()
            + &format!(
                "MyType = \"Scheduler\"\nName = \"{MARKUP}\"\nRecentDaemonCoreDutyCycle = 0.99\nTotalRunningJobs = 1\n\n"
            )
    };
    let name = format!("{MARKUP}\"'&{}", "x".repeat(80));
    let (all, browser) = (Federation::of(&[(&name, &ads("Unclaimed"))]), Browser::start());
    all.scratch.write("0", ads("Drained"));
    eventually(|| all.top.get("/api/v1/changes").1.contains("machine_drained").then_some(()).ok_or("no change yet"));
    eventually(|| all.top.metric("supercollector_schedd_duty_cycle_ratio").ok_or("no metric yet"));
    browser.become_phone();
    let require = format!("Machine == \"{MARKUP}\"");
    for (pairs, selector) in [
        (&[][..], ".pools"),
        (&[("pool", &*name)], "#groups"),
        (&[("pool", &name), ("machine", MARKUP)], "#ad pre"),
        (&[("constraint", &require), ("columns", &format!("OpSys, \"{MARKUP}\""))], "thead"),
        (&[("view", "usage"), ("find", MARKUP)], "tbody"),
        (&[("view", "flocking")], "thead"),
        (&[("view", "report"), ("by", "user")], "tbody"),
        (&[("view", "changes")], "tbody .prose"),
        (&[("view", "troubles")], "#daemons td:nth-child(2)"),
        (&[("view", "troubles")], "#schedds td:nth-child(2)"),
        (&[("view", "fit"), ("require", &require), ("set", &format!("Note = \"</textarea>{MARKUP}\""))], ".reasons"),
        (&[("view", MARKUP)], ".alert[role]:not([hidden])"),
    ] {
        browser.visit(&all.top, &form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish());
        browser.shows(selector, MARKUP);
        assert_eq!(
            browser.evaluate("[document.images.length, document.documentElement.scrollWidth]"),
            json!([0, 320]),
            "{pairs:?}"
        );
    }
}
