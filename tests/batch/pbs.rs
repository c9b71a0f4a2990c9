//! Torque and PBS Pro.

use crate::check;

/// A node or queue of PBS or Torque, with `;` between its lines.
pub fn stanza(text: &str) -> String {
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
        ("state = offline,job-exclusive; np = 4; jobs = 0/1.s", "claimed=4 cpus_free=0"),
        ("state = job-exclusive; np = 4; jobs = 0/1.s", "cpus_claimed=4 cpus_free=0"),
        ("state = offline; np = 4; jobs = 0/1.s; note = a = b", "claimed=1 drained=3"),
        ("state = free; np = 2; status = opsys=linux,\u{a0}physmem=2097152kb\u{a0}", "memory_mib=2048"),
        (
            "state = free; np = 2; gpus = 3; gpu_status = gpu[2]=gpu_id=2;gpu_state=Shared,gpu[1]=gpu_state=Exclusive;gpu_mode=Default,gpu[0]=gpu_state=Unallocated,driver_ver=1",
            "gpus=3 gpus_claimed=2 gpus_free=1",
        ),
        ("state = free; np = 2; gpus = 2; gpu_status = gpu[0]=gpu_state=Unallocated", "gpus_free=-"),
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

pub const QUEUES: &str = "Queue: work\n    queue_type = Execution\n    total_jobs = 99\n    state_count = Transit:1 Queued:1\n\t2 Held:3 Waiting:4 Runn\n\ting:5 Exiting:1 Complete:70\n\n\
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
            "machines=1 cpus=16 cpus_claimed=11 cpus_free=5 memory_mib=2048 memory_claimed_mib=512 gpus=2 gpus_free=0 jobs_running=1",
        );
    }
}

#[test]
fn a_host_that_is_held_is_wholly_in_use() {
    let vnode = |name: &str, rest: &str| {
        stanza(&format!(
            "{name}; resources_available.host = h; resources_available.ncpus = 8; resources_available.ngpus = 1; {rest}"
        ))
    };
    for (sharing, wanted) in
        [("force_exclhost", "cpus_claimed=16 gpus_free=0"), ("default_shared", "cpus_claimed=8 gpus_free=1")]
    {
        let held = vnode("h[0]", &format!("state = job-exclusive; resources_assigned.ncpus = 1; sharing = {sharing}"));
        check(&[&(held + &vnode("h[1]", "state = free"))], wanted);
    }
}

#[test]
fn a_comment_may_hold_anything() {
    for comment in ["say \"hi\"", "two\nlines", "two\nwhole = lines?\"", "two\nlines of text\n{"] {
        let node = |name| stanza(&format!("{name}; state = free; comment = {comment}; resources_available.ncpus = 4"));
        check(&[&(node("a") + &node("b"))], "machines=2 cpus=8 odd=0");
    }
}

#[test]
fn a_server_counts_only_without_its_queues() {
    let server = stanza("Server: head; total_jobs = 900; state_count = Queued:9 Held:2 Running:5 Exiting:0 Begun:0");
    let nodes = stanza("n1; state = free; np = 4; jobs = 0/1.s");
    check(&[&server, &nodes], "jobs_running=5 jobs_idle=9 jobs_held=2 jobs_unmaterialized=0");
    check(&[&server, QUEUES, &nodes], "jobs_running=6 jobs_idle=20");
}

#[test]
fn what_is_left_of_an_array_is_unmaterialized() {
    let queue = stanza("Queue: q; state_count = Queued:1 Held:0 Running:2 Exiting:0 Begun:1");
    let array = |id: &str, state: &str, counts: &str| {
        stanza(&format!("Job Id: {id}[].s; job_state = {state}; queue = q; array_state_count = {counts}"))
    };
    let arrays = array("1", "B", "Queued:90 Running:2 Exiting:0 Expired:8") + &array("2", "Q", "Queued:10 Running:0");
    check(&[&queue], "jobs_idle=1 jobs_unmaterialized=-");
    let script = format!("Variable_List = F=() {{\nn = 1\n\nm = 2\n1|A\n{}; array_state", "\tmore\n".repeat(200));
    check(
        &[&(queue.clone() + &arrays.replace("array_state", &script.replace("; ", "    ")))],
        "jobs_unmaterialized=99 odd=0",
    );
    check(&[&(queue.replace("Begun:1", "Begun:2") + &arrays)], "jobs_unmaterialized=-");
    check(&[&(queue + &arrays)], "jobs_running=2 jobs_idle=1 jobs_unmaterialized=99");
    check(&[&arrays], "jobs_running=- jobs_unmaterialized=99");
    let others = stanza("Job Id: 1[9].s; job_state = R; queue = q") + &stanza("Job Id: 3.s; job_state = H; queue = q");
    check(&[&(arrays + &others)], "jobs_running=2 jobs_idle=1 jobs_held=1 jobs_unmaterialized=99");
}

#[test]
fn an_empty_node_list_is_no_machines() {
    for empty in ["<Data/>", "<Data></Data>\n", "pbsnodes: Server has no node list\n", r#"{"nodes": {}}"#] {
        check(&[empty], "machines=0 cpus=0 jobs_idle=-");
        check(&[empty, QUEUES], "machines=0 cpus=0 jobs_idle=20");
    }
}
