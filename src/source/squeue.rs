//! Asks Slurm whether `squeue` would show all jobs, since it does not say when it hides some.

use super::command::{CommandLine, Program};
use super::exec;
use super::load::{Attempt, LINE, Loaded};
use crate::batch;

const REMEDY: &str = "Slurm has PrivateData=jobs and hides other users' jobs from the leaf, so jobs are unknown; \
                      run `sacctmgr modify user USER set AdminLevel=Operator` for the leaf's user";

const UNCHECKED: &str =
    "`scontrol show config` failed, so it is not known whether PrivateData hides jobs from the leaf";

/// Runs `line`, unless it is a `squeue` that would hide jobs. `last_note` is that of the poll before.
pub async fn read(line: &CommandLine, last_note: Option<String>, attempt: Attempt) -> Result<Loaded, String> {
    let Some(squeue) = squeue_in(line) else { return exec::read(line, attempt).await };
    match hides_jobs(&squeue).await {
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
async fn hides_jobs(squeue: &Program) -> Option<bool> {
    let beside = |tool: &str, arguments: &[&str]| Program {
        variables: squeue.variables.clone(),
        ..Program::new(&format!("{}{tool}", squeue.path.trim_end_matches("squeue")), arguments)
    };
    let user_id = exec::output(&Program::new("id", &["-u"])).await?;
    if user_id == "0" || !batch::hides_jobs(&exec::output(&beside("scontrol", &["show", "config"])).await?, &user_id) {
        return Some(false);
    }
    let user = exec::output(&Program::new("id", &["-un"])).await.unwrap_or(user_id);
    let level = exec::output(&beside("sacctmgr", &["-n", "-P", "show", "user", &user, "format=AdminLevel"])).await;
    Some(!level.is_some_and(|level| ["Operator", "Administrator"].contains(&&*level)))
}

/// With its variables and its directory, which Slurm's other tools need too. Anything else is not ours to run again.
fn squeue_in(line: &CommandLine) -> Option<Program> {
    let line = match line {
        CommandLine::Shell(line) => line,
        CommandLine::Program(program) if program.path == "squeue" => return Some(program.clone()),
        _ => return None,
    };
    let (start, rest) = line.trim_start().split_once("squeue")?;
    let (variables, directory) = start.rsplit_once(' ').unwrap_or(("", start));
    let is_plain = start.chars().all(|letter| letter.is_alphanumeric() || " =/._-".contains(letter));
    let is_program = (directory.is_empty() || directory.ends_with('/')) && rest.starts_with(' ');
    let variable = |word: &str| word.split_once('=').map(|(name, value)| (name.into(), value.into()));
    let variables = variables.split_whitespace().map(variable).collect::<Option<_>>()?;
    (is_plain && is_program).then(|| Program { variables, path: format!("{directory}squeue"), arguments: Vec::new() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_variables_and_a_directory_are_used_again() {
        let variables = vec![("SLURM_CONF".into(), "/etc/a.conf".into())];
        for (line, found) in [
            ("squeue -h", Some(Program::new("squeue", &[]))),
            (
                "SLURM_CONF=/etc/a.conf /opt/bin/squeue --json",
                Some(Program { variables, ..Program::new("/opt/bin/squeue", &[]) }),
            ),
            ("sudo squeue -h", None),
            ("A=1; squeue -h", None),
            ("cat /var/squeue.txt", None),
        ] {
            assert_eq!(squeue_in(&CommandLine::Shell(line.into())), found, "{line}");
        }
    }
}
