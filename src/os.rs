//! All that differs between operating systems.

pub use imp::*;

/// Adds the standard `process_*` metrics, where the system can give them.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn register_process_metrics(registry: &prometheus::Registry) -> prometheus::Result<()> {
    #[cfg(target_os = "linux")]
    registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
    Ok(())
}

#[cfg(unix)]
mod imp {
    use std::convert::Infallible;
    use std::io;

    use futures_util::{Stream, stream};
    use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process_group, setrlimit};
    use sd_notify::NotifyState;
    use tokio::process::Command;
    use tokio::signal::unix::{self, SignalKind};

    /// Runs `line` in a process group of its own, so that [`kill_tree`] reaches all it starts.
    pub fn shell(line: &str) -> Command {
        let mut command = Command::new("sh");
        command.arg("-c").arg(line).process_group(0);
        command
    }

    pub fn kill_tree(id: u32) {
        if let Some(group) = Pid::from_raw(id as i32) {
            // It fails only if all of them have ended already.
            let _ = kill_process_group(group, Signal::KILL);
        }
    }

    /// Raises the limit on open files as far as allowed, and returns it.
    pub fn descriptor_limit() -> Option<u64> {
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).map_or(current, |()| maximum)
    }

    pub fn let_all_read(file: &std::fs::File) -> io::Result<()> {
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))
    }

    /// A write past `ulimit -f` then fails like one to a full disk. The handler stays for good.
    pub fn outlive_file_size_limit() -> io::Result<()> {
        unix::signal(SignalKind::from_raw(Signal::XFSZ.as_raw())).map(drop)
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
    pub fn reload_signals() -> io::Result<impl Stream<Item = ()>> {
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
}

#[cfg(windows)]
mod imp {
    use std::io;

    use futures_util::{Stream, stream};
    use tokio::process::Command;
    use tokio::signal::windows;

    pub fn shell(line: &str) -> Command {
        let mut command = Command::new("cmd");
        command.arg("/C").raw_arg(line);
        command
    }

    pub fn kill_tree(id: u32) {
        // It fails only if all of them have ended already.
        let _ = std::process::Command::new("taskkill").args(["/T", "/F", "/PID", &id.to_string()]).output();
    }

    pub fn descriptor_limit() -> Option<u64> {
        None
    }

    pub fn outlive_file_size_limit() -> io::Result<()> {
        Ok(())
    }

    pub async fn report_health(_: impl AsyncFn()) -> std::convert::Infallible {
        std::future::pending().await
    }

    pub fn report_stopping() {}

    pub fn let_all_read(_: &std::fs::File) -> io::Result<()> {
        Ok(())
    }

    pub fn reload_signals() -> io::Result<impl Stream<Item = ()>> {
        Ok(stream::pending())
    }

    /// Requests to stop: Ctrl-C.
    pub struct StopSignals(windows::CtrlC);

    impl StopSignals {
        pub fn new() -> io::Result<Self> {
            windows::ctrl_c().map(Self)
        }

        pub async fn next(&mut self) {
            self.0.recv().await;
        }
    }
}
