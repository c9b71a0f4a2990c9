//! Inquiries and the pieces of their answers.

use std::time::Duration;

use bytes::Bytes;

use super::{MAX_TEXT_BYTES, all_into, cut, millis};
use crate::query::inquiry::{AdsInquiry, Body, Doubt, Finding, Inquiry, Item, SortKey, Split};
use crate::rpc::proto::{self, inquiry::Kind, item};

const MAX_VALUES: usize = 16;

impl From<AdsInquiry> for proto::AdsInquiry {
    fn from(AdsInquiry { types, constraint, attributes, projection, sort, limit }: AdsInquiry) -> Self {
        Self { types, constraint, attributes, projection, sort, limit }
    }
}

impl From<proto::AdsInquiry> for AdsInquiry {
    fn from(proto::AdsInquiry { types, constraint, attributes, projection, sort, limit }: proto::AdsInquiry) -> Self {
        Self { types, constraint, attributes, projection, sort, limit }
    }
}

impl From<Inquiry> for proto::Inquiry {
    fn from(inquiry: Inquiry) -> Self {
        let split = |split| match split {
            Split::Label(text) => proto::totals_inquiry::Split { text, is_label: true },
            Split::Expression(text) => proto::totals_inquiry::Split { text, is_label: false },
        };
        let kind = match inquiry {
            Inquiry::Totals { constraint, by } => {
                Kind::Totals(proto::TotalsInquiry { constraint, by: by.into_iter().map(split).collect() })
            }
            Inquiry::Ads(ads) => Kind::Ads(ads.into()),
            Inquiry::Check { rules } => Kind::Check(proto::CheckInquiry { rules }),
            Inquiry::Journal(request) => Kind::Journal(request.into()),
        };
        Self { kind: Some(kind) }
    }
}

impl TryFrom<proto::Inquiry> for Inquiry {
    type Error = String;

    fn try_from(inquiry: proto::Inquiry) -> Result<Self, String> {
        let split = |split: proto::totals_inquiry::Split| {
            if split.is_label { Split::Label(split.text) } else { Split::Expression(split.text) }
        };
        Ok(match inquiry.kind.ok_or("its leaf is too old for this question")? {
            Kind::Totals(totals) => {
                Self::Totals { constraint: totals.constraint, by: totals.by.into_iter().map(split).collect() }
            }
            Kind::Ads(ads) => Self::Ads(ads.into()),
            Kind::Check(check) => Self::Check { rules: check.rules },
            Kind::Journal(request) => Self::Journal(request.into()),
        })
    }
}

impl From<Finding> for proto::Finding {
    fn from(Finding { pool, machine, kind, detail, values, age }: Finding) -> Self {
        let values = values.into_iter().map(|(name, text)| proto::finding::Value { name, text }).collect();
        Self { pool, machine, kind, detail, values, age_ms: age.map(millis) }
    }
}

impl From<proto::Finding> for Finding {
    fn from(proto::Finding { pool, machine, kind, detail, values, age_ms }: proto::Finding) -> Self {
        // A copy, or each finding would keep its whole message alive.
        let value = |proto::finding::Value { name, text }| {
            (cut(name), Bytes::copy_from_slice(&text[..text.len().min(MAX_TEXT_BYTES)]))
        };
        let values = values.into_iter().take(MAX_VALUES).map(value).collect();
        Self {
            pool,
            machine: cut(machine),
            kind: cut(kind),
            detail: cut(detail),
            values,
            age: age_ms.map(Duration::from_millis),
        }
    }
}

impl From<SortKey> for item::Key {
    fn from(key: SortKey) -> Self {
        let kind = match key {
            SortKey::Number(number) => Some(item::key::Kind::Number(number)),
            SortKey::Text(text) => Some(item::key::Kind::Text(text)),
            SortKey::Other => None,
        };
        Self { kind }
    }
}

impl From<item::Key> for SortKey {
    fn from(key: item::Key) -> Self {
        match key.kind {
            Some(item::key::Kind::Number(number)) => Self::Number(number),
            Some(item::key::Kind::Text(text)) => Self::Text(text),
            None => Self::Other,
        }
    }
}

impl From<Item> for proto::Item {
    fn from(item: Item) -> Self {
        let topic = item.topic().unwrap_or_default().to_owned();
        let body = match item.body {
            Body::Row(by, figures) => item::Body::Row(item::Row { by, figures: Some(Box::new((*figures).into())) }),
            Body::Ad(parts) => item::Body::Ad(proto::ListedAd { parts }),
            Body::Finding(finding) => item::Body::Finding(Box::new(finding.into())),
            Body::Startd { machine, identity } => item::Body::Startd(item::Startd { machine, identity }),
            Body::Page(page) => item::Body::Page(Box::new((&*page).into())),
            Body::Note(note) | Body::Doubt(Doubt { text: note, .. }) => item::Body::Note(note),
        };
        Self { order: all_into(item.order), tie_break: item.tie_break, body: Some(body), topic }
    }
}

impl From<proto::Item> for Item {
    fn from(item: proto::Item) -> Self {
        let body = match item.body {
            Some(item::Body::Row(row)) => {
                Body::Row(row.by.into_iter().map(cut).collect(), Box::new((*row.figures.unwrap_or_default()).into()))
            }
            Some(item::Body::Ad(ad)) => Body::Ad(ad.parts),
            Some(item::Body::Finding(finding)) => Body::Finding((*finding).into()),
            Some(item::Body::Startd(startd)) => {
                Body::Startd { machine: cut(startd.machine), identity: cut(startd.identity) }
            }
            Some(item::Body::Note(note)) if item.topic.is_empty() => Body::Note(cut(note)),
            Some(item::Body::Note(note)) => Body::Doubt(Doubt { topic: cut(item.topic), text: cut(note) }),
            Some(item::Body::Page(page)) => (*page).try_into().map(Box::new).map_or_else(Body::Note, Body::Page),
            None => Body::Note("part of its answer is of a kind that this version does not know".into()),
        };
        Self { order: all_into(item.order), tie_break: item.tie_break, body }
    }
}
