//! What a slot has left of one resource that a job asks for.

use super::overlay::Overlay;
use super::reads::{Pair, Reads};
use super::resource::ResourceRequest;
use crate::classad::{Attributes, Expr, Name, Syntax, attribute_value, parse, plain_integer};
use crate::model::foreign::is_foreign;

/// How much of one resource the job wanted in the last slot.
#[derive(Default)]
pub struct Demand {
    amount: Option<f64>,
    reads: Reads,
}

pub struct Supply<'a> {
    pub request: &'a ResourceRequest,
    pub left: f64,
    /// By the first copy.
    pub wanted: f64,
    /// What that amount rests on.
    pub reads: &'a Reads,
    /// Its multiples are what is given. None where requests are not rounded.
    quantum: Option<f64>,
    /// Of devices with properties: those that the job may have, and the others.
    devices: Option<[Vec<Expr>; 2]>,
}

fn number(ad: &dyn Attributes, name: &Name) -> Option<f64> {
    plain_integer(ad.get(name)?).map(|whole| whole as f64).or_else(|| attribute_value(ad, name).number())
}

fn list_text(items: Vec<Expr>) -> Vec<u8> {
    Expr::List(items.into()).to_text(Syntax::Old)
}

impl<'a> Supply<'a> {
    /// None if the slot does not have it as a resource. Its clauses then decide alone.
    pub fn of(request: &'a ResourceRequest, demand: &'a mut Demand, pair: Pair<'_>) -> Option<Self> {
        let left = number(pair.slot, &request.resource)?;
        if !request.is_basic {
            let listed = attribute_value(pair.slot, &Name::new("MachineResources"));
            let is_listed =
                |list: &[u8]| list.split(|byte| b" ,".contains(byte)).any(|own| request.resource.matches(own));
            listed.bytes().is_none_or(is_listed).then_some(())?;
        }
        let devices = match pair.slot.get(&request.available).and_then(|text| parse(text, Syntax::Old).ok()) {
            Some(Expr::List(devices)) => Some(<[_; 2]>::from(
                devices.iter().cloned().partition::<Vec<_>, _>(|device| suits(request, device, pair)),
            )),
            _ => None,
        };
        let is_stock = !is_foreign(pair.slot) && pair.slot.get(&request.consumption).is_none();
        let usual = request.stock_quantum.filter(|_| is_stock);
        let quantum =
            request.quantum.as_ref().and_then(|name| number(pair.slot, name)).filter(|&own| own >= 1.0).or(usual);
        let known = demand.amount.filter(|_| demand.reads.hold_for(pair, None));
        let wanted = known.unwrap_or_else(|| demand.reads.note(pair, |pair| amount_wanted(request, pair)));
        demand.amount = Some(wanted);
        Some(Self { request, left, wanted, reads: &demand.reads, quantum, devices })
    }

    /// Makes `slot` have all of it.
    pub fn refill(request: &ResourceRequest, slot: &mut Overlay<'_>) {
        let Some(total) = number(slot, &request.total) else { return };
        slot.set_number(&request.resource, total);
        if slot.get(&request.available).is_none() {
            return;
        }
        // The properties of the device `GPU-1a` are in `GPUs_GPU_1a`.
        let ids = attribute_value(slot, &request.assigned);
        let ids = String::from_utf8_lossy(ids.bytes().unwrap_or_default());
        let names = ids.split(',').map(|id| Name::new(format!("{}_{}", request.resource, id.trim().replace('-', "_"))));
        let names: Vec<_> = names.collect();
        if names.iter().all(|name| slot.get(name).is_some()) {
            slot.set(&request.available, Some(&list_text(names.into_iter().map(Expr::Attribute).collect())));
        }
    }

    /// How much of it this job could be given.
    pub fn usable(&self) -> f64 {
        match &self.devices {
            Some([suitable, _]) if self.request.constraint.is_some() => self.left.min(suitable.len() as f64),
            _ => self.left,
        }
    }

    pub fn has_devices(&self) -> bool {
        self.devices.is_some()
    }

    pub fn rounded(&self, wanted: f64) -> f64 {
        self.quantum.map_or(wanted, |quantum| (wanted / quantum).ceil() * quantum)
    }

    pub fn take(&mut self, amount: f64, slot: &mut Overlay<'_>) {
        self.left -= amount;
        slot.set_number(&self.request.resource, self.left);
        if let Some([suitable, others]) = &mut self.devices {
            suitable.drain(..suitable.len().min(amount as usize));
            slot.set(&self.request.available, Some(&list_text([&**suitable, others].concat())));
        }
    }
}

/// Infinite if the request is no amount in this slot, which then cannot be cut for it.
pub fn amount_wanted(request: &ResourceRequest, pair: Pair<'_>) -> f64 {
    let ResourceRequest { amount, consumption, resource, is_basic, .. } = request;
    let amount = match pair.slot.get(consumption) {
        Some(_) => Expr::Attribute(consumption.clone()).evaluate_against(pair.slot, pair.job),
        None => amount.evaluate_against(pair.job, pair.slot),
    };
    match amount.ok().and_then(|value| value.number()).filter(|amount| *amount >= 0.0) {
        None => f64::INFINITY,
        Some(amount) if resource.matches("Cpus") => amount.ceil().max(1.0),
        Some(amount) if *is_basic => amount.ceil(),
        Some(amount) => amount,
    }
}

fn suits(request: &ResourceRequest, device: &Expr, pair: Pair<'_>) -> bool {
    let Some(constraint) = &request.constraint else { return true };
    let constraint = Expr::Select(Expr::Attribute(Name::new("TARGET")).into(), constraint.clone());
    let matches = Expr::Call(Name::new("countMatches"), vec![constraint, Expr::List([device.clone()].into())]);
    matches.evaluate_against(pair.slot, pair.job).is_ok_and(|count| count.truth() == Some(true))
}
