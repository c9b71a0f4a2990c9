//! Who may read what. The lists are in SDDL: SY is the system, BA the administrators, and LS the account of our services.

use std::fs::{self, File};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use windows_permissions::constants::SeObjectType::{SE_FILE_OBJECT, SE_KERNEL_OBJECT};
use windows_permissions::constants::{AccessRights, SecurityInformation};
use windows_permissions::utilities::current_process_sid;
use windows_permissions::wrappers::{GetNamedSecurityInfo, SetNamedSecurityInfo, SetSecurityInfo};
use windows_permissions::{LocalBox, SecurityDescriptor};

pub const SERVICE_ACCOUNT: &str = r"NT AUTHORITY\LocalService";
const SYSTEM_SID: &str = "S-1-5-18";
const ADMINISTRATORS_SID: &str = "S-1-5-32-544";
/// The list replaces all that would be inherited.
const WHOLE_LIST: SecurityInformation = SecurityInformation::Dacl.union(SecurityInformation::ProtectedDacl);

/// Where the services have their settings, keys, state and logs.
pub fn services_folder() -> PathBuf {
    PathBuf::from(std::env::var_os("ProgramData").unwrap_or(r"C:\ProgramData".into())).join("supercollector")
}

fn is_for_services(path: &Path) -> io::Result<bool> {
    let own = fs::canonicalize(path)?;
    Ok(fs::canonicalize(services_folder()).is_ok_and(|folder| own.starts_with(folder)))
}

/// Leaves a file or a folder to this account and the administrators. The services' folder is closed as a whole.
pub fn make_private(path: &Path) -> io::Result<()> {
    if is_for_services(path)? {
        return Ok(());
    }
    let (own, passed_on) = (current_process_sid()?.to_string(), if path.is_dir() { "OICI" } else { "" });
    let entries = ["SY", "BA", &own].map(|account| format!("(A;{passed_on};FA;;;{account})"));
    let list: LocalBox<SecurityDescriptor> = format!("D:{}", entries.concat()).parse()?;
    SetNamedSecurityInfo(path, SE_FILE_OBJECT, WHOLE_LIST, None, None, list.dacl(), None)
}

/// For its maker and the administrators, and in the services' folder for those too.
pub fn private_file_in(directory: &Path) -> io::Result<NamedTempFile> {
    let services = if is_for_services(directory)? { "(A;;FR;;;LS)" } else { "" };
    let list: LocalBox<SecurityDescriptor> =
        format!("D:(A;;FA;;;SY)(A;;FA;;;BA)(A;;FA;;;{}){services}", current_process_sid()?).parse()?;
    tempfile::Builder::new().make_in(directory, |path| {
        // It is not shared, so no one can open it before it has its list.
        let rights = AccessRights::FileGenericRead | AccessRights::FileGenericWrite | AccessRights::WriteDac;
        let mut file =
            File::options().write(true).create_new(true).access_mode(rights.bits()).share_mode(0).open(path)?;
        // As a kernel object it gets just this list. As a file, under Wine, it would still inherit that of its folder.
        SetSecurityInfo(&mut file, SE_KERNEL_OBJECT, WHOLE_LIST, None, None, list.dacl(), None).map(|()| file)
    })
}

pub fn public_file_in(directory: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::new_in(directory)
}

#[derive(Clone, Copy)]
pub enum ServicesMay {
    Read,
    Write,
}

/// Makes a folder, or takes one over, that is closed to ordinary users.
pub fn make_closed_folder(path: &Path, services_may: ServicesMay) -> io::Result<()> {
    fs::create_dir_all(path)?;
    check_owner(path)?;
    let rights = match services_may {
        ServicesMay::Read => "FRFX",
        ServicesMay::Write => "FA",
    };
    let list: LocalBox<SecurityDescriptor> =
        format!("D:(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;{rights};;;LS)").parse()?;
    SetNamedSecurityInfo(path, SE_FILE_OBJECT, WHOLE_LIST, None, None, list.dacl(), None)
}

/// Any user may make files in ProgramData, and could leave settings there that run a command.
pub fn check_owner(path: &Path) -> io::Result<()> {
    let found = GetNamedSecurityInfo(path, SE_FILE_OBJECT, SecurityInformation::Owner)?;
    let owner = found.owner().map(ToString::to_string).unwrap_or_default();
    if ![SYSTEM_SID, ADMINISTRATORS_SID, &current_process_sid()?.to_string()].contains(&owner.as_str()) {
        return Err(io::Error::other(format!("it belongs to another user ({owner}); look into it, and move it away")));
    }
    Ok(())
}
