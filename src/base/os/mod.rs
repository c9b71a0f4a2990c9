//! All that differs between operating systems.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use self::unix::*;
#[cfg(windows)]
pub use self::windows::*;

/// An account of this host.
#[derive(Clone, Debug)]
pub struct Account {
    pub name: String,
    /// It is the server's own, the administrator's, or in the service's group.
    pub is_trusted: bool,
}

/// Whether `stream` is a terminal that takes escape codes. The old console of Windows has to be asked to.
pub fn takes_escapes(stream: impl std::io::IsTerminal) -> bool {
    stream.is_terminal() && anstyle_query::windows::enable_ansi_colors() != Some(false)
}

/// Adds the standard `process_*` metrics, where the system can give them.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn register_process_metrics(registry: &prometheus::Registry) -> prometheus::Result<()> {
    #[cfg(target_os = "linux")]
    registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
    Ok(())
}
