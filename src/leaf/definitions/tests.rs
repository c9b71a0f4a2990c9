use std::time::Instant;

use super::*;
use crate::classad::AdText;
use crate::leaf::store::{Arrival, Store, StoreConfig};
use crate::model::summary::{AdMetrics, MAX_SERIES, series_tag};

fn definitions(text: &str) -> Result<Definitions, String> {
    let mut definitions = Definitions { all: Vec::new(), doubts: Vec::new() };
    definitions.add(text, "file", false, 1).map(|()| definitions)
}

/// In each ad, `;` parts the lines.
fn store<S: AsRef<str>>(ads: impl IntoIterator<Item = S>) -> Store {
    let (time, store) = (Instant::now(), Store::new(StoreConfig::default(), Instant::now()));
    for ad in ads {
        store.update(&AdText::from_lines(ad.as_ref().split(';')).unwrap(), Arrival { feed: 0, time }).unwrap();
    }
    store
}

fn lines(metrics: &AdMetrics) -> Vec<String> {
    let series =
        metrics.by_name.iter().flat_map(|(name, metric)| metric.series.iter().map(move |own| (name, metric, own)));
    let lines = series.map(|(name, metric, (tags, partial))| {
        let labels: Vec<_> = tags.iter().filter(|(tag, _)| *tag != series_tag::FROM).map(|(_, value)| value).collect();
        format!("{}{labels:?} {}", name.trim_start_matches("custom_"), partial.finish(metric.aggregate))
            .replace('"', "")
    });
    lines.collect()
}

