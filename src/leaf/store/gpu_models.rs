//! Which models of GPUs each holder has claimed.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::busy::capped;
use super::counting::{Claimant, FactReader, Facts, Shape, claimant_of, claims_on, name, with_facts};
use super::view::Wanted;
use super::{AdKind, Record, Store};
use crate::leaf::batch::expand_hostlist;
use crate::model::summary::table::summed;
use crate::model::summary::{Links, Tags, UNKNOWN, facet, label_value};

/// Of one job of another batch system.
const MAX_NODES: usize = 10_000;

/// A slot says it only if all its GPUs are of one. A node of another batch system lists all that it has.
fn model_of(slot: &Record) -> Option<String> {
    let mut names = [name!("GPUs_DeviceName"), name!("CUDADeviceName")].into_iter();
    names
        .find_map(|name| FactReader(&slot.ad).text(name))
        .filter(|text| !text.contains(&b','))
        .map(|own| label_value(&own))
}

/// Of one machine. What no slot's own ad accounts for is of the model that all its partitionable slots name.
fn claimed_models(slots: &[Arc<Record>]) -> Vec<(Claimant<'_>, Option<String>, u64)> {
    let parents = with_facts(slots).filter(|(_, slot)| matches!(slot.shape, Shape::Partitionable(_)));
    let telling = parents.filter(|(record, _)| has_gpus(record) || model_of(record).is_some());
    let usual = telling.map(|(record, _)| model_of(record)).all_equal_value().ok().flatten();
    let with_gpus = with_facts(slots).filter(|(_, slot)| slot.own.gpus > 0);
    let own: Vec<_> = with_gpus
        .filter_map(|(record, slot)| Some((claimant_of(record, slot)?, model_of(record)?, slot.own.gpus)))
        .collect();
    let mut found = Vec::new();
    for (claimant, claimed) in summed(claims_on(slots)) {
        let mut left = claimed.gpus;
        for (_, model, gpus) in own.iter().filter(|(other, ..)| *other == claimant) {
            found.push((claimant.clone(), Some(model.clone()), left.min(*gpus)));
            left = left.saturating_sub(*gpus);
        }
        found.push((claimant, usual.clone(), left));
    }
    found.retain(|(.., gpus)| *gpus > 0);
    found
}

fn has_gpus(record: &Record) -> bool {
    record.facts.slot().is_some_and(|slot| slot.own.gpus > 0 || slot.shape.has_given_gpus())
}

impl Store {
    /// By holder and model, with the links of shared machines.
    pub fn gpu_models(&self) -> BTreeMap<Tags, u64> {
        let (markings, machines) = (self.census.markings(), self.view(Wanted::SLOTS).machines);
        let mut claims = Vec::<(_, Links)>::new();
        for slots in &machines {
            if let Some(first) = slots.iter().find(|slot| has_gpus(slot)) {
                let links = markings.links_of(first, slots);
                claims.extend(claimed_models(slots).into_iter().map(|claim| (claim, links.clone())));
            }
        }
        let tagged =
            |holder: Tags, model: Option<String>| holder.with(facet::GPU_MODEL, model.as_deref().unwrap_or(UNKNOWN));
        let mut rows: Vec<_> = self.with_attribution(|attribution| {
            let row = |((claimant, model, gpus), links): ((Claimant<'_>, _, _), Links)| {
                (links.added_to(&tagged(attribution.holder_for(&claimant), model)), gpus)
            };
            claims.into_iter().map(row).collect()
        });
        for record in self.other_ads(|ad| ad.key.kind() == AdKind::Holder) {
            if let Facts::Holder(holder) = &*record.facts
                && holder.load.claimed.gpus > 0
            {
                rows.push((
                    tagged(holder.tags.clone(), self.model_of_nodes(&holder.place.nodes)),
                    holder.load.claimed.gpus,
                ));
            }
        }
        capped(summed(rows), |gpus| *gpus)
    }

    fn model_of_nodes(&self, list: &str) -> Option<String> {
        let names = expand_hostlist(&list.to_ascii_lowercase(), MAX_NODES)?;
        names.iter().map(|name| model_of(self.census.machine(name.as_bytes())?.first()?)).all_equal_value().ok()?
    }
}
