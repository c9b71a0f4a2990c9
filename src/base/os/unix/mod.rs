//! Signals, process groups, modes and systemd.

mod accounts;
#[cfg(target_os = "linux")]
mod socket_owner;

use std::convert::Infallible;
use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use futures_util::{Stream, stream};
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process_group, setrlimit};
use sd_notify::NotifyState;
use tempfile::NamedTempFile;
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::signal::unix::{self, SignalKind};

pub use self::accounts::{Accounts, HOW_TO_BE_TRUSTED, outsider_at, prove_account};

const STICKY: u32 = 0o1000;
const WRITING_BY_ALL: u32 = 0o002;
const OF_OTHERS: u32 = 0o077;

pub fn shell(line: &str) -> Command {
    let mut command = Command::new("sh");
    command.arg("-c").arg(line);
    command
}

/// A process and all that it starts. They are killed if this is dropped before the first has been waited for.
pub struct ProcessTree(Child);

impl ProcessTree {
    pub fn start(mut command: Command) -> io::Result<Self> {
        command.process_group(0).spawn().map(Self)
    }

    pub fn take_pipes(&mut self) -> (Option<ChildStdout>, Option<ChildStderr>) {
        (self.0.stdout.take(), self.0.stderr.take())
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.wait().await
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        if let Some(group) = self.0.id().and_then(|id| Pid::from_raw(id as i32)) {
            // It fails only if all of them have ended already.
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

/// Raises the limit on open files as far as allowed, and returns it.
pub fn descriptor_limit() -> Option<u64> {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).map_or(current, |()| maximum)
}

pub fn private_file_in(directory: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::new_in(directory)
}

pub fn public_file_in(directory: &Path) -> io::Result<NamedTempFile> {
    let file = NamedTempFile::new_in(directory)?;
    file.as_file().set_permissions(Permissions::from_mode(0o644)).map(|()| file)
}

/// Fails if it is there already.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(0o600).open(path)
}

/// Makes it, and any of its parents that are lacking.
pub fn make_private_directory(path: &Path) -> io::Result<()> {
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Takes all rights to a file or a directory from the other accounts.
pub fn make_private(path: &Path) -> io::Result<()> {
    let mode = path.metadata()?.mode();
    if mode & OF_OTHERS == 0 {
        Ok(())
    } else {
        std::fs::set_permissions(path, Permissions::from_mode(mode & !OF_OTHERS))
    }
}

pub fn is_writable_by_all(path: &Path) -> io::Result<bool> {
    Ok(path.metadata()?.mode() & WRITING_BY_ALL != 0)
}

/// As `/tmp` is.
pub fn is_for_all_accounts(directory: &Path) -> io::Result<bool> {
    Ok(directory.metadata()?.mode() & STICKY != 0)
}

/// Whether `path` leads to the file that is open.
pub fn is_same_file(file: &File, path: &Path) -> io::Result<bool> {
    let [open, named] = [file.metadata()?, path.metadata()?].map(|metadata| (metadata.dev(), metadata.ino()));
    Ok(open == named)
}

/// Whether an open file will outlast its closing.
pub fn has_a_name(file: &File) -> io::Result<bool> {
    Ok(file.metadata()?.nlink() > 0)
}

/// So that the names of new files outlive a loss of power.
pub fn sync_directory(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Reads `file` so that it can be replaced meanwhile, which here takes nothing.
pub fn without_holding(file: impl Read) -> io::Result<impl Read> {
    Ok(file)
}

/// A write past `ulimit -f` then fails like one to a full disk. The handler stays for good.
pub fn outlive_file_size_limit() -> io::Result<()> {
    unix::signal(SignalKind::from_raw(Signal::XFSZ.as_raw())).map(drop)
}

pub fn usual_state_directory() -> Option<PathBuf> {
    let of_user = || Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("supercollector"));
    std::env::var_os("STATE_DIRECTORY").map(PathBuf::from).or_else(of_user)
}

/// Where logs go in the place of stderr. systemd keeps stderr itself.
pub fn log_file() -> io::Result<Option<impl Write + Send + 'static>> {
    Ok(None::<File>)
}

/// Tells systemd, if it listens, that we are ready, and then that we still run, each time that `probe` ends.
pub async fn report_health(probe: impl AsyncFn()) -> Infallible {
    let _ = sd_notify::notify(&[NotifyState::Ready]);
    while let Some(limit) = sd_notify::watchdog_enabled() {
        tokio::time::sleep(limit / 4).await;
        probe().await;
        let _ = sd_notify::notify(&[NotifyState::Watchdog]);
    }
    std::future::pending().await
}

pub fn report_stopping() {
    let _ = sd_notify::notify(&[NotifyState::Stopping]);
}

/// Requests to reload: HUP.
pub fn reload_signals() -> io::Result<impl Stream<Item = ()> + Unpin> {
    let mut hangups = unix::signal(SignalKind::hangup())?;
    Ok(stream::poll_fn(move |context| hangups.poll_recv(context)))
}

/// Requests to stop: TERM and INT.
pub struct StopSignals([unix::Signal; 2]);

impl StopSignals {
    pub fn new() -> io::Result<Self> {
        Ok(Self([unix::signal(SignalKind::terminate())?, unix::signal(SignalKind::interrupt())?]))
    }

    pub async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}
