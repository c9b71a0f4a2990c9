//! The prices of an hour.

use std::collections::BTreeSet;
use std::ops::AddAssign;

use itertools::Itertools;

use crate::base::units::hours;
use crate::model::summary::UNKNOWN;

const MAX_RATES: usize = 64;
const HIGHEST_PRICE: f64 = 1e6;
const MAX_NAMED_MODELS: usize = 8;
/// Less than this share of the GPU hours is lost in the starts and ends of claims.
const NEGLIGIBLE: f64 = 0.001;

#[derive(Clone, Debug, Default)]
pub struct Rates {
    core: Option<f64>,
    /// Of a GiB.
    memory: Option<f64>,
    /// Of those whose model has none of its own.
    gpu: Option<f64>,
    /// Each with its name in lower case.
    models: Vec<(String, f64)>,
}

/// Of some GPU hours, those whose model is known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ModelHours {
    known: f64,
    /// Those of them whose model has a rate, and their cost.
    rated: f64,
    cost: f64,
}

impl AddAssign for ModelHours {
    fn add_assign(&mut self, other: Self) {
        self.known += other.known;
        self.rated += other.rated;
        self.cost += other.cost;
    }
}

impl ModelHours {
    pub fn times(self, hours: f64) -> Self {
        Self { known: self.known * hours, rated: self.rated * hours, cost: self.cost * hours }
    }

    /// A list of jobs may have more than the nodes have given out.
    fn within(self, all: f64) -> Self {
        if self.known > all { self.times(all / self.known) } else { self }
    }
}

/// As whole words, so that `A10` is not in `NVIDIA A100-SXM4-80GB`.
fn is_in(name: &str, model: &str) -> bool {
    let model = model.to_lowercase();
    model.match_indices(name).any(|(at, _)| {
        !model[..at].ends_with(char::is_alphanumeric) && !model[at + name.len()..].starts_with(char::is_alphanumeric)
    })
}

impl Rates {
    pub fn new(texts: &[String]) -> Result<Self, String> {
        let texts: Vec<_> = texts.iter().flat_map(|text| text.split(',')).collect();
        if texts.len() > MAX_RATES {
            return Err(format!("there can be at most {MAX_RATES} rates"));
        }
        let mut rates = Self::default();
        for text in &texts {
            let advice = || format!("write the rate {text:?} like core=0.02, memory=0.005, gpu=1.5 or gpu:A100=3");
            if text.trim().parse::<u64>().is_ok() && texts.len() > 1 {
                return Err("write a price with a point, like core=0.02, since commas part the rates".into());
            }
            let (what, price) = text.rsplit_once('=').ok_or_else(advice)?;
            let price =
                price.trim().parse().ok().filter(|own| (0.0..=HIGHEST_PRICE).contains(own)).ok_or_else(advice)?;
            let what = what.trim().to_lowercase();
            let is_repeat = match (&*what, what.strip_prefix("gpu:").map(str::trim)) {
                ("core", _) => rates.core.replace(price).is_some(),
                ("memory", _) => rates.memory.replace(price).is_some(),
                ("gpu", _) => rates.gpu.replace(price).is_some(),
                (_, None | Some("")) => return Err(advice()),
                (_, Some(model)) => {
                    rates.models.push((model.into(), price));
                    !rates.models.iter().map(|(own, _)| own).all_unique()
                }
            };
            if is_repeat {
                return Err(format!("there are two rates for {what}"));
            }
        }
        Ok(rates)
    }

    pub fn is_empty(&self) -> bool {
        [self.core, self.memory, self.gpu] == [None; 3] && self.models.is_empty()
    }

    pub fn has_cores(&self) -> bool {
        self.core.is_some()
    }

    pub fn has_memory(&self) -> bool {
        self.memory.is_some()
    }

    pub fn has_models(&self) -> bool {
        !self.models.is_empty()
    }

