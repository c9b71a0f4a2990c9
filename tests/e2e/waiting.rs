//! `why` and `shares`, from listings of `condor_status` and `condor_q`.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Scratch, Server, eventually, free_port, pick, slot};

fn ad(my_type: &str, rest: &str) -> String {
    format!("MyType = \"{my_type}\"\n{}\n\n", rest.replace("; ", "\n"))
}

fn job(cluster: usize, rest: &str) -> String {
    let usual = "ProcId = 0; JobUniverse = 5; JobStatus = 1; User = \"ann@x\"; RequestCpus = 1; RequestMemory = 100; \
                 RequestDisk = 1; EnteredCurrentStatus = 400; ServerTime = 1000; Cmd = \"/secret\"; Args = \"secret\"; \
                 Requirements = TARGET.Cpus >= RequestCpus && TARGET.Memory >= RequestMemory";
    ad("Job", &format!("GlobalJobId = \"s.x#{cluster}.0#1\"; ClusterId = {cluster}; {usual}; {rest}"))
}

fn machine(name: &str, left: u8, rest: &str) -> String {
    let sizes = format!("Cpus = {left}; Memory = 4000; Disk = 900; TotalSlotCpus = 8; TotalSlotMemory = 4000");
    slot(
        name,
        &format!(
            "PartitionableSlot = true; State = \"Unclaimed\"; Requirements = Start; Start = true; {sizes}; {rest}"
        ),
    )
}

/// Two cores are left, and the group `small` is at its quota.
fn scene() -> String {
    let group = |name: &str, quota: u8, used: u8| {
        let amounts = format!("EffectiveQuota = {quota}; SubtreeQuota = {quota}; WeightedResourcesUsed = {used}");
        ad("Accounting", &format!("Name = \"{name}\"; IsAccountingGroup = true; SurplusPolicy = \"no\"; {amounts}"))
    };
    let submitter =
        |name: &str, rest: &str| ad("Submitter", &format!("Name = \"{name}\"; ScheddName = \"s.x\"; {rest}"));
    [
        machine("m", 2, "OpSys = \"LINUX\""),
        ad("Scheduler", "Name = \"s.x\"; TotalIdleJobs = 5; TotalHeldJobs = 1; TotalRunningJobs = 1"),
        submitter("ann@x", "IdleJobs = 3; WeightedIdleJobs = 21; HeldJobs = 1; RunningJobs = 1"),
        submitter("small.bob@x", "IdleJobs = 1; WeightedIdleJobs = 1"),
        submitter("large.bob@x", "IdleJobs = 1; WeightedIdleJobs = 1"),
        group("small", 2, 2),
        group("large", 6, 0),
        job(1, "JobStatus = 5; HoldReason = \"cannot read /secret\""),
        job(2, "DeferralTime = 90000"),
        job(3, "RequestCpus = 16"),
        job(4, "RequestCpus = 4"),
        job(5, "User = \"bob@x\"; AccountingGroup = \"small.bob\""),
        job(6, "User = \"bob@x\"; AccountingGroup = \"large.bob\""),
        job(7, "JobStatus = 2"),
    ]
    .concat()
}

#[track_caller]
fn complete(top: &Server, flags: &[&str]) -> Value {
    eventually(|| {
        let answer = top.json(&[&["why"], flags].concat());
        if answer["complete"] == true && answer["pools"] != json!([]) { Ok(answer) } else { Err(answer.to_string()) }
    })
}

fn causes(answer: &Value) -> Value {
    answer["rows"].as_array().unwrap().iter().map(|row| pick(row, &["example", "cause"])).collect()
}

