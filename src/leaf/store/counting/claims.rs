//! Who has claimed the slots of one machine.

use std::borrow::Cow;
use std::sync::Arc;

use super::machine::{parent_of, with_facts};
use super::reader::{FactReader, List, name};
use super::slot_ads::{Offspring, Shape, Slot};
use crate::leaf::store::Record;
use crate::model::summary::table::trim;
use crate::model::summary::{Resource, Resources, label_text, label_value, schedd_name};

/// A change to any of these has a machine's claims read again.
pub const READ: &str = "AccountingGroup ChildAccountingGroup ChildName ChildRemoteUser ClientMachine GlobalJobId \
                        RemoteGroup RemoteScheddName RemoteUser";

/// Who has claimed a slot. What its ad does not say is empty. Only the pool's other ads can say what the names mean.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Claimant<'a> {
    pub user: Cow<'a, str>,
    pub accounting_group: Cow<'a, str>,
    /// As the negotiator has stated it.
    pub group: Cow<'a, str>,
    pub schedd: Cow<'a, str>,
    /// The host that has claimed it, where its schedd is not named.
    pub client: Cow<'a, str>,
}

impl<'a> Claimant<'a> {
    /// The name under which it is charged.
    pub fn submitter(&self) -> &str {
        if self.accounting_group.is_empty() { &self.user } else { &self.accounting_group }
    }

    pub fn words(&self) -> [&str; 5] {
        [&self.user, &self.accounting_group, &self.group, &self.schedd, &self.client]
    }

    pub fn of_words(words: [&'a str; 5]) -> Self {
        let [user, accounting_group, group, schedd, client] = words.map(Cow::from);
        Self { user, accounting_group, group, schedd, client }
    }
}

type Text<'a> = Option<Cow<'a, [u8]>>;

/// A claimant in the bytes of an ad.
#[derive(Default, PartialEq, Eq)]
struct Written<'a> {
    user: Text<'a>,
    accounting_group: Text<'a>,
    group: Text<'a>,
    schedd: Text<'a>,
    client: Text<'a>,
}

impl<'a> Written<'a> {
    fn of(ad: FactReader<'a>) -> Self {
        let in_job_id = || ad.text(name!("GlobalJobId")).map(schedd_of_job);
        let schedd = ad.text(name!("RemoteScheddName")).or_else(in_job_id);
        Self {
            user: ad.text(name!("RemoteUser")),
            accounting_group: ad.text(name!("AccountingGroup")),
            group: ad.text(name!("RemoteGroup")),
            client: if schedd.is_none() { ad.text(name!("ClientMachine")) } else { None },
            schedd,
        }
    }

    fn read(self) -> Claimant<'a> {
        let as_written = |text: Text<'a>| text.filter(|text| !text.is_empty()).map(as_label).unwrap_or_default();
        let as_host = |text: Cow<'a, [u8]>| match text.iter().any(u8::is_ascii_uppercase) {
            true => schedd_name(&text).into(),
            false => as_label(text),
        };
        Claimant {
            user: as_written(self.user),
            accounting_group: as_written(self.accounting_group),
            group: as_written(self.group),
            schedd: self.schedd.map(as_host).unwrap_or_default(),
            client: self.client.map(as_host).unwrap_or_default(),
        }
    }
}

fn as_label(text: Cow<'_, [u8]>) -> Cow<'_, str> {
    match text {
        Cow::Borrowed(text) => label_text(text),
        Cow::Owned(text) => label_value(&text).into(),
    }
}

fn schedd_of_job(global_id: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    let length = global_id.iter().take_while(|&&byte| byte != b'#').count();
    match global_id {
        Cow::Borrowed(text) => text[..length].into(),
        Cow::Owned(text) => text[..length].to_vec().into(),
    }
}

/// `records` are all of one machine's slots, sorted by name. What no one is named for is left out, and a claimant may
/// have several claims.
pub fn claims_on(records: &[Arc<Record>]) -> Vec<(Claimant<'_>, Resources)> {
    let mut all = Vec::new();
    let is_counted = |slot: &Slot| !slot.standing.unavailable && !slot.standing.backfill;
    for (record, slot) in with_facts(records).filter(|(_, slot)| is_counted(slot)) {
        let claims = match &slot.shape {
            Shape::Partitionable(offspring) => claims_of_children(record, slot, offspring, records),
            _ if parent_of(record, slot, records).is_some() => continue,
            _ => claim_of(record, slot).into_iter().collect(),
        };
        all.reserve(claims.len());
        for (claimant, mut claimed) in claims.into_iter().filter(|(claimant, _)| *claimant != Written::default()) {
            for resource in Resource::ALL {
                if slot.standing.gaps.hides_use(resource) {
                    claimed[resource] = 0;
                }
            }
            all.push((claimant.read(), claimed));
        }
    }
    all
}

fn children_of<'a>(parent: &Slot, records: &'a [Arc<Record>]) -> impl Iterator<Item = (&'a Record, &'a Slot)> {
    with_facts(records)
        .filter(move |(child, slot)| parent_of(child, slot, records).is_some_and(|(own, _)| std::ptr::eq(own, parent)))
}

