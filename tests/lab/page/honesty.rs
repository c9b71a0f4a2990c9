//! Walks through every view: no 0 for what is unknown, and no figure that is clipped.

use serde_json::{Value, json};

use super::{Federation, listing};
use crate::browser::Browser;
use crate::support::slot;

pub const VIEWS: [&str; 12] = [
    "",
    "view=slots",
    "view=usage",
    "view=usage&by=group,pool",
    "view=why",
    "view=shares",
    "view=flocking",
    "view=report&by=pool,group",
    "view=report&jobs=true",
    "view=changes",
    "view=troubles",
    "view=fit&cpus=1",
];

#[test]
fn no_view_has_a_0_for_what_a_pool_does_not_give() {
    let lacks = "cpus,cpus_claimed,memory_mib,memory_claimed_mib,gpus,gpus_claimed";
    let dark = slot("a", &format!(r#"State = "Claimed"; RemoteUser = "ann"; SupercollectorLacks = "{lacks}""#));
    let blind = slot(
        "b",
        r#"Cpus = 7; Memory = 3072; GPUs = 3; SupercollectorLacks = "cpus_claimed,memory_claimed_mib,gpus_claimed""#,
    );
    let (all, browser) = (Federation::of(&[("dark", &dark), ("blind", &blind)]), Browser::start());
    // Neither pool knows any figure that is 0. A shard's number, an age and the share of time with data may be.
    let zeros = r"[...document.querySelectorAll('main :is(td:not([data-label=Shard], [data-label=Age], [data-label=Data], .state), div:not([data-key=Data]) > dd, #total, #cores)')]
        .map(own => own.innerText).filter(text => /(^|\s)0(\.0+)?(%|,|\.(?!\d)|\s|$)/.test(text))";
    for pool in ["", "dark", "blind"] {
        for view in VIEWS.into_iter().chain(Some("machine=a").filter(|_| pool == "dark")) {
            browser.visit(&all.top, &format!("pool={pool}&{view}"));
            assert_eq!(browser.evaluate(zeros), json!([]), "{pool} {view}");
        }
    }
}

fn no_figure_is_clipped_or_far_from_its_name(browser: &Browser) {
    let name = "a-name-that-is-very-long-".repeat(5);
    let ads = slot(&name, &format!(r#"Cpus = 519341; Memory = 9876543; State = "Claimed"; RemoteUser = "{name}""#))
        + &slot("b", r#"Cpus = 1234567; Memory = 9876543; State = "Unclaimed"; Arch = "X86_64"; OpSys = "LINUX""#);
    let all = Federation::of(&[(&name, &ads), ("chem", &listing("flocking/chem.long"))]);
    // In a frame, since a browser's own window may not get so narrow.
    let clipped = "[...frame.contentDocument.querySelectorAll('td.number, dd.figure')].filter(cell => {
        const text = frame.contentDocument.createRange();
        text.selectNodeContents(cell);
        const [box, own] = [text.getBoundingClientRect(), cell.getBoundingClientRect()];
        const name = (cell.closest('tr')?.cells[0] ?? cell).getBoundingClientRect();
        const isFar = name.left < 0 || box.bottom - name.top > frame.clientHeight;
        return box.right > Math.min(frame.clientWidth, own.right) + 1 || box.height > 40 || isFar;
    }).map(cell => cell.innerText)";
    for view in VIEWS.into_iter().chain(["pool=chem"]) {
        browser.open(&format!("http://{}/-/healthy", all.top.http));
        browser.evaluate(&format!(
            "document.body.append(window.frame = Object.assign(document.createElement('iframe'), {{src: '/?{view}', width: 390, height: 800}}))"
        ));
        browser.awaits(
            "frame.contentDocument.readyState == 'complete' && frame.contentDocument.querySelector('main') != null",
            true,
        );
        assert_eq!(browser.evaluate(clipped), json!([]), "{view} on a phone");
        if ["", "view=usage", "view=slots"].contains(&view) {
            browser.evaluate("frame.width = 1200");
            assert_eq!(browser.evaluate(clipped), Value::Array(Vec::new()), "{view} on a desktop");
        }
    }
}

#[test]
fn no_figure_is_clipped_in_chromium() {
    no_figure_is_clipped_or_far_from_its_name(&Browser::start());
}

#[test]
fn no_figure_is_clipped_in_firefox() {
    no_figure_is_clipped_or_far_from_its_name(&Browser::firefox());
}
