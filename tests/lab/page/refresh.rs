//! What the script does every few seconds.

use serde_json::json;

use super::Federation;
use crate::browser::Browser;
use crate::support::{Scratch, Server, capture, slot};

#[test]
fn a_page_that_was_opened_early_follows_its_pools_and_says_when_it_cannot() {
    let (browsers, scratch) = ([Browser::start(), Browser::start()], Scratch::new());
    let (token, [all, one]) = ("0123456789abcdef", &browsers);
    let top = Server::top(&["--http-token", &scratch.write("token", token)]);
    all.open(&format!("http://anyone:{token}@{}/", top.http));
    one.open(&format!("http://anyone:{token}@{}/?pool=chem", top.http));
    all.shows("main", "No pool has reported yet");
    one.shows("main", "there is no pool named");
    let _leaf = top.leaf("chem", &["--file", &capture("pslots-25")]);
    all.shows(".tiles", "12 in use");
    one.shows("#findings", "stranded");
    browsers.iter().for_each(|browser| assert_eq!(browser.texts("[name=constraint]").len(), 1));

    scratch.write("token", "another-token-than-before");
    top.process.signal("HUP");
    all.awaits("[refused.hidden, offline.hidden]", json!([false, true]));
    let (status, refusal) = crate::support::http_get_with(&top.http, "/", "Accept: text/html\r\n").unwrap();
    assert!(status == 401 && refusal.contains("<h1>This page needs a token"), "{refusal}");
    let with_another = "Accept: text/html\r\nAuthorization: Bearer another\r\n";
    assert!(crate::support::http_get_with(&top.http, "/", with_another).unwrap().1.contains("That token is wrong"));
    drop(top);
    all.awaits("[refused.hidden, offline.hidden]", json!([true, false]));
}

#[test]
fn a_refresh_keeps_selected_text_the_focus_a_click_and_what_is_being_typed() {
    let (mut all, browser) =
        (Federation::of(&[("a", &slot("a", "Cpus = 1")), ("b", &slot("b", "Cpus = 2"))]), Browser::start());
    browser.visit(&all.top, "");
    browser.tab_to("[data-key=b] a");
    browser.evaluate("getSelection().selectAllChildren(window.kept = document.querySelector('[data-key=Machines]'))");
    all.scratch.write("0", slot("a", "Cpus = 40"));
    browser.shows("[data-key=Cores]", "42");
    assert_eq!(
        browser.evaluate(
            "[kept.isConnected, getSelection().toString().includes('2 slots'), document.activeElement.innerText]"
        ),
        json!([true, true, "b"])
    );

    browser.evaluate("getSelection().selectAllChildren(document.querySelector('[data-key=Cores]'))");
    all.scratch.write("0", slot("a", "Cpus = 45"));
    browser.awaits("[held.hidden, getSelection().toString().includes('42')]", json!([false, true]));
    browser.evaluate("getSelection().empty()");
    browser.shows("[data-key=Cores]", "47");

    // Its row moves to the top.
    all.leaves.pop();
    browser.shows(".pools tbody tr", "STALE");
    assert_eq!(browser.evaluate("document.activeElement.innerText"), "b");

    browser.click("#history summary");
    browser.type_into("[name=time_zone]", "Europe/");
    all.scratch.write("0", slot("a", "Cpus = 50"));
    browser.shows("[data-key=Cores]", "52");
    assert_eq!(
        browser.evaluate("[document.activeElement.value, document.querySelector('#history details').open]"),
        json!(["Europe/", true])
    );

    let refreshes = "performance.getEntriesByType('resource').filter(own => own.initiatorType == 'fetch').length";
    browser.click_slowly("[data-key=a] a", || {
        let before = browser.evaluate(refreshes);
        browser.awaits(&format!("{refreshes} > {before}"), true);
    });
    browser.awaits("location.search", "?pool=a");
}
