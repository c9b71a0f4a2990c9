//! Pools of several batch systems in one federation.

use serde_json::{Value, json};

use crate::support::{Scratch, Server, capture, eventually};

const TORQUE: &str = "t1\n     state = free\n     np = 16\n     jobs = 0-3/1.s\n     status = opsys=linux,physmem=1048576kb\n\n\
    t2\n     state = dozing\n     np = 8\n\n";
const SLURM: &str = "NodeName=s1 Arch=x86_64 CPUAlloc=8 CPUTot=64 Gres=gpu:a100:4 GresUsed=gpu:a100:1(IDX:0) OS=Linux 6.1 \
    RealMemory=4096 AllocMem=1024 State=MIXED\n";
const GLUE: &str = "dn: GlueCEUniqueID=ce,o=grid\nGlueCEUniqueID: ce\nGlueCEStateStatus: Production\nGlueCEInfoTotalCPUs: 100\n\
    GlueCEStateFreeCPUs: 90\nGlueCEStateRunningJobs: 10\nGlueCEStateWaitingJobs: 80\n\n\
    dn: GlueVOViewLocalID=atlas,GlueCEUniqueID=ce,o=grid\nGlueVOViewLocalID: atlas\nGlueCEStateWaitingJobs: 5\n\n";

fn column(rows: &Value, cell: impl Fn(&Value) -> &Value) -> Value {
    rows.as_array().unwrap().iter().map(|row| cell(row).clone()).collect()
}

#[test]
fn four_systems_answer_the_same_questions() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let _leaves = [
        top.leaf("condor", &["--file", &capture("pslots-25")]),
        top.leaf("glue", &["--file", &scratch.write("glue", GLUE)]),
        top.leaf(
            "slurm",
            &["--file", &scratch.write("nodes", SLURM), "--file", &scratch.write("jobs", "1|RUNNING|8|a|None\n")],
        ),
        top.leaf("torque", &["--file", &scratch.write("torque", TORQUE)]),
    ];
    ["condor", "glue", "slurm", "torque"].into_iter().for_each(|pool| _ = top.pool_in(pool, "live"));
    for question in [&["totals", "--by", "pool"][..], &["totals", "--by", "pool", "--constraint", "true"]] {
        let totals = top.json(question);
        assert_eq!(column(&totals["rows"], |row| &row["cpus"]), json!([60, 100, 64, 16]));
        assert_eq!(column(&totals["rows"], |row| &row["memory_claimed_mib"]), json!([18_432, null, 1024, null]));
        assert_eq!([&totals["total"]["machines"], &totals["pools"][1]["lacks"][0]], [&json!(6), &json!("machines")]);
    }
    let table = top.ask(&["totals", "--by", "pool"]).success();
    assert!(
        table.contains("short of what glue does not give: machines, memory")
            && table.contains("unknown state \"dozing\""),
        "{table}"
    );
    let roomy = top.json(&[
        "status",
        "--constraint",
        "State == \"Unclaimed\" && Cpus > 50 || GPUs_a100 == 1",
        "--attr",
        "Name",
    ]);
    assert_eq!(column(&roomy["ads"], |ad| &ad["attributes"]["Name"]), json!(["free@ce", "slot1@s1", "slot1_1@s1"]));
    assert_eq!(
        column(&top.json(&["pools", "--rank", "--group", "atlas"])["pools"], |pool| &pool["rank"]),
        json!([85.0, 56.0, 42.0, 12.0])
    );

    let of_glue = |name: &str| {
        top.get("/metrics").1.lines().any(|line| line.starts_with(&format!("supercollector_{name}{{pool=\"glue\"")))
    };
    assert_eq!(["free_cpus", "machines", "memory_bytes"].map(of_glue), [true, false, false]);
    assert!(
        top.get("/").1.contains(
            r#"<td class="number" data-label="Machines">-</td><td class="number" data-label="Cores">100</td>"#
        )
    );
    let sample = eventually(|| top.json(&["history", "--pool", "glue"])["samples"].get(0).cloned().ok_or("none yet"));
    assert_eq!([&sample["cpus"], &sample["machines"]], [&json!(100), &Value::Null]);

    for (content, cause) in [(&TORQUE[..40], "cut short"), ("Server is not responding\n\n", "no known kind")] {
        scratch.write("torque", content);
        let pool = top.pool_when("torque", |pool| pool["error"].as_str().is_some_and(|error| error.contains(cause)));
        assert_eq!([&pool["state"], &pool["total"]["cpus"]], [&json!("stale"), &json!(16)]);
    }
}

