//! Ads from a command's output.

use std::process::{ExitStatus, Stdio};

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::ChildStdout;
use tokio_util::io::SyncIoBridge;

use super::load::{Attempt, Loaded};
use crate::{batch, os};

const MAX_COMPLAINT_BYTES: u64 = 300;
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

pub async fn read(line: &str, attempt: Attempt) -> Result<Loaded, String> {
    let intake = attempt.intake.clone();
    let load = async |stdout| {
        let stdout = SyncIoBridge::new(stdout);
        attempt.read(|| Ok(stdout)).await
    };
    let (loaded, status, complaint) = run(line, load).await?;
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
pub async fn output(line: &str) -> Option<String> {
    let mut bytes = Vec::new();
    let read = async |stdout: ChildStdout| stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).await;
    let (outcome, status, _) = run(line, read).await.ok()?;
    (outcome.is_ok() && status.success()).then(|| String::from_utf8_lossy(&bytes).trim().to_owned())
}

/// Also returns the start of its complaints. The command is killed, with all that it started, if the future is dropped.
async fn run<T>(line: &str, read: impl AsyncFnOnce(ChildStdout) -> T) -> Result<(T, ExitStatus, String), String> {
    let mut command = os::shell(line);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|error| format!("cannot start it: {error}"))?;
    let mut running = KillOnDrop(child.id());
    let (stdout, stderr) = child.stdout.take().zip(child.stderr.take()).ok_or("cannot read its output")?;
    let (outcome, complaint) = tokio::join!(read(stdout), start_of(stderr));
    let status = child.wait().await.map_err(|error| format!("cannot wait for it: {error}"))?;
    running.0 = None;
    Ok((outcome, status, complaint))
}

/// The program alone, because its arguments and environment may hold secrets.
pub fn program(line: &str) -> &str {
    let first = line.split_whitespace().next().filter(|word| !word.contains('='));
    first.and_then(|path| path.rsplit(['/', '\\']).next()).unwrap_or("command").trim_matches(['"', '\'', '(', ';'])
}

/// The first words of `stream`, on one line. The rest is read too, or the command would block.
async fn start_of(mut stream: impl AsyncRead + Unpin) -> String {
    let mut start = Vec::new();
    // A broken pipe only shortens the complaint.
    let _ = (&mut stream).take(MAX_COMPLAINT_BYTES).read_to_end(&mut start).await;
    let _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
    String::from_utf8_lossy(&start).split_whitespace().collect::<Vec<_>>().join(" ")
}

struct KillOnDrop(Option<u32>);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        if let Some(id) = self.0 {
            os::kill_tree(id)
        }
    }
}
