use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use clap::builder::PossibleValuesParser;

use super::terminal;
use crate::base::duration::period;
use crate::base::files;
use crate::cedar::token::SigningKey;
use crate::cedar::{Rights, random};

/// Make a token with which a pool's daemons can report to a leaf, and the leaf's key if there is none; or one for HTTP
#[derive(clap::Args)]
pub struct Args {
    /// The key, as given to --condor-key
    #[arg(long, value_name = "FILE", required_unless_present = "http")]
    key: Option<PathBuf>,

    /// Make a token for --http-token instead
    #[arg(long, conflicts_with_all = ["key", "subject", "scope", "lifetime", "trust_domain"])]
    http: bool,

    /// Whom the token is for
    #[arg(long, value_name = "NAME", default_value = "pool")]
    subject: String,

    /// What it allows. DAEMON is all that a forwarding collector needs, and each includes READ
    #[arg(long, value_name = "LEVEL,...", value_delimiter = ',', default_value = "DAEMON", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(Rights::LEVELS.map(|(level, _)| level)))]
    scope: Vec<String>,

    /// How long it is good for [default: as long as the key]
    #[arg(long, value_name = "DURATION", value_parser = period)]
    lifetime: Option<Duration>,

    /// The same as the server's --condor-trust-domain, if it has one
    #[arg(long, value_name = "NAME")]
    trust_domain: Option<String>,

    /// Write the token to this new file, for its owner alone [default: print it]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

fn for_condor(path: &Path, args: &Args) -> anyhow::Result<String> {
    let of_key = || path.display().to_string();
    if files::create_private(path, &random::<64>()?).with_context(of_key)? {
        terminal::note(format_args!("Made the key {0}. Start the leaf with --condor-key {0}.", path.display()));
    }
    let key = SigningKey::load(path, args.trust_domain.clone()).with_context(of_key)?;
    let levels: Vec<_> = args.scope.iter().map(|level| level.to_uppercase()).collect();
    Ok(key.issue(&args.subject, &levels, args.lifetime.map(|lifetime| lifetime.as_secs() as i64))?)
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let token = match &args.key {
        Some(path) => for_condor(path, &args)?,
        None => BASE64_URL_SAFE_NO_PAD.encode(random::<32>()?),
    } + "\n";
    let Some(path) = args.output else { return Ok(io::stdout().write_all(token.as_bytes())?) };
    let created = files::create_private(&path, token.as_bytes()).with_context(|| path.display().to_string())?;
    anyhow::ensure!(created, "{} exists; remove it, or choose another name", path.display());
    Ok(())
}
