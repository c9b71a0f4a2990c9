//! Who is on a connection.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use tokio::sync::{OnceCell, Semaphore};

use super::allowance::Admission;
use crate::base::os::{Account, Accounts};
use crate::net::trust::Identity;

pub const MAX_CALLS: usize = 64;

/// Who may do everything on a port that has no credentials.
#[derive(Debug)]
pub(super) struct PortRules {
    pub is_open_to_all: bool,
    pub accounts: Accounts,
}

#[derive(Clone, Debug)]
pub struct Caller {
    pub address: SocketAddr,
    /// Both are None without mutual TLS.
    pub identity: Option<Arc<Identity>>,
    pub admission: Option<Arc<Admission>>,
    /// One permit for each call that it may have open.
    pub calls: Arc<Semaphore>,
    local_address: SocketAddr,
    rules: Arc<PortRules>,
    /// It is looked up when it first matters.
    account: Arc<OnceCell<Result<Account, String>>>,
    holds: Arc<AtomicUsize>,
    sends_ads: Arc<AtomicBool>,
}

/// Until this is dropped, the connection is not closed to make room.
pub struct Hold(Arc<AtomicUsize>);

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl Caller {
    pub(super) fn new(address: SocketAddr, local_address: SocketAddr, rules: Arc<PortRules>) -> Self {
        let (identity, admission, account, holds, sends_ads) = Default::default();
        let calls = Arc::new(Semaphore::new(MAX_CALLS));
        Self { address, identity, admission, calls, local_address, rules, account, holds, sends_ads }
    }

    /// Whether it may do everything where no credentials are asked for.
    pub async fn is_trusted(&self) -> bool {
        let look_up =
            async || self.rules.accounts.of(self.address, self.local_address).await.map_err(|error| error.to_string());
        let account = self.account.get_or_init(look_up).await;
        self.rules.is_open_to_all || account.as_ref().is_ok_and(|account| account.is_trusted)
    }

    /// Who it is, as well as that is known.
    pub fn name(&self) -> String {
        match (&self.identity, self.account.get()) {
            (Some(identity), _) => identity.subject.clone(),
            (_, Some(Ok(account))) => account.name.clone(),
            (_, Some(Err(cause))) if !self.rules.is_open_to_all => {
                format!("a caller whose account is unknown ({cause})")
            }
            _ => format!("a caller at {} without a certificate", self.address.ip()),
        }
    }

    pub fn hold(&self) -> Hold {
        self.holds.fetch_add(1, Relaxed);
        Hold(self.holds.clone())
    }

    pub(super) fn is_held(&self) -> bool {
        self.holds.load(Relaxed) > 0
    }

    /// A sender repeats what was not answered, so it can be made to take turns.
    pub fn mark_as_sender(&self) {
        self.sends_ads.store(true, Relaxed);
    }

    pub(super) fn is_sender(&self) -> bool {
        self.sends_ads.load(Relaxed)
    }
}
