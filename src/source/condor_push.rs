//! Ads that HTCondor's daemons and collectors send over their own protocol.

use super::Pushed;
use crate::cedar::Collector;
use crate::classad::{AdText, Flaw, FlawKind, Syntax, parse};
use crate::store::AdKey;

impl Collector for Pushed {
    fn update(&self, ad: Result<&AdText, Flaw>) {
        // The protocol has no way to tell the sender, and the flaw has been counted.
        let _ = Pushed::update(self, ad);
    }

    fn merge(&self, changes: &AdText) {
        let merged = AdKey::of(changes).and_then(|key| {
            let held =
                self.intake.store.get(&key).ok_or(Flaw::new(FlawKind::Unnamed, 1, "there is no ad to merge into"))?;
            let held_lines = held.ad.attributes().map(|(name, value)| [name, b" = ", value].concat());
            AdText::from_lines(held_lines.chain(changes.lines().map(Vec::from)))
        });
        Collector::update(self, merged.as_ref().map_err(Flaw::clone));
    }

    fn invalidate(&self, my_type: &str, request: &AdText) {
        match (AdKey::of(request), request.get("Requirements").map(|text| parse(text, Syntax::Old))) {
            (Ok(key), _) => drop(Pushed::invalidate(self, &key)),
            (_, Some(Ok(requirements))) => {
                tokio::task::block_in_place(|| self.intake.store.invalidate_where(my_type, &requirements));
                self.intake.changed.notify_one();
            }
            (Err(flaw), _) => Collector::update(self, Err(flaw)),
        }
    }
}
