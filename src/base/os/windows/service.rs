//! A service as its administrator handles it: installing, starting, reloading, stopping and removing.

use std::ffi::OsString;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{anyhow, bail};
use windows_service::service::{
    self as scm, ServiceAccess, ServiceAction, ServiceActionType, ServiceErrorControl, ServiceFailureActions,
    ServiceFailureResetPeriod, ServiceInfo, ServiceStartType, ServiceState, ServiceType, UserEventCode,
};
use windows_service::service_manager::{ServiceManager, ServiceManagerAccess};

use super::ServiceFiles;
use super::access::SERVICE_ACCOUNT;

/// The first of the control codes that are left to programs.
pub const RELOAD_CODE: u32 = 128;
/// For a start or a stop.
pub const PATIENCE: Duration = Duration::from_secs(60);
const LOOKS: u32 = 600;
/// The last is repeated.
const SECONDS_BEFORE_RESTARTS: [u64; 3] = [2, 10, 60];
const FAILURES_FORGOTTEN_AFTER: Duration = Duration::from_secs(3600);

const ERROR_ACCESS_DENIED: i32 = 5;
const ERROR_INVALID_LEVEL: i32 = 124;
const ERROR_SERVICE_DOES_NOT_EXIST: i32 = 1060;
const ERROR_SERVICE_NOT_ACTIVE: i32 = 1062;
const ERROR_SERVICE_EXISTS: i32 = 1073;

#[derive(Clone)]
pub struct Service {
    pub name: String,
    pub files: ServiceFiles,
}

impl Service {
    /// It starts with Windows, as this program with `arguments`.
    pub fn install(&self, arguments: &[&str], description: &str) -> anyhow::Result<()> {
        let manager = ServiceManager::local_computer(None::<&str>, ServiceManagerAccess::CREATE_SERVICE);
        let manager = manager.map_err(explained)?;
        self.files.make_folders()?;
        let info = ServiceInfo {
            name: (&self.name).into(),
            display_name: (&self.name).into(),
            service_type: ServiceType::OWN_PROCESS,
            start_type: ServiceStartType::AutoStart,
            error_control: ServiceErrorControl::Normal,
            executable_path: std::env::current_exe()?,
            launch_arguments: arguments.iter().map(OsString::from).collect(),
            dependencies: Vec::new(),
            account_name: Some(SERVICE_ACCOUNT.into()),
            account_password: None,
        };
        let created = manager.create_service(&info, ServiceAccess::CHANGE_CONFIG | ServiceAccess::START);
        created.and_then(|created| configure(&created, description)).map_err(explained)
    }

    /// Returns whether it has come to run.
    pub fn start(&self) -> anyhow::Result<bool> {
        let service = self.open(ServiceAccess::START)?;
        if settled_state(&service)? == ServiceState::Stopped {
            service.start::<&str>(&[]).map_err(|error| match error {
                windows_service::Error::Winapi(cause) if cause.raw_os_error() == Some(ERROR_ACCESS_DENIED) => {
                    anyhow!("its account cannot read the program; move that to Program Files, and install it again")
                }
                other => explained(other),
            })?;
        }
        Ok(settled_state(&service)? == ServiceState::Running)
    }

    pub fn reload(&self) -> anyhow::Result<()> {
        let service = self.open(ServiceAccess::USER_DEFINED_CONTROL)?;
        service.notify(UserEventCode::from_raw(RELOAD_CODE)?).map(drop).map_err(explained)
    }

    pub fn stop(&self) -> anyhow::Result<()> {
        let service = self.open(ServiceAccess::STOP)?;
        if settled_state(&service)? == ServiceState::Running {
            service.stop().map_err(explained)?;
        }
        state_when(&service, |state| state == ServiceState::Stopped).map(drop)
    }

    /// Its files stay.
    pub fn remove(&self) -> anyhow::Result<()> {
        self.stop()?;
        self.open(ServiceAccess::DELETE)?.delete().map_err(explained)
    }

    fn open(&self, access: ServiceAccess) -> anyhow::Result<scm::Service> {
        let manager = ServiceManager::local_computer(None::<&str>, ServiceManagerAccess::CONNECT);
        manager
            .and_then(|manager| manager.open_service(&self.name, access | ServiceAccess::QUERY_STATUS))
            .map_err(explained)
    }
}

fn configure(service: &scm::Service, description: &str) -> windows_service::Result<()> {
    let restart =
        |seconds| ServiceAction { action_type: ServiceActionType::Restart, delay: Duration::from_secs(seconds) };
    service.set_description(description)?;
    match service.set_failure_actions_on_non_crash_failures(true) {
        // Wine does not know this setting, and restarts nothing anyway.
        Err(windows_service::Error::Winapi(cause)) if cause.raw_os_error() == Some(ERROR_INVALID_LEVEL) => {}
        outcome => outcome?,
    }
    service.update_failure_actions(ServiceFailureActions {
        reset_period: ServiceFailureResetPeriod::After(FAILURES_FORGOTTEN_AFTER),
        reboot_msg: None,
        command: None,
        actions: Some(SECONDS_BEFORE_RESTARTS.map(restart).into()),
    })
}

fn settled_state(service: &scm::Service) -> anyhow::Result<ServiceState> {
    state_when(service, |state| matches!(state, ServiceState::Running | ServiceState::Stopped))
}

fn state_when(service: &scm::Service, wanted: impl Fn(ServiceState) -> bool) -> anyhow::Result<ServiceState> {
    for _ in 0..LOOKS {
        let state = service.query_status().map_err(explained)?.current_state;
        if wanted(state) {
            return Ok(state);
        }
        sleep(PATIENCE / LOOKS);
    }
    bail!("it is still starting or stopping after {} seconds", PATIENCE.as_secs())
}

fn explained(error: windows_service::Error) -> anyhow::Error {
    let windows_service::Error::Winapi(cause) = error else { return error.into() };
    match cause.raw_os_error() {
        Some(ERROR_ACCESS_DENIED) => {
            anyhow!("access is denied; run this in a terminal that was started as administrator")
        }
        Some(ERROR_SERVICE_DOES_NOT_EXIST) => {
            anyhow!("it is not installed; see `supercollector service install --help`")
        }
        Some(ERROR_SERVICE_NOT_ACTIVE) => anyhow!("it is not running"),
        Some(ERROR_SERVICE_EXISTS) => anyhow!("it is installed already"),
        _ => cause.into(),
    }
}
