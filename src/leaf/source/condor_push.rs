//! Ads that HTCondor's daemons and collectors send over their own protocol.

use std::net::IpAddr;
use std::time::Instant;

use super::{Handed, Pushed, Sender};
use crate::cedar::Collector;
use crate::classad::{AdText, Flaw, Syntax, parse};
use crate::leaf::store::AdKey;

fn sender(forwarder: Option<IpAddr>) -> Sender {
    forwarder.map_or(Sender::Daemons, Sender::Forwarder)
}

impl Collector for Pushed {
    fn update(&self, ad: Result<&AdText, Flaw>, forwarder: Option<IpAddr>, now: Instant) {
        // The protocol has no way to tell the sender, and the flaw has been counted.
        let _ = Pushed::update(self, ad, sender(forwarder), now);
    }

    fn merge(&self, changes: &AdText, forwarder: Option<IpAddr>, now: Instant) {
        self.apply(&Handed::Merge(changes.clone()), sender(forwarder), now);
    }

    fn invalidate(&self, my_type: &str, request: &AdText, forwarder: Option<IpAddr>, now: Instant) {
        let change = match AdKey::of(request) {
            Ok(key) => Handed::Invalidate(key),
            Err(flaw) => match request.get("Requirements").map(|text| parse(text, Syntax::Old)) {
                Some(Ok(requirements)) => Handed::InvalidateWhere(my_type.to_owned(), requirements),
                _ => return self.skip(&flaw, None, now),
            },
        };
        self.apply(&change, sender(forwarder), now);
    }

    fn forwarder_connected(&self, address: IpAddr, now: Instant) {
        self.intake.feeds.with(Sender::Forwarder(address), now, |_, feed| feed.connect());
    }

    fn forwarder_disconnected(&self, address: IpAddr, now: Instant) {
        self.intake.feeds.with(Sender::Forwarder(address), now, |_, feed| feed.disconnect(now));
    }
}
