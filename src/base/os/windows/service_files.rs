//! Where a service has its settings, state and logs.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Context;
use tracing_appender::rolling::{RollingFileAppender, Rotation};

use super::access::{ServicesMay, check_owner, make_closed_folder, services_folder};

const DAYS_OF_LOGS: usize = 14;

#[derive(Clone)]
pub struct ServiceFiles {
    pub settings: PathBuf,
    pub state: PathBuf,
    pub logs: PathBuf,
}

impl ServiceFiles {
    /// `stem` is like `leaf-chem`.
    pub fn of(stem: &str) -> Self {
        let folder = services_folder();
        Self {
            settings: folder.join(format!("{stem}.toml")),
            state: folder.join("state").join(stem),
            logs: folder.join("logs").join(stem),
        }
    }

    pub fn make_folders(&self) -> anyhow::Result<()> {
        let close = |path: &Path, rights| make_closed_folder(path, rights).with_context(|| path.display().to_string());
        close(&services_folder(), ServicesMay::Read)?;
        for entry in fs::read_dir(services_folder())? {
            let path = entry?.path();
            check_owner(&path).with_context(|| path.display().to_string())?;
        }
        close(&self.state, ServicesMay::Write).and_then(|()| close(&self.logs, ServicesMay::Write))
    }

    /// A file for each day, named by its date.
    pub fn open_log(&self) -> io::Result<RollingFileAppender> {
        let daily = RollingFileAppender::builder().rotation(Rotation::DAILY).max_log_files(DAYS_OF_LOGS);
        daily.filename_suffix("log").build(&self.logs).map_err(io::Error::other)
    }
}
