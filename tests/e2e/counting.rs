//! Captured pools give their physical truth at the supercollector.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, Server, capture, repository};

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
    let submitted = |(group, jobs): (&String, &Value)| {
        json!([group, number(&jobs["running"]) + number(&jobs["suspended"]), jobs["idle"], jobs["held"]])
    };
    let expected: Vec<_> = truth["jobs_by_group"].as_object().unwrap().iter().map(submitted).collect();
    assert_eq!(rows.as_array().unwrap().iter().map(counted).collect::<Vec<_>>(), expected, "groups of {pool}");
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
    let _leaves = ["chem", "bio"].map(|pool| top.leaf(pool, &["--file", &capture("pslots-25")]));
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
