//! Every table of the page, and every download, has the figures of its command.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::{Value, json};

use super::honesty::VIEWS;
use super::{Federation, listing};
use crate::browser::Browser;
use crate::support::{Server, eventually, slot};

type Line = HashMap<String, String>;

/// A column that no command has, like a picture.
const OWN: &str = "*";
const SLOT: &str = "Name SupercollectorUse Cpus Memory GPUs?:0";
const OF_POOLS: &str = "name state * machines cpus cpus_claimed * cpus_free jobs_idle";
const OF_USE: &str = "cpus_claimed * memory_claimed_mib gpus_claimed jobs_running jobs_idle jobs_held";
const OF_HOURS: &str = "core_hours gpu_hours memory_gib_hours utilisation peak_cpus peak_time coverage gpu_utilisation";
const OF_JOBS: &str = "pool jobs_finished jobs_failed jobs_removed wait_mean_seconds wait_median_seconds wait_p95_seconds \
                       job_core_hours cpu_efficiency memory_efficiency badput_core_hours coverage";
const OF_SCHEDDS: &str = "Name RecentDaemonCoreDutyCycle TotalRunningJobs MaxJobsRunning TotalIdleJobs TotalHeldJobs \
                          TransferQueueNumWaitingToUpload+TransferQueueNumWaitingToDownload";
const OF_NEGOTIATORS: &str = "Name RecentDaemonCoreDutyCycle LastNegotiationCycleEnd0 LastNegotiationCycleDuration0 \
                              LastNegotiationCycleMatches0";
const UNITS: [(&str, f64); 8] = [
    (" MiB", 1.0),
    (" GiB", 1024.0),
    (" TiB", 1_048_576.0),
    ("%", 0.01),
    ("s", 1.0),
    ("m", 60.0),
    ("h", 3600.0),
    ("", 1.0),
];

/// One table. `keys` has the command's name for each of its columns.
struct Table {
    view: String,
    section: &'static str,
    keys: Vec<String>,
    command: String,
    is_listed: fn(&Line) -> bool,
}

impl Table {
    fn new(view: &str, section: &'static str, command: &str, keys: &str) -> Self {
        let keys = keys.split_whitespace().map(String::from).collect();
        Self { view: view.into(), section, keys, command: command.into(), is_listed: |_| true }
    }

    fn of_ads(view: &str, section: &'static str, flags: &str, keys: &str) -> Self {
        let attributes = keys.split_whitespace().filter(|key| *key != "Pool").join(",");
        Self::new(view, section, &format!("status {flags} --attr {attributes}"), keys)
    }

    fn only(self, is_listed: fn(&Line) -> bool) -> Self {
        Self { is_listed, ..self }
    }

    fn agrees_with(&self, row: &[String], line: &Line) -> bool {
        row.len() == self.keys.len()
            && row.iter().zip(&self.keys).all(|(cell, key)| key == OWN || agrees(cell, &line[key]))
    }
}

/// To within the last digit that is shown.
fn is_rounded(shown: &str, exact: f64) -> bool {
    UNITS.iter().any(|(unit, size)| {
        let Some(digits) = shown.strip_suffix(unit).map(|own| own.trim_start_matches('<').replace(',', "")) else {
            return false;
        };
        let decimals = digits.split_once('.').map_or(0, |(_, rest)| rest.len());
        digits.parse().is_ok_and(|number: f64| (number - exact / size).abs() < 0.1_f64.powi(decimals as i32))
    })
}

fn agrees(shown: &str, printed: &str) -> bool {
    let time = printed.parse().ok().or_else(|| jiff::Timestamp::from_second(printed.parse().ok()?).ok());
    let is_that_time =
        |time: jiff::Timestamp| ["%F %T", "%F %H:%M"].iter().any(|own| time.strftime(own).to_string() == shown);
    match (printed, printed.parse()) {
        _ if time.is_some_and(is_that_time) => true,
        ("", _) => ["", "-"].contains(&shown),
        ("true", _) => shown == "yes",
        ("false", _) => shown == "no",
        ("live", _) => shown.contains("live"),
        (_, Ok(number)) => shown == printed || is_rounded(shown, number),
        // A finding ends in its age.
        _ => shown.split(" (").next() == printed.split(" (").next() || shown == printed.replace('_', " "),
    }
}

