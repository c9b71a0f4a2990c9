//! Asks Slurm what it keeps private, since its tools do not say when they hide something.

use super::command::{CommandLine, Program};
use super::exec;
use super::load::{Attempt, LINE, Loaded};
use crate::leaf::batch;

const REMEDY: &str = "Slurm has PrivateData=jobs and hides other users' jobs from the leaf, so jobs are unknown; \
                      run `sacctmgr modify user USER set AdminLevel=Operator` for the leaf's user";

const UNCHECKED: &str =
    "`scontrol show config` failed, so it is not known whether PrivateData hides jobs from the leaf";

const TOOLS: [&str; 2] = ["squeue", "scontrol"];

/// One of Slurm's tools, with its variables and its directory, which the others need too.
#[derive(Debug, PartialEq)]
struct Tool {
    name: &'static str,
    directory: String,
    variables: Vec<(String, String)>,
}

impl Tool {
    async fn output_of_sibling(&self, name: &str, arguments: &[&str]) -> Option<String> {
        let program = Program::new(&format!("{}{name}", self.directory), arguments);
        exec::output(&Program { variables: self.variables.clone(), ..program }).await
    }
}

/// Runs `line`, unless it is a `squeue` that would hide jobs.
pub async fn read(line: &CommandLine, attempt: Attempt) -> Result<Loaded, String> {
    let Some(tool) = tool_in(line) else { return exec::read(line, attempt).await };
    let config = tool.output_of_sibling("scontrol", &["show", "config"]).await;
    let privacy = attempt.privacy.clone();
    let hid_jobs = privacy.lock().hides_jobs;
    let hides_jobs = if tool.name == "squeue" { hides_jobs(&tool, config.as_deref()).await } else { Some(false) };
    let loaded = match hides_jobs {
        Some(false) => exec::read(line, attempt).await?,
        None if !hid_jobs => exec::read(line, attempt).await?.noting(UNCHECKED),
        Some(true) | None => {
            let mut loaded = attempt.begin(LINE);
            loaded.take(&attempt.intake, batch::unseen_queue().as_ref().map_err(Clone::clone));
            loaded.noting(REMEDY)
        }
    };
    let mut privacy = privacy.lock();
    privacy.is_closed = config.as_deref().map(batch::has_private_data).or(privacy.is_closed).or(Some(true));
    privacy.hides_jobs = hides_jobs.unwrap_or(hid_jobs);
    Ok(loaded)
}

/// The name of the local cluster, or None if it keeps no accounts. It fails if `sacct` would hide jobs.
pub async fn accounted_cluster() -> Result<Option<String>, String> {
    let sacct = Tool { name: "sacct", directory: String::new(), variables: Vec::new() };
    let config =
        sacct.output_of_sibling("scontrol", &["show", "config"]).await.ok_or("`scontrol show config` failed")?;
    let Some(cluster) = batch::accounted_cluster(&config) else { return Ok(None) };
    let of_accounts = sacct.output_of_sibling("sacctmgr", &["show", "config"]).await;
    let of_accounts = of_accounts.ok_or("`sacctmgr show config` failed, so slurmdbd may be down")?;
    match hides_jobs(&sacct, Some(batch::settings_of_slurmdbd(&of_accounts))).await {
        Some(false) => Ok(Some(cluster)),
        _ => Err(REMEDY.into()),
    }
}

/// None if that cannot be found out.
async fn hides_jobs(tool: &Tool, config: Option<&str>) -> Option<bool> {
    let user_id = exec::output(&Program::new("id", &["-u"])).await?;
    if user_id == "0" || !batch::hides_jobs(config?, &user_id) {
        return Some(false);
    }
    let user = exec::output(&Program::new("id", &["-un"])).await.unwrap_or(user_id);
    let level = tool.output_of_sibling("sacctmgr", &["-n", "-P", "show", "user", &user, "format=AdminLevel"]).await;
    Some(!level.is_some_and(|level| ["Operator", "Administrator"].contains(&&*level)))
}

fn tool_in(line: &CommandLine) -> Option<Tool> {
    match line {
        CommandLine::Shell(line) => TOOLS.into_iter().find_map(|name| tool_at_start(line, name)),
        CommandLine::Program(program) | CommandLine::WithSupplement(program, _) => {
            let name = TOOLS.into_iter().find(|name| program.path == *name)?;
            Some(Tool { name, directory: String::new(), variables: program.variables.clone() })
        }
    }
}

/// Anything but variables and a directory is not ours to run again.
fn tool_at_start(line: &str, name: &'static str) -> Option<Tool> {
    let (start, rest) = line.trim_start().split_once(name)?;
    let (variables, directory) = start.rsplit_once(' ').unwrap_or(("", start));
    let is_plain = start.chars().all(|letter| letter.is_alphanumeric() || " =/._-".contains(letter));
    let is_program = (directory.is_empty() || directory.ends_with('/')) && rest.starts_with(' ');
    let variable = |word: &str| word.split_once('=').map(|(name, value)| (name.into(), value.into()));
    let variables = variables.split_whitespace().map(variable).collect::<Option<_>>()?;
    (is_plain && is_program).then(|| Tool { name, directory: directory.into(), variables })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_variables_and_a_directory_are_used_again() {
        let variables = vec![("SLURM_CONF".into(), "/etc/a.conf".into())];
        for (line, found) in [
            ("scontrol show nodes", Some(Tool { name: "scontrol", directory: String::new(), variables: Vec::new() })),
            (
                "SLURM_CONF=/etc/a.conf /opt/bin/squeue --json",
                Some(Tool { name: "squeue", directory: "/opt/bin/".into(), variables }),
            ),
            ("sudo squeue -h", None),
            ("A=1; squeue -h", None),
            ("cat /var/squeue.txt", None),
        ] {
            assert_eq!(tool_in(&CommandLine::Shell(line.into())), found, "{line}");
        }
    }
}
