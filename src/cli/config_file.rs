//! Settings come from a flag, then the environment, then the `--config` file, then the default.
//! The file's values become the flags' defaults, so one parser checks them all.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Command};
use toml::{Table, Value};

use super::Exit;

const SERVERS: [&str; 2] = ["serve", "leaf"];
/// Flags that make no sense in the file.
const NOT_SETTINGS: [&str; 3] = ["config", "check-config", "help"];
const MAX_FILE_BYTES: u64 = 1 << 20;

pub fn layered(mut cli: Command, arguments: &[OsString]) -> Result<Command, Exit> {
    cli = cli.mut_subcommands(|command| command.mut_args(in_any_case));
    for server in SERVERS {
        cli = cli.mut_subcommand(server, |command| command.mut_args(with_variable));
    }
    let first_look = cli.clone().ignore_errors(true).try_get_matches_from(arguments).ok();
    let Some((server, matches)) = first_look.as_ref().and_then(ArgMatches::subcommand) else {
        return Ok(cli);
    };
    let Ok(Some(path)) = matches.try_get_one::<PathBuf>("config") else {
        return Ok(cli);
    };
    let in_file = |message| Exit::Usage(format!("{}: {message}", path.display()));
    let table = read(path).map_err(in_file)?;
    let mut mistakes = Vec::new();
    let cli = cli.mut_subcommand(server, |mut command| {
        for (key, value) in table {
            match defaults(&command, &key, value) {
                Ok((id, values)) => command = command.mut_arg(id, |flag| flag.default_values(values).required(false)),
                Err(mistake) => mistakes.push(mistake),
            }
        }
        command
    });
    if mistakes.is_empty() { Ok(cli) } else { Err(in_file(mistakes.join("; "))) }
}

fn in_any_case(flag: Arg) -> Arg {
    let takes_values = flag.get_action().takes_values();
    flag.ignore_case(takes_values)
}

fn with_variable(flag: Arg) -> Arg {
    match flag.get_long() {
        Some(name) if name != "check-config" => {
            let variable = format!("SUPERCOLLECTOR_{}", name.replace('-', "_").to_uppercase());
            flag.env(variable).hide_env_values(true)
        }
        _ => flag,
    }
}

fn read(path: &Path) -> Result<Table, String> {
    let text = crate::base::files::read_text(path, MAX_FILE_BYTES).map_err(|error| error.to_string())?;
    text.parse().map_err(|error: toml::de::Error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
        format!("line {} is not TOML: {}", before.split(|&byte| byte == b'\n').count(), error.message())
    })
}

fn settings(command: &Command) -> impl Iterator<Item = (&str, &Arg)> {
    command
        .get_arguments()
        .filter_map(|flag| Some((flag.get_long().filter(|name| !NOT_SETTINGS.contains(name))?, flag)))
}

fn repeats(flag: &Arg) -> bool {
    matches!(flag.get_action(), ArgAction::Append)
}

/// The flag that `key` stands for, and its values.
fn defaults(command: &Command, key: &str, value: Value) -> Result<(clap::Id, Vec<String>), String> {
    let name = key.replace('_', "-").to_lowercase();
    let Some((_, flag)) = settings(command).find(|(known, _)| *known == name) else {
        return Err(format!("unknown key {key:?} (the keys are the flags of `{} --help`)", command.get_name()));
    };
    let items = match value {
        Value::Array(items) if repeats(flag) => items,
        single => vec![single],
    };
    let text = |item: Value| {
        let text = match item {
            Value::String(text) => text,
            Value::Integer(_) | Value::Float(_) | Value::Boolean(_) => item.to_string(),
            _ => return Err(format!("{key} takes a single plain value")),
        };
        let alone = Command::new("key")
            .no_binary_name(true)
            .arg(Arg::new("value").ignore_case(true).value_parser(flag.get_value_parser().clone()));
        let checked = alone.try_get_matches_from(["--", &text]).map_err(|error| {
            let why = std::error::Error::source(&error).map_or_else(|| "see --help".to_owned(), ToString::to_string);
            format!("{key} cannot be {text:?}: {why}")
        });
        checked.map(|_| text)
    };
    Ok((flag.get_id().clone(), items.into_iter().map(text).collect::<Result<_, _>>()?))
}

/// The settings in force, as a file that would give them.
pub fn resolved(cli: &Command, matches: &ArgMatches) -> Table {
    let Some((command, matches)) =
        matches.subcommand().and_then(|(name, matches)| Some((cli.find_subcommand(name)?, matches)))
    else {
        return Table::new();
    };
    let setting = |(name, flag): (&str, &Arg)| {
        let texts = matches.get_raw(flag.get_id().as_str())?.map(|text| text.to_string_lossy().into_owned());
        let mut values = texts.map(|text| text.parse().map_or(Value::String(text), Value::Boolean));
        Some((name.to_owned(), if repeats(flag) { Value::Array(values.collect()) } else { values.next()? }))
    };
    settings(command).filter_map(setting).collect()
}
