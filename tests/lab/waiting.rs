//! Each cause of a wait in a real pool. Once the cause is removed, the real negotiator must start the job.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::condor::Condor;
use crate::support::{Server, eventually, pick};

/// A schedd would otherwise fill what is left of a slot by itself, whatever the quotas and limits.
const SETTINGS: &str = "GROUP_NAMES = a, a.x, b\nGROUP_QUOTA_a = 2\nGROUP_QUOTA_a.x = 1\nGROUP_QUOTA_b = 2\n\
                        GROUP_ACCEPT_SURPLUS_b = true\nLICENCE_LIMIT = 1\nNEGOTIATOR_UPDATE_INTERVAL = 2\n\
                        NEGOTIATOR_INTERVAL = 2\nCLAIM_PARTITIONABLE_LEFTOVERS = false\nFILESYSTEM_DOMAIN = lab.example";

struct Scene {
    pool: Condor,
    top: Server,
    _leaf: Server,
}

fn with_jobs(top: &Server, name: &str, pool: &Condor) -> Server {
    top.leaf(name, &["--condor-poll", &format!("127.0.0.1:{}", pool.port), "--condor-jobs", "--interval", "1s"])
}

/// Waits for a complete answer of one row, with this cause and count and these words.
#[track_caller]
pub fn await_cause(top: &Server, cause: &str, jobs: u64, words: &str) -> Value {
    eventually(|| {
        let mut answer = top.json(&["why"]);
        let rows: Vec<_> = answer["rows"].as_array().unwrap().iter().map(|row| pick(row, &["cause", "jobs"])).collect();
        let has_words = answer["rows"][0]["detail"].as_str().is_some_and(|detail| detail.contains(words));
        match answer["complete"] == true && rows == [json!([cause, jobs])] && has_words {
            true => Ok(answer["rows"][0].take()),
            false => Err(answer.to_string()),
        }
    })
}

#[track_caller]
fn await_statuses(pool: &Condor, wanted: &str) {
    eventually(|| {
        let listing = pool.run(&["condor_q", "-allusers", "-af", "JobStatus"]);
        (listing.code == Some(0) && listing.stdout.replace('\n', "") == wanted).then_some(()).ok_or(listing)
    });
}

impl Scene {
    fn new(version: &'static str, settings: &str) -> Self {
        let (mut pool, top) = (Condor::sized(version, 4, &[SETTINGS, settings]), Server::top(&[]));
        pool.start(&["condor_master", "-f"]);
        Self { _leaf: with_jobs(&top, "p", &pool), pool, top }
    }

    fn run(&self, line: &str) {
        self.pool.run(&line.split(' ').collect::<Vec<_>>()).success();
    }

    fn reconfigure(&self, lines: &str) {
        self.pool.configure(lines);
        self.run("condor_reconfig");
    }

    /// One of the jobs of `submit` waits, until `remedy` leaves the queue with the `statuses` that are given.
    #[track_caller]
    fn play(&self, submit: &str, (cause, words): (&str, &str), remedy: impl Fn(&str), statuses: &str) {
        self.pool.submit(&format!("accounting_group = b\n{submit}"));
        if submit.ends_with("queue 2") {
            await_statuses(&self.pool, "21");
        }
        let ids = self.pool.run(&["condor_q", "-allusers", "-af:j", "JobStatus"]).success();
        let job = ids.lines().last().and_then(|line| line.split(' ').next()).unwrap();
        // The leaf may not have read the queue since the last scene.
        let row = eventually(|| {
            let row = await_cause(&self.top, cause, 1, words);
            if row["example"] == job { Ok(row) } else { Err(row) }
        });
        eventually(|| {
            let answer = self.top.json(&["why", "--job", job]);
            (answer["rows"][0]["cause"] == cause).then_some(()).ok_or(answer)
        });
        eventually(|| {
            let rows = self.top.rows(&["totals", "--by", "cause"], &["cpus_pending"]);
            (rows[cause] == json!([row["cpus"]])).then_some(()).ok_or(rows.to_string())
        });
        remedy(job);
        await_statuses(&self.pool, statuses);
        // A job whose claim is refused at the last moment waits once more before it runs.
        eventually(|| {
            let answer = self.top.ask(&["why", "--job", job]);
            answer.stdout.contains("is running").then_some(()).ok_or(answer)
        });
        self.run("condor_rm -all");
        await_statuses(&self.pool, "");
    }
}

fn each_cause_is_named(scene: &Scene) {
    scene.play("hold = true\nqueue", ("held", "on hold"), |job| scene.run(&format!("condor_release {job}")), "2");
    let now = jiff::Timestamp::now().as_second();
    let later = format!("deferral_time = {}\ndeferral_window = 3600\nqueue", now + 9000);
    scene.play(
        &later,
        ("not_due", "another 2h"),
        |job| scene.run(&format!("condor_qedit {job} DeferralTime {now}")),
        "2",
    );
    scene.play(
        "request_memory = 9000\nqueue",
        ("no_machine_fits", "Memory"),
        |job| scene.run(&format!("condor_qedit {job} RequestMemory 100")),
        "2",
    );
    let remove_first = |job: &str| scene.run(&format!("condor_rm {}", job.replace(".1", ".0")));
    scene.play("request_cpus = 3\nqueue 2", ("machines_busy", ""), remove_first, "2");
    let more_licences = |_: &str| scene.reconfigure("LICENCE_LIMIT = 2");
    scene.play("concurrency_limits = licence\nqueue 2", ("concurrency_limit", "licence"), more_licences, "22");
    let more_quota = |_: &str| scene.reconfigure("GROUP_QUOTA_a.x = 2");
    scene.play("accounting_group = a.x\nqueue 2", ("group_quota", "a.x uses 1"), more_quota, "22");
    scene.reconfigure("MAX_JOBS_RUNNING = 1");
    scene.play("queue 2", ("schedd_limit", "MAX_JOBS_RUNNING"), |_| scene.reconfigure("MAX_JOBS_RUNNING = 9"), "22");
    scene.run("condor_off -fast -negotiator");
    eventually(|| {
        Some(scene.top.ask(&["check"]).stdout).filter(|own| !own.contains("negotiator stopped")).map_or(Ok(()), Err)
    });
    scene.play("queue", ("not_yet_matched", "negotiat"), |_| scene.run("condor_on -negotiator"), "2");

    scene.run("condor_off -fast -schedd");
    eventually(|| {
        let answer = scene.top.json(&["why"]);
        (answer["complete"] == false && answer.to_string().contains("has gone")).then_some(()).ok_or(answer.to_string())
    });
}

