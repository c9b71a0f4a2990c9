//! A real Slurm with accounting: its finished jobs, against `sacct`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::slurm::Slurm;
use crate::support::{BINARY, Server, eventually, free_port, pick};

fn with_accounts() -> Slurm {
    let (database, daemon) = (free_port(), free_port());
    let mut slurm = Slurm::configured(&format!(
        "JobAcctGatherType=jobacct_gather/linux\nAccountingStorageType=accounting_storage/slurmdbd\n\
         AccountingStorageHost=127.0.0.1\nAccountingStoragePort={daemon}\nInclude accounts.conf"
    ));
    let (here, host) = (slurm.directory.path(""), gethostname::gethostname().into_string().unwrap());
    slurm.directory.write("accounts.conf", format!("AccountingStoragePass={here}munge\n"));
    let settings = format!(
        "AuthInfo=socket={here}munge\nDbdHost={host}\nDbdAddr=127.0.0.1\nDbdPort={daemon}\nSlurmUser=root\nPidFile={here}dbd.pid\n\
         StorageType=accounting_storage/mysql\nStorageHost=127.0.0.1\nStoragePort={database}\nStorageUser=root\n\
         CommunicationParameters=NoInAddrAny\n"
    );
    fs::set_permissions(slurm.directory.write("slurmdbd.conf", settings), PermissionsExt::from_mode(0o600)).unwrap();
    let files = format!("--no-defaults --datadir={here}db --user=root");
    slurm.run(&format!("mariadb-install-db {files} --auth-root-authentication-method=normal"));
    slurm.spawn(&format!("mariadbd {files} --port={database} --bind-address=127.0.0.1 --socket={here}db.socket"));
    slurm.spawn("slurmdbd -D");
    slurm.awaits("sh -c 'sacctmgr -i add cluster lab >/dev/null; sacctmgr -nP list cluster format=cluster'", "lab");
    slurm.boot();
    slurm
}

#[test]
fn finished_jobs_are_those_of_sacct() {
    let slurm = with_accounts();
    let top = Server::top(&[]);
    let line = format!("{BINARY} leaf --pool hpc --slurm --interval 1s --upstream {}", top.grpc);
    let _leaf = Server::of(&mut slurm.command(&line));
    for job in ["-c 2 --wrap 'srun sleep 1; srun sleep 1'", "--array 1-3 --wrap 'sleep 1'", "--wrap 'sleep 1; exit 3'"]
    {
        slurm.run(&format!("sbatch {job}"));
    }
    slurm.run(&format!("scancel {}", slurm.run("sbatch --parsable --hold --array 1-2 --wrap true")));
    slurm.awaits("sh -c 'sacct -XnP -o State | grep -c -e COMPLETED -e FAILED'", "5");
    let seconds: f64 = slurm.run("sacct -XnP -o CPUTimeRAW").lines().map(|own| own.parse::<f64>().unwrap()).sum();
    eventually(|| {
        let total = top.json(&["report", "--jobs", "--since", "1h"])["total"].take();
        let has_hours = total["job_core_hours"].as_f64().is_some_and(|hours| (hours * 3600.0 - seconds).abs() < 0.1);
        let counts = pick(&total, &["jobs_finished", "jobs_failed", "jobs_removed"]);
        (has_hours && counts == json!([7, 1, 2])).then_some(()).ok_or(total)
    });
    for listing in ["sacct -P -o JobID,Cluster,User,State,Submit,Start,End,AllocTRES", "sacct --json"] {
        let printed = slurm.run(&format!("{listing} -S now-1hours -E now --state CA,CD,F"));
        let file = slurm.directory.write("listing", printed + "\n");
        let summary = top.ask(&["import", "--pool", "hpc", "--jobs", &file]).success();
        assert!(summary.contains("Counted already: 7"), "{listing}: {summary}");
    }
}
