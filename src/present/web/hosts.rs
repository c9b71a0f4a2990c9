//! The names under which HTTP answers without a token. Any web page can point a name of its own at this host, and would
//! then be allowed to read what comes back.

use std::net::IpAddr;

use axum::http::uri::Authority;
use dns_lookup::{AddrInfoHints, getaddrinfo};
use tokio::sync::OnceCell;

/// It is the same on every system.
const AI_CANONNAME: i32 = 2;

pub struct OwnNames {
    known: Vec<String>,
    /// The name server may be slow, so it is asked only once that matters, and until it has answered.
    full_name: OnceCell<String>,
}

fn plain(name: &str) -> String {
    name.trim_end_matches('.').to_ascii_lowercase()
}

fn host_name() -> String {
    gethostname::gethostname().to_string_lossy().into_owned()
}

fn full_name() -> Option<String> {
    let hints = AddrInfoHints { flags: AI_CANONNAME, ..AddrInfoHints::default() };
    getaddrinfo(Some(&host_name()), None, Some(hints)).ok()?.find_map(|found| found.ok()?.canonname)
}

impl OwnNames {
    pub fn new(listed: &[String]) -> Self {
        let own = host_name();
        let usual = ["localhost", &own, own.split('.').next().unwrap_or_default()];
        Self {
            known: usual.into_iter().chain(listed.iter().map(String::as_str)).map(plain).collect(),
            full_name: OnceCell::new(),
        }
    }

    /// `host` is as in the header. An address is no one's name, so any will do.
    pub async fn include(&self, host: &[u8]) -> bool {
        let Some(authority) = Authority::try_from(host).ok().filter(|_| !host.contains(&b'@')) else { return false };
        let name = plain(authority.host());
        if name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok() || self.known.contains(&name) {
            return true;
        }
        let look_up = async || tokio::task::spawn_blocking(full_name).await.ok().flatten().ok_or(());
        // A full name starts with the short one, so no other needs the name server.
        name.starts_with(&format!("{}.", plain(&host_name())))
            && self.full_name.get_or_try_init(look_up).await.is_ok_and(|full| plain(full) == name)
    }
}
