//! The flags for polling a real collector.

use std::path::PathBuf;

use crate::cedar::client::CollectorAddress;
use crate::leaf::source::{CondorPoll, LoginFiles};
use crate::net::trust::{KeyFiles, PoolTlsFiles};

#[derive(clap::Args)]
#[command(next_help_heading = "Polling a collector")]
pub struct PollOptions {
    /// Read ads from a real collector; others of the same pool, after commas, are tried when it fails
    #[arg(long, value_name = "HOST[:PORT],...", value_parser = collectors)]
    condor_poll: Vec<Collectors>,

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
struct Collectors(Vec<CollectorAddress>);

fn collectors(text: &str) -> Result<Collectors, &'static str> {
    text.split(',').map(str::parse).collect::<Result<_, _>>().map(Collectors)
}

impl PollOptions {
    pub fn polls(self) -> impl Iterator<Item = CondorPoll> {
        let key = self.condor_cert_key.or(self.condor_cert.clone());
        let own = self.condor_cert.zip(key).map(|(certificate, key)| KeyFiles { certificate, key });
        let tls = self.condor_ca.map(|authorities| PoolTlsFiles { authorities, own });
        let login = LoginFiles { tokens: self.condor_token, tls, scitoken: self.condor_scitoken };
        self.condor_poll.into_iter().map(move |Collectors(addresses)| CondorPoll { addresses, login: login.clone() })
    }
}
