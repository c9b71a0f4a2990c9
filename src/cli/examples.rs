//! The examples at the end of each command's help.

use clap::Command;

/// Each line starts with its command.
const EXAMPLES: &str = "\
demo
demo chem.long physics.json
serve
serve --listen 0.0.0.0:9630 --tls-cert certs/server-top.example.org.crt --expect-pool chem,physics
leaf --pool chem --condor-poll cm.example.org
leaf --pool chem --upstream 127.0.0.1:9630 --condor-poll cm.example.org
leaf --pool chem --exec 'condor_status -any -long' --group-by site=GLIDEIN_Site
leaf --pool chem --condor-poll cm.example.org --metrics-dir /etc/condor/ganglia.d
leaf --pool chem --upstream 127.0.0.1:9630 --condor-poll cm.example.org --condor-jobs
leaf --pool hpc --upstream 127.0.0.1:9630 --slurm
totals --by pool --watch
totals --by home,pool
totals --by pool --sum Disk --max Memory --constraint 'State == \"Unclaimed\"'
totals --by os --constraint 'Memory >= 16384' --format json
pools
pools --rank --group group_chem
status --constraint 'GPUs > 0' --attr Machine --attr GPUs --sort -GPUs --limit 10
fit --cpus 16 --memory 64GiB --gpus 1 --require-gpus 'Capability >= 8' --set 'AcctGroup=\"group_ml\"'
fit --job-ad job.ad --by machine
why
why --user dave@example.org
why submit.example.org#3.1
shares
shares --by user --pool chem
check --pool chem
check --type Scheduler --rule 'TotalHeldJobs < 1000'
changes --since 12h
changes --since 7d --pool chem --kind machine_gone,machine_drained
history --since 7d --pool chem
history --since 2026-12-01 --until 2026-12-08 --step 1h --format csv
history --since 2026-01 --step month --by group
report --month 2026-11 --by pool,group --format csv
report --since 2026-01-01 --until 2027-01-01 --step month --time-zone Australia/Sydney
report --jobs --month last --by user
report --month last --map departments.csv --by department --rate core=0.02 --rate gpu=1.5 --rate gpu:A100=3
report --month last --by group --format html
import --pool chem /var/lib/condor/ViewHist
import --pool chem --jobs /var/lib/condor/spool/history*
import --pool hpc --jobs sacct-2025.txt --since 2025-01 --until 2026-01
backup history-2026-12-01.sqlite
amend rename-pool chem chemistry
amend erase --pool GPU --since 2026-12-01 --until 2026-12-02 --yes
forget-user alice@example.org
advertise ads.long
simulate --machines 1000 --rounds 3
cert ca
cert server top.example.org
cert pool chem
cert revoke pool-chem
token --key leaf.key --output pool.token
token --http --output http.token
completions bash
manual /usr/local/share/man/man1";

const WINDOWS_EXAMPLES: &str = "\
service install
service install --leaf chem
service start --leaf chem";

fn examples() -> impl Iterator<Item = &'static str> {
    EXAMPLES.lines().chain(WINDOWS_EXAMPLES.lines().filter(|_| cfg!(windows)))
}

pub fn with_examples(command: Command) -> Command {
    let own = examples().filter(|line| line.split(' ').next() == Some(command.get_name()));
    let lines: String = own.map(|line| format!("\n  supercollector {line}")).collect();
    command.after_help(format!("Examples:{lines}"))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn every_command_has_examples_and_all_parse() {
        let parse = |line: &str| {
            let parts = line.split('\'').zip([false, true].into_iter().cycle());
            let words =
                parts.flat_map(|(part, quoted)| if quoted { vec![part] } else { part.split_whitespace().collect() });
            let matches = Cli::command().try_get_matches_from(["supercollector"].into_iter().chain(words));
            matches.unwrap_or_else(|error| panic!("{line}: {error}")).subcommand_name().unwrap().to_owned()
        };
        let shown: Vec<_> = examples().map(parse).collect();
        assert!(Cli::command().get_subcommands().all(|command| shown.iter().any(|name| name == command.get_name())));
    }
}
