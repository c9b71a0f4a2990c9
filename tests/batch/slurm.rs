//! Slurm.

use crate::check;

#[test]
fn slurm_nodes() {
    for (node, wanted) in [
        (
            "State=MIXED+PLANNED Partitions=a,b,c",
            "machines=1 cpus=8 cpus_claimed=2 cpus_free=6 memory_free_mib=900 gpus=0 jobs_running=-",
        ),
        ("State=MIXED BootTime=None", "cpus_free=0 cpus_refusing=6"),
        ("State=MIXED Gres=gpu:a:4,shard:a:16 GresUsed=gpu:a:1(IDX:3),shard:a:6(4/4,2/4,0/4,0/4)", "gpus_claimed=3"),
        ("State=MIXED Gres=gpu:4,mps:400 GresUsed=gpu:(null):0(IDX:N/A),mps:(null):30(IDX:0,2)", "gpus_free=2"),
        ("State=MIXED Gres=gpu:4,shard:16 GresUsed=gpu:0,shard:6", "gpus=4 gpus_free=-"),
        ("State=MIXED Gres=gpu:1,shard:4 CfgTRES=gres/gpu=1,gres/shard=4 AllocTRES=gres/shard=3", "gpus_free=0"),
        ("State=MIXED Gres=gpu:2,shard:4 CfgTRES=gres/gpu=2 AllocTRES=cpu=2", "gpus_free=-"),
        ("State=MIXED Comment=one\ntwo words\nGres=gpu:9\n{\"a\": 1}", "cpus=8 gpus=0 odd=0"),
        ("State=MIXED Gres=gpu:4,shard:16 GresUsed=gpu:1(IDX:2),shard:6(4/4,2/4,-/4,0/4)", "gpus_claimed=3"),
        ("State=MIXED Reason=hung\n   jobid 7 here\n4711|disk\nCLUSTER: b", "cpus=8 jobs_running=- odd=0"),
        ("State=MIXED Reason=a [b@c]NodeName=n2 CPUAlloc=0 CPUTot=1 RealMemory=1 State=IDLE", "cpus=9"),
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

#[test]
fn a_node_whose_gpus_cannot_be_told_hides_no_others() {
    let node = |name, used| {
        format!(
            "NodeName={name} CPUAlloc=2 CPUTot=8 RealMemory=9 State=MIXED Gres=gpu:4,shard:16 GresUsed=gpu:1,shard:{used}\n"
        )
    };
    check(&[&(node("a", 0) + &node("b", 6))], "gpus=8 gpus_claimed=1 gpus_free=3");
}

#[test]
fn every_hold_is_held() {
    for reason in ["JobHeldAdmin", "JobHoldMaxRequeue", "job requeued in held state", "launch_failed_requeued_held"] {
        check(&[&format!("1|PENDING|1|a|{reason}\n2|PENDING|1|a|QOSUsageThreshold\n")], "jobs_idle=1 jobs_held=1");
    }
}

#[test]
fn jobs_of_several_clusters_and_of_arrays() {
    let cluster = |name| format!("CLUSTER: {name}\nJOBID|STATE|CPUS|PARTITION|REASON\n1|RUNNING|1|a|None\n\n");
    check(&[&(cluster("east") + &cluster("west"))], "jobs_running=2 odd=0");
    check(&[&cluster("east"), &cluster("west")], "jobs_running=2");
    check(&["1|RUNNING|1|a|None\n1|RUNNING|1|b|None\n"], "jobs_running=1 odd=1");
    check(&["7_[1-9:2,20%2]|PENDING|1|a|Priority\n"], "jobs_idle=6");
}

#[test]
fn jobs_in_json() {
    for (job, wanted) in [
        (r#""job_state":"RUNNING""#, "jobs_running=1 @a=1"),
        (r#""job_state":["CANCELLED","COMPLETING"]"#, "jobs_running=1"),
        (r#""job_state":["COMPLETED"]"#, "jobs_running=0 odd=0"),
        (r#""job_state":["PENDING","REQUEUE_HOLD"]"#, "jobs_held=1"),
        (r#""job_state":["PENDING"],"hold":true"#, "jobs_held=1"),
        (r#""job_state":["PENDING"],"array_task_string":"3-10%2""#, "jobs_idle=8"),
        (r#""job_state":["PENDING"],"array_task_string":"1,3,5,...""#, "jobs_idle=- jobs_running=0 odd=1"),
    ] {
        check(&[&format!(r#"{{"jobs":[{{"job_id":1,"partition":"a","state_reason":"None",{job}}}]}}"#)], wanted);
    }
    check(&[r#"{"jobs":[]}"#], "jobs_running=0 cpus=-");
}

#[test]
fn a_cluster_scaled_to_zero() {
    for empty in ["No nodes in the system\n", r#"{"nodes":[]}"#] {
        check(&[empty, "1|PENDING|1|a|None\n"], "machines=0 cpus=0 jobs_idle=1");
    }
}
