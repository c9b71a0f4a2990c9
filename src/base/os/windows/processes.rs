//! Commands, each in a job object of its own.

use std::io;
use std::process::ExitStatus;

use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject};
use tokio::process::{ChildStderr, ChildStdout, Command};

/// `cmd` strips the outermost quotes of a line, so the line gets a pair to lose.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new("cmd");
    command.args(["/D", "/S", "/C"]).raw_arg(format!("\"{line}\""));
    command
}

/// A process and all that it starts. They are killed if this is dropped before the first has been waited for.
pub struct ProcessTree {
    job: Box<dyn ChildWrapper>,
    has_ended: bool,
}

impl ProcessTree {
    pub fn start(command: Command) -> io::Result<Self> {
        Ok(Self { job: CommandWrap::from(command).wrap(JobObject).spawn()?, has_ended: false })
    }

    pub fn take_pipes(&mut self) -> (Option<ChildStdout>, Option<ChildStderr>) {
        (self.job.stdout().take(), self.job.stderr().take())
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.job.inner_mut().wait().await.inspect(|_| self.has_ended = true)
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        if !self.has_ended {
            // It fails only if all of them have ended already.
            let _ = self.job.start_kill();
        }
    }
}