#[test]
fn each_job_has_its_cause_in_every_answer() {
    let (root, scratch) = (Server::top(&[]), Scratch::new());
    let relay = Server::top(&["--upstream", &root.grpc]);
    let _leaf = relay.leaf("p", &["--file", &scratch.write("ads", scene())]);
    let all = complete(&root, &[]);
    let named = ["held", "not_due", "no_machine_fits", "machines_busy", "group_quota", "not_yet_matched"];
    assert_eq!(causes(&all), (1..).zip(named).map(|(id, cause)| json!([format!("{id}.0"), cause])).collect::<Value>());
    assert_eq!(pick(&all["rows"][2], &["user", "cpus", "memory_mib", "schedd"]), json!(["ann@x", 16, 100, "s.x"]));
    assert!(all["rows"][2]["oldest_seconds"].as_f64() >= Some(600.0) && !all.to_string().contains("secret"), "{all}");
    assert_eq!(causes(&complete(&root, &["--user", "bob", "--group", "small"])), json!([["5.0", "group_quota"]]));
    assert_eq!(causes(&complete(&root, &["--job", "s.x#4.0"])), json!([["4.0", "machines_busy"]]));
    for (flag, value, words) in
        [("--job", "7.0", "is running"), ("--job", "8.0", "8.0"), ("--user", "anne", "did you mean ann")]
    {
        let answer = complete(&root, &[flag, value]);
        assert!(answer["rows"] == json!([]) && answer["notes"].to_string().contains(words), "{answer}");
    }

    eventually(|| {
        let rows = root.rows(&["totals", "--by", "cause"], &["jobs_idle", "cpus_pending"]);
        (pick(&rows, &named[1..]) == json!([[1, 1], [1, 16], [1, 4], [1, 1], [1, 1]]))
            .then_some(())
            .ok_or(rows.to_string())
    });
    assert_eq!(root.json(&["totals"])["total"]["cpus_pending"], 23);
    assert_eq!(root.metric("supercollector_waiting_cpus{"), Some(24.0));
    assert!(root.ask(&["check"]).stdout.contains("ann@x has 1 job that no machine would take"));
    assert!(root.get("/?view=why&user=bob").1.contains("small uses 2 cores of its quota of 2"));
    let shares = root.json(&["shares", "--group", "small"])["rows"].take();
    assert_eq!(pick(&shares[0], &["quota", "used", "surplus"]), json!([2, 2, false]));
    eventually(|| {
        let figures = ["quota_core_hours", "waiting_core_hours", "starved_hours"];
        let rows = root.rows(&["report", "--since", "1h", "--by", "group"], &figures);
        let has = |group: &str| [0, 1, 2].map(|column| rows[group][column].as_f64() > Some(0.0));
        (has("large") == [true; 3]).then_some(()).ok_or(rows.to_string())
    });
}

#[test]
fn a_queue_that_is_not_read_is_named_and_never_empty() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let schedd =
        ad("Scheduler", &format!("Name = \"s.x\"; TotalIdleJobs = 5; MyAddress = \"<127.0.0.1:{}>\"", free_port()));
    let file = scratch.write("ads", machine("m", 2, "A = 1") + &schedd);
    let [of_one_user, of_another] = [1, 2].map(|id| scratch.write(&id.to_string(), job(id, "A = 1")));
    for (flags, words) in [
        (&[][..], "--condor-jobs"),
        (&["--condor-jobs"], "s.x cannot be read"),
        (&["--file", &of_one_user], "1 of the 5 jobs"),
        (&["--file", &of_one_user, "--file", &of_another], "two sources"),
    ] {
        let _leaf = top.leaf("p", &[&["--file", &file], flags].concat());
        eventually(|| {
            let answer = top.json(&["why"]);
            (answer["complete"] == false && answer.to_string().contains(words)).then_some(()).ok_or(answer.to_string())
        });
    }
}

#[test]
fn what_a_leaf_withholds_is_in_no_answer() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let slurm = "JOBID|STATE|CPUS|PARTITION|REASON|USER|ACCOUNT\n7|PENDING|2|main|Priority|bob|a\n\
                 Account|User|RawShares|NormShares|FairShare\nroot|||0|\n a||1|1|\n  a|bob|1|1|0.5\n";
    let files = [scratch.write("ads", scene()), scratch.write("slurm", slurm)];
    let _leaves = [("p", 0, "--withhold-users"), ("q", 1, "--withhold-users"), ("r", 0, "--totals-only")]
        .map(|(pool, file, flag)| top.leaf(pool, &["--file", &files[file], flag]));
    ["p", "q", "r"].iter().for_each(|pool| drop(top.pool_in(pool, "live")));
    assert_eq!(complete(&top, &["--pool", "p"])["rows"].as_array().unwrap().len(), 6);
    assert_eq!(top.json(&["why", "--pool", "r"])["rows"], json!([]));
    for path in [
        "why",
        "why?job=5.0",
        "why?job=7&pool=q",
        "shares",
        "shares?by=user",
        "check",
        "totals?by=user,cause",
        "status?type=Accounting",
        "status?type=Holder",
    ] {
        let (status, text) = top.get(&format!("/api/v1/{path}"));
        assert!(status == 200 && !text.contains("bob") && !text.contains("ann@"), "{path}: {text}");
    }
    assert!(!top.get("/metrics").1.contains("bob"));
}

