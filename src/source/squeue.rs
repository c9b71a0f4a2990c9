//! Asks Slurm whether `squeue` would show all jobs, since it does not say when it hides some.

use super::exec;
use super::load::{Attempt, LINE, Loaded};
use crate::batch;

const REMEDY: &str = "Slurm has PrivateData=jobs and hides other users' jobs from the leaf, so jobs are unknown; \
                      run `sacctmgr modify user USER set AdminLevel=Operator` for the leaf's user";

const UNCHECKED: &str =
    "`scontrol show config` failed, so it is not known whether PrivateData hides jobs from the leaf";

/// Runs `line`, unless it is a `squeue` that would hide jobs. `last_note` is that of the poll before.
pub async fn read(line: &str, last_note: Option<String>, attempt: Attempt) -> Result<Loaded, String> {
    let Some(beside) = start_before_squeue(line) else { return exec::read(line, attempt).await };
    match hides_jobs(beside).await {
        Some(false) => exec::read(line, attempt).await,
        None if last_note.as_deref() != Some(REMEDY) => {
            exec::read(line, attempt).await.map(|loaded| loaded.noting(UNCHECKED))
        }
        Some(true) | None => {
            let mut loaded = attempt.begin(LINE);
            loaded.take(&attempt.intake, batch::unseen_queue().as_ref().map_err(Clone::clone));
            Ok(loaded.noting(REMEDY))
        }
    }
}

/// None if that cannot be found out.
async fn hides_jobs(beside: &str) -> Option<bool> {
    let user_id = exec::output("id -u").await?;
    if user_id == "0" || !batch::hides_jobs(&exec::output(&format!("{beside}scontrol show config")).await?, &user_id) {
        return Some(false);
    }
    let level = exec::output(&format!("{beside}sacctmgr -n -P show user \"$(id -un)\" format=AdminLevel")).await;
    Some(!level.is_some_and(|level| ["Operator", "Administrator"].contains(&&*level)))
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
