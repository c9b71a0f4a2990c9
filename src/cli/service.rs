//! Either role as a service of Windows.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, bail};

use super::terminal;
use crate::base::files;
use crate::base::os::{self, Service, ServiceFiles};

const MAX_NAME_BYTES: usize = 128;
/// A longer log is only pointed to.
const MAX_LOG_BYTES: u64 = 16 << 20;

/// Install, start, reload, stop or remove a supercollector or a leaf as a Windows service
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,

    /// The leaf of this pool [default: the supercollector]
    #[arg(long, global = true, value_name = "POOL", value_parser = plain_name)]
    leaf: Option<String>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make the service, which starts with Windows, and its file of settings if there is none
    Install,
    /// Start it, and wait until it listens
    Start,
    /// Make it read its certificates, tokens and metric definitions again
    Reload,
    /// Stop it, and wait until it has ended
    Stop,
    /// Stop and remove it. Its settings, history and logs stay
    Remove,
    /// What the service manager starts
    #[command(hide = true)]
    Run,
}

fn plain_name(text: &str) -> Result<String, &'static str> {
    let is_plain = text.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter));
    let suits = is_plain && (1..=MAX_NAME_BYTES).contains(&text.len()) && !text.ends_with('.');
    suits.then(|| text.to_owned()).ok_or("use letters, digits, - and _ here; the settings may give the pool any name")
}

pub fn run(Args { action, leaf }: Args) -> anyhow::Result<()> {
    let (role, name, stem) = match &leaf {
        Some(pool) => ("leaf", format!("supercollector-leaf-{pool}"), format!("leaf-{pool}")),
        None => ("serve", "supercollector".into(), "supercollector".into()),
    };
    let service = Service { name, files: ServiceFiles::of(&stem) };
    let outcome = match action {
        Action::Install => install(&service, leaf.as_deref()),
        Action::Start => start(&service),
        Action::Reload => service.reload(),
        Action::Stop => service.stop(),
        Action::Remove => service.remove(),
        Action::Run => {
            let files = service.files.clone();
            os::run_as_service(service.clone(), move || serve(role, &files))
                .context("only the service manager can run it; use `supercollector service start`")
        }
    };
    outcome.with_context(|| format!("the service {}", service.name))
}

fn install(service: &Service, leaf: Option<&str>) -> anyhow::Result<()> {
    let flag: Vec<_> = leaf.into_iter().flat_map(|pool| ["--leaf", pool]).collect();
    let description = leaf.map_or("Keeps totals across pools".into(), |pool| format!("Counts the ads of pool {pool}"));
    service.install(&[&["service", "run"], &flag[..]].concat(), &description)?;
    let settings = &service.files.settings;
    if !settings.exists() {
        fs::write(settings, sample_settings(leaf).replace('\n', "\r\n"))
            .with_context(|| settings.display().to_string())?;
    }
    terminal::note(format_args!(
        "Installed {}. Edit {}, and then run `{}`.",
        service.name,
        settings.display(),
        [&["supercollector service start"], &flag[..]].concat().join(" ")
    ));
    Ok(())
}

fn sample_settings(leaf: Option<&str>) -> String {
    let (role, lines) = match leaf {
        Some(pool) => (
            "leaf",
            format!("pool = '{pool}'\n# condor-poll = ['cm.example.org']\n# upstream = ['top.example.org:9630']"),
        ),
        None => ("serve", "# expect-pool = ['chem', 'physics']".into()),
    };
    format!(
        "# Every key is a flag of `supercollector {role} --help`.\n\
         # Write paths in single quotes. Relative ones start in this folder.\n\n{lines}\n"
    )
}

fn start(service: &Service) -> anyhow::Result<()> {
    if !service.start()? {
        let last_words =
            last_line_in(&service.files.logs).map(|line| format!(", and ends: {line}")).unwrap_or_default();
        bail!("it stopped at once; its log is in {}{last_words}", service.files.logs.display());
    }
    Ok(())
}

fn last_line_in(logs: &Path) -> Option<String> {
    let newest = files::in_directory(logs).ok()?.pop()?;
    files::read_text(&newest, MAX_LOG_BYTES).ok()?.lines().last().map(String::from)
}

fn serve(role: &str, files: &ServiceFiles) -> u8 {
    // A service starts in System32. If this fails, so does the reading of the settings, with its cause.
    let _ = files.settings.parent().map(std::env::set_current_dir);
    let arguments = ["supercollector".into(), role.into(), "--config".into(), files.settings.clone().into()];
    let Err(error) = super::run(arguments.into()) else { return 0 };
    // If the log cannot be written, the exit code is all that is left to tell with.
    let _ = files.open_log().and_then(|mut log| writeln!(log, "{} error: {error:#}", jiff::Timestamp::now()));
    super::exit_code(&error)
}
