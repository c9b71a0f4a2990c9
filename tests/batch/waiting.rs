//! The reasons and shares of other systems.

use crate::pbs::stanza;
use crate::stored;

/// Each row in words, and whether anything is said to be missing.
fn waiting(text: &str) -> (Vec<String>, bool) {
    let found = stored(&[text.as_bytes()]).unwrap().0.foreign_jobs(&Default::default(), 1000);
    let rows = found.rows.iter().map(|row| format!("{} {} {} {:?}", row.user, row.cause.as_str(), row.jobs, row.cpus));
    let mut rows: Vec<_> = rows.collect();
    rows.sort();
    (rows, !found.news.is_empty())
}

#[test]
fn slurms_reasons_have_their_causes() {
    for (reason, cause) in [
        ("JobHeldAdmin", "held"),
        ("launch failed requeued held", "held"),
        ("(DependencyNeverSatisfied)", "not_due"),
        ("ReqNodeNotAvail, UnavailableNodes:held1", "no_machine_fits"),
        ("QOSMaxWallDurationPerJobLimit", "no_machine_fits"),
        ("ReqNodeNotAvail, Reserved for maintenance", "not_due"),
        ("Priority", "machines_busy"),
        ("AssocGrpCpuLimit", "group_quota"),
        ("QOSMaxCpuPerUserLimit", "group_quota"),
        ("Licenses", "concurrency_limit"),
        ("None", "not_yet_matched"),
    ] {
        let text = format!("JOBID|STATE|CPUS|PARTITION|REASON|USER\n7_[1-3]|PENDING|2|main|{reason}|ann\n");
        assert_eq!(waiting(&text), (vec![format!("ann {cause} 3 Some(6)")], false), "{reason}");
    }
    assert_eq!(waiting("7|PENDING|2|main\n"), (vec![], true));
}

#[test]
fn pbs_gives_its_users_and_its_reasons() {
    let job = |id: u8, rest: &str| {
        stanza(&format!(
            "Job Id: {id}.s; Job_Owner = u{id}@host; queue = q; Resource_List.ncpus = 4; job_state = {rest}"
        ))
    };
    let jobs = [
        job(1, "H; Hold_Types = u"),
        job(2, "H; Hold_Types = s; depend = afterok:1.s@s"),
        job(3, "W"),
        job(4, "Q; comment = Can Never Run: Insufficient amount of resource: ncpus (R: 4 A: 2 T: 2)"),
        job(5, "Q; comment = Not Running: Insufficient amount of reso\n\turce: ncpus"),
        job(6, "Q; comment = Not Running: User has reached queue q running job limit."),
        job(7, "Q; comment = Not Running: Insufficient amount of server resource: toy"),
        job(8, "Q"),
        job(9, "R; exec_vnode = (n1:ncpus=4)"),
    ]
    .concat();
    let causes = "held not_due not_due no_machine_fits machines_busy group_quota concurrency_limit not_yet_matched";
    let wanted: Vec<_> = (1..).zip(causes.split(' ')).map(|(id, cause)| format!("u{id} {cause} 1 Some(4)")).collect();
    let queue = |idle: u8| stanza(&format!("Queue: q; state_count = Queued:{idle} Held:2 Running:1 Exiting:0 Begun:0"));
    assert_eq!(waiting(&(queue(5) + &jobs)), (wanted.clone(), false));
    // The server shows the leaf only some of its jobs.
    assert_eq!(waiting(&(queue(50) + &jobs)), (wanted, true));
    let pending = |idle| stored(&[(queue(idle) + &jobs).as_bytes()]).unwrap().0.summary().usage.pending_cpus;
    assert_eq!([pending(5), pending(50)], [Some(32), None]);
}

#[test]
fn sshare_gives_each_account_its_part_of_the_cores() {
    let quotas = |rows: &str| {
        let nodes = "NodeName=n CPUAlloc=0 CPUTot=100 RealMemory=1 AllocMem=0 State=IDLE Partitions=p\n";
        let text =
            format!("Account|User|RawShares|NormShares|RawUsage|EffectvUsage|FairShare\nroot|||0.000000|0|1|\n{rows}");
        let (store, odd) = stored(&[nodes.as_bytes(), text.as_bytes()]).unwrap();
        let in_words = |amount: Option<f64>| amount.map_or("-".into(), |amount| format!("{amount:.0}"));
        let shares = store.shares(false).into_iter();
        let shares = shares.map(|own| format!("{} {}/{}", own.group, in_words(own.own_quota), in_words(own.quota)));
        (shares.collect::<Vec<_>>().join(", "), odd)
    };
    let tree = |of_ann: &str, of_lab: &str| {
        format!(" a||3|0.750000|0|0|\n  a|ann|1|{of_ann}|0|0|0.5\n  lab||2|{of_lab}|0|0|\n b||1|0.250000|0|0|\n")
    };
    // The two algorithms normalise in different ways.
    for rows in [tree("0.333333", "0.666667"), tree("0.250000", "0.500000")] {
        assert_eq!(quotas(&rows), ("a 25/75, b 25/25, lab 50/50, root 0/0".into(), 0));
    }
    let handed_up = " a||parent|0.000000|0|0|\n  lab||3|0.750000|0|0|\n b||1|0.250000|0|0|\n";
    assert_eq!(quotas(handed_up), ("a 0/75, b 25/25, lab 75/75, root 0/0".into(), 0));
    assert_eq!(quotas(" b||1|0.250000|0|0|\n"), ("b -/-, root -/-".into(), 1));
}
