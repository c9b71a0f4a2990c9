use std::path::{Path, PathBuf};
use std::time::Duration;

use rustls::pki_types::ServerName;

use super::terminal;
use crate::base::duration::period;
use crate::net::trust::{Authority, Order, Role};
use crate::query::check_pool_name;

/// Make a CA, and issue and revoke the certificates of a federation
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,

    /// Where the CA and all that it issues are kept
    #[arg(long, global = true, value_name = "DIR", default_value = "certs")]
    dir: PathBuf,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make the CA
    Ca {
        /// How long it is good for
        #[arg(long, value_name = "DURATION", default_value = "3650d", value_parser = period)]
        lifetime: Duration,
    },
    #[command(flatten)]
    Issue(Holder),
    /// Revoke all certificates issued so far under a name, like pool-chem
    Revoke { name: PathBuf },
}

#[derive(clap::Subcommand)]
enum Holder {
    /// For a supercollector, under the names by which others reach it
    Server {
        #[arg(required = true, value_name = "HOST", value_parser = host)]
        hosts: Vec<String>,
        #[command(flatten)]
        terms: Terms,
    },
    /// For a pool's leaves, which speak for that pool alone
    Pool {
        #[arg(value_parser = check_pool_name)]
        name: String,
        /// A name by which shards and clients reach the leaf; repeatable
        #[arg(long, value_name = "HOST", value_delimiter = ',', value_parser = host)]
        host: Vec<String>,
        #[command(flatten)]
        terms: Terms,
    },
    /// For a supercollector that reports to another
    Relay {
        #[arg(required = true, value_name = "HOST", value_parser = host)]
        hosts: Vec<String>,
        /// A pool that it may speak for, or * for any; repeatable
        #[arg(long, required = true, value_name = "NAME", value_delimiter = ',', value_parser = check_pool_name)]
        pool: Vec<String>,
        #[command(flatten)]
        terms: Terms,
    },
    /// For a person or program that asks questions
    Reader(Person),
    /// For a reader who may also forget pools and users, and import, amend and back up the history
    Operator(Person),
}

#[derive(clap::Args)]
struct Person {
    name: String,
    #[command(flatten)]
    terms: Terms,
}

#[derive(clap::Args)]
struct Terms {
    /// How long it is good for
    #[arg(long, value_name = "DURATION", default_value = "365d", value_parser = period)]
    lifetime: Duration,

    /// Replace the files of that name. The old certificate stays good until it expires or is revoked
    #[arg(long)]
    renew: bool,
}

fn host(text: &str) -> Result<String, &'static str> {
    let is_valid = ServerName::try_from(text.trim_start_matches("*.")).is_ok();
    is_valid.then(|| text.to_owned()).ok_or("write a host's name or address, without a port")
}

impl From<Holder> for Order {
    fn from(holder: Holder) -> Self {
        let (name, roles, hosts, terms) = match holder {
            Holder::Server { hosts, terms } => (format!("server-{}", hosts[0]), Vec::new(), hosts, terms),
            Holder::Pool { name, host, terms } => (format!("pool-{name}"), vec![Role::Pool(name)], host, terms),
            Holder::Relay { hosts, pool, terms } => {
                let roles = pool.into_iter().map(|name| Role::Relay(Some(name).filter(|name| name != "*")));
                (format!("relay-{}", hosts[0]), roles.collect(), hosts, terms)
            }
            Holder::Reader(Person { name, terms }) => (format!("reader-{name}"), vec![Role::Reader], Vec::new(), terms),
            Holder::Operator(Person { name, terms }) => {
                (format!("operator-{name}"), vec![Role::Operator], Vec::new(), terms)
            }
        };
        Self { name, roles, hosts, lifetime: terms.lifetime, renew: terms.renew }
    }
}

pub fn run(Args { action, dir }: Args) -> anyhow::Result<()> {
    let file = |name: &str| dir.join(name).display().to_string();
    terminal::note(match action {
        Action::Ca { lifetime } => {
            Authority::create(&dir, lifetime)?;
            format!("Made a CA. Keep {} to yourself; every host needs {}.", file("ca.key"), file("ca.crt"))
        }
        Action::Issue(holder) => {
            let path = Authority::open(&dir)?.issue(holder.into())?;
            let (certificate, key) = (path.display(), path.with_extension("key"));
            format!(
                "Made {certificate} and {}. Put both beside ca.crt and ca.crl, and give the first to --tls-cert.",
                key.display()
            )
        }
        Action::Revoke { name } => {
            let stem = Path::new(name.file_name().unwrap_or_default()).to_string_lossy();
            let count = Authority::open(&dir)?.revoke(stem.trim_end_matches(".crt"))?;
            format!("Revoked {count} in all. Copy {} to each server, and reload it.", file("ca.crl"))
        }
    });
    Ok(())
}
