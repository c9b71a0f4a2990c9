//! Lists of slots, and one machine.

use super::{Federation, captured, listing};
use crate::browser::{Browser, ENTER};
use crate::support::slot;

#[test]
fn slots_have_a_total_an_order_pages_and_a_choice_of_columns() {
    let ads: String = (1..=250)
        .map(|number| {
            slot(&format!("n{number}"), &format!("Cpus = 2; Memory = {}; Rack = {}", 512 * number, number % 7))
        })
        .collect();
    let (all, browser) = (Federation::of(&[("p", &ads)]), Browser::start());
    browser.visit(&all.top, "pool=p");
    browser.tab_to("[name=constraint]");
    browser.press(&format!("Memory > 1024{ENTER}"));
    browser.shows("#total", "248 slots on 248 machines. Cores: 496");
    browser.type_into("[name=columns]", &format!("Memory, Rack * 10{ENTER}"));
    browser.shows("thead", "Rack * 10");
    browser.click("th:nth-child(3) a");
    browser.shows("tbody tr", "slot1@n250\tunknown\t125.0 GiB\t50");
    browser.click(".pager [rel=next]");
    browser.shows("tbody tr", "slot1@n150");
    browser.click(".pager [rel=next]");
    browser.shows(".pager", "201 to 248");
}

#[test]
fn a_list_says_what_each_slot_counts_as() {
    let blind = slot(
        "blind",
        r#"Cpus = 4; Memory = 1024; State = "Unclaimed"; SupercollectorLacks = "cpus_claimed,memory_claimed_mib""#,
    );
    let (all, browser) = (
        Federation::of(&[("p", &(captured("absent-offline-25") + &captured("backfill-25") + &blind))]),
        Browser::start(),
    );
    browser.visit(&all.top, "pool=p&constraint=");
    let rows = browser.texts("tbody tr").join("\n");
    for expected in [
        "slot1@asleep.lab.example\toffline\t(4)\t(8.0 GiB)",
        "slot1@crashed.lab.example\tabsent\t(8)",
        "\tbackfill slot\t(",
        "slot1@blind\tunknown\tunknown\tunknown",
    ] {
        assert!(rows.contains(expected), "{expected} is not in {rows}");
    }
    assert_eq!(browser.texts("main :is(.alert, .note)").len(), 0);
}

#[test]
fn no_match_is_said_only_by_pools_that_answered_and_a_slip_gets_a_hint() {
    let (mut all, browser) = (Federation::of(&[("p", &slot("a", "Cpus = 1; Memory = 1"))]), Browser::start());
    for (constraint, expected) in [
        ("Cpus > 1", "No slot matches"),
        ("Memroy > 1", "did you mean Memory?"),
        ("Cpus >", "syntax error at column 7"),
    ] {
        browser.visit(&all.top, &format!("constraint={constraint}"));
        browser.shows("#machines", expected);
    }
    all.leaves.clear();
    browser.visit(&all.top, "constraint=true");
    browser.shows("#machines", "p did not answer");
    assert!(!browser.texts("#machines")[0].contains("No slot"));
}

#[test]
fn a_machine_shows_its_slots_their_holders_its_findings_its_changes_and_its_ad() {
    let odd = |state| slot("odd", &format!(r#"Cpus = 1; State = "{state}"; DrainReason = "a new disk""#));
    let (all, browser) =
        (Federation::of(&[("gpu", &listing("flocking/gpu.long")), ("p", &odd("Unclaimed"))]), Browser::start());
    browser.visit(&all.top, "view=slots&pool=gpu");
    browser.click("tbody a");
    browser.shows("h1", "gpu / gpu1.lab.example");
    browser.shows(
        "#slots",
        "slot1_1@gpu1.lab.example\tin use\t4\t16.0 GiB\t1\tBusy\tbob@lab.example\tgroup_ml.bob@lab.example",
    );
    browser.shows("#ad pre", "PartitionableSlot = true");
    browser.click("#slots tbody tr:nth-child(2) a");
    browser.shows("#ad pre", "DynamicSlot = true");

    all.scratch.write("1", odd("Drained"));
    crate::support::eventually(|| {
        all.top.json(&["changes", "--name", "odd"])["changes"].get(0).map(drop).ok_or("none yet")
    });
    browser.visit(&all.top, "pool=p&machine=ODD");
    browser.shows("#findings", "is drained: a new disk");
    browser.shows("#changes", "machine drained\todd\ta new disk");
}

#[test]
fn cores_in_use_lead_somewhere_where_only_parents_are_forwarded() {
    let parent =
        slot("a", r#"PartitionableSlot = true; State = "Unclaimed"; Cpus = 1; TotalSlotCpus = 8; NumDynamicSlots = 2"#);
    let (all, browser) = (Federation::of(&[("p", &parent)]), Browser::start());
    browser.visit(&all.top, "");
    browser.click("#cores a");
    browser.shows("#machines .note", "do not forward: 7.");
    browser.click("#machines .note a");
    browser.shows("tbody", "slot1@a");
}
