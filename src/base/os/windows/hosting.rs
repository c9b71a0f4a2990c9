//! This process as a service: what the service manager asks of it, and is told. In a console, Ctrl-C stands for all that.

use std::convert::Infallible;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use futures_util::{Stream, StreamExt, stream};
use tokio::signal::windows::{CtrlC, ctrl_c};
use tokio::sync::Notify;
use windows_service::service::{
    ServiceControl, ServiceControlAccept, ServiceExitCode, ServiceState, ServiceStatus, ServiceType,
};
use windows_service::service_control_handler::{self, ServiceControlHandlerResult, ServiceStatusHandle};
use windows_service::service_dispatcher;

use super::service::{PATIENCE, RELOAD_CODE};
use super::{Service, ServiceFiles};

struct Hosted {
    service: Service,
    work: Box<dyn Fn() -> u8 + Send + Sync>,
}

// The service manager calls a bare function, which can reach nothing but statics.
static HOSTED: OnceLock<Hosted> = OnceLock::new();
static STATUS: OnceLock<ServiceStatusHandle> = OnceLock::new();
static STOP: Notify = Notify::const_new();
static RELOAD: Notify = Notify::const_new();

/// Returns when `work` has given its exit code. Fails unless the service manager has started this process.
pub fn run_as_service(service: Service, work: impl Fn() -> u8 + Send + Sync + 'static) -> windows_service::Result<()> {
    let hosted = HOSTED.get_or_init(|| Hosted { service, work: Box::new(work) });
    service_dispatcher::start(&hosted.service.name, service_main)
}

extern "system" fn service_main(_count: u32, _arguments: *mut *mut u16) {
    let Some(hosted) = HOSTED.get() else { return };
    let Ok(status) = service_control_handler::register(&hosted.service.name, obey) else { return };
    STATUS.get_or_init(|| status);
    report(ServiceState::StartPending, 0);
    report(ServiceState::Stopped, (hosted.work)());
}

fn obey(control: ServiceControl) -> ServiceControlHandlerResult {
    match control {
        ServiceControl::Stop | ServiceControl::Shutdown => STOP.notify_one(),
        ServiceControl::ParamChange => RELOAD.notify_one(),
        ServiceControl::UserEvent(code) if code.to_raw() == RELOAD_CODE => RELOAD.notify_one(),
        ServiceControl::Interrogate => {}
        _ => return ServiceControlHandlerResult::NotImplemented,
    }
    ServiceControlHandlerResult::NoError
}

fn report(state: ServiceState, exit_code: u8) {
    let Some(status) = STATUS.get() else { return };
    let controls = ServiceControlAccept::STOP | ServiceControlAccept::SHUTDOWN | ServiceControlAccept::PARAM_CHANGE;
    let is_pending = matches!(state, ServiceState::StartPending | ServiceState::StopPending);
    // It fails only if the service manager has gone, and with it whom to tell.
    let _ = status.set_service_status(ServiceStatus {
        service_type: ServiceType::OWN_PROCESS,
        current_state: state,
        controls_accepted: if state == ServiceState::Running { controls } else { ServiceControlAccept::empty() },
        exit_code: match exit_code {
            0 => ServiceExitCode::NO_ERROR,
            code => ServiceExitCode::ServiceSpecific(code.into()),
        },
        checkpoint: is_pending.into(),
        wait_hint: if is_pending { PATIENCE } else { Duration::ZERO },
        process_id: None,
    });
}

fn own_files() -> Option<&'static ServiceFiles> {
    HOSTED.get().map(|hosted| &hosted.service.files)
}

pub fn usual_state_directory() -> Option<PathBuf> {
    own_files().map(|files| files.state.clone()).or_else(|| Some(dirs::data_local_dir()?.join("supercollector")))
}

/// Where logs go in the place of stderr, which a service lacks.
pub fn log_file() -> io::Result<Option<impl Write + Send + 'static>> {
    own_files().map(ServiceFiles::open_log).transpose()
}

/// Says that we are ready. Windows has no watchdog to feed.
pub async fn report_health(_probe: impl AsyncFn()) -> Infallible {
    report(ServiceState::Running, 0);
    std::future::pending().await
}

pub fn report_stopping() {
    report(ServiceState::StopPending, 0);
}

pub fn reload_signals() -> io::Result<impl Stream<Item = ()> + Unpin> {
    Ok(stream::repeat(()).then(|()| RELOAD.notified()).boxed())
}

/// Requests to stop: the service manager's, or Ctrl-C.
pub struct StopSignals(CtrlC);

impl StopSignals {
    pub fn new() -> io::Result<Self> {
        ctrl_c().map(Self)
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            () = STOP.notified() => {}
        }
    }
}
