//! Answers that are written row by row, and scans that judge only one of many like slots.

use serde_json::{Value, json};

use crate::support::{Scratch, Server, slot};

fn leaf_of(top: &Server, scratch: &Scratch, ads: String) -> Server {
    let leaf = top.leaf("a", &["--file", &scratch.write("ads", ads)]);
    top.pool_in("a", "live");
    leaf
}

#[test]
fn a_long_answer_has_every_row_once_by_command_and_by_route() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let claimed = |number| {
        slot(&format!("n{number}"), &format!(r#"State = "Claimed"; Cpus = {number}; RemoteUser = "u{number}@x""#))
    };
    let _leaf = leaf_of(&top, &scratch, (1..=2000).map(claimed).collect());

    let rows = top.rows(&["totals", "--by", "user"], &["cpus_claimed"]);
    assert_eq!(rows, (1..=2000).map(|number| (format!("u{number}@x"), json!([number]))).collect::<Value>());
    let routed: Value = serde_json::from_str(&top.get("/api/v1/totals?by=user").1).unwrap();
    assert_eq!(routed["rows"], top.json(&["totals", "--by", "user"])["rows"]);
    let csv = top.ask(&["totals", "--by", "user", "--format", "csv"]).success();
    assert_eq!(top.get("/api/v1/totals?by=user&format=csv").1, csv);
}

#[test]
fn slots_that_are_alike_in_the_usual_attributes_are_told_apart_by_the_others() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let alike = |number| {
        let own = format!(r#"State = "Owner"; Cpus = 1; Memory = 100; Rack = {number}; OpSys = Rack < 3 ? "A" : "B""#);
        slot(&format!("n{number}"), &own)
    };
    let _leaf = leaf_of(&top, &scratch, (0..10).map(alike).collect());
    for (constraint, slots) in [
        ("Memory == 100", 10),
        ("Memory == 100 && Rack < 4", 4),
        ("Memory == 1 || Rack == 7", 1),
        (r#"OpSys == "A""#, 3),
        (r#"toUpper(OpSys) == "B""#, 7),
        (r#"eval("Rack") < Cpus"#, 1),
        (r#"MY["Rack"] <= Cpus"#, 2),
    ] {
        assert_eq!(top.json(&["totals", "--constraint", constraint])["total"]["slots"], slots, "{constraint}");
    }
}
