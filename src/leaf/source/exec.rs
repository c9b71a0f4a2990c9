//! Running commands: for their ads, for other output, or to tell them something.

use std::io::{self, Write};
use std::process::{ExitStatus, Stdio};

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{ChildStdout, Command};
use tokio_util::either::Either;
use tokio_util::io::SyncIoBridge;

use super::command::{CommandLine, Program};
use super::load::{Attempt, Loaded};
use crate::base::os::{self, ProcessTree};
use crate::leaf::batch;

const MAX_COMPLAINT_BYTES: usize = 300;
const SLURM_ERROR: &str = "error:";
const MAX_OUTPUT_BYTES: u64 = 1 << 20;
const MAX_LONG_OUTPUT_BYTES: u64 = 256 << 20;

pub async fn read(line: &CommandLine, attempt: Attempt) -> Result<Loaded, String> {
    let intake = attempt.intake.clone();
    let load = async |stdout: ChildStdout| {
        let mut supplement = match line {
            CommandLine::WithSupplement(_, program) => start(program.command(), Stdio::null()).ok(),
            _ => None,
        };
        let more = supplement.as_mut().and_then(|running| running.take_pipes().0);
        let all = SyncIoBridge::new(stdout.chain(more.map_or(Either::Left(tokio::io::empty()), Either::Right)));
        attempt.read(|| Ok(all)).await
    };
    let (loaded, status, complaint) = run(line.command(), load).await?;
    match (loaded, batch::of_no_nodes(&complaint)) {
        // For `pbsnodes`, a cluster without nodes is a failure.
        (Ok(mut loaded), Some(ad)) if loaded.blank => {
            loaded.take(&intake, Ok(&ad));
            Ok(loaded)
        }
        // A pipeline succeeds whatever became of its first command.
        (Ok(loaded), _) if status.success() && loaded.blank && !complaint.is_empty() => {
            Err(format!("it printed no ads: {complaint}"))
        }
        (loaded, _) if status.success() => loaded,
        // Giving up on its output may be what ended it.
        (Err(cause), _) if complaint.is_empty() => Err(format!("it failed ({status}); {cause}")),
        _ if complaint.is_empty() => Err(format!("it failed ({status})")),
        _ => Err(format!("it failed ({status}): {complaint}")),
    }
}

/// What a command that succeeds has printed, which must be short.
pub async fn output(program: &Program) -> Option<String> {
    let mut bytes = Vec::new();
    let read = async |stdout: ChildStdout| stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).await;
    let (outcome, status, _) = run(program.command(), read).await.ok()?;
    (outcome.is_ok() && status.success()).then(|| String::from_utf8_lossy(&bytes).trim().to_owned())
}

/// What a Slurm tool has printed, which may be long. An error on its stderr fails it, whatever its status.
pub async fn long_output(program: &Program) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let read = async |stdout: ChildStdout| stdout.take(MAX_LONG_OUTPUT_BYTES).read_to_end(&mut bytes).await;
    match run(program.command(), read).await? {
        (Err(error), ..) => Err(format!("cannot read its output: {error}")),
        (Ok(length), ..) if length as u64 == MAX_LONG_OUTPUT_BYTES => {
            Err(format!("its output is over the limit of {} MiB", MAX_LONG_OUTPUT_BYTES >> 20))
        }
        // `sacct` succeeds even if it cannot reach its server.
        (_, status, complaint) if !status.success() || complaint.contains(SLURM_ERROR) => {
            Err(format!("it failed ({status}): {complaint}"))
        }
        _ => Ok(bytes),
    }
}

/// Runs a line of the shell with `input` on its stdin, and drops what it prints.
pub async fn feed_command(line: &str, input: &[u8]) -> Result<(), String> {
    let cannot_start = |error| format!("cannot start it: {error}");
    let (stdin, mut pipe) = io::pipe().map_err(cannot_start)?;
    let input = input.to_vec();
    // The command need not read it.
    tokio::task::spawn_blocking(move || pipe.write_all(&input));
    let mut command = os::shell(line);
    command.stdin(stdin).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut running = ProcessTree::start(command).map_err(cannot_start)?;
    let complaint = match running.take_pipes().1 {
        Some(stderr) => complaint_in(stderr).await,
        None => String::new(),
    };
    let status = running.wait().await.map_err(|error| format!("cannot wait for it: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("it failed ({status}): {complaint}")) }
}

/// Also returns its complaint. The command is killed, with all that it started, if the future is dropped.
async fn run<T>(command: Command, read: impl AsyncFnOnce(ChildStdout) -> T) -> Result<(T, ExitStatus, String), String> {
    let mut running = start(command, Stdio::piped()).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => "it is not installed, or not on the leaf's PATH".to_owned(),
        _ => format!("cannot start it: {error}"),
    })?;
    let (Some(stdout), Some(stderr)) = running.take_pipes() else { return Err("cannot read its output".into()) };
    let (outcome, complaint) = tokio::join!(read(stdout), complaint_in(stderr));
    let status = running.wait().await.map_err(|error| format!("cannot wait for it: {error}"))?;
    Ok((outcome, status, complaint))
}

fn start(mut command: Command, stderr: Stdio) -> io::Result<ProcessTree> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(stderr);
    ProcessTree::start(command)
}

/// Its first error, or else its first words, on one line. The rest is read too, or the command would block.
async fn complaint_in(mut stream: impl AsyncRead + Unpin) -> String {
    let mut bytes = Vec::new();
    // A broken pipe only shortens the complaint.
    let _ = (&mut stream).take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).await;
    let _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
    let text = String::from_utf8_lossy(&bytes);
    let start = text.find(SLURM_ERROR).and_then(|at| text[..at].rfind('\n')).unwrap_or_default();
    let words = text[start..].split_whitespace().collect::<Vec<_>>().join(" ");
    words[..words.floor_char_boundary(MAX_COMPLAINT_BYTES)].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn warnings_do_not_hide_an_error() {
        let printed = "sacct: a warning\n".repeat(100) + "sacct: error: no server\n";
        assert_eq!(complaint_in(printed.as_bytes()).await, "sacct: error: no server");
    }
}
