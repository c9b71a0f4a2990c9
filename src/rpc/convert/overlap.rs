//! What pools share: sketches, and the parts of a summary that are in other pools too.

use std::collections::BTreeMap;

use super::summary::checked;
use crate::model::summary::{
    Area, Links, MAX_AREAS, MAX_LINKS, MAX_MARKING_POOLS, MAX_OVERLAP_GROUPS, MAX_OVERLAP_ROWS, Overlap, Relation,
    Role, Sketch, Summary,
};
use crate::rpc::proto::{self, area, overlap, sketch};

impl From<Area> for proto::Area {
    fn from(Area { role, place }: Area) -> Self {
        let role = match role {
            Role::Twin => area::Role::Twin,
            Role::Guest => area::Role::Guest,
            Role::Host => area::Role::Host,
        };
        Self { role: role.into(), place }
    }
}

impl From<proto::Area> for Area {
    fn from(sent: proto::Area) -> Self {
        let role = match sent.role() {
            area::Role::Twin => Role::Twin,
            area::Role::Guest => Role::Guest,
            area::Role::Host => Role::Host,
        };
        Self { role, place: sent.place }
    }
}

impl From<&Sketch> for proto::Sketch {
    fn from(own: &Sketch) -> Self {
        Self {
            entries: own
                .0
                .iter()
                .map(|(&area, &checksum)| sketch::Entry { area: Some(area.into()), checksum })
                .collect(),
        }
    }
}

impl From<proto::Sketch> for Sketch {
    fn from(sent: proto::Sketch) -> Self {
        Self::new(sent.entries.into_iter().map(|entry| (entry.area.unwrap_or_default().into(), entry.checksum)))
    }
}

pub fn overlaps_to_wire(summary: &Summary) -> Vec<proto::Overlap> {
    let rows = &summary.usage.rows;
    let of_overlap = |(links, own): (&Links, &Overlap)| {
        let groups = summary.groups.keys().zip(0..).filter_map(|(labels, place)| {
            Some(overlap::Group { place, figures: Some(Box::new((*own.groups.get(labels)?).into())) })
        });
        let claims = own.claims.iter().filter_map(|(tags, &claimed)| {
            let place = rows.binary_search_by(|(row, _)| row.cmp(tags)).ok()? as u32;
            Some(overlap::Claim { place, claimed: Some(claimed.into()) })
        });
        let [twins, hosts] =
            [Relation::Twin, Relation::Pilot].map(|relation| links.pools(relation).map(String::from).collect());
        proto::Overlap { twins, hosts, groups: groups.collect(), claims: claims.collect() }
    };
    summary.overlaps.iter().map(of_overlap).collect()
}

/// `summary` has its groups and its usage already.
pub fn overlaps_from_wire(sent: Vec<proto::Overlap>, summary: &Summary) -> Result<BTreeMap<Links, Overlap>, String> {
    let (labels, rows): (Vec<_>, Vec<_>) = (summary.groups.keys().collect(), summary.usage_rows().collect());
    let stray = || "an overlap must be made of the summary's own groups and rows".to_owned();
    let of_overlap = |proto::Overlap { twins, hosts, groups, claims }| {
        let related = |relation, pools: Vec<String>| pools.into_iter().map(move |pool| Ok((relation, checked(pool)?)));
        let group = |overlap::Group { place, figures }| {
            Ok(((*labels.get(place as usize).ok_or_else(stray)?).clone(), (*figures.unwrap_or_default()).into()))
        };
        let claim = |overlap::Claim { place, claimed }| {
            Ok((rows.get(place as usize).ok_or_else(stray)?.0.clone(), claimed.unwrap_or_default().into()))
        };
        let links =
            related(Relation::Twin, twins).chain(related(Relation::Pilot, hosts)).collect::<Result<_, String>>()?;
        let groups = groups.into_iter().map(group).collect::<Result<_, String>>()?;
        Ok((links, Overlap { groups, claims: claims.into_iter().map(claim).collect::<Result<_, String>>()? }))
    };
    sent.into_iter().map(of_overlap).collect()
}

/// Each is a name, a count and its limit.
pub fn overlap_limits(sent: &proto::Summary) -> [(&'static str, usize, usize); 5] {
    let overlaps = || sent.overlaps.iter();
    [
        ("areas", sent.sketch.as_ref().map_or(0, |sketch| sketch.entries.len()), Role::ALL.len() * MAX_AREAS),
        ("pools with marks", sent.marks.len(), MAX_MARKING_POOLS),
        (
            "pools in an overlap",
            overlaps().map(|own| own.twins.len() + own.hosts.len()).max().unwrap_or_default(),
            MAX_LINKS,
        ),
        ("groups in all overlaps", overlaps().map(|own| own.groups.len().max(1)).sum(), MAX_OVERLAP_GROUPS),
        ("rows in all overlaps", overlaps().map(|own| own.claims.len()).sum(), MAX_OVERLAP_ROWS),
    ]
}
