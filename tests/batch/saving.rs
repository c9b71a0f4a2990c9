//! Listings as people save them: among other text, joined, or cut.

use crate::pbs::{QUEUES, stanza};
use crate::{check, glue, read};

/// Each has 4 cores under the name `#`.
fn node_lists() -> Vec<String> {
    let texts = [
        "MyType = \"Machine\"\nName = \"#\"\nCpus = 4\n",
        "[\n{\"MyType\": \"Machine\", \"Name\": \"#\", \"Cpus\": 4}\n]\n",
        "NodeName=# CPUAlloc=0 CPUTot=4 RealMemory=9 State=IDLE Reason=x\n",
        "NodeName=# Arch=x\n   CPUAlloc=0 CPUTot=4\n   RealMemory=9\n   State=IDLE\n",
        "{\"nodes\": [{\"name\": \"#\", \"state\": \"idle\", \"cpus\": 4, \"alloc_cpus\": 0, \"real_memory\": 9}]}\n",
        "#\n  state = free\n  np = 4\n",
        "<Data><Node><name>#</name><state>free</state><np>4</np></Node></Data>\n",
        "#\n  state = free\n  resources_available.ncpus = 4\n",
        "{\"nodes\": {\"#\": {\"state\": \"free\", \"resources_available\": {\"ncpus\": 4}}}}\n",
    ];
    texts.map(String::from).into()
}

const AROUND: [&str; 5] = [
    "[admin@head ~]$ list all\n",
    "admin@head:~$ \n",
    "Sat Dec 26 06:00:00 UTC 2026\n",
    "2026-12-26\n",
    "Warning: Permanently added 'head' (ED25519) to the list of known hosts.\n",
];

#[test]
fn text_above_and_below_is_passed_over_with_a_note() {
    let others = [
        (glue::queue("a", "Production", 1), "cpus=100"),
        (QUEUES.into(), "jobs_running=6"),
        ("1|RUNNING|1|a\n".into(), "jobs_running=1"),
    ];
    for (listing, wanted) in node_lists().iter().map(|text| (text.replace('#', "n1"), "cpus=4")).chain(others) {
        for other in AROUND {
            check(&[&format!("{other}{listing}")], &format!("{wanted} odd=1"));
            check(&[&format!("{listing}\n{}", other.trim_end())], &format!("{wanted} odd=1"));
            check(&[&format!("{listing}{other}")], wanted);
        }
    }
}

#[test]
fn any_two_listings_may_be_joined() {
    for first in node_lists() {
        for second in node_lists().into_iter().filter(|second| !(second.starts_with("MyType") && *second == first)) {
            check(&[&(first.replace('#', "a") + &second.replace('#', "b"))], "machines=2 cpus=8 odd=0");
        }
        check(&[&(first.replace('#', "a") + "1|RUNNING|1|a\n")], "cpus=4 jobs_running=1 odd=0");
        check(&[&(glue::queue("q", "Production", 1) + &first.replace('#', "a"))], "cpus=104 odd=0");
    }
}

#[test]
fn a_node_that_is_listed_twice_counts_once() {
    let node = |cores| stanza(&format!("n1; state = free; np = {cores}"));
    check(&[&(node(4) + &node(4))], "cpus=4 odd=0");
    check(&[&(node(4) + &node(8))], "cpus=8 odd=1");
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
        ("{\"pbs_version\":\"23\",\n\"nodes\":{\"a\":{\n\"comment\":\"a \"b\"\"}}}", "line 3 is not valid JSON"),
        ("{\"pbs_version\":\"23\",\"nodes\":{\"a\":{\"comment\":\"a \"b\"\"}}}", "use --pbs"),
        ("n1\n  state = free\n  np = 4\n\nn2\n", "cut short"),
        ("1|RUNNING|1|a\n2|RUNN\n3|RUNNING|1|a\n", "line 2 is not of squeue"),
        ("NodeName=n1 CPUAlloc=0 CPUTot=8 RealMemory=1 State=IDLE\nNodeNa", "cut short"),
        ("NodeName=n1 CPUAlloc=0 CPUTot=8\n", "no readable RealMemory"),
        ("JOBID PARTITION NAME\n1 a b\n", "is not of squeue"),
        ("7_[1,3,5...]|PENDING|1|a\n", "--array"),
        ("n1\n  state = free\n  np = 4\n\nn2\nOops, a warning\n  state = free\n  np = 8\n\n", "has no name above it"),
        ("pbsnodes: Server has no node list MSG=none of the nodes resolves\n", "expected a line"),
        ("CLUSTER: a\n  17 main job ann R\n", "is not of squeue"),
        ("dn: o=grid\nobjectClass: top\n\n", "no GlueCE"),
        ("dn: o=grid\n\nresult: 4 Size limit exceeded\n", "Size limit"),
    ] {
        let refusal = read(&[text.as_bytes()]).unwrap_err();
        assert!(refusal.contains(cause), "{text:?}: {refusal}");
    }
}
