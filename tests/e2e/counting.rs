//! Captured pools give their physical truth at the supercollector.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, Server, capture, pick, repository, slot};

fn assert_true_totals(top: &Server, pool: &str, truth: &Value) {
    let total = top.pool_in(pool, "live")["total"].clone();
    let expect = |name: &str, value: Value| assert_eq!(total[name], value, "{name} of {pool}");
    let number = |value: &Value| value.as_u64().unwrap_or(0);
    for name in
        ["machines", "slots", "cpus", "cpus_claimed", "memory_mib", "memory_claimed_mib", "gpus", "gpus_claimed"]
    {
        expect(name, truth[name].clone());
    }
    for name in ["slots_by_state", "cpus_by_state"] {
        expect(
            name,
            truth[name]
                .as_object()
                .unwrap()
                .iter()
                .map(|(state, count)| (state.to_lowercase(), count.clone()))
                .collect(),
        );
    }
    for name in ["machines", "slots", "cpus", "gpus"] {
        expect(&format!("{name}_unavailable"), json!(number(&truth["absent"][name]) + number(&truth["offline"][name])));
    }
    for name in ["cpus", "gpus"] {
        expect(&format!("{name}_backfill_claimed"), json!(number(&truth["backfill"][format!("{name}_claimed")])));
    }
    for status in ["running", "idle", "held"] {
        expect(&format!("jobs_{status}"), truth["jobs"][status].clone());
    }

    let rows = top.json(&["totals", "--by", "group", "--pool", pool])["rows"].clone();
    let counted = |row: &Value| json!([row["by"]["group"], row["jobs_running"], row["jobs_idle"], row["jobs_held"]]);
    let submitted = |(group, jobs): (&String, &Value)| json!([group, jobs["running"], jobs["idle"], jobs["held"]]);
    let expected: Vec<_> = truth["jobs_by_group"].as_object().unwrap().iter().map(submitted).collect();
    // These captures do not say who has the slots whose own ads are left out.
    let with_jobs = rows.as_array().unwrap().iter().map(counted).filter(|row| *row != json!(["unknown", 0, 0, 0]));
    assert_eq!(with_jobs.collect::<Vec<_>>(), expected, "groups of {pool}");
}

#[test]
fn every_capture_gives_its_truth_in_every_form_and_without_dynamic_ads() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let scenarios: Vec<_> =
        fs::read_dir(repository("tests/data/pools")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(scenarios.len(), 12);
    for scenario in scenarios {
        let name = scenario.file_name().unwrap().to_str().unwrap();
        let truth = serde_json::from_slice(&fs::read(scenario.join("truth.json")).unwrap()).unwrap();
        let long = String::from_utf8_lossy(&fs::read(capture(name)).unwrap()).into_owned();
        let parents: String =
            long.split_inclusive("\n\n").filter(|ad| !ad.contains("SlotType = \"Dynamic\"")).collect();
        let saved = ["long", "json", "xml", "new"].map(|form| scenario.join(format!("ads.{form}")));
        let saved = saved.iter().filter(|path| path.exists()).map(|path| path.display().to_string());
        for (number, file) in saved.chain([scratch.write(name, parents)]).enumerate() {
            let pool = format!("{name}/{number}");
            let _leaf = top.leaf(&pool, &["--file", &file]);
            assert_true_totals(&top, &pool, &truth);
        }
    }
}

#[test]
fn pools_add_up_and_the_command_and_the_route_agree() {
    let top = Server::top(&[]);
    let scratch = Scratch::new();
    let _leaves = [("chem", capture("pslots-25")), ("bio", scratch.namesake_of("pslots-25"))]
        .map(|(pool, file)| top.leaf(pool, &["--file", &file]));
    let chem = top.pool_in("chem", "live")["total"].clone();
    top.pool_in("bio", "live");
    assert_eq!([&chem["cpus_free"], &chem["cpus_stranded"], &chem["memory_free_mib"]], [42, 6, 88064]);

    let by_command = top.json(&["totals", "--by", "pool,os"]);
    let by_route: Value = serde_json::from_str(&top.get("/api/v1/totals?by=pool,os").1).unwrap();
    assert_eq!([&by_command["total"], &by_command["rows"]], [&by_route["total"], &by_route["rows"]]);
    assert_eq!([&by_route["complete"], &by_route["total"]["machines"]], [&json!(true), &json!(8)]);
    let row = &by_route["rows"][0];
    assert_eq!(
        [&row["by"], &row["cpus"], &row["jobs_idle"]],
        [&json!({"pool": "bio", "os": "LINUX"}), &json!(60), &Value::Null]
    );
}