fn on_screen(browser: &Browser, section: &str) -> Vec<Vec<String>> {
    let rows = format!("[...document.querySelectorAll('#{section} tbody tr')]");
    serde_json::from_value(
        browser.evaluate(&format!("{rows}.map(row => [...row.cells].map(cell => cell.textContent))")),
    )
    .unwrap()
}

fn download(top: &Server, browser: &Browser) -> Vec<Line> {
    let (status, text) = top.get(&browser.evaluate("csv.getAttribute('href')").as_str().unwrap()[1..]);
    assert_eq!(status, 200, "{text}");
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// A download has the screen's rows in their order, and every column of the command.
fn compare(top: &Server, browser: &Browser, table: &Table) -> Result<(), String> {
    browser.visit(top, &table.view);
    let (shown, mut printed) =
        (on_screen(browser, table.section), top.csv(&table.command.split_whitespace().collect_vec()));
    printed.retain(table.is_listed);
    let whole = format!("{} #{}: {shown:?} and {printed:?}", table.view, table.section);
    if !browser.texts("#csv").is_empty() {
        let saved = download(top, browser);
        let without_notes =
            |line: &Line| line.clone().into_iter().filter(|(key, _)| key != "notes").sorted().collect_vec();
        let is_as_printed = saved.iter().map(without_notes).sorted().eq(printed.iter().map(without_notes).sorted());
        if !is_as_printed || !shown.iter().zip(&saved).all(|(row, line)| table.agrees_with(row, line)) {
            return Err(format!("{whole}, but the download is {saved:?}"));
        }
    }
    for row in &shown {
        let place = printed.iter().position(|line| table.agrees_with(row, line));
        printed.remove(place.ok_or_else(|| format!("no line agrees with {row:?} in {whole}"))?);
    }
    (printed.is_empty() && !shown.is_empty()).then_some(()).ok_or(whole)
}

/// `period` has ended, so that its hours stand still.
fn tables(period: &str) -> Vec<Table> {
    let (pool, machine) = ("pool=chem", "pool=chem&machine=desk1.lab.example");
    let flags = format!("--{}", period.replace('&', " --"));
    let is_of_daemon = |line: &Line| line["kind"] == "schedd_saturated";
    let (of_machines, of_findings) =
        ("machines slots cpus cpus_claimed cpus_free gpus memory_mib", "machine kind detail");
    let of_claim = "Activity RemoteUser AccountingGroup JobId";
    let changes = "time pool kind name detail";
    vec![
        Table::new("", "pools", "pools", OF_POOLS),
        Table::new(pool, "now", "pools", OF_POOLS).only(|line| line["name"] == "chem"),
        Table::new(pool, "groups", "totals --pool chem --by arch,os", &format!("arch os {of_machines}")),
        Table::new(pool, "jobs", "totals --pool chem --by group", "group jobs_running jobs_idle jobs_held")
            .only(|line| ["jobs_running", "jobs_idle", "jobs_held"].iter().any(|key| line[*key] != "0")),
        Table::new("pool=gpu", "findings", "check --pool gpu", of_findings),
        Table::of_ads(machine, "slots", "--constraint Machine==\"desk1.lab.example\"", &format!("{SLOT} {of_claim}")),
        Table::new("pool=gpu&machine=n1", "changes", "changes --name n1", changes),
        Table::of_ads("view=slots", "machines", "", &format!("Pool {SLOT} OpSys Activity")),
        Table::new("view=usage", "usage", "totals --by user", &format!("user {OF_USE}")),
        Table::new("view=usage&by=group,pool", "usage", "totals --by group,pool", &format!("group pool {OF_USE}")),
        Table::new("view=why", "waiting", "why", "cause user group pool example jobs cpus oldest_seconds detail"),
        Table::new("view=shares", "shares", "shares", "pool group quota used requested surplus"),
        Table::new(
            "view=shares&by=user",
            "shares",
            "shares --by user",
            "pool group user quota used requested priority",
        ),
        Table::new("view=flocking&sort=home", "flocking", "totals --by home,pool", "home pool cpus_claimed")
            .only(|line| line["cpus_claimed"] != "0"),
        Table::new(
            &format!("view=report&by=user&{period}"),
            "report",
            &format!("report --by user {flags}"),
            &format!("user {OF_HOURS}"),
        ),
        Table::new("view=report&jobs=true&month=2026-01", "report", "report --jobs --by pool --month 2026-01", OF_JOBS),
        Table::new("view=changes", "changes", "changes", changes),
        Table::new("view=troubles", "daemons", "check", &format!("pool {of_findings}")).only(is_of_daemon),
        Table::new("view=troubles", "findings", "check", &format!("pool {of_findings}"))
            .only(|line| line["kind"] != "schedd_saturated"),
        Table::of_ads(
            "view=troubles&pool=daemons",
            "schedds",
            "--pool daemons --type schedd",
            &format!("Pool {OF_SCHEDDS}"),
        ),
        Table::of_ads(
            "view=troubles",
            "negotiators",
            "--pool daemons --type negotiator",
            &format!("Pool {OF_NEGOTIATORS}"),
        ),
        Table::new("view=fit&cpus=2", "answer", "fit --cpus 2", "pool now when_empty jobs_waiting *"),
    ]
}

/// Three pools that flock, with a change, a held job, a finished one and two daemons.
fn federation() -> Federation {
    let of_pool = |pool| listing(&format!("flocking/{pool}.long")).replace(" && WithinResourceLimits", "");
    let held = r#"MyType = "Job"; GlobalJobId = "s#1.0#1"; ClusterId = 1; ProcId = 0; JobStatus = 5; User = "ann"; RequestCpus = 2"#;
    let daemons = r#"MyType = "Scheduler"; Name = "ap"; RecentDaemonCoreDutyCycle = 0.97; TotalRunningJobs = 0; MaxJobsRunning = 9; TotalIdleJobs = 0; TotalHeldJobs = 4; TransferQueueNumWaitingToUpload = 1; TransferQueueNumWaitingToDownload = 2; ; MyType = "Negotiator"; Name = "cm"; RecentDaemonCoreDutyCycle = 0.25; MyCurrentTime = 1700000010; LastNegotiationCycleEnd0 = 1700000000; LastNegotiationCycleDuration0 = 7; LastNegotiationCycleMatches0 = 1234"#;
    let finished = r#"GlobalJobId = "s#2.0#1"; ClusterId = 2; ProcId = 0; JobStatus = 4; User = "ann"; QDate = 1768000000; JobStartDate = 1768000300; CompletionDate = 1768009000; RemoteWallClockTime = 8700.0; CommittedTime = 5000; CpusProvisioned = 3; MemoryProvisioned = 1024; MemoryUsage = 300; CumulativeRemoteUserCpu = 1700.0; CumulativeRemoteSysCpu = 9.0"#;
    let [held, daemons, finished] = [held, daemons, finished].map(|ads| ads.replace("; ", "\n") + "\n\n");
    let [chem, phys, gpu] = ["chem", "phys", "gpu"].map(of_pool);
    let all =
        Federation::of(&[("chem", &chem), ("phys", &phys), ("gpu", &gpu), ("queue", &held), ("daemons", &daemons)]);
    let drained = slot("n1", r#"Cpus = 1; Memory = 9; State = "Drained"; EnteredCurrentState = 5; MyCurrentTime = 9"#);
    all.scratch.write("2", gpu + "\n" + &drained);
    all.top.ask(&["import", "--pool", "chem", "--jobs", &all.scratch.write("history", finished)]).success();
    all
}

#[test]
fn each_table_and_its_download_have_the_figures_of_its_command() {
    let (all, browser) = (federation(), Browser::start());
    let now = || jiff::Timestamp::now().as_second();
    let end = (now() + 5) / 60 * 60 + 60;
    let [since, until] = [end - 3600, end].map(|time| jiff::Timestamp::from_second(time).unwrap());
    let tables = tables(&format!("since={since}&until={until}"));
    let (of_hours, others): (Vec<_>, Vec<_>) = tables.iter().partition(|table| table.view.contains("until="));
    for table in others {
        eventually(|| compare(&all.top, &browser, table));
    }
    std::thread::sleep(std::time::Duration::from_secs((end - now()).max(0) as u64));
    eventually(|| compare(&all.top, &browser, of_hours[0]));

    browser.visit(&all.top, "pool=chem");
    let leaf = &all.top.pool_in("chem", "live")["leaves"][0];
    let keys = ["host", "version", "state", "counted", "shard", OWN, "cpus"];
    let printed = |key: &str| (key.to_owned(), leaf[key].to_string().replace('"', ""));
    let of_leaves = Table::new("", "leaves", "", &keys.join(" "));
    assert!(of_leaves.agrees_with(&on_screen(&browser, "leaves")[0], &keys.map(printed).into()), "{leaf}");

    browser.visit(&all.top, "view=flocking");
    let (pools, printed) =
        (browser.texts("thead th"), all.top.rows(&["totals", "--by", "home,pool"], &["cpus_claimed"]));
    for row in on_screen(&browser, "flocking") {
        for (pool, cell) in pools.iter().zip(&row).skip(1).filter(|(pool, _)| *pool != "Total") {
            let cpus = printed[format!("{} {pool}", row[0])][0].as_u64().filter(|cpus| *cpus > 0);
            assert_eq!(*cell, cpus.map_or("·".into(), |cpus| cpus.to_string()), "{row:?} {printed}");
        }
    }

    let sections = "[...document.querySelectorAll('main table')].map(table => table.closest('section').id)";
    for view in VIEWS.into_iter().chain(["pool=gpu", "pool=gpu&machine=n1"]) {
        browser.visit(&all.top, view);
        let is_compared = |section: &Value| section == "leaves" || tables.iter().any(|table| section == table.section);
        assert!(browser.evaluate(sections).as_array().unwrap().iter().all(is_compared), "{view} has a new table");
    }

    browser.visit(&all.top, "view=report&by=user&since=1h&find=o&sort=-user&time_zone=Asia/Tokyo");
    let users = |lines: &[Line]| json!(lines.iter().map(|line| &line["user"]).collect_vec());
    let saved = download(&all.top, &browser);
    assert_eq!(users(&saved), json!(["carol@lab.example", "bob@lab.example"]));
    assert!(saved[0]["peak_time"].ends_with("+09:00"), "{saved:?}");
    browser.type_into("[name=find]", "b");
    assert_eq!(users(&download(&all.top, &browser)), json!(["bob@lab.example"]));

    browser.visit(&all.top, "view=flocking&pool=gpu");
    assert_eq!(browser.texts("tbody tr"), ["phys\tgpu\t48", "chem\tgpu\t8"]);
}

#[test]
fn a_cell_agrees_only_with_its_own_figure() {
    assert!(agrees("1,234", "1234") && agrees("1.5 GiB", "1536") && agrees("22.2%", "0.2224") && agrees("-", ""));
    assert!(!agrees("1,235", "1234") && !agrees("1.5 GiB", "1800") && !agrees("0", "") && !agrees("-", "0"));
}