#[cfg(unix)]
#[test]
fn each_flag_runs_its_systems_commands() {
    use std::os::unix::fs::PermissionsExt;
    let (scratch, pro) = (Scratch::new(), "p\n  state = free\n  resources_available.ncpus = 7\n");
    let queue = "Queue: q\n  state_count = Queued:1 Held:0 Running:0 Exiting:0\n";
    let torque = "<Data><Node><name>t</name><state>free</state><np>5</np></Node></Data>";
    for (program, cases) in [
        ("pbsnodes", vec![("-x", torque), ("-av", pro)]),
        ("qstat", vec![("-Qf", queue)]),
        ("ldapsearch", vec![("-x -LLL -H ldap://bdii.invalid:2170 -b o=grid", GLUE)]),
    ] {
        let cases: String =
            cases.iter().map(|(words, output)| format!("'{words}') printf '%s' '{output}';;\n")).collect();
        let path = scratch.write(program, format!("#!/bin/sh\ncase \"$*\" in\n{cases}*) exit 2;; esac\n"));
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    }
    for (flags, cpus) in [(&["--torque"][..], 5), (&["--pbs"], 7), (&["--bdii", "bdii.invalid"], 100)] {
        let mut command = std::process::Command::new(crate::support::BINARY);
        command.args(["leaf", "--pool", "a"]).args(flags).env("PATH", scratch.path("") + ":/bin");
        Server::of(&mut command).live_with_cpus("a", cpus);
    }
}

#[cfg(unix)]
#[test]
fn a_server_without_nodes_is_an_empty_pool() {
    let failing = "echo 'pbsnodes: Server has no node list' >&2; exit 1";
    Server::start(&["leaf", "--pool", "a", "--exec", failing]).live_with_cpus("a", 0);
}

#[test]
fn a_listing_may_be_compressed() {
    let (scratch, mut packed) = (Scratch::new(), flate2::write::GzEncoder::new(Vec::new(), Default::default()));
    std::io::Write::write_all(&mut packed, SLURM.as_bytes()).unwrap();
    let packed = packed.finish().unwrap();
    Server::start(&["leaf", "--pool", "a", "--file", &scratch.write("nodes.gz", &packed)]).live_with_cpus("a", 64);
    for (name, content, cause) in [
        ("nodes", &packed[..], "a name that ends in .gz"),
        ("cut.gz", &packed[..packed.len() - 9], "cut short"),
        ("plain.gz", SLURM.as_bytes(), "not gzip"),
    ] {
        let leaf = Server::start(&["leaf", "--pool", "a", "--file", &scratch.write(name, content)]);
        leaf.pool_when("a", |pool| pool["error"].to_string().contains(cause));
    }
}

#[test]
fn a_node_counts_in_each_of_its_partitions_and_keeps_its_reason() {
    let node = |name, rest| format!("NodeName={name} CPUAlloc=1 CPUTot=4 RealMemory=9 State=MIXED {rest}\n");
    let nodes = node("a", "Partitions=all,gpu")
        + &node("b", "Partitions=all Reason=fan [2] is loud [root@2026-01-01T00:00:00]");
    let scratch = Scratch::new();
    let leaf = Server::start(&["leaf", "--pool", "a", "--file", &scratch.write("nodes", nodes)]);
    leaf.live_with_cpus("a", 8);
    let totals = leaf.json(&["totals", "--by", "partition"]);
    assert_eq!(column(&totals["rows"], |row| &row["by"]["partition"]), json!(["all", "gpu"]));
    assert_eq!(column(&totals["rows"], |row| &row["cpus_free"]), json!([6, 3]));
    assert_eq!([&totals["total"]["cpus"], &totals["total"]["machines"]], [8, 2]);
    let ads = leaf.json(&["status", "--constraint", "Name == \"slot1@b\"", "--attr", "Reason"]);
    assert_eq!(ads["ads"][0]["attributes"]["Reason"], "fan [2] is loud");
}