    /// Of several names that fit the model, the longest counts.
    pub fn one_hour_of(&self, model: &str) -> ModelHours {
        let fitting = self.models.iter().filter(|(name, _)| is_in(name, model));
        match fitting.max_by_key(|(name, _)| name.len()) {
            _ if model == UNKNOWN => ModelHours::default(),
            Some((_, price)) => ModelHours { known: 1.0, rated: 1.0, cost: *price },
            None => ModelHours { known: 1.0, ..ModelHours::default() },
        }
    }

    /// None if there are no rates, or if hours that have one are unknown.
    pub fn cost(&self, [cores, memory, gpus]: [Option<f64>; 3], models: ModelHours) -> Option<f64> {
        let of = |hours: Option<f64>, price: Option<f64>| price.map_or(Some(0.0), |price| Some(hours? * price));
        let of_gpus = match self.has_models() {
            true => {
                let models = models.within(gpus?);
                models.cost + (gpus? - models.rated).max(0.0) * self.gpu.unwrap_or_default()
            }
            false => of(gpus, self.gpu)?,
        };
        (!self.is_empty()).then_some(of(cores, self.core)? + of(memory, self.memory)? + of_gpus)
    }

    /// Whether the cost of all the GPU hours of a report is certain, and what is to be said of it. `seen` are their models.
    pub fn review(&self, gpus: f64, models: ModelHours, seen: &BTreeSet<String>) -> (bool, Vec<String>) {
        let ModelHours { known, rated, .. } = models.within(gpus);
        let is_notable = |hours: f64| self.has_models() && hours > NEGLIGIBLE * gpus;
        let fate = if self.gpu.is_some() { "at the rate of gpu" } else { "nothing, since gpu has no rate" };
        let mut notes = Vec::new();
        if is_notable(gpus - known) {
            notes.push(format!("{} GPU hours are of no known model, and cost {fate}", hours(gpus - known)));
        }
        if is_notable(known - rated) && self.gpu.is_none() {
            notes.push(format!("{} GPU hours are of other models, and cost {fate}", hours(known - rated)));
        }
        let list = if seen.is_empty() { "none".into() } else { seen.iter().take(MAX_NAMED_MODELS).join(", ") };
        let idle = self.models.iter().filter(|(name, _)| !seen.iter().any(|model| is_in(name, model)));
        notes.extend(idle.map(|(name, _)| format!("the rate of gpu:{name} fits no model that was used ({list})")));
        (!is_notable(gpus - known), notes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rates(texts: &str) -> Result<Rates, String> {
        Rates::new(&texts.split(' ').map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn a_model_costs_the_rate_of_the_longest_name_that_is_a_word_of_it() {
        let rates = rates("gpu=1 gpu:A10=2 gpu:a100=3 gpu:A100-SXM4=4").unwrap();
        let cost = |model| rates.cost([None, None, Some(10.0)], rates.one_hour_of(model).times(10.0)).unwrap();
        let models = ["NVIDIA A10", "NVIDIA A100-PCIE", "NVIDIA A100-SXM4-80GB", "Tesla V100", UNKNOWN];
        assert_eq!(models.map(cost), [20.0, 30.0, 40.0, 10.0, 10.0]);
    }

    #[test]
    fn hours_that_are_unknown_leave_the_cost_unknown_only_if_they_have_a_rate() {
        let hours = [Some(10.0), None, None];
        assert_eq!(rates("core=0.5").unwrap().cost(hours, ModelHours::default()), Some(5.0));
        assert_eq!(rates("core=0.5 memory=1").unwrap().cost(hours, ModelHours::default()), None);
    }

    #[test]
    fn a_rate_that_may_be_mistaken_is_refused() {
        for text in ["core", "core=0,02", "core=-1", "core=NaN", "cpu=1", "gpu:=1", "core=1 CORE=2", "gpu:a=1 gpu:A=1"]
        {
            assert!(rates(text).is_err(), "{text}");
        }
    }
}
