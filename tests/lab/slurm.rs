//! A real Slurm on loopback: three nodes on this host, in two partitions that overlap.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::accounts::Account;
use crate::condor::Condor;
use crate::setups::{await_total, polled};
use crate::support::{BINARY, Daemon, Outcome, Scratch, Server, eventually, free_port, pick};
use crate::waiting::await_cause;

pub struct Slurm {
    daemons: Vec<Daemon>,
    pub directory: Scratch,
}

impl Slurm {
    pub fn start(settings: &str) -> Self {
        let mut slurm = Self::configured(settings);
        slurm.boot();
        slurm
    }

    /// Only munge runs yet.
    pub fn configured(settings: &str) -> Self {
        let directory = Scratch::new();
        fs::set_permissions(directory.path(""), PermissionsExt::from_mode(0o755)).unwrap();
        let (here, host) = (directory.path(""), gethostname::gethostname().into_string().unwrap());
        let node = |name| {
            format!(
                "NodeName={name} NodeHostname={host} NodeAddr=127.0.0.1 Port={} CPUs=4 RealMemory=1000 {}\n",
                free_port(),
                if name == "n1" { "Gres=gpu:toy:2" } else { "" }
            )
        };
        let config = format!(
            "{settings}\nClusterName=lab\nSlurmctldHost={host}(127.0.0.1)\nSlurmctldPort={}\nAuthInfo=socket={here}munge\nSlurmUser=root\n\
             CommunicationParameters=NoCtldInAddrAny,NoInAddrAny\nStateSaveLocation={here}state\nSlurmdSpoolDir={here}spool-%n\n\
             SlurmctldPidFile={here}ctld.pid\nSlurmdPidFile={here}%n.pid\nProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\n\
             SelectType=select/cons_tres\nSelectTypeParameters=CR_CPU_Memory\nDefMemPerCPU=100\nSlurmdParameters=config_overrides\n\
             GresTypes=gpu\nMailProg=/bin/true\n{}PartitionName=all Nodes=n[1-3] Default=YES\nPartitionName=some Nodes=n[1-2]\n",
            free_port(),
            ["n1", "n2", "n3"].map(node).concat(),
        );
        directory.write("slurm.conf", config);
        directory.write(
            "gres.conf",
            "NodeName=n1 Name=gpu Type=toy File=/dev/zero\nNodeName=n1 Name=gpu Type=toy File=/dev/full\n",
        );
        let mut slurm = Self { daemons: Vec::new(), directory };
        slurm.run(&format!("mungekey -c -k {here}key"));
        slurm.spawn(&format!(
            "munged -F -f --key-file={here}key --socket={here}munge --pid-file={here}munge.pid --seed-file={here}seed"
        ));
        eventually(|| fs::metadata(format!("{here}munge")));
        slurm
    }

    pub fn boot(&mut self) {
        ["slurmctld -D", "slurmd -D -N n1", "slurmd -D -N n2", "slurmd -D -N n3"]
            .into_iter()
            .for_each(|line| self.spawn(line));
        self.awaits("sinfo -h -p all -o %D,%T", "3,idle");
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new("sh");
        command
            .args(["-c", &format!("exec {line}")])
            .env("SLURM_CONF", self.directory.path("slurm.conf"))
            .current_dir(self.directory.path(""));
        command
    }

    pub fn spawn(&mut self, line: &str) {
        self.daemons.push(Daemon::start(&mut self.command(line)));
    }

    pub fn run(&self, line: &str) -> String {
        Outcome::of(&mut self.command(line)).success().trim().to_owned()
    }

    pub fn awaits(&self, line: &str, wanted: &str) {
        let logs = || self.daemons.iter().map(Daemon::log).collect::<String>();
        eventually(|| {
            Some(Outcome::of(&mut self.command(line)))
                .filter(|found| found.stdout.trim() != wanted)
                .map_or(Ok(()), |found| Err((found, logs())))
        });
    }

    fn count(&self, state: &str) -> usize {
        self.run(&format!("squeue -h -r -t {state}")).lines().count()
    }
}

impl Drop for Slurm {
    fn drop(&mut self) {
        for user in ["root", "nobody"] {
            let _ = self.command(&format!("scancel -u {user}")).status();
        }
        if !std::thread::panicking() {
            self.awaits("squeue -h", "");
        }
    }
}

