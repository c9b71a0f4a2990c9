//! The output of other batch systems, one trap at a time. All these texts were written for the tests.

#![allow(clippy::disallowed_methods, reason = "only the product's core must do without a clock")]

use std::time::Instant;

use supercollector::batch::Listing;
use supercollector::query::Measures;
use supercollector::store::{Store, StoreConfig};
use supercollector::summary::{Figure, Summary};

/// Each text is a source of its own. Also returns how many items were not understood.
fn read(texts: &[&[u8]]) -> Result<(Summary, u64), String> {
    let (store, mut odd) = (Store::new(StoreConfig::default(), Instant::now()), 0);
    for (source, text) in (0..).zip(texts) {
        let mut listing = Listing::new(*text, jiff::Timestamp::now()).map_err(|error| error.to_string())?;
        let mut poll = store.begin_poll(0, Instant::now());
        while let Some(ad) = listing.next_ad().map_err(|error| error.to_string())? {
            store.stage(&mut poll, ad.map_err(|flaw| flaw.message)?).map_err(|flaw| flaw.message)?;
        }
        store.commit(source, poll);
        odd += listing.oddities().count;
    }
    Ok((store.summary(), odd))
}

/// `wanted` is like `cpus=4 gpus=- drained=2 odd=1 @atlas=3`: a figure, an unknown one, the cores in a state, items
/// not understood, and a group's running jobs. It must hold as Windows would save the texts too.
#[track_caller]
fn check(texts: &[&str], wanted: &str) {
    let as_on_windows = |text: &&str| {
        format!("\u{feff}\n{text}").replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    for saved in [
        texts.iter().map(|text| text.as_bytes().to_vec()).collect::<Vec<_>>(),
        texts.iter().map(as_on_windows).collect(),
    ] {
        let (summary, odd) = read(&saved.iter().map(Vec::as_slice).collect::<Vec<_>>()).unwrap();
        let found = wanted.split(' ').map(|pair| {
            let name = pair.split('=').next().unwrap();
            let in_state =
                summary.total().states().find(|(state, _)| state.as_str() == name).map(|(_, held)| held.cpus);
            let value = match name.strip_prefix('@') {
                Some(group) => summary.jobs_by_group.get(group).map(|jobs| jobs.running),
                None if name == "odd" => Some(odd),
                None => in_state.or_else(|| {
                    Measures::of(&summary).get(Figure::all().find(|figure| figure.name() == name).unwrap())
                }),
            };
            format!("{name}={}", value.map_or("-".into(), |value| value.to_string()))
        });
        assert_eq!(found.collect::<Vec<_>>().join(" "), wanted, "{texts:?}");
    }
}

/// A node or queue of PBS or Torque, with `;` between its lines.
fn stanza(text: &str) -> String {
    text.replace("; ", "\n     ") + "\n\n"
}

#[test]
fn torque_nodes() {
    for (node, wanted) in [
        (
            "state = free; np = 4; jobs = 0/1.s, 1/2.s, 2/2.s",
            "cpus=4 cpus_claimed=3 cpus_free=1 jobs_running=2 jobs_idle=-",
        ),
        ("state = free; np = 8; jobs = 0,3/1.s,4-6/2.s,4/3.s", "cpus_claimed=5 jobs_running=3"),
        ("state = offline,job-exclusive; np = 4; jobs = 0/1.s", "claimed=1 drained=3 cpus_free=0"),
        ("state = job-exclusive; np = 4; jobs = 0/1.s", "claimed=4 cpus_claimed=1 cpus_free=0"),
        ("state = busy; np = 4; status = state=free,jobs=7.s,ncpus=2", "owner=4 cpus_claimed=0"),
        (
            "state = down,offline; np = 1000; jobs = 0/1.s",
            "machines=0 machines_unavailable=1 cpus=0 cpus_unavailable=1000",
        ),
        ("state = free; power_state = Hibernate; np = 2", "cpus_unavailable=2"),
        (
            "state = free; np = 2; status = totmem=9437184kb,physmem=2097152kb",
            "memory_mib=2048 memory_claimed_mib=- memory_free_mib=- gpus=-",
        ),
        ("state = free; np = 2; gpus = 2; status = physmem=? 15201", "memory_mib=- cpus_free=2 gpus=2 gpus_free=-"),
        ("state = napping; np = 2", "cpus_unavailable=2 odd=1"),
    ] {
        check(&[&stanza(&format!("n1; {node}"))], wanted);
        let element =
            |line: &str| line.split_once(" = ").map(|(key, value)| format!("<{key}>{value}</{key}>")).unwrap();
        check(
            &[&format!(
                "<Data><Node><name>n1</name>{}</Node></Data>",
                node.split("; ").map(element).collect::<String>()
            )],
            wanted,
        );
    }
}

const QUEUES: &str = "Queue: work\n    queue_type = Execution\n    total_jobs = 99\n    state_count = Transit:1 Queued:1\n\t2 Held:3 Waiting:4 Runn\n\ting:5 Exiting:1 Complete:70\n\n\
    Queue: route\n    queue_type = Route\n    state_count = Transit:0 Queued:8 Held:0 Waiting:0 Running:0 Exiting:0 Begun\n\t:0 \n\n";

#[test]
fn a_node_list_and_a_queue_list_count_each_job_once() {
    let nodes = stanza("n1; state = free; np = 4; jobs = 0/1.s");
    check(&[QUEUES], "jobs_running=6 jobs_idle=20 jobs_held=3 @work=6 cpus=- machines=- odd=0");
    for texts in [&[&nodes, QUEUES][..], &[QUEUES, &nodes], &[&(nodes.clone() + QUEUES)]] {
        check(texts, "machines=1 cpus=4 jobs_running=6 jobs_idle=20");
    }
    let json = r#"{"timestamp":1,"Queue":{"q":{"state_count":"Transit:0 Queued:2 Held:1 Waiting:0 Running:3 Exiting:0 Begun:0 "}}}"#;
    check(&[json], "jobs_running=3 jobs_idle=2 jobs_held=1");
}

#[test]
fn pbs_pro_vnodes() {
    let vnode = |name, state, rest: &str| {
        stanza(&format!(
            "{name}; state = {state}; pcpus = 64; resources_available.host = h; resources_available.{rest}"
        ))
    };
    let text = vnode("h", "free", "ncpus = 0; resources_available.mem = 0b")
        + &vnode(
            "h[0]",
            "free",
            "ncpus = 8; resources_available.mem = 2gb; resources_assigned.ncpus = 3; resources_assigned.mem = 524288kb; jobs = 1.s/0, 1.s/1",
        )
        + &vnode(
            "h[1]",
            "job-exclusive",
            "ncpus = 8; resources_available.mem = @h; resources_available.ngpus = 2; resources_assigned.ncpus = 1; jobs = 1.s/0",
        );
    let json = r#"{"pbs_version":"23","nodes":{
        "h":{"state":"free","resources_available":{"host":"h","ncpus":0,"mem":"0b"},"resources_assigned":{}},
        "h[0]":{"state":"free","jobs":["1.s"],"resources_available":{"host":"h","ncpus":8,"mem":"2048mb"},"resources_assigned":{"ncpus":3,"mem":"512mb"}},
        "h[1]":{"state":"job-exclusive","jobs":["1.s"],"resources_available":{"host":"h","ncpus":8,"mem":"0kb","ngpus":2},"resources_assigned":{"ncpus":1}}}}"#;
    check(&[&(text.clone() + &stanza("new; state = state-unknown,down"))], "machines_unavailable=1 cpus=16");
    for text in [&text, json] {
        check(
            &[text],
            "machines=1 cpus=16 cpus_claimed=4 cpus_free=5 memory_mib=2048 memory_claimed_mib=512 gpus=2 gpus_free=0 jobs_running=1",
        );
    }
}

