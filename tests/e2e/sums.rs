//! `totals --sum` and `--max`, and the order of listings.

use serde_json::json;

use crate::flocking::join;
use crate::support::{Scratch, Server, pick, slot};

#[test]
fn what_is_no_number_is_left_out_and_counted() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let a = slot("a", "Cpus = 1; Disk = 5000000000000") + &slot("b", "Cpus = 2; Disk = -0.5; Use = \"much\"");
    let b = slot("c", "Cpus = 4; Disk = real(\"NaN\")") + &slot("d", "Cpus = 8; Disk = 7; Absent = true");
    let _leaves = [("a", a), ("b", b)].map(|(pool, ads)| top.leaf(pool, &["--file", &scratch.write(pool, ads)]));
    top.live_with_cpus("a", 3);
    top.live_with_cpus("b", 4);
    let question = ["totals", "--by", "pool", "--sum", "Disk", "--sum", "Use", "--max", "Disk", "--max", "-Cpus"];
    let answer = top.json(&question);
    assert_eq!(
        pick(&answer["total"], &["cpus", "ads", "sums", "maxima", "left_out"]),
        json!([7, 3, {"Disk": 4_999_999_999_999.5, "Use": null}, {"Disk": 5_000_000_000_000_u64, "-Cpus": -1}, {"Disk": 1, "Use": 3, "-Cpus": 0}])
    );
    assert_eq!(
        pick(&answer["rows"][1], &["sums", "maxima"]),
        json!([{"Disk": null, "Use": null}, {"Disk": null, "-Cpus": -4}])
    );
    assert_eq!(
        ["sum(Disk)", "max(-Cpus)", "left_out(Use)"].map(|name| top.csv(&question)[1][name].clone()),
        ["", "-4", "1"]
    );
    let table = top.ask(&question).success();
    assert!(
        table.contains("Disk is no number in 1 of the 3 ads") && table.contains("absent ads are in no sum"),
        "{table}"
    );
    assert!(top.get("/api/v1/totals?sum=Disk&constraint=Absent").1.contains(r#""sums":{"Disk":7}"#));
    assert!(top.ask(&["totals", "--sum", "Dsik"]).success().contains("did you mean Disk?"));
    top.ask(&["totals", "--max", "1 +"]).assert_refused(2, "in a sum or maximum");
}

#[test]
fn sums_go_by_every_key_and_count_a_flocking_schedd_once() {
    let top = Server::top(&[]);
    let _leaves = join(&top, &["chem", "phys", "gpu"]);
    for by in ["user", "group", "home,pool", "os"] {
        let rows = top.json(&["totals", "--by", by, "--sum", r#"State == "Claimed" ? Cpus : 0"#])["rows"].take();
        for row in rows.as_array().unwrap().iter().filter(|row| row["cpus_claimed"].as_u64() > Some(0)) {
            assert_eq!(row["sums"].as_object().unwrap().values().next(), Some(&row["cpus_claimed"]), "{row}");
        }
        assert_eq!(rows.as_array().unwrap().iter().filter_map(|row| row["cpus_claimed"].as_u64()).sum::<u64>(), 77);
    }
    let held = ["totals", "--type", "schedd", "--by", "pool,schedd", "--sum", "TotalHeldJobs"];
    assert_eq!(
        top.rows(&held, &["sums"]),
        json!({"chem submit-chem.lab.example": [{"TotalHeldJobs": 2}], "phys submit-phys.lab.example": [{"TotalHeldJobs": 1}]})
    );
    assert!(top.ask(&["totals", "--sum", "TotalHeldJobs"]).success().contains("add --type Scheduler"));
    let jobs = ["--sum", "RunningJobs", "--sum", ".IdleJobs", "--sum", "IdleJobs + HeldJobs"];
    let sums = top.json(&[&["totals", "--type", "Submitter"][..], &jobs].concat())["total"]["sums"].take();
    assert_eq!(sums, json!({"RunningJobs": 16, ".IdleJobs": 7, "IdleJobs + HeldJobs": 10}));
}

#[test]
fn a_pool_that_withholds_its_users_gives_no_sums_by_them() {
    let top = Server::top(&[]);
    let _leaf = top.leaf("a", &["--file", &crate::flocking::ads("chem"), "--withhold-users"]);
    top.pool_in("a", "live");
    for (flags, is_answered) in [
        (["--by", "group"], true),
        (["--by", "user"], false),
        (["--type", "any"], false),
        (["--max", "size(RemoteUser)"], false),
    ] {
        let answer = top.json(&[&["totals", "--sum", "Cpus"], &flags[..]].concat());
        assert_eq!([answer["complete"] == true, answer["total"]["ads"].is_u64()], [is_answered; 2], "{flags:?}");
    }
}

#[test]
fn text_sorts_downwards_across_pools() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let ads = |names: &[&str]| names.iter().map(|name| slot(name, "Cpus = 1")).collect::<String>();
    let pools = [("a", ads(&["n1", "N3", "z"])), ("b", ads(&["n10", "n2", "_"]))];
    let _leaves =
        pools.map(|(pool, ads)| (top.leaf(pool, &["--file", &scratch.write(pool, ads)]), top.pool_in(pool, "live")));
    let rows = top.csv(&["status", "--attr", "Machine,max({Cpus, 2})", "--sort", "-Machine"]);
    assert_eq!(rows.iter().map(|row| &row["Machine"]).collect::<Vec<_>>(), ["z", "n10", "N3", "n2", "n1", "_"]);
    assert_eq!(rows[0]["max({Cpus, 2})"], "2");
}