#[test]
fn totals_are_those_of_sinfo_and_squeue() {
    let slurm = Slurm::start("");
    let leaf =
        |flags: &str| Server::of(&mut slurm.command(&format!("{BINARY} leaf --pool hpc --interval 500ms {flags}")));
    let leaves = [leaf("--slurm"), leaf("--exec 'scontrol -d show nodes' --exec \"squeue -h -r -o '%i|%T|%C|%P|%r'\"")];
    leaves[0].pool_when("hpc", |pool| pool["total"]["cpus_free"] == 12 && pool["total"]["jobs_running"] == 0);
    for flags in
        ["-w n1 -c 3 --gres=gpu:1", "-w n2 -c 2 -p some", "-w n3 -c 1", "-w n1 -c 4 --array=1-3 -p all,some", "--hold"]
    {
        slurm.run(&format!("sbatch {flags} --wrap 'sleep 300'"));
    }
    slurm.awaits("squeue -h -t R -o %t", "R\nR\nR");
    slurm.run("scontrol update NodeName=n3 State=DRAIN Reason='State=DOWN is planned'");
    let cores: Vec<u64> = slurm.run("sinfo -h -o %C").split('/').map(|number| number.parse().unwrap()).collect();
    assert_eq!(cores, [6, 3, 3, 12]);
    let wanted =
        json!([3, cores[0], cores[1], cores[2], cores[3], 600, 2, 1, slurm.count("R"), slurm.count("PD") - 1, 1]);
    for leaf in &leaves {
        eventually(|| {
            let total = leaf.json(&["totals"])["total"].take();
            let names = "machines cpus_claimed cpus_free cpus_by_state/drained cpus memory_claimed_mib gpus gpus_claimed jobs_running jobs_idle jobs_held";
            let found: Vec<_> = names.split(' ').map(|name| total.pointer(&format!("/{name}"))).collect();
            (json!(found) == wanted).then_some(()).ok_or(format!("{} is not {wanted}", json!(found)))
        });
    }
    let figures = ["cpus_claimed", "memory_claimed_mib", "jobs_running", "cpus_pending"];
    assert_eq!(leaves[0].rows(&["totals", "--by", "user"], &figures)["root"], json!([6, 600, 3, 13]));
    assert_eq!(leaves[0].rows(&["totals", "--by", "pending_reason"], &figures)["JobHeldUser"], json!([0, 0, 0, 1]));
}

#[test]
fn partitions_overlap_and_a_requeued_job_is_held() {
    let slurm = Slurm::start("");
    let job = slurm.run("sbatch --parsable -w n1 -c 3 --wrap 'sleep 300'");
    slurm.awaits("squeue -h -o %T", "RUNNING");
    slurm.run("scontrol update NodeName=n3 State=DRAIN Reason='fan is loud' Comment='two\nlines'");
    let leaf = Server::of(&mut slurm.command(&format!("{BINARY} leaf --pool hpc --slurm")));
    leaf.pool_when("hpc", |pool| pool["total"]["jobs_running"] == 1 && pool["notes"] == json!([]));
    let rows = leaf.json(&["totals", "--by", "partition"])["rows"].take();
    let in_words = |row: &Value| {
        let (name, drained) = (row["by"]["partition"].as_str().unwrap(), row["cpus_by_state"]["drained"].as_u64());
        format!("{name} {}/{}/{}/{}", row["cpus_claimed"], row["cpus_free"], drained.unwrap_or_default(), row["cpus"])
    };
    let found: Vec<_> = rows.as_array().unwrap().iter().map(in_words).collect();
    assert_eq!(found.join("\n"), slurm.run("sinfo -h -o '%R %C'"));
    let drained = leaf.json(&["status", "--constraint", "State == \"Drained\"", "--attr", "Reason"]);
    assert_eq!(drained["ads"][0]["attributes"]["Reason"], "fan is loud");

    slurm.run(&format!("scontrol requeuehold {job}"));
    slurm.awaits("squeue -h -o %T", "PENDING");
    leaf.pool_when("hpc", |pool| pick(&pool["total"], &["jobs_running", "jobs_idle", "jobs_held"]) == json!([0, 0, 1]));

    slurm.run("scontrol update PartitionName=all Nodes=n1,n3");
    slurm.run("scontrol delete PartitionName=some");
    leaf.pool_when("hpc", |pool| pool["total"]["cpus_free"] == 4 && pool["total"]["cpus_refusing"] == 4);
}

#[test]
fn private_jobs_are_unknown_to_a_leaf_that_may_not_see_them() {
    let slurm = Slurm::start("PrivateData=jobs");
    slurm.run("sbatch --hold --wrap true");
    // The build's own directory may be closed to other users.
    let binary = slurm.directory.path("supercollector");
    fs::copy(BINARY, &binary).unwrap();
    let leaf = |user: u32| {
        let as_user = format!("setpriv --reuid {user} --regid {user} --clear-groups");
        Server::of(&mut slurm.command(&format!("{as_user} {binary} leaf --pool hpc --slurm")))
    };
    let of_root = leaf(0);
    of_root.pool_when("hpc", |pool| pool["total"]["jobs_held"] == 1);
    Account::nobody().assert_reads(&of_root, false);
    let pool = leaf(65534).live_with_cpus("hpc", 12);
    assert_eq!(pick(&pool["total"], &["jobs_running", "jobs_idle", "jobs_held"]), json!([null, null, null]));
    assert!(pool["notes"].to_string().contains("AdminLevel=Operator"), "{pool}");
}

