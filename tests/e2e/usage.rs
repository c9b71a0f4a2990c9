//! Who uses the pools now. The truth of the three that flock is what `condor_q -global` said.

use serde_json::{Value, json};

use crate::support::{Scratch, Server, eventually, pick, repository, slot};

fn capture(pool: &str) -> String {
    std::fs::read_to_string(repository(&format!("tests/data/flocking/{pool}.long"))).unwrap()
}

fn federation(top: &Server, scratch: &Scratch, keeps: fn(&str) -> bool, flags: &[&str]) -> [Server; 3] {
    ["chem", "phys", "gpu"].map(|pool| {
        let ads: String = capture(pool).split_inclusive("\n\n").filter(|ad| keeps(ad)).collect();
        let leaf = top.leaf(pool, &[&["--file", &scratch.write(pool, ads)], flags].concat());
        top.pool_in(pool, "live");
        leaf
    })
}

/// Cores, GPUs, and running, idle and held jobs.
fn used_by(top: &Server, keys: &str) -> Value {
    top.rows(&["totals", "--by", keys], &["cpus_claimed", "gpus_claimed", "jobs_running", "jobs_idle", "jobs_held"])
}

#[test]
fn use_is_that_of_condor_q_with_or_without_dynamic_and_accounting_ads() {
    let filters: [fn(&str) -> bool; 3] =
        [|_| true, |ad| !ad.contains("SlotType = \"Dynamic\""), |ad| !ad.contains("MyType = \"Accounting\"")];
    for keeps in filters {
        let (top, scratch) = (Server::top(&[]), Scratch::new());
        let _leaves = federation(&top, &scratch, keeps, &[]);
        let by_user = json!({
            "alice@lab.example": [12, 0, 6, 0, 2], "bob@lab.example": [8, 2, 2, 5, 0], "carol@lab.example": [7, 0, 3, 0, 0],
            "dave@lab.example": [49, 3, 4, 2, 1], "eve.smith@lab.example": [1, 0, 1, 0, 0],
        });
        assert_eq!(used_by(&top, "user"), by_user);
        let by_group = json!({
            "<none>": [50, 3, 5, 2, 1], "group_chem": [12, 0, 6, 0, 2], "group_ml": [8, 2, 2, 5, 0], "group_phys.cms": [7, 0, 3, 0, 0],
        });
        assert_eq!([used_by(&top, "group"), used_by(&top, "account")], [by_group.clone(), by_group]);
        assert_eq!(used_by(&top, "home"), json!({"chem": [20, 2, 8, 5, 2], "phys": [57, 3, 8, 2, 1]}));
        assert_eq!(used_by(&top, "schedd")["submit-phys.lab.example"], json!([57, 3, 8, 2, 1]));
        let matrix = json!({"chem chem": [6], "chem gpu": [8], "chem phys": [6], "phys chem": [1], "phys gpu": [48], "phys phys": [8]});
        assert_eq!(top.rows(&["totals", "--by", "home,pool"], &["cpus_claimed"]), matrix);
        assert_eq!(top.metric("supercollector_group_claimed_cpus{"), Some(77.0));
        assert!(!top.get("/metrics").1.contains("alice"));
    }
}

#[test]
fn a_schedd_of_no_pool_is_outside_and_a_label_of_the_same_name_wins() {
    let (top, scratch) = (Server::top(&["--user-metrics"]), Scratch::new());
    let claimed = "State = \"Claimed\"; Cpus = 3; Rack = \"r1\"";
    let ads =
        slot("a", &format!("{claimed}; RemoteUser = \"=ann\"; GlobalJobId = \"Far#1.0#2\"")) + &slot("b", claimed);
    let _leaf = top.leaf("a", &["--file", &scratch.write("ads", ads), "--group-by", "account=Rack"]);
    top.pool_in("a", "live");
    let cores = |keys| top.rows(&["totals", "--by", keys], &["cpus_claimed"]);
    assert_eq!(cores("user,schedd,home"), json!({"=ann far outside": [3], "unknown unknown unknown": [3]}));
    assert_eq!(
        [cores("account"), cores("user,account")],
        [json!({"r1": [6]}), json!({"=ann r1": [3], "unknown r1": [3]})]
    );
    assert_eq!(top.metric("supercollector_user_claimed_cpus{pool=\"a\",user=\"=ann\""), Some(3.0));
    top.ask(&["totals", "--by", "home,os"]).assert_refused(2, "combine it only with pool, user");
}

#[test]
fn a_leaf_can_share_groups_but_no_users() {
    for flag in ["--totals-only", "--withhold-users"] {
        let scratch = Scratch::new();
        let top = Server::top(&["--user-metrics", "--state-dir", &scratch.path("state")]);
        let leaves = federation(&top, &scratch, |_| true, &[flag]);
        assert_eq!(used_by(&top, "user"), json!({"withheld": [77, 5, 16, 7, 3]}));
        assert_eq!(used_by(&top, "group")["group_ml"], json!([8, 2, 2, 5, 0]));
        assert_eq!(used_by(&leaves[2], "user")["bob@lab.example"][0], 8);
        eventually(|| {
            let peaks = top.rows(&["report", "--since", "1h", "--by", "user"], &["peak_cpus"]);
            (peaks == json!({"withheld": [77]})).then_some(()).ok_or(peaks)
        });
        for question in [
            &["status"][..],
            &["status", "--attr", "ChildRemoteOwner"],
            &["status", "--attr", "eval(\"Remote\" + \"User\")"],
            &["status", "--type", "Submitter", "--attr", "Name"],
            &["totals", "--by", "user,os"],
            &["check", "--rule", "AccountingGroup == 1"],
        ] {
            assert_eq!(pick(&top.json(question)["pools"][0], &["answered"]), json!([false]), "{question:?}");
        }
        assert_eq!(top.json(&["status", "--attr", "Cpus"])["complete"], flag == "--withhold-users");
    }
}