#[test]
fn slurm_nodes() {
    for (node, wanted) in [
        (
            "State=MIXED+PLANNED Partitions=a,b,c",
            "machines=1 cpus=8 cpus_claimed=2 cpus_free=6 memory_free_mib=900 gpus=0 jobs_running=-",
        ),
        ("State=MIXED+DRAIN", "claimed=2 drained=6"),
        ("State=IDLE+RESERVED", "owner=6"),
        ("State=MIXED*", "cpus=0 cpus_unavailable=8"),
        ("State=FUTURE", "machines_unavailable=0 cpus_unavailable=0 cpus=0"),
        ("State=MIXED+NOVEL", "cpus_unavailable=8 odd=1"),
        ("State=MIXED CPUEfctv=6 MemSpecLimit=200", "cpus=6 memory_mib=800"),
        ("State=MIXED MemSpecLimit=900", "cpus_free=0 cpus_stranded=6"),
        ("State=MIXED OS=Linux 6.1 #1 SMP AllocTRES= Reason=set Gres=gpu:9 by mistake", "gpus=0 cpus=8"),
        ("State=MIXED Gres=gpu:1g.5gb:7(S:0,1),gpu:a100:2,mps:400,shard:8", "gpus=9 gpus_claimed=- gpus_free=-"),
        ("State=MIXED Gres=gpu:v100:4 GresUsed=gpu:v100:3(IDX:0,2-3),mps:0", "gpus_claimed=3 gpus_free=1"),
        (
            "State=MIXED Gres=gpu:1K CfgTRES=cpu=8,gres/gpu=1K AllocTRES=cpu=2,gres/gpu=1,gres/gpu:t4=1",
            "gpus=1024 gpus_claimed=1",
        ),
    ] {
        for between in [" ", "\n   "] {
            check(
                &[&format!(
                    "NodeName=n1{between}CPUAlloc=2 CPUTot=8{between}RealMemory=1000 AllocMem=100{between}{node}\n"
                )],
                wanted,
            );
        }
    }
    for state in [
        r#""state":"mixed","state_flags":["DRAIN"],"cpus":8"#,
        r#""state":["MIXED","DRAIN"],"cpus":{"set":true,"infinite":false,"number":8}"#,
    ] {
        let node = format!(
            r#"{{"name":"n1",{state},"alloc_cpus":2,"real_memory":9,"alloc_memory":0,"gres":"gpu:2","gres_used":"gpu:1,tpu:0"}}"#
        );
        check(&[&format!(r#"{{"meta":{{}},"errors":[],"nodes":[{node}]}}"#)], "claimed=2 drained=6 gpus_claimed=1");
    }
}

#[test]
fn slurm_jobs() {
    check(
        &["1|RUNNING|4|a\n2_1|PENDING|1|a,b\n2_1|PENDING|1|b\n3|COMPLETED|1|a\n4|DREAMING|1|a\n"],
        "jobs_running=1 jobs_idle=1 jobs_held=- @a=1 odd=1",
    );
    check(
        &[
            "JOBID|STATE|CPUS|PARTITION|REASON\n1|PENDING|1|a|JobHeldUser\n2|PENDING|1|a|ReqNodeNotAvail, UnavailableNodes:sheldon\n",
        ],
        "jobs_idle=1 jobs_held=1",
    );
    check(&["JOBID|STATE|CPUS|PARTITION|REASON\n"], "jobs_running=0 jobs_held=0");
}

/// An LDIF entry, with `;` between its lines.
fn entry(text: &str) -> String {
    text.replace("; ", "\n") + "\n\n"
}

fn queue(id: &str, status: &str, waiting: u64) -> String {
    entry(&format!(
        "dn: GlueCEUniqueID={id},o=grid; GlueCEUniqueID: {id}; GlueForeignKey: GlueClusterUniqueID=c; GlueCEStateStatus: {status}; \
         GlueCEInfoTotal\n CPUs: 100; GlueCEStateFreeCPUs: 70; GlueCEStateRunningJobs: 10; GlueCEStateWaitingJobs: {waiting}"
    ))
}

#[test]
fn glue_1() {
    let (open, view) = (
        queue("a", "Production", 1),
        entry(
            "dn: GlueVOViewLocalID=v, GlueCEUniqueID=a,o=grid; GlueVOViewLocalID: v; GlueCEAccessControlBaseRule:: Vk86dm8uZXhhbXBsZS5vcmc=; GlueCEStateRunningJobs: 4",
        ),
    );
    let installed = entry(
        "dn: GlueSubClusterUniqueID=Big Nodes,GlueClusterUniqueID=c,o=grid; GlueSubClusterUniqueID: Big Nodes; GlueSubClusterLogicalCPUs: 120",
    );
    for (text, wanted) in [
        (
            open.clone() + &queue("b", "Closed", 2),
            "cpus=100 cpus_claimed=30 cpus_free=70 jobs_running=20 jobs_idle=3 jobs_held=- machines=- memory_mib=-",
        ),
        (format!("version: 1\n# a comment\n{open}{view}"), "jobs_running=10 @vo.example.org=4"),
        (open.clone() + &installed + &installed, "cpus=120 cpus_free=70 unknown=20 odd=0"),
        (open.clone() + &open.replace("o=grid", "mds-vo-name=again,o=grid"), "cpus=100 jobs_running=10"),
        (open.clone() + &queue("a", "Production", 5), "jobs_idle=1 odd=1"),
        (
            open.clone() + &queue("b", "Production", 0).replace(": 100", ": 80").replace(": 70", ": 80"),
            "cpus_claimed=30",
        ),
        (
            (open.clone() + &queue("b", "Production", 1))
                .replace("GlueCEStateStatus", "GlueCEName: long\nGlueCEStateStatus"),
            "jobs_running=10",
        ),
        (queue("a", "Production", 444_444).replace(": 100", ": 0").replace(": 10", ": 0"), "cpus=- jobs_running=-"),
        (queue("a", "Draining", 1), "drained=70 cpus_free=0"),
        (queue("a", "Closed", 1), "cpus=30 cpus_free=0 cpus_unavailable=70"),
        (queue("a", "Unknown", 1), "cpus=0 cpus_unavailable=100 jobs_running=0 odd=1"),
        (queue("a", "Production", 444_444), "cpus=100 cpus_free=- jobs_idle=- odd=1"),
    ] {
        check(&[&text], wanted);
    }
}

#[test]
fn glue_2() {
    let part = |dn: &str, rest: &str| entry(&format!("dn: {dn}GLUE2ServiceID=s,o=glue; {rest}"));
    let share = |id: &str, state: &str| {
        let own = format!(
            "GLUE2ComputingShareServingState: {state}; GLUE2ComputingShareRunningJobs: 3; GLUE2ComputingShareWaitingJobs: 2; GLUE2ComputingShareUsedSlots: 6"
        );
        part(&format!("GLUE2ShareID={id},"), &own)
            + &part(&format!("GLUE2PolicyID=p,GLUE2ShareID={id},"), &format!("GLUE2PolicyRule: VO:{id}"))
    };
    let shares = share("atlas", "production") + &share("cms", "closed");
    let environment = part(
        "GLUE2ResourceID=e,",
        "GLUE2ExecutionEnvironmentLogicalCPUs: 8; GLUE2ExecutionEnvironmentTotalInstances: 5",
    );
    let manager = part(
        "GLUE2ManagerID=m,",
        "GLUE2ComputingManagerTotalLogicalCPUs: 32; GLUE2ComputingManagerSlotsUsedByLocalJobs: 1; GLUE2ComputingManagerSlotsUsedByGridJobs: 19",
    );
    let service =
        |more: &str| part("", &format!("GLUE2ComputingServiceTotalJobs: 4; GLUE2ComputingServiceRunningJobs: 4{more}"));
    for (text, wanted) in [
        (shares.clone() + &environment, "cpus=40 cpus_claimed=12 cpus_free=28 jobs_running=6 jobs_idle=4 @atlas=3"),
        (shares.clone() + &environment + &manager, "cpus=32 cpus_claimed=20"),
        (shares.clone() + &manager + &queue("a", "Production", 1), "cpus=32"),
        (shares.clone() + &service(""), "cpus=- jobs_running=4"),
        (
            shares.clone()
                + &manager
                + &service("; GLUE2EntityCreationTime: 2020-01-01T00:00:00Z; GLUE2EntityValidity: 600"),
            "cpus=0 cpus_unavailable=32 odd=1",
        ),
    ] {
        check(&[&text], wanted);
    }
}

#[test]
fn what_is_cut_short_or_of_no_known_kind_is_refused_with_the_cause() {
    for (text, cause) in [
        ("n1\n  state = free\n  np = 1", "cut short"),
        ("n1\n  state = free\n  np = 4\n  ntype = cluster\n\nn2\n  state = free\n  np = 4\n", "cut short"),
        ("n1\n  state = free\n  np = many\n\n", "np = \"many\""),
        ("n1\n  state = <various>\n  resources_available.ncpus = 4\n\n", "pbsnodes -av"),
        ("Queue: a\n  state_count = Transit:0 Queued:1\n", "no count of running"),
        ("<Data><Node><name>n1</name><np>4</np>", "cut short"),
        ("{\"nodes\": [{\"name\": \"n1\"", "cut short"),
        ("{\"errors\": [{\"error\": \"Unable to contact\"}], \"nodes\": []}", "Unable to contact"),
        ("{\"jobs\": []}", "use squeue -o"),
        ("NodeName=n1 CPUAlloc=0 CPUTot=8\n", "no readable RealMemory"),
        ("JOBID PARTITION NAME\n1 a b\n", "is not of squeue"),
        ("7_[1-9]|PENDING|1|a\n", "--array"),
        ("dn: o=grid\nobjectClass: top\n\n", "no GlueCE"),
        ("dn: o=grid\n\nresult: 4 Size limit exceeded\n", "Size limit"),
    ] {
        let refusal = read(&[text.as_bytes()]).unwrap_err();
        assert!(refusal.contains(cause), "{text:?}: {refusal}");
    }
}