/// The total of a pool with these ads.
fn total_of(ads: String) -> Value {
    let scratch = Scratch::new();
    Server::start(&["leaf", "--pool", "a", "--file", &scratch.write("ads", ads)]).pool_in("a", "live")["total"].take()
}

#[test]
fn a_slot_is_free_only_if_some_job_could_start_in_it() {
    let policies = [
        "Start = true; Requirements = false",
        "Healthy = false; Start = Healthy && TARGET.Owner =!= undefined; Requirements = START",
        "MyCurrentTime = 2000; Retire = 1000; Start = time() < Retire",
        r#"Start = TARGET.AcctGroup =?= "ml"; Requirements = START && RequestCpus <= Cpus"#,
        "MyCurrentTime = 2000; Retire = 3000; Start = time() < Retire",
    ];
    let ad = |(number, policy)| {
        slot(&format!("m{number}"), &format!(r#"State = "Unclaimed"; Cpus = {}; {policy}"#, 1 << number))
    };
    let total = total_of(policies.into_iter().enumerate().map(ad).collect());
    assert_eq!(pick(&total, &["cpus", "cpus_refusing", "slots_refusing", "cpus_free"]), json!([31, 7, 3, 24]));
}

#[test]
fn an_absent_twin_hides_nothing_and_jobs_yet_to_be_made_are_apart() {
    let schedd = "MyType = \"Scheduler\"\nName = \"s\"\nTotalIdleJobs = 3\nJobsUnmaterialized = 40\n\n";
    let total = total_of(slot("a", "Cpus = 8") + &slot("a", "Cpus = 8; Absent = true") + schedd);
    assert_eq!(pick(&total, &["cpus", "cpus_unavailable", "jobs_idle", "jobs_unmaterialized"]), json!([8, 0, 3, 40]));
}

#[test]
fn a_share_in_use_is_of_the_pools_that_know_their_use() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let condor = slot("a", r#"State = "Claimed"; Cpus = 1; Memory = 1024"#)
        + &slot("b", r#"State = "Unclaimed"; Cpus = 1; Memory = 1024"#);
    let torque = "n1\n     state = free\n     np = 2\n     status = physmem=8388608kb\n\n".to_owned();
    let _leaves = [("a", condor), ("b", torque)].map(|(pool, text)| {
        let leaf = top.leaf(pool, &["--file", &scratch.write(pool, text)]);
        top.pool_in(pool, "live");
        leaf
    });
    let table = top.ask(&["totals"]).success();
    let memory: Vec<_> = table.lines().find(|line| line.starts_with("Memory")).unwrap().split_whitespace().collect();
    assert_eq!(memory[1..6], ["10.0", "GiB", "1.0", "GiB", "50%"]);
}

#[test]
fn an_attribute_keeps_its_meaning_beside_a_pool_with_a_label_of_its_name() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let file = scratch.write("ads", slot("m", r#"Cpus = 1; Site = "own"; Region = "label""#));
    let _leaves = [top.leaf("a", &["--file", &file]), top.leaf("b", &["--file", &file, "--group-by", "site=Region"])];
    ["a", "b"].into_iter().for_each(|pool| drop(top.pool_in(pool, "live")));
    for pools in [&["--pool", "a"][..], &[]] {
        let rows = top.json(&[&["totals", "--by", "pool,Site"], pools].concat())["rows"].take();
        assert_eq!(rows[0]["by"], json!({"pool": "a", "Site": "own"}));
    }
}

#[test]
fn a_label_that_only_dynamic_slots_have_splits_their_use() {
    let (scratch, parent) = (
        Scratch::new(),
        "PartitionableSlot = true; State = \"Unclaimed\"; Cpus = 3; TotalSlotCpus = 8; NumDynamicSlots = 2",
    );
    let child = |number: u8, cpus: u8, project: &str| {
        let rest = format!("DynamicSlot = true; State = \"Claimed\"; Cpus = {cpus}; Project = \"{project}\"");
        slot("a", &rest).replace("slot1@", &format!("slot1_{number}@"))
    };
    let leaf = Server::start(&["leaf", "--pool", "a", "--group-by", "project=Project"]);
    for (ads, wanted) in [
        (
            slot("a", parent) + &child(1, 4, "x") + &child(2, 1, "y"),
            json!({"x": [4, 4], "y": [1, 1], "unknown": [3, 0]}),
        ),
        (child(2, 1, "x"), json!({"x": [5, 5], "unknown": [3, 0]})),
    ] {
        leaf.ask(&["advertise", &scratch.write("ads", ads)]).success();
        assert_eq!(leaf.rows(&["totals", "--by", "project"], &["cpus", "cpus_claimed"]), wanted);
    }
}
