//! The nearest job that would start.

use super::units::{count, memory, things};
use crate::matching::{Fit, Nearest};

pub fn nearest(fit: Option<&Fit>) -> String {
    let words = fit.into_iter().flat_map(|fit| &fit.nearest).map(|(resource, &Nearest { amount, now })| {
        let amount = match &*resource.to_lowercase() {
            "cpus" => things(amount, "core"),
            "gpus" => things(amount, "GPU"),
            "memory" if amount % 1024 == 0 => format!("{} GiB", amount / 1024),
            "memory" => format!("{amount} MiB"),
            "disk" => format!("{} of disk", memory(amount / 1024)),
            _ => format!("{amount} {resource}"),
        };
        format!("with {amount}, {} would start", count(now))
    });
    words.collect::<Vec<_>>().join("; ")
}
