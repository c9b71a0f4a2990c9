//! What has changed.

use serde_json::{Value, json};

use crate::query::{ChangeList, time_in};

pub fn changes(list: &ChangeList) -> Value {
    let changes = list.changes.iter().map(|(pool, change)| {
        json!({
            "time": time_in(change.time.div_euclid(1000), &list.zone),
            "pool": pool,
            "kind": change.kind,
            "name": change.name,
            "detail": change.detail,
            "count": change.count.unwrap_or(1),
        })
    });
    json!({
        "complete": list.complete,
        "changes": Value::from_iter(changes),
        "omitted": list.omitted,
        "notes": list.notes,
        "pools": Value::from_iter(list.pools.iter().map(super::pool)),
    })
}
