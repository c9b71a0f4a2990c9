//! The attributes in which a job asks for a resource, and a slot offers it.

use crate::classad::{Expr, Name};

/// A stock startd rounds requests up to multiples of these, in MiB and KiB.
const QUANTA: [(&str, f64); 2] = [("Memory", 128.0), ("Disk", 1024.0)];
pub const BASIC: [&str; 4] = ["Cpus", "Memory", "Disk", "GPUs"];

/// One kind of resource that a job asks for, with the names of the attributes about it.
#[derive(Clone, Debug)]
pub struct ResourceRequest {
    /// Like `GPUs`, which is also what a slot has left.
    pub resource: Name,
    pub attribute: Name,
    pub amount: Expr,
    pub total: Name,
    /// These three are about devices that have properties.
    pub available: Name,
    pub assigned: Name,
    pub constraint: Option<Name>,
    /// What a slot with a consumption policy takes, whatever is asked for.
    pub consumption: Name,
    /// In multiples of what a slot gives it out, if a slot can say so.
    pub quantum: Option<Name>,
    pub stock_quantum: Option<f64>,
    /// It is given in whole numbers, and a slot has it without listing it.
    pub is_basic: bool,
}

impl ResourceRequest {
    pub fn of(resource: &str) -> Self {
        let named = |start: &str| Name::new(format!("{start}{resource}"));
        Self {
            resource: Name::new(resource),
            attribute: named("Request"),
            amount: Expr::Attribute(named("Request")),
            total: named("TotalSlot"),
            available: named("Available"),
            assigned: named("Assigned"),
            constraint: None,
            consumption: named("Consumption"),
            quantum: ["Cpus", "Disk"]
                .into_iter()
                .find(|own| own.eq_ignore_ascii_case(resource))
                .map(|own| Name::new(format!("{own}Quantum"))),
            stock_quantum: QUANTA.iter().find(|(own, _)| own.eq_ignore_ascii_case(resource)).map(|(_, amount)| *amount),
            is_basic: BASIC.iter().any(|own| own.eq_ignore_ascii_case(resource)),
        }
    }
}

/// `GPUs` of `RequestGPUs`.
pub fn resource_of(attribute: &Name) -> Option<&str> {
    let (start, resource) = attribute.as_str().split_at_checked("Request".len())?;
    let is_other_word = resource.is_empty() || resource.starts_with("ed");
    (start.eq_ignore_ascii_case("Request") && !is_other_word).then_some(resource)
}
