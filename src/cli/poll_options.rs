//! The flags for polling a real collector.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;

use crate::cedar::client::DaemonAddress;
use crate::leaf::source::{CondorPoll, LoginFiles};
use crate::net::trust::{KeyFiles, PoolTlsFiles};

#[derive(clap::Args)]
#[command(next_help_heading = "Polling a collector")]
pub struct PollOptions {
    /// Read ads from a real collector; others of the same pool, after commas, are tried when it fails
    #[arg(long, value_name = "HOST[:PORT],...", value_parser = collectors)]
    condor_poll: Vec<Collectors>,

    /// Also ask the pool's own schedds about their waiting and finished jobs, with the same credentials
    #[arg(long, value_parser = BoolishValueParser::new())]
    condor_jobs: bool,

    /// A file with a token for that collector, or a directory of such files [default: read anonymously]
    #[arg(long, value_name = "PATH")]
    condor_token: Option<PathBuf>,

    /// Authenticate that collector by SSL, and trust the CAs in this file or directory
    #[arg(long, value_name = "PATH")]
    condor_ca: Option<PathBuf>,

    /// A file with a SciToken for that collector, as a CE wants
    #[arg(long, value_name = "FILE", requires = "condor_ca", conflicts_with = "condor_cert")]
    condor_scitoken: Option<PathBuf>,

    /// The leaf's own certificate, where that collector wants one
    #[arg(long, value_name = "FILE", requires = "condor_ca")]
    condor_cert: Option<PathBuf>,

    /// The key of that certificate [default: it is in the same file]
    #[arg(long, value_name = "FILE", requires = "condor_cert")]
    condor_cert_key: Option<PathBuf>,
}

#[derive(Clone)]
struct Collectors(Vec<DaemonAddress>);

fn collectors(text: &str) -> Result<Collectors, &'static str> {
    text.split(',').map(str::parse).collect::<Result<_, _>>().map(Collectors)
}

impl PollOptions {
    fn login(&self) -> LoginFiles {
        let key = self.condor_cert_key.clone().or(self.condor_cert.clone());
        let own = self.condor_cert.clone().zip(key).map(|(certificate, key)| KeyFiles { certificate, key });
        let tls = self.condor_ca.clone().map(|authorities| PoolTlsFiles { authorities, own });
        LoginFiles { tokens: self.condor_token.clone(), tls, scitoken: self.condor_scitoken.clone() }
    }

    pub fn polls(&self) -> impl Iterator<Item = CondorPoll> {
        self.condor_poll
            .iter()
            .map(|Collectors(addresses)| CondorPoll { addresses: addresses.clone(), login: self.login() })
    }

    pub fn schedd_login(&self) -> Option<LoginFiles> {
        self.condor_jobs.then(|| self.login())
    }
}
