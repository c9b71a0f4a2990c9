//! Where a job could run.

use serde_json::{Value, json};

use crate::matching::Fit;
use crate::query::{FitRow, Fitting, is_complete};

fn figures(fit: Option<&Fit>) -> Value {
    let nearest = fit.into_iter().flat_map(|fit| &fit.nearest);
    let nearest = nearest.map(|(resource, own)| json!({"resource": resource, "amount": own.amount, "now": own.now}));
    json!({"now": fit.map(|fit| fit.now), "when_empty": fit.map(|fit| fit.when_empty), "nearest": Value::from_iter(nearest)})
}

pub fn fit(fitting: &Fitting) -> Value {
    let row = |FitRow { pool, machine, fit, waiting }: &FitRow| {
        let obstacles = fit.iter().flat_map(Fit::ranked_obstacles).map(|(obstacle, blocked)| {
            json!({
                "side": obstacle.side.as_str(),
                "clause": *obstacle.clause,
                "machines": blocked.machines,
                "machines_when_empty": blocked.when_empty,
            })
        });
        let mut row = figures(fit.as_ref());
        row["by"] = if fitting.by_machine { json!({"pool": pool, "machine": machine}) } else { json!({"pool": pool}) };
        row["jobs_waiting"] = json!(waiting);
        row["obstacles"] = obstacles.collect();
        row
    };
    json!({
        "complete": is_complete(&fitting.pools),
        "total": figures(fitting.total.as_ref()),
        "rows": Value::from_iter(fitting.rows.iter().map(row)),
        "pools": Value::from_iter(fitting.pools.iter().map(super::pool)),
    })
}
