//! The flags of HTCondor's port, which both servers have.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use ipnet::IpNet;

use super::Exit;
use crate::cedar::Policy;
use crate::cedar::token::SigningKey;
use crate::net::{Insecure, listen_address};
use crate::node::condor::Config;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Incomplete {
    Answer,
    Refuse,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Speaking HTCondor's protocol")]
pub struct CondorOptions {
    /// Speak HTCondor's protocol here: a leaf takes updates and queries, a supercollector queries
    #[arg(long, value_name = "ADDR", value_parser = listen_address)]
    pub condor_listen: Option<SocketAddr>,

    /// Addresses or networks that need no token there, like 127.0.0.1 or 192.0.2.0/24
    #[arg(long, value_name = "NET,...", value_delimiter = ',', value_parser = network)]
    condor_allow: Vec<IpNet>,

    /// Take tokens signed with this key, which `supercollector token` makes
    #[arg(long, value_name = "FILE")]
    condor_key: Option<PathBuf>,

    /// The issuer of those tokens [default: a name drawn from the key]
    #[arg(long, value_name = "NAME")]
    condor_trust_domain: Option<String>,

    /// What condor_status gets while a pool is warming, stale or silent
    #[arg(long, value_name = "WHAT", default_value = "refuse")]
    condor_incomplete: Incomplete,
}

fn network(text: &str) -> Result<IpNet, &'static str> {
    let network = text.trim().parse().or_else(|_| text.trim().parse::<IpAddr>().map(IpNet::from));
    network.map_err(|_| "write an address or a network, like 192.0.2.7 or 192.0.2.0/24")
}

impl CondorOptions {
    pub fn config(self, insecure: Insecure, state_dir: Option<PathBuf>) -> Result<Option<Config>, Exit> {
        let Some(address) = self.condor_listen else { return Ok(None) };
        let load = |path: PathBuf| {
            SigningKey::load(&path, self.condor_trust_domain)
                .map_err(|error| Exit::Usage(format!("--condor-key {}: {error}", path.display())))
        };
        let insecure = insecure.opens(address);
        let policy = Policy { allowed: self.condor_allow, key: self.condor_key.map(load).transpose()?, insecure };
        if !address.ip().to_canonical().is_loopback() && !policy.has_credentials() && !insecure {
            return Err(Exit::Usage(format!(
                "--condor-listen {address} would be open to anyone who can reach it; add --condor-allow, --condor-key or --insecure"
            )));
        }
        Ok(Some(Config { address, policy, refuse_incomplete: self.condor_incomplete == Incomplete::Refuse, state_dir }))
    }
}
