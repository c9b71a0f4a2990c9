//! The entries of a BDII, cut down to what is counted. Most of a BDII is about storage and software.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry::{Occupied, Vacant};

use crate::leaf::batch::harvest::{Harvest, Room};
use crate::leaf::batch::quoted;

const WANTED: [&str; 30] = [
    "GLUE2ComputingManagerSlotsUsedByGridJobs",
    "GLUE2ComputingManagerSlotsUsedByLocalJobs",
    "GLUE2ComputingManagerTotalLogicalCPUs",
    "GLUE2ComputingServiceRunningJobs",
    "GLUE2ComputingServiceTotalJobs",
    "GLUE2ComputingServiceWaitingJobs",
    "GLUE2ComputingShareMappingQueue",
    "GLUE2ComputingShareRunningJobs",
    "GLUE2ComputingShareServingState",
    "GLUE2ComputingShareUsedSlots",
    "GLUE2ComputingShareWaitingJobs",
    "GLUE2EntityCreationTime",
    "GLUE2EntityValidity",
    "GLUE2ExecutionEnvironmentLogicalCPUs",
    "GLUE2ExecutionEnvironmentTotalInstances",
    "GLUE2PolicyRule",
    "GlueCEAccessControlBaseRule",
    "GlueCEHostingCluster",
    "GlueCEInfoTotalCPUs",
    "GlueCEName",
    "GlueCEStateFreeCPUs",
    "GlueCEStateRunningJobs",
    "GlueCEStateStatus",
    "GlueCEStateWaitingJobs",
    "GlueCEUniqueID",
    "GlueChunkKey",
    "GlueForeignKey",
    "GlueSubClusterLogicalCPUs",
    "GlueSubClusterUniqueID",
    "GlueVOViewLocalID",
];
/// What each costs besides its text.
const ENTRY_BYTES: usize = 256;
const ATTRIBUTE_BYTES: usize = 96;

#[derive(Default, PartialEq)]
pub struct Entry {
    /// In lower case, without spaces around its commas.
    pub dn: String,
    attributes: Vec<(&'static str, String)>,
}

/// By DN. Of several entries with one DN, the first counts.
#[derive(Default)]
pub struct Directory(pub(super) BTreeMap<String, Entry>);

impl Entry {
    pub fn named(dn: &str) -> Self {
        Self { dn: dn.to_lowercase().split(',').map(str::trim).collect::<Vec<_>>().join(","), ..Self::default() }
    }

    pub fn wanted(name: &str) -> Option<&'static str> {
        WANTED.into_iter().find(|wanted| wanted.eq_ignore_ascii_case(name))
    }

    pub fn set(&mut self, name: &'static str, value: String, room: &mut Room) -> Result<(), String> {
        room.take(ATTRIBUTE_BYTES + value.len())?;
        self.attributes.push((name, value));
        Ok(())
    }

    pub fn add_to(mut self, harvest: &mut Harvest<'_, Option<Directory>>) -> Result<(), String> {
        if self.attributes.is_empty() {
            return Ok(());
        }
        harvest.room.take(ENTRY_BYTES + 2 * self.dn.len())?;
        self.attributes.sort();
        match harvest.lists.get_or_insert_default().0.entry(self.dn.clone()) {
            Vacant(place) => drop(place.insert(self)),
            Occupied(first) if *first.get() != self && self.is_about_computing() => {
                harvest
                    .oddities
                    .note(format!("{} stands twice, with other values; the first counts", quoted(&self.dn)));
            }
            Occupied(_) => {}
        }
        Ok(())
    }

    fn is_about_computing(&self) -> bool {
        ["glueceuniqueid=", "gluesubclusteruniqueid=", "glue2shareid=", "glue2managerid="]
            .iter()
            .any(|start| self.dn.starts_with(start))
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        debug_assert!(WANTED.contains(&name), "{name} is not kept");
        self.attributes.iter().filter(move |(own, _)| *own == name).map(|(_, value)| value.as_str())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// The value of `key` among the parts of its DN.
    pub fn under(&self, key: &str) -> Option<&str> {
        self.dn
            .split(',')
            .filter_map(|part| part.split_once('='))
            .find(|(own, _)| own.eq_ignore_ascii_case(key))
            .map(|(_, value)| value)
    }
}
