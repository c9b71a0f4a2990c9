//! Asks Slurm whether `squeue` would show all jobs, since it does not say when it hides some.

use super::exec;
use super::load::{Attempt, LINE, Loaded};
use crate::batch;

const REMEDY: &str = "Slurm has PrivateData=jobs and hides other users' jobs from the leaf, so jobs are unknown; \
                      run `sacctmgr modify user USER set AdminLevel=Operator` for the leaf's user";

/// A poll in which jobs are unknown, if `line` runs `squeue` and that would hide them.
pub async fn if_hidden(line: &str, attempt: &Attempt) -> Option<Loaded> {
    let beside = start_before_squeue(line)?;
    let config = exec::output(&format!("{beside}scontrol show config")).await?;
    let ad = batch::hides_jobs(&config, &exec::output("id -u").await?)?;
    let level = exec::output(&format!("{beside}sacctmgr -n -P show user \"$(id -un)\" format=AdminLevel")).await;
    if level.is_some_and(|level| ["Operator", "Administrator"].contains(&&*level)) {
        return None;
    }
    let mut loaded = attempt.begin(LINE);
    loaded.take(&attempt.intake, Ok(&ad));
    loaded.note = Some(REMEDY.into());
    Some(loaded)
}

/// Its variables and its directory, which Slurm's other tools need too. Anything else is not ours to run again.
fn start_before_squeue(line: &str) -> Option<&str> {
    let (start, rest) = line.trim_start().split_once("squeue")?;
    let (variables, directory) = start.rsplit_once(' ').unwrap_or(("", start));
    let is_plain = start.chars().all(|letter| letter.is_alphanumeric() || " =/._-".contains(letter));
    let is_program = (directory.is_empty() || directory.ends_with('/')) && rest.starts_with(' ');
    (is_plain && is_program && variables.split_whitespace().all(|word| word.contains('='))).then_some(start)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_variables_and_a_directory_are_used_again() {
        for (line, start) in [
            ("squeue -h", Some("")),
            ("SLURM_CONF=/etc/a.conf /opt/bin/squeue --json", Some("SLURM_CONF=/etc/a.conf /opt/bin/")),
            ("sudo squeue -h", None),
            ("A=1; squeue -h", None),
            ("cat /var/squeue.txt", None),
        ] {
            assert_eq!(super::start_before_squeue(line), start, "{line}");
        }
    }
}