#[test]
fn a_completing_job_and_shared_cores_take_nothing_from_another_user() {
    let slurm = Slurm::start("KillWait=100");
    slurm.run("scontrol update PartitionName=some OverSubscribe=FORCE:2");
    let submit = |flags: &str| slurm.run(&format!("sbatch --parsable -o /dev/null {flags}"));
    submit("--uid nobody -w n3 -c 4 --wrap 'sleep 300'");
    (0..2).for_each(|_| drop(submit("-p some -w n2 -c 4 --wrap 'sleep 300'")));
    let stubborn = submit(r#"-w n1 -c 3 --wrap 'trap "" TERM; touch begun; until [ -e done ]; do sleep 1; done'"#);
    slurm.awaits("squeue -h -o %t", "R\nR\nR\nR");
    eventually(|| fs::metadata(slurm.directory.path("begun")));
    slurm.run(&format!("scancel {stubborn}"));
    slurm.awaits("squeue -h -t CG -o %C", "3");

    let leaf = Server::of(&mut slurm.command(&format!("{BINARY} leaf --pool hpc --slurm")));
    let in_use: u64 = slurm.run("sinfo -h -o %C").split('/').next().unwrap().parse().unwrap();
    assert_eq!(leaf.pool_in("hpc", "live")["total"]["cpus_claimed"], in_use);
    let users = leaf.rows(&["totals", "--by", "user"], &["cpus_claimed"]);
    slurm.directory.write("done", "");
    assert_eq!((in_use, users), (8, json!({"nobody": [4], "root": [4]})));
}

#[test]
fn a_startd_inside_a_job_adds_no_hardware() {
    let (slurm, top) = (Slurm::start(""), Server::top(&[]));
    slurm.run("scontrol update NodeName=n1 NodeHostName=n1.lab.example");
    let mut overlay = Condor::sized("25", 3, &["DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD"]);
    overlay.start(&["condor_master", "-f"]);
    let startd =
        format!("exec {} env _CONDOR_NETWORK_HOSTNAME=n1.lab.example condor_startd -f", overlay.shell_prefix());
    slurm.run(&format!("sbatch -w n1 -c 3 --mem 900 -o /dev/null --wrap \"{startd}\""));
    overlay.submit("request_cpus = 2\nshould_transfer_files = yes\nqueue");
    let site = format!("{BINARY} leaf --pool site --slurm --upstream {}", top.grpc);
    let _leaves = [Server::of(&mut slurm.command(&site)), polled(&top, "overlay", &overlay)];
    top.pool_when("overlay", |pool| pick(&pool["total"], &["cpus", "cpus_claimed"]) == json!([3, 2]));

    assert_eq!(slurm.run("sinfo -h -o %C"), "3/9/0/12");
    await_total(&top, &["machines", "cpus", "cpus_claimed", "cpus_free"], json!([3, 12, 3, 9]));
    eventually(|| {
        let rows = top.rows(&["report", "--since", "1h", "--by", "user"], &["core_hours", "pilot_core_hours"]);
        let hours = |user: &str, column: usize| rows[user][column].as_f64().unwrap_or_default();
        let is_apart = hours("alice@lab.example", 1) > 5.0 * hours("alice@lab.example", 0) && hours("root", 1) == 0.0;
        (is_apart && hours("root", 0) > 0.0).then_some(()).ok_or(rows.to_string())
    });
    overlay.run(&["condor_rm", "-all"]).success();
}

#[test]
fn the_commonest_reasons_have_their_causes() {
    let slurm = Slurm::start("Licenses=toy:1\nSchedulerParameters=sched_interval=1,batch_sched_delay=0");
    let leaf = Server::of(&mut slurm.command(&format!("{BINARY} leaf --pool hpc --slurm --interval 500ms")));
    let submit = |flags: &str| slurm.run(&format!("sbatch --parsable -o /dev/null {flags} --wrap 'sleep 300'"));
    let first = submit("-w n1 -c 4 -L toy");
    slurm.awaits("squeue -h -o %t", "R");
    slurm.run("scontrol update PartitionName=some MaxTime=10");
    for (flags, cause, reason, remedy) in [
        ("--hold", "held", "JobHeldUser", "scontrol release JOB"),
        ("--begin now+1day", "not_due", "BeginTime", "scontrol update JobId=JOB StartTime=now"),
        (&format!("-d afterany:{first}"), "not_due", "Dependency", "scontrol update JobId=JOB Dependency="),
        ("-p some -t 20", "no_machine_fits", "PartitionTimeLimit", "scontrol update JobId=JOB TimeLimit=5"),
        ("-L toy", "concurrency_limit", "Licenses", "scontrol update JobId=JOB Licenses="),
        ("-w n1", "machines_busy", "Resources", &format!("scancel {first}")),
    ] {
        let job = submit(&format!("-c 2 --mem 300 {flags}"));
        let row = await_cause(&leaf, cause, 1, reason);
        assert_eq!(pick(&row, &["example", "user", "cpus", "memory_mib", "gpus"]), json!([job, "root", 2, 300, 0]));
        assert!(row["oldest_seconds"].as_f64().is_some_and(|seconds| seconds < 1000.0), "{row}");
        slurm.run(&remedy.replace("JOB", &job));
        slurm.awaits(&format!("squeue -h -j {job} -o %t"), "R");
        eventually(|| {
            Some(leaf.ask(&["why", "--job", &job]).stdout).filter(|own| !own.contains("is running")).map_or(Ok(()), Err)
        });
        slurm.run(&format!("scancel {job}"));
    }
}
