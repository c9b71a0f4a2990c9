//! Ads that HTCondor's daemons and collectors send over their own protocol.

use super::{Handed, Pushed};
use crate::cedar::Collector;
use crate::classad::{AdText, Flaw, Syntax, parse};
use crate::store::AdKey;

impl Collector for Pushed {
    fn update(&self, ad: Result<&AdText, Flaw>) {
        // The protocol has no way to tell the sender, and the flaw has been counted.
        let _ = Pushed::update(self, ad);
    }

    fn merge(&self, changes: &AdText) {
        self.apply(Handed::Merge(changes.clone()));
    }

    fn invalidate(&self, my_type: &str, request: &AdText) {
        let change = match (AdKey::of(request), request.get("Requirements").map(|text| parse(text, Syntax::Old))) {
            (Ok(key), _) => Handed::Invalidate(key),
            (_, Some(Ok(requirements))) => Handed::InvalidateWhere(my_type.to_owned(), requirements),
            (Err(flaw), _) => return self.skip(&flaw),
        };
        self.apply(change);
    }
}
