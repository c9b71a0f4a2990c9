//! Machines that are drained, absent or down.

use std::sync::Arc;

use crate::classad::{Expr, Syntax};
use crate::leaf::store::Record;
use crate::leaf::store::counting::{FactReader, name, with_facts};
use crate::leaf::store::sightings::{is_drained, reason_of};
use crate::model::summary::label_value;
use crate::query::inquiry::Finding;
use crate::query::time_text;

/// `since` is by the pool's own clock.
fn finding(kind: &str, what: &str, slot: &Record, since: Option<f64>) -> Finding {
    let (since, reason) = (since.filter(|time| *time > 0.0).map(|time| time as u64), reason_of(slot));
    let when = since.map(|time| format!(" since {}", time_text(time as i64))).unwrap_or_default();
    let why = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    let mut finding = Finding::new(kind, format!("{what}{when}{why}"), since.map(|time| ("Since", time)).as_slice());
    finding.values.extend(reason.map(|text| (Finding::REASON.into(), Expr::string(&text).to_text(Syntax::Old).into())));
    finding
}

/// `slots` are the available ones of one startd.
pub fn drained(slots: &[Arc<Record>]) -> Option<Finding> {
    let (slot, _) =
        with_facts(slots).find(|(slot, facts)| !slot.is_dynamic_slot() && is_drained(slot, facts.standing.state))?;
    let times = [name!("LastDrainStartTime"), name!("EnteredCurrentState")];
    let since = times.into_iter().find_map(|name| FactReader(&slot.ad).value(name).number());
    Some(finding(Finding::DRAINED, &format!("{} is drained", label_value(slot.key.name())), slot, since))
}

/// `slots` are all of one machine's. A node that its system has switched off until it is needed is in no trouble.
pub fn unavailable(slots: &[Arc<Record>]) -> Option<Finding> {
    let slot = slots.first().filter(|_| with_facts(slots).all(|(_, facts)| facts.standing.unavailable))?;
    let ad = FactReader(&slot.ad);
    let (what, since) = match ad.text(name!("NodeState")) {
        _ if ad.flag(name!("SupercollectorOpensLater")) => return None,
        Some(_) => ("it is down", name!("EnteredCurrentState")),
        None if slot.is_absent() => ("it is absent", name!("LastHeardFrom")),
        None => ("it is offline", name!("LastHeardFrom")),
    };
    Some(finding(Finding::UNAVAILABLE, what, slot, ad.value(since).number()))
}
