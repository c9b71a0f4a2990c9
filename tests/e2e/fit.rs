//! `fit`, on captured pools and on other systems' nodes. The lab tests ask real negotiators.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::{Scratch, Server, capture, pick, slot};

const COPIES: [&str; 2] = ["now", "when_empty"];
const SLURM: &str = "NodeName=s1 Arch=x86_64 CPUAlloc=8 CPUTot=64 Gres=gpu:a100:4 GresUsed=gpu:a100:1(IDX:0) OS=Linux 6.1 \
    RealMemory=65536 AllocMem=1024 State=MIXED Partitions=gpu,all AvailableFeatures=ib,avx ActiveFeatures=ib,avx\n\
    NodeName=s2 Arch=x86_64 CPUAlloc=0 CPUTot=16 OS=Linux 6.1 RealMemory=65536 AllocMem=0 State=IDLE Partitions=all\n\
    NodeName=s3 Arch=x86_64 CPUAlloc=0 CPUTot=16 OS=Linux 6.1 RealMemory=65536 AllocMem=0 State=IDLE+DRAIN Partitions=all\n";
const TORQUE: &str = "t1\n     state = free\n     np = 16\n     properties = ib\n     jobs = 0-3/1.s\n     \
    status = opsys=linux,physmem=67108864kb\n\n";
const GLUE: &str = "dn: GlueCEUniqueID=ce,o=grid\nGlueCEUniqueID: ce\nGlueCEStateStatus: Production\nGlueCEInfoTotalCPUs: 100\n\
    GlueCEStateFreeCPUs: 90\nGlueCEStateRunningJobs: 10\nGlueCEStateWaitingJobs: 80\n\n";
/// It mentions the platform, so that this host's own is not asked for.
const ANYWHERE: [&str; 2] = ["--require", "Arch =!= \"none\" && OpSys =!= \"none\""];
const JOB: &str =
    "RequestCpus = 4\nRequestMemory = 1024\nAcctGroup = \"ml\"\nRequirements = TARGET.Cpus >= RequestCpus\n";

fn machine(name: &str, free: u64, start: &str) -> String {
    let size = format!("Cpus = {free}; TotalSlotCpus = 16; Memory = 8192; TotalSlotMemory = 8192; Disk = 9000000");
    slot(
        name,
        &format!("{size}; PartitionableSlot = true; State = \"Unclaimed\"; Start = {start}; Requirements = Start"),
    )
}

fn pools(top: &Server, scratch: &Scratch, pools: &[(&str, &str, &[&str])]) -> Vec<Server> {
    let join = |&(name, text, flags): &(&str, &str, &[&str])| {
        let leaf = top.leaf(name, &[&["--file", &scratch.write(name, text)], flags].concat());
        top.pool_in(name, "live");
        leaf
    };
    pools.iter().map(join).collect()
}

fn question<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    [&["fit"], &ANYWHERE[..], flags].concat()
}