/// `why` matches a job with one slot of each class, and `fit` with every slot.
#[test]
fn causes_agree_with_fit() {
    let (mut rng, scratch) = (Rng::with_seed(7), Scratch::new());
    let policies = ["true", "TARGET.Project =?= \"a\"", "TARGET.RequestMemory < Limit", "Site != \"s1\"", "Cpus > 2"];
    let machines = (0..300).map(|number| {
        let (policy, site, limit) = (policies[rng.usize(..5)], rng.u8(..40), 1000 * rng.u32(..4));
        machine(&format!("m{number}"), rng.u8(..4), &format!("Start = {policy}; Site = \"s{site}\"; Limit = {limit}"))
    });
    let machines: String = machines.collect();
    let jobs = (1..40).map(|cluster| {
        let place = match rng.u8(..3) {
            0 => format!("TARGET.Machine == \"M{}\"", rng.u32(..330)),
            1 => format!("Site == \"s{}\" && Limit > 1500", rng.u8(..44)),
            _ => format!("regexp(\"m{}.$\", Machine)", rng.u8(..33)),
        };
        let (cpus, memory, project) = (rng.u8(1..5), rng.u32(500..4400), rng.char('a'..'c'));
        let request = format!("RequestCpus = {cpus}; RequestMemory = {memory}; Project = \"{project}\"");
        job(cluster, &format!("{request}; Requirements = {place} && Cpus >= RequestCpus && Memory >= RequestMemory"))
    });
    let jobs: Vec<_> = jobs.collect();
    let leaf = Server::start(&["leaf", "--pool", "p", "--file", &scratch.write("ads", machines + &jobs.concat())]);
    let (found, mut seen) = (causes(&complete(&leaf, &[])), std::collections::BTreeSet::new());
    for (cluster, job) in (1..).zip(&jobs) {
        let fit = leaf.json(&["fit", "--job-ad", &scratch.write("job", job)])["total"].take();
        let cause = match ["now", "when_empty"].map(|name| fit[name] != 0) {
            [true, _] => "not_yet_matched",
            [_, true] => "machines_busy",
            _ => "no_machine_fits",
        };
        assert!(found.as_array().unwrap().contains(&json!([format!("{cluster}.0"), cause])), "{job}{cause}\n{found}");
        seen.insert(cause);
    }
    assert_eq!(seen.len(), 3);
}

#[test]
fn what_a_policy_looks_at_is_read_or_the_cause_is_not_certain() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let schedd = |tag: &str| {
        let own = format!("Name = \"ann@x\"; ScheddName = \"s.x\"; IdleJobs = 1; SubmitterTag = \"{tag}\"");
        ad("Submitter", &own) + &ad("Scheduler", "Name = \"s.x\"; TotalIdleJobs = 1")
    };
    let away = |policy: &str| scratch.write("away", machine("b", 8, &format!("Start = {policy}")) + &schedd("away"));
    let home = machine("a", 8, "Start = false") + &schedd("") + &job(1, "Project = \"p\"");
    let _leaves = [("home", scratch.write("home", home)), ("away", away("TARGET.Project == \"p\""))]
        .map(|(pool, file)| top.leaf(pool, &["--file", &file]));
    top.pool_in("away", "live");
    top.pool_in("home", "live");
    assert_eq!(causes(&complete(&top, &[])), json!([["1.0", "not_yet_matched"]]));
    away("TARGET.Cmd == \"/secret\"");
    eventually(|| {
        let answer = top.json(&["why"]);
        (answer["complete"] == false && answer.to_string().contains("job's Cmd"))
            .then_some(())
            .ok_or(answer.to_string())
    });
}

#[test]
fn a_job_that_depends_on_surplus_is_told_so() {
    let scratch = Scratch::new();
    let leaf = Server::start(&[
        "leaf",
        "--pool",
        "p",
        "--file",
        &scratch.write("ads", scene().replace("\"no\"", "\"byquota\"")),
    ]);
    let detail = |job| complete(&leaf, &["--job", job])["rows"][0]["detail"].to_string();
    assert!(detail("5.0").contains("small uses 2 cores of its quota of 2, so it needs surplus"));
    assert!(detail("6.0").contains("nothing that can be seen stands in its way"));
}

#[test]
fn a_listing_of_a_few_of_the_jobs_does_not_make_the_others_vanish_from_the_sums() {
    let (scratch, top) = (Scratch::new(), Server::top(&[]));
    let ads = [
        r#"MyType = "Scheduler"; Name = "s"; TotalRunningJobs = 0; TotalIdleJobs = 9; TotalHeldJobs = 0"#,
        r#"MyType = "Submitter"; Name = "ann@x"; ScheddName = "s"; RunningJobs = 0; IdleJobs = 9; HeldJobs = 0"#,
        r#"MyType = "Job"; GlobalJobId = "s#1.0#1"; ClusterId = 1; ProcId = 0; JobStatus = 1; User = "ann@x""#,
    ];
    let ads = ads.map(|ad| ad.replace("; ", "\n") + "\n\n").concat() + &slot("n", "Cpus = 1");
    let _leaf = top.leaf("p", &["--file", &scratch.write("ads", ads)]);
    eventually(|| {
        let (why, sums) = (top.json(&["why"]), top.rows(&["totals", "--by", "cause"], &["jobs_idle"]));
        let is_named = why["complete"] == false && why["notes"].to_string().contains("has 1 of the 9 jobs");
        (is_named && sums == json!({"unknown": [9]})).then_some(()).ok_or(format!("{why} {sums}"))
    });
}
