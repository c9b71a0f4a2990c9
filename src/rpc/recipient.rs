//! Who runs a server that we send to. Any account can listen on a port that is free.

use tonic::Status;

use crate::base::os;
use crate::net::PlainRoute;
use crate::query::CLOSED;

pub struct Recipient {
    /// Its account, if that is on this host and not one of ours.
    outsider: Option<String>,
}

impl Recipient {
    /// The server must have spoken, since a connection has no owner until it is accepted.
    pub async fn at(route: Option<PlainRoute>) -> Self {
        match route {
            Some(route) => Self { outsider: os::outsider_at(route.server, route.local).await },
            None => Self { outsider: None },
        }
    }

    pub fn check_may_read(&self, is_closed: bool) -> Result<(), Status> {
        match &self.outsider {
            Some(account) if is_closed => Err(Status::permission_denied(format!(
                "it is run by {account}, and {CLOSED}; add that account to the group supercollector, or use certificates"
            ))),
            _ => Ok(()),
        }
    }
}