#[test]
fn the_best_pool_comes_first_and_the_others_say_why_not() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let relay = Server::top(&["--upstream", &top.grpc]);
    let (picky, busy) =
        (machine("a", 16, r#"TARGET.AcctGroup =?= "ml""#), machine("b", 4, "true") + &machine("c", 2, "true"));
    let _leaves = pools(&relay, &scratch, &[("a", &picky, &[]), ("b", &busy, &[])]);
    ["a", "b"].into_iter().for_each(|pool| drop(top.pool_in(pool, "live")));
    let answer = top.json(&question(&["--cpus", "4"]));
    assert_eq!(pick(&answer["total"], &COPIES), json!([1, 8]));
    let obstacle = |side, clause, lasting| json!([{"side": side, "clause": clause, "machines": 1, "machines_when_empty": lasting}]);
    assert_eq!(
        [0, 1].map(|row| pick(&answer["rows"][row], &["by", "obstacles"])),
        [
            json!([{"pool": "b"}, obstacle("job", "TARGET.Cpus >= RequestCpus", 0)]),
            json!([{"pool": "a"}, obstacle("machine", r#"TARGET.AcctGroup =?= "ml""#, 1)])
        ]
    );
    assert_eq!(
        top.rows(&question(&["--cpus", "4", "--set", "+AcctGroup=\"ml\"", "--by", "machine"]), &COPIES),
        json!({"a a": [4, 4], "b b": [1, 4], "b c": [0, 4]})
    );
    let table = top.ask(&question(&["--memory", "64G"])).success();
    assert!(table.contains("with 8 GiB, 2 would start") && table.contains("that it lacks: AcctGroup"), "{table}");
    assert_eq!(top.csv(&question(&["--cpus", "4"]))[1]["obstacles"], r#"machine on 1: TARGET.AcctGroup =?= "ml""#);
    assert!(top.ask(&question(&["--require", "Memroy > 1"])).success().contains("did you mean Memory?"));
}

#[test]
fn other_systems_go_by_resources_and_a_pool_that_cannot_say_is_not_zero() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let ads = machine("a", 16, "true");
    let all =
        [("slurm", SLURM, &[][..]), ("torque", TORQUE, &[]), ("glue", GLUE, &[]), ("shy", &ads, &["--totals-only"])];
    let _leaves = pools(&top, &scratch, &all);
    for (flags, slurm, torque) in [
        (&["--cpus", "8"][..], json!([9, 10]), json!([1, 2])),
        (&["--cpus", "8", "--partition", "gpu,none"], json!([7, 8]), json!([1, 2])),
        (&["--cpus", "8", "--feature", "ib"], json!([7, 8]), json!([1, 2])),
        (&["--memory", "40GiB"], json!([2, 2]), json!([1, 1])),
        (&["--gpus", "1"], json!([3, 4]), json!([null, null])),
        (&["--require-gpus", "Capability > 7"], json!([null, null]), json!([null, null])),
    ] {
        let expected = json!({"slurm": slurm, "torque": torque, "glue": [null, null], "shy": [null, null]});
        assert_eq!(top.rows(&question(flags), &COPIES), expected, "{flags:?}");
    }
    let answer = top.json(&question(&["--pool", "glue"]));
    assert_eq!([&answer["complete"], &answer["total"]["now"]], [&json!(false), &Value::Null]);
    let table = top.ask(&question(&[])).success();
    assert!(
        ["only of whole clusters", "totals", "memory in use is not known"].iter().all(|note| table.contains(note)),
        "{table}"
    );
    assert_eq!(top.ask(&question(&["--strict"])).code, Some(3));
}

#[test]
fn ads_that_were_cut_down_to_some_attributes_cannot_say() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let _leaves = pools(&top, &scratch, &[("cut", &std::fs::read_to_string(capture("rich-25")).unwrap(), &[])]);
    assert_eq!(top.rows(&question(&[]), &COPIES), json!({"cut": [null, null]}));
    assert!(top.ask(&question(&[])).success().contains("the ads are not whole"));
}

#[test]
fn a_jobs_ad_is_read_as_it_is_saved_and_over_http() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let policy = r#"TARGET.AcctGroup =?= "ml" && TARGET.ClaimId =?= undefined && TARGET.Environment =?= undefined"#;
    let _leaves = pools(&top, &scratch, &[("a", &machine("a", 16, policy), &[])]);
    let utf16: Vec<_> =
        format!("\u{feff}{JOB}").replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let with_secrets = format!("{JOB}ClaimId = \"secret\"\nEnvironment = \"KEY=secret\"\n\n");
    let dry_run = format!("Dry-Run job(s)\n{}\n.\n1 job(s) dry-run to cluster 1.\n", JOB.replace(" = ", "="));
    for content in [JOB.into(), JOB.trim().replace('\n', "\r").into(), utf16, with_secrets.into(), dry_run.into_bytes()]
    {
        assert_eq!(top.json(&["fit", "--job-ad", &scratch.write("job", content)])["total"]["now"], 4);
    }
    let mut stream = TcpStream::connect(&top.http).unwrap();
    write!(stream, "POST /api/v1/fit HTTP/1.0\r\nHost: {}\r\nContent-Length: {}\r\n\r\n{JOB}", top.http, JOB.len())
        .unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    assert!(reply.contains(r#""total":{"now":4,"#), "{reply}");
    let flags = "cpus=8&set=AcctGroup%3D%22ml%22&require=Arch+isnt+OpSys+||+true";
    assert!(top.get(&format!("/api/v1/fit?{flags}")).1.contains(r#""total":{"now":2,"#));
    assert_eq!(top.get("/api/v1/fit?memory=lots").0, 400);
}

#[test]
fn a_mistake_is_pointed_at() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    for (flags, advice) in [
        (["--cpus", "0"], "cpus must be a whole number above 0"),
        (["--gpus", "-1"], "gpus must be a whole number above 0"),
        (["--memory", "lots"], "memory must be a size"),
        (["--set", "RequestLicenses=-2"], "RequestLicenses must be a number above 0"),
        (["--set", "AcctGroup"], "NAME=EXPR"),
        (["--require", "Cpus >"], "in require: syntax error"),
        (["--set", "AcctGroup=ml"], "write text in quotes"),
        (["--by", "user"], "by pool or by machine"),
    ] {
        top.ask(&[&["fit"], &flags[..]].concat()).assert_refused(2, advice);
    }
    for (content, advice) in [
        (String::new(), "holds no ad"),
        (format!("{JOB}Rank = = 1\n"), "line 5"),
        (JOB.replace("= 4", "= 0"), "RequestCpus must be a number above 0"),
        (JOB.replace("1024", "\"much\""), "RequestMemory must be a number above 0"),
        (machine("a", 1, "true"), "no job's"),
        ("request_cpus = 4\nrequirements = true\n".into(), "condor_submit -dry-run"),
        (format!("{JOB}JobUniverse = 7\n"), "takes no slot"),
        (format!("{JOB}ClusterId = 1\n\n{JOB}ClusterId = 2\n\n"), "several clusters"),
        ("RequestCpus = 1\n".into(), "no Requirements"),
    ] {
        top.ask(&["fit", "--job-ad", &scratch.write("job", content)]).assert_refused(2, advice);
    }
}

#[test]
fn disk_is_given_out_in_the_slots_quanta_and_a_held_job_is_called_held() {
    let (top, scratch) = (Server::top(&[]), Scratch::new());
    let machine = machine("a", 16, "true").replace("\n\n", "\nDisk = 300000\nDiskQuantum = 100000\n\n");
    let _leaves = pools(&top, &scratch, &[("a", &machine, &[])]);
    let job = scratch.write("job", format!("{JOB}RequestDisk = 1\nJobStatus = 5\nHoldReason = \"no input\"\n"));
    let answer = top.json(&["fit", "--job-ad", &job]);
    assert!(
        answer["total"]["now"] == 3 && answer["pools"][0]["notes"].to_string().contains("held (no input)"),
        "{answer}"
    );
}
