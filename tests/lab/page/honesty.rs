//! Walks through every view: no 0 for what is unknown, the figures of the commands, and none that is clipped.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Federation, listing};
use crate::browser::Browser;
use crate::support::{Server, eventually, slot};

const VIEWS: [&str; 12] = [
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

type Lines = Vec<HashMap<String, String>>;

fn download(top: &Server, browser: &Browser) -> Lines {
    let (status, text) = top.get(&browser.evaluate("csv.getAttribute('href')").as_str().unwrap()[1..]);
    assert_eq!(status, 200, "{text}");
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// The cells of these columns, by their keys in `sort`, without the marks between thousands.
fn on_screen(browser: &Browser, section: &str, keys: &[&str]) -> Vec<Vec<String>> {
    let script = format!(
        "(table => [...table.tBodies[0].rows].map(row => {}.map(key => row.cells[[...table.tHead.rows[0].cells]
            .findIndex(head => new RegExp(`sort=-?${{key}}#`).test(head.querySelector('a')?.href))]
            .innerText.replaceAll(',', '').replace(/^-$/, ''))))(document.querySelector('{section} table'))",
        json!(keys)
    );
    serde_json::from_value(browser.evaluate(&script)).unwrap()
}

fn cells(lines: &Lines, keys: &[&str]) -> Vec<Vec<String>> {
    lines.iter().map(|line| keys.iter().map(|key| line[*key].clone()).collect()).collect()
}

fn flocking_pools() -> Federation {
    let ads = ["chem", "phys", "gpu"]
        .map(|pool| (pool, listing(&format!("flocking/{pool}.long")).replace(" && WithinResourceLimits", "")));
    Federation::of(&ads.each_ref().map(|(pool, ads)| (*pool, &**ads)))
}

#[test]
fn each_table_and_its_download_have_the_figures_of_its_command() {
    let (all, browser) = (flocking_pools(), Browser::start());
    all.scratch.write(
        "2",
        listing("flocking/gpu.long")
            + "\n"
            + &slot("n1", r#"Cpus = 1; State = "Drained"; EnteredCurrentState = 5; MyCurrentTime = 9"#),
    );
    let held = "MyType = \"Job\"\nGlobalJobId = \"s#1.0#1\"\nClusterId = 1\nProcId = 0\nJobStatus = 5\nUser = \"ann\"\nRequestCpus = 2\n";
    let _queue = all.top.leaf("queue", &["--file", &all.scratch.write("jobs", held)]);
    eventually(|| all.top.json(&["why"])["rows"].get(0).map(drop).ok_or("no job yet"));
    eventually(|| all.top.json(&["changes"])["changes"].get(0).map(drop).ok_or("no change yet"));
    for (view, section, command, keys) in [
        ("", "#pools", "pools", "name machines cpus cpus_claimed cpus_free jobs_idle"),
        ("view=usage", "#usage", "totals --by user", "user cpus_claimed gpus_claimed jobs_running jobs_idle jobs_held"),
        ("view=why", "#waiting", "why", "user pool jobs cpus"),
        ("view=shares", "#shares", "shares", "pool group"),
        ("view=flocking&sort=home", "#flocking", "totals --by home,pool", "home cpus_claimed"),
        ("view=report&by=user&since=1h", "#report", "report --by user --since 1h", "user peak_cpus"),
        ("view=changes", "#changes", "changes", "pool name detail"),
        ("view=troubles", "#findings", "check", "pool"),
        ("view=fit&cpus=2", "#answer", "fit --cpus 2", "pool now when_empty jobs_waiting"),
    ] {
        let keys: Vec<_> = keys.split(' ').collect();
        // The hours of the newest claims may be booked in between.
        eventually(|| {
            browser.visit(&all.top, view);
            let mut shown = on_screen(&browser, section, &keys);
            let saved = (!browser.texts("#csv").is_empty()).then(|| cells(&download(&all.top, &browser), &keys));
            let is_saved_as_shown = saved.as_ref().is_none_or(|saved| *saved == shown);
            let mut printed = cells(&all.top.csv(&command.split(' ').collect::<Vec<_>>()), &keys);
            printed.retain(|row| section != "#flocking" || row[1] != "0");
            [&mut shown, &mut printed].into_iter().for_each(|rows| rows.sort());
            (is_saved_as_shown && shown == printed && !shown.is_empty())
                .then_some(())
                .ok_or((view, shown, printed, saved))
        });
    }

    browser.visit(&all.top, "view=report&by=user&since=1h&find=o&sort=-user&time_zone=Asia/Tokyo");
    let saved = download(&all.top, &browser);
    assert_eq!(cells(&saved, &["user"]), [["carol@lab.example"], ["bob@lab.example"]]);
    assert!(saved[0]["peak_time"].ends_with("+09:00"), "{saved:?}");
    browser.type_into("[name=find]", "b");
    assert_eq!(cells(&download(&all.top, &browser), &["user"]), [["bob@lab.example"]]);

    browser.visit(&all.top, "view=flocking&pool=gpu");
    assert_eq!(browser.texts("tbody tr"), ["phys\tgpu\t48", "chem\tgpu\t8"]);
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
        return box.right > Math.min(frame.clientWidth, own.right) + 1 || box.height > 40;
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