#[test]
fn slurm_gives_users_and_accounts_and_what_it_does_not_give_is_unknown() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let nodes = "NodeName=n1 CPUAlloc=6 CPUTot=8 RealMemory=9000 AllocMem=3000 State=MIXED Partitions=main\n";
    let jobs = |columns: [&str; 5]| {
        let rows = ["JOBID|STATE|CPUS|PARTITION|REASON", "1|RUNNING|4|main|None", "2|RUNNING|2|main|None"];
        let rows = rows.into_iter().chain(["3_[1-3]|PENDING|8|main|Resources", "4|PENDING|1|main|JobHeldUser"]);
        rows.zip(columns).map(|(row, more)| format!("{row}{more}\n")).collect::<String>()
    };
    let named = [
        "|USER|ACCOUNT|TRES_ALLOC",
        "|ann|bio|cpu=4,mem=1.50G",
        "|bob|bio|cpu=2,mem=1464M",
        "|ann|geo|cpu=8",
        "|bob|bio|",
    ];
    let _leaf =
        top.leaf("a", &["--file", &scratch.write("nodes", nodes), "--file", &scratch.write("jobs", jobs(named))]);
    top.pool_in("a", "live");
    let by = |keys| {
        top.rows(&["totals", "--by", keys], &["cpus_claimed", "memory_claimed_mib", "jobs_idle", "cpus_pending"])
    };
    assert_eq!(by("user,home"), json!({"ann a": [4, 1536, 3, 24], "bob a": [2, 1464, 0, 1]}));
    assert_eq!(by("account,group"), json!({"bio main": [6, 3000, 0, 1], "geo main": [0, 0, 3, 24]}));
    assert_eq!(by("pending_reason")["Resources"], json!([0, 0, 3, 24]));
    assert_eq!(top.metric("supercollector_pending_cpus{"), Some(25.0));

    scratch.write("jobs", jobs([""; 5]));
    eventually(|| Some(by("user")).filter(|rows| *rows == json!({"unknown": [6, 3000, 3, 25]})).ok_or("users stay"));
    assert_eq!(by("group")["main"], json!([6, null, 3, 25]));
}

#[test]
fn a_group_that_is_only_a_guess_is_withheld_with_the_users() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let submitter =
        |name: &str| format!("MyType = \"Submitter\"\nName = \"{name}@lab\"\nScheddName = \"s\"\nIdleJobs = 1\n\n");
    let claimed = r#"State = "Claimed"; Cpus = 3; RemoteUser = "ann@lab"; AccountingGroup = "physics.ann@lab""#;
    let ads = slot("a", claimed) + &submitter("eve.smith") + &submitter("physics.bob");
    let _leaf = top.leaf("a", &["--file", &scratch.write("ads", ads), "--withhold-users"]);
    top.pool_in("a", "live");
    let groups = top.rows(&["totals", "--by", "group"], &["cpus_claimed", "jobs_idle"]);
    assert_eq!(groups, json!({"physics": [3, 1], "withheld": [0, 1]}));
    assert!(!top.get("/metrics").1.contains("\"eve"));
}

#[test]
fn a_user_who_is_named_like_a_row_for_many_has_a_row_of_their_own() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let claim =
        |(name, cpus): (&str, u8)| slot(name, &format!(r#"State = "Claimed"; Cpus = {cpus}; RemoteUser = "{name}""#));
    let named = [("unknown", 1), ("other", 2), ("withheld", 3), ("removed", 4)].map(claim).concat();
    let ads = named + &slot("nameless", r#"State = "Claimed"; Cpus = 5"#);
    let leaf = top.leaf("a", &["--file", &scratch.write("ads", ads)]);
    top.pool_in("a", "live");
    let mut rows = json!({"unknown (name)": [1], "other (name)": [2], "withheld (name)": [3], "removed (name)": [4], "unknown": [5]});
    assert_eq!(top.rows(&["totals", "--by", "user"], &["cpus_claimed"]), rows);
    assert_eq!(top.rows(&["totals", "--by", "user", "--constraint", "Cpus > 0"], &["cpus_claimed"]), rows);
    let peaks = || top.rows(&["report", "--since", "1h", "--by", "user"], &["peak_cpus"]);
    eventually(|| Some(peaks()).filter(|peaks| *peaks != rows).map_or(Ok(()), Err));

    drop(leaf);
    top.ask(&["forget-user", "unknown"]).success();
    rows["removed"] = rows.as_object_mut().unwrap().remove("unknown (name)").unwrap();
    assert_eq!(peaks(), rows);
}