#[test]
fn each_cause_is_named_in_23() {
    each_cause_is_named(&Scene::new("23", "USE_SHARED_PORT = true"));
}

#[test]
fn each_cause_is_named_in_25() {
    each_cause_is_named(&Scene::new("25", ""));
}

#[test]
fn jobs_that_a_negotiator_has_seen_and_later_ones_count_once() {
    for version in crate::condor::VERSIONS {
        let scene = Scene::new(version, "");
        let submit = || {
            scene.pool.submit("request_memory = $(m)\nqueue m from (\n9000\n9001\n9000\n9001\n9000\n)");
            scene
                .pool
                .submit("request_memory = 9000\naccounting_group = b\nhold = $(h)\nqueue h from (\nfalse\ntrue\n)");
        };
        let await_counts = |wanted: Value| {
            eventually(|| {
                let answer = scene.top.json(&["why"]);
                let rows = answer["rows"].as_array().unwrap().iter().map(|row| pick(row, &["example", "jobs"]));
                let found = json!(rows.sorted_by_key(Value::to_string).collect::<Vec<_>>());
                (found == wanted).then_some(()).ok_or(found.to_string())
            })
        };
        submit();
        let sorted = ["condor_q", "-allusers", "-constraint", "AutoClusterId >= 0", "-af", "ProcId"];
        eventually(|| Some(scene.pool.run(&sorted).stdout).filter(|own| own.lines().count() < 7).map_or(Ok(()), Err));
        scene.run("condor_off -fast -negotiator");
        await_counts(json!([["1.0", 3], ["1.1", 2], ["2.0", 1], ["2.1", 1]]));
        submit();
        await_counts(json!([["1.0", 6], ["1.1", 4], ["2.0", 2], ["2.1", 2]]));
    }
}

#[test]
fn shares_are_those_of_condor_userprio() {
    for version in crate::condor::VERSIONS {
        let Scene { pool, top, _leaf } = &Scene::new(version, "");
        for (group, jobs) in [("a.x", 3), ("a", 1), ("b", 1)] {
            pool.submit(&format!("accounting_group = {group}\nqueue {jobs}"));
        }
        await_statuses(pool, "21122");
        eventually(|| {
            // Its columns are the name, the effective and the configured quota, surplus, the subtree's quota, and demand.
            let listing = pool.run(&["condor_userprio", "-quotas", "-allusers"]).stdout;
            let rows = top.json(&["shares"])["rows"].take();
            let agrees = |group: &str| {
                let cells: Vec<_> = listing.lines().map(str::split_whitespace).map(Vec::from_iter).collect();
                let cells = cells.into_iter().find(|cells| cells.first() == Some(&group))?;
                let row = rows.as_array()?.iter().find(|row| row["group"] == group)?;
                let theirs = [cells[1], cells[4]].map(|cell| cell.parse::<f64>().ok());
                (theirs == [row["own_quota"].as_f64(), row["quota"].as_f64()] && row["surplus"] == (cells[3] != "no"))
                    .then(|| pick(row, &["used", "requested"]))
            };
            let found = json!(["a", "a.x", "b"].map(agrees));
            (found == json!([[2, 4], [1, 3], [1, 1]])).then_some(()).ok_or(format!("{found}\n{rows}\n{listing}"))
        });
        eventually(|| {
            let fit = top.ask(&["fit", "--set", "AccountingGroup=\"a.x.alice\""]).success();
            fit.contains("a.x uses 1").then_some(()).ok_or(fit)
        });
    }
}

#[test]
fn a_job_is_judged_in_every_pool_that_its_schedd_reaches() {
    let top = Server::top(&[]);
    let mut away =
        Condor::sized("23", 8, &["FILESYSTEM_DOMAIN = lab.example\nDAEMON_LIST = MASTER COLLECTOR NEGOTIATOR STARTD"]);
    let mut home = Condor::sized("25", 2, &["FILESYSTEM_DOMAIN = lab.example"]);
    away.start(&["condor_master", "-f"]);
    home.start(&["condor_master", "-f"]);
    let _leaves = [with_jobs(&top, "home", &home), with_jobs(&top, "away", &away)];
    home.submit("request_cpus = 6\nqueue 3");
    await_cause(&top, "no_machine_fits", 3, "it would fit in away, which its schedd does not reach");

    home.configure(&format!("FLOCK_TO = 127.0.0.1:{}\nMIN_FLOCK_LEVEL = 1", away.port));
    home.run(&["condor_reconfig"]).success();
    await_statuses(&home, "211");
    assert_eq!(await_cause(&top, "machines_busy", 2, "away")["cpus"], 12);
    eventually(|| {
        let found = json!([
            top.json(&["totals"])["total"]["cpus_pending"],
            top.rows(&["totals", "--by", "cause"], &["jobs_idle"])["machines_busy"]
        ]);
        (found == json!([12, [2]])).then_some(()).ok_or(found.to_string())
    });
}
