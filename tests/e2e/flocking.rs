//! Three captured pools whose schedds flock to each other. The truth is what `condor_q -global` said.

use serde_json::{Value, json};

use crate::support::{Scratch, Server, pick, repository};

const JOBS: [&str; 3] = ["jobs_running", "jobs_idle", "jobs_held"];

pub fn ads(pool: &str) -> String {
    repository(&format!("tests/data/flocking/{pool}.long")).display().to_string()
}

pub fn join(top: &Server, pools: &[&str]) -> Vec<Server> {
    let leaves = pools.iter().map(|pool| top.leaf(pool, &["--file", &ads(pool)])).collect();
    pools.iter().for_each(|pool| drop(top.pool_in(pool, "live")));
    leaves
}

fn jobs_by(top: &Server, key: &str) -> Value {
    top.rows(&["totals", "--by", key], &JOBS)
}

#[test]
fn each_job_counts_once_in_every_answer_and_behind_a_relay() {
    let top = Server::top(&[]);
    let relay = Server::top(&["--upstream", &top.grpc]);
    let _leaves = [join(&relay, &["gpu", "chem"]), join(&top, &["phys"])];
    top.pool_in("gpu", "live");
    top.pool_in("chem", "live");

    let totals = top.json(&["totals"]);
    assert_eq!([&totals["complete"], &pick(&totals["total"], &JOBS)], [&json!(true), &json!([16, 7, 3])]);
    let by_pool = json!({"chem": [4, 5, 2], "gpu": [5, 0, 0], "phys": [7, 2, 1]});
    assert_eq!(jobs_by(&top, "pool"), by_pool);
    assert_eq!(
        jobs_by(&top, "group"),
        json!({"<none>": [5, 2, 1], "group_chem": [6, 0, 2], "group_ml": [2, 5, 0], "group_phys.cms": [3, 0, 0]})
    );
    for (pool, visiting) in [("chem", 2), ("gpu", 7), ("phys", 5)] {
        let alone = top.json(&["totals", "--pool", pool])["total"].take();
        assert_eq!(
            [pick(&alone, &JOBS), alone["jobs_idle_visiting"].clone()],
            [by_pool[pool].clone(), json!(visiting)]
        );
        let running = top.metric(&format!("supercollector_jobs{{pool=\"{pool}\",status=\"running\""));
        assert_eq!(running, by_pool[pool][0].as_f64());
        top.sample_when(&format!("pool={pool}"), |sample| pick(sample, &JOBS) == by_pool[pool]);
    }
    assert_eq!(["supercollector_jobs{", "supercollector_group_jobs{"].map(|name| top.metric(name)), [Some(26.0); 2]);
    top.sample_when("", |sample| pick(sample, &JOBS) == json!([16, 7, 3]));
    // A job may wait for several pools.
    assert_eq!(totals["total"]["jobs_idle_visiting"], Value::Null);

    let gpu = top.json(&["pools", "--rank"])["pools"][0].take();
    assert_eq!(pick(&gpu, &["name", "rank"]), json!(["gpu", 88.0 - 56.0 - 7.0]));
}

#[test]
fn a_queue_whose_home_is_left_out_counts_once() {
    for pools in [&["phys", "gpu"][..], &["chem", "gpu"], &["gpu"]] {
        let top = Server::top(&[]);
        let _leaves = join(&top, pools);
        assert_eq!(pick(&top.json(&["totals"])["total"], &JOBS), json!([16, 7, 3]), "{pools:?}");
        for key in ["pool", "group"] {
            let rows = jobs_by(&top, key);
            let sum = |status: usize| {
                rows.as_object().unwrap().values().map(|row| row[status].as_u64().unwrap()).sum::<u64>()
            };
            assert_eq!([0, 1, 2].map(sum), [16, 7, 3], "{pools:?} by {key}");
        }
    }
}

#[test]
fn a_pool_that_claims_anothers_queue_takes_nothing_from_it() {
    let top = Server::top(&[]);
    let _leaves = (join(&top, &["chem"]), top.leaf("twin", &["--file", &ads("chem")]));
    let twin = top.pool_in("twin", "live");
    assert!(twin["notes"].to_string().contains("submit-chem.lab.example count twice"), "{twin}");
    assert_eq!(jobs_by(&top, "pool")["twin"][2], 2);
    let findings = top.json(&["check"])["findings"].take();
    let is_it =
        |finding: &Value| pick(finding, &["machine", "kind"]) == json!(["submit-chem.lab.example", "counted_twice"]);
    assert!(findings.as_array().unwrap().iter().any(is_it), "{findings}");
}

#[test]
fn without_scheduler_ads_jobs_count_from_submitters_and_the_answer_says_so() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let _leaves = ["chem", "phys", "gpu"].map(|pool| {
        let text = std::fs::read_to_string(ads(pool)).unwrap();
        let kept: String = text.split_inclusive("\n\n").filter(|ad| !ad.contains("MyType = \"Scheduler\"")).collect();
        let leaf = top.leaf(pool, &["--file", &scratch.write(pool, kept)]);
        assert!(top.pool_in(pool, "live")["notes"].to_string().contains("has no Scheduler ad"));
        leaf
    });
    assert_eq!(jobs_by(&top, "pool"), json!({"chem": [4, 5, 2], "gpu": [5, 0, 0], "phys": [7, 2, 1]}));
}

#[test]
fn either_collector_of_a_pool_gives_the_jobs_that_have_flocked_there() {
    let file =
        |name: &str| repository(&format!("tests/data/flocking/two-collectors/{name}.long")).display().to_string();
    for collector in ["away-cm1", "away-cm2"] {
        let top = Server::top(&[]);
        let _leaves = [top.leaf("home", &["--file", &file("home")]), top.leaf("away", &["--file", &file(collector)])];
        ["home", "away"].into_iter().for_each(|pool| drop(top.pool_in(pool, "live")));
        assert_eq!(
            top.rows(&["totals", "--by", "pool"], &["jobs_running"]),
            json!({"home": [0], "away": [4]}),
            "{collector}"
        );
    }
}