#[test]
fn definitions_mean_what_the_manual_says() {
    let store = store([
        r#"MyType = "Machine"; Name = "slot1@a"; SlotID = 1; Cpus = 3; OpSys = "LINUX""#,
        r#"MyType = "Machine"; Name = "slot1_1@a"; SlotID = 1; Cpus = 1; OpSys = "LINUX"; DynamicSlot = true"#,
        r#"MyType = "Machine"; Name = "slot2@a"; SlotID = 2; Cpus = 8; OpSys = "MACOS""#,
        r#"MyType = "Machine"; Name = "slot1@b"; SlotID = 1; Cpus = 99; Absent = true"#,
        r#"MyType = "Scheduler"; Name = "s"; Age = 7; Owner_ann_Bytes = 5; Old_Owner_bo_Bytes = 6; Busy = true"#,
        r#"MyType = "DaemonMaster"; Name = "s"; Age = 9"#,
    ]);
    for (fields, expected) in [
        (r#"Name = "Cpus"; TargetType = "Machine_slot1"; Scale = 0.5"#, "cpus[slot1@a] 1.5"),
        (r#"Name = "Big GPUs"; Value = Cpus; Requirements = Cpus > 3; TargetType = "machine""#, "big_gpus[slot2@a] 8"),
        (r#"Name = "Cpus"; Aggregate = "AVG"; TargetType = "Machine""#, "cpus[] 4"),
        (r#"Name = "Cpus"; Aggregate = "sum"; TargetType = "Machine, Machine_slot1""#, "cpus[] 3"),
        (
            r#"Name = "Cpus"; Aggregate = "min"; AggregateGroup = OpSys; TargetType = "ANY""#,
            "cpus[LINUX] 1, cpus[MACOS] 8",
        ),
        (
            r#"Name = strcat(OpSys, "Cpus"); Value = Cpus; Aggregate = "sum"; TargetType = "ANY""#,
            "linux_cpus[] 4, macos_cpus[] 8",
        ),
        (r#"Name = "Age"; TargetType = "ANY""#, "age[daemonmaster, s] 9, age[scheduler, s] 7"),
        (r#"Name = "Age"; Derivative = true; TargetType = "Scheduler""#, "age_total[s] 7"),
        (r#"Name = "Age"; Verbosity = 2; TargetType = "Scheduler""#, ""),
        (r#"Name = "Busy"; Scale = 100; TargetType = "Scheduler""#, "busy[s] 1"),
        (r#"Name = "OpSys"; TargetType = "Machine_slot1""#, "op_sys_info[slot1@a, LINUX] 1"),
        (r#"Regex = "Owner_(.*)_Bytes"; TargetType = "Scheduler""#, "owner_ann_bytes[s] 5"),
        (r#"Regex = "Owner_(.*)_B"; Name = "Of \\1"; Value = 2 * Regex; TargetType = "Scheduler""#, "of_ann[s] 10"),
    ] {
        let metrics = Gauge::default().read(&definitions(&format!("[{fields}]")).unwrap(), &store, 1, &[]);
        assert_eq!(lines(&metrics).join(", "), expected, "{fields}");
    }
}

#[test]
fn a_sum_of_counters_never_falls_when_a_daemon_restarts_or_leaves() {
    let defined =
        definitions(r#"[Name = "Sent"; Derivative = true; Aggregate = "sum"; TargetType = "Scheduler"]"#).unwrap();
    let rounds: [&[_]; 4] = [
        &[("a", 1, 50), ("b", 1, 70)],
        &[("a", 1, 51), ("b", 1, 72)],
        &[("a", 2, 60), ("visitor", 1, 1)],
        &[("a", 2, 64), ("visitor", 1, 9)],
    ];
    let mut gauge = Gauge::default();
    let sums = rounds.map(|schedds| {
        let ad = |(name, start, sent): &_| {
            format!(r#"MyType = "Scheduler"; Name = "{name}"; DaemonStartTime = {start}; Sent = {sent}"#)
        };
        lines(&gauge.read(&defined, &store(schedds.iter().map(ad)), 1, &["visitor"])).concat()
    });
    assert_eq!(sums, [0, 3, 3, 7].map(|sum| format!("sent_total[] {sum}")));
}

#[test]
fn a_sum_of_the_counters_that_a_regex_matches_stands_still_with_them() {
    let fields = r#"Regex = "Of_"; Name = "Sent"; Derivative = true; Aggregate = "sum"; TargetType = "Scheduler""#;
    let (defined, mut gauge) = (definitions(&format!("[{fields}]")).unwrap(), Gauge::default());
    let sums = [5, 5, 6].map(|sent| {
        let store = store([format!(r#"MyType = "Scheduler"; Name = "s"; Of_A = 100; Of_B = {sent}; Of_C = 50"#)]);
        lines(&gauge.read(&defined, &store, 1, &[])).concat()
    });
    assert_eq!(sums, [0, 0, 1].map(|sum| format!("sent_total[] {sum}")));
}

#[test]
fn series_over_the_limit_and_twins_are_counted() {
    let (shards, room) = (16, MAX_SERIES / 16);
    let store = store((0..room + 5).map(|number| format!(r#"MyType = "Machine"; Name = "m{number}"; Cpus = 1"#)));
    let twins = r#"[Name = "Each"; Value = Cpus; TargetType = "Machine"]
        [Name = "Cpus!"; Value = Cpus; TargetType = "Machine"; Aggregate = "sum"]
        [Name = "Cpus"; TargetType = "Machine"; Aggregate = "sum"]"#;
    let metrics = Gauge::default().read(&definitions(twins).unwrap(), &store, shards, &[]);
    assert_eq!(lines(&metrics)[0], "cpus[] 630");
    assert_eq!((lines(&metrics).len(), metrics.refused), (room, 7));
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (text, expected) in [
        ("/* a\n b */ [Name = \"A\";\n Value = 1 +;]", "file, line 3: expected a value"),
        ("[Name = \"A\"; TargetType = \"ANY\"],\n[Name = \"B\"]", "file, line 2: the definition has no TargetType"),
        ("Name = \"A\"", "file, line 1: expected ["),
        ("[Name = \"A\"; TargetType = Scheduler]", "file, line 1: TargetType must be text in quotes"),
        ("[Name = \"A\"; TargetType = \"ANY\"; Aggregate = \"mean\"]", "file, line 1: Aggregate must be sum, avg"),
        ("[Regex = \"(\"; TargetType = \"ANY\"]", "file, line 1: Regex is not valid"),
        ("[Name = strkat(\"A\"); TargetType = \"ANY\"]", "file, line 1: there is no function named strkat"),
    ] {
        let error = definitions(text).err().unwrap();
        assert!(error.starts_with(expected), "{error}");
    }
    let doubts = definitions("[Name = \"A\"; TargetType = \"Machien, Defrag, Licence\"]").unwrap().doubts;
    assert_eq!(doubts, ["file, line 1: no usual ad has the type machien; did you mean Machine?"]);
    let doubts = definitions("[Name = \"A\"; TargetType = \"ANY\"; Agregate = \"sum\"]").unwrap().doubts;
    assert_eq!(doubts, ["file, line 1: Agregate is passed over; did you mean Aggregate?"]);
}

#[test]
fn scripts_are_passed_over_and_a_comment_ends_at_any_line_end() {
    let directory = tempfile::tempdir().unwrap();
    let count = || DefinitionFiles { directory: Some(directory.path().into()), verbosity: 0 }.load().unwrap().all.len();
    let built_in = count();
    for name in ["make.py", "#draft#", "old.rpmsave"] {
        std::fs::write(directory.path().join(name), "no definition").unwrap();
    }
    std::fs::write(directory.path().join("own"), "// a comment\r[ Name = \"Cpus\"; TargetType = \"Machine\" ]\r")
        .unwrap();
    assert_eq!(count(), built_in + 1);
}