/// The dynamic slots among `records` that their parents do not list, each after its parent.
pub fn disowned(records: &[Arc<Record>]) -> Vec<(&Record, &Record)> {
    let mut disowned = Vec::new();
    for (record, parent) in with_facts(records) {
        let Shape::Partitionable(Offspring::Described(states)) = &parent.shape else { continue };
        let children: Vec<_> = children_of(parent, records).collect();
        let listed: u64 = states.iter().map(|(_, held)| held.slots).sum();
        if children.len() as u64 <= listed {
            continue;
        }
        let Some(names) = FactReader(&record.ad).texts(name!("ChildName")).or((listed == 0).then(Default::default))
        else {
            continue;
        };
        let unlisted =
            children.iter().filter(|(child, _)| !names.iter().any(|name| name.as_deref() == Some(child.key.name())));
        disowned.extend(unlisted.map(|(child, _)| (record, *child)));
    }
    disowned
}

pub fn claimant_of<'a>(record: &'a Record, slot: &Slot) -> Option<Claimant<'a>> {
    claim_of(record, slot).map(|(claimant, _)| claimant.read())
}

fn claim_of<'a>(record: &'a Record, slot: &Slot) -> Option<(Written<'a>, Resources)> {
    slot.standing.state.holds_a_claim().then(|| (Written::of(FactReader(&record.ad)), slot.own))
}

/// The parent is believed, so its children never have more than it has given them.
fn claims_of_children<'a>(
    record: &'a Record,
    parent: &Slot,
    offspring: &Offspring,
    records: &'a [Arc<Record>],
) -> Vec<(Written<'a>, Resources)> {
    let from_own_ads = || children_of(parent, records).filter_map(|(child, slot)| claim_of(child, slot)).collect();
    let given = match offspring {
        Offspring::Described(states) => {
            states.iter().filter(|(state, _)| state.holds_a_claim()).map(|(_, held)| *held).sum()
        }
        Offspring::Unnumbered(held) => Resources { slots: u64::MAX, ..**held },
        Offspring::Undescribed => return from_own_ads(),
    };
    let mut claims = listed_claims(FactReader(&record.ad), records).unwrap_or_else(from_own_ads);
    for resource in Resource::ALL {
        trim(claims.iter_mut().map(|(_, claimed)| &mut claimed[resource]), given[resource]);
    }
    claims
}

/// A parent lists no schedds, and an old one no GPUs. Those are taken from the children's own ads, if they are here.
fn listed_claims<'a>(parent: FactReader<'a>, records: &'a [Arc<Record>]) -> Option<Vec<(Written<'a>, Resources)>> {
    let states = parent.states(name!("ChildState"))?;
    let texts = |name| parent.texts(name).filter(|list| list.len() == states.len());
    let amounts = |name| parent.amounts(name).filter(|list| list.len() == states.len());
    let (users, cpus) = (texts(name!("ChildRemoteUser"))?, amounts(name!("ChildCpus"))?);
    let [groups, names] = [name!("ChildAccountingGroup"), name!("ChildName")].map(texts);
    let [memory, gpus] = [name!("ChildMemory"), name!("ChildGPUs")].map(amounts);
    let claim = |at: usize| {
        let own_ad = || {
            let name = names.as_ref()?[at].as_deref()?;
            let record = &records[records.binary_search_by(|record| record.key.name().cmp(name)).ok()?];
            // The name may by now be that of another's slot.
            claim_of(record, record.facts.slot()?).filter(|(claimant, _)| claimant.user == users[at])
        };
        let (own, holds) = own_ad().unwrap_or_default();
        let accounting_group = groups.as_ref().map_or(own.accounting_group.clone(), |groups| groups[at].clone());
        let group = own.group.clone().filter(|_| accounting_group == own.accounting_group);
        let listed = |list: &Option<List<u32>>| list.as_ref().map(|list| u64::from(list[at]));
        let (memory_mib, gpus) = (listed(&memory).unwrap_or(holds.memory_mib), listed(&gpus).unwrap_or(holds.gpus));
        let claimed = Resources { slots: 1, cpus: cpus[at].into(), memory_mib, gpus };
        (Written { user: users[at].clone(), accounting_group, group, ..own }, claimed)
    };
    Some((0..states.len()).filter(|&at| states[at].holds_a_claim()).map(claim).collect())
}
