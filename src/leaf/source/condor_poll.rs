//! Ads from a real collector, over its own protocol.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::listings::{self, Collector, LastListing};
use super::load::{Attempt, Loaded};
use crate::base::files;
use crate::cedar::Fault;
use crate::cedar::client::{self, DaemonAddress, Query};
use crate::cedar::login::Login;
use crate::cedar::token::Token;
use crate::classad::{AdText, Flaw};
use crate::net::trust::{PoolTls, PoolTlsFiles};

const MAX_SCITOKEN_BYTES: u64 = 32 << 10;

#[derive(Clone, Debug)]
pub struct CondorPoll {
    /// Collectors of one pool, tried in order.
    pub addresses: Vec<DaemonAddress>,
    pub login: LoginFiles,
}

/// They are read anew for each poll, so that they can be replaced.
#[derive(Clone, Debug)]
pub struct LoginFiles {
    pub tokens: Option<PathBuf>,
    pub tls: Option<PoolTlsFiles>,
    pub scitoken: Option<PathBuf>,
}

impl LoginFiles {
    pub fn has_credentials(&self) -> bool {
        self.tokens.is_some() || self.scitoken.is_some() || self.tls.as_ref().is_some_and(|tls| tls.own.is_some())
    }

    pub fn load(&self) -> Result<Login, String> {
        let load = |path: &PathBuf| Token::load_all(path).map_err(|error| format!("{}: {error}", path.display()));
        Ok(Login {
            tokens: self.tokens.as_ref().map(load).transpose()?.unwrap_or_default(),
            scitoken: self.scitoken.as_deref().map(load_scitoken).transpose()?,
            tls: self.tls.as_ref().map(PoolTls::load).transpose().map_err(|error| format!("{error:#}"))?,
        })
    }
}

/// Its first line that is no comment. No message quotes the file.
fn load_scitoken(path: &Path) -> Result<String, String> {
    let text = files::read_text(path, MAX_SCITOKEN_BYTES).map_err(|error| format!("{}: {error}", path.display()))?;
    let token = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    let is_token = |token: &&str| token.split('.').count() == 3 && !token.contains(char::is_whitespace);
    token.filter(is_token).map(String::from).ok_or_else(|| format!("{}: it holds no SciToken", path.display()))
}

/// The last listing, and the number of the collector that gave it.
#[derive(Default)]
pub struct Memory {
    collector: usize,
    listing: Option<LastListing>,
}

impl CondorPoll {
    pub async fn read(&self, attempt: Attempt, memory: &mut Memory, now: Instant) -> Result<Loaded, String> {
        let login = tokio::task::block_in_place(|| self.login.load())?;
        let mut failures = Vec::new();
        for (number, address) in self.addresses.iter().enumerate() {
            let is_the_last = memory.collector == number;
            let mut listing = memory.listing.take_if(|_| is_the_last);
            let outcome = listings::list(&Remote { address, login: &login }, &mut listing, &attempt, now).await;
            if outcome.is_ok() || listing.is_some() {
                *memory = Memory { collector: number, listing };
            }
            match outcome {
                Ok(loaded) if failures.is_empty() => return loaded.finish(),
                Ok(mut loaded) => {
                    loaded.fallbacks = failures.len();
                    return loaded
                        .noting(&format!("{address} answers in the place of {}", failures.join("; ")))
                        .finish();
                }
                Err(fault) if self.addresses.len() == 1 => failures.push(fault.to_string()),
                Err(fault) => failures.push(format!("{address}: {fault}")),
            }
        }
        Err(failures.join("; "))
    }
}

struct Remote<'a> {
    address: &'a DaemonAddress,
    login: &'a Login,
}

impl Collector for Remote<'_> {
    async fn ask(
        &self,
        query: &Query,
        mut take: impl FnMut(Result<&AdText, Flaw>) -> ControlFlow<()> + Send,
    ) -> Result<(), Fault> {
        let (mut reply, mut has_enough) = (client::ask(self.address, self.login, query).await?, false);
        loop {
            let ended = reply.receive().await?;
            let take = |ad: Result<&_, _>| has_enough |= take(ad).is_break();
            match tokio::task::block_in_place(|| reply.drain(take))? {
                closed if closed || has_enough => return Ok(()),
                _ if ended => return Err(Fault::Short),
                _ => {}
            }
        }
    }
}
