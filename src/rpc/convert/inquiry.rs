//! Inquiries and the pieces of their answers.

use std::time::Duration;

use bytes::Bytes;

use super::waiting::{job_from_wire, job_to_wire, prospect_to_wire};
use super::{MAX_TEXT_BYTES, all_into, cut, each, millis};
use crate::model::summary::{Marks, Outcome, Sums};
use crate::query::check_pool_name;
use crate::query::inquiry::{
    AdsInquiry, Body, CheckInquiry, Doubt, Finding, Inquiry, Item, LeftOut, MAX_SUMS, SortKey, Split, SumsInquiry,
    TotalsInquiry,
};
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

impl From<TotalsInquiry> for Kind {
    fn from(TotalsInquiry { constraint, by, sums }: TotalsInquiry) -> Self {
        let split = |split| {
            let (is_label, is_holder) = (matches!(split, Split::Label(_)), matches!(split, Split::Holder(_)));
            let (Split::Label(text) | Split::Expression(text) | Split::Holder(text)) = split;
            proto::totals_inquiry::Split { text, is_label, is_holder }
        };
        let totals = proto::TotalsInquiry { constraint, by: by.into_iter().map(split).collect(), ..Default::default() };
        match sums {
            Some(SumsInquiry { types, expressions, visitors, repeats }) => {
                Self::Sums(proto::TotalsInquiry { types, expressions, visitors, repeats, ..totals })
            }
            None => Self::Totals(totals),
        }
    }
}

fn totals_from_wire(sent: proto::TotalsInquiry, has_sums: bool) -> Inquiry {
    let proto::TotalsInquiry { constraint, by, types, expressions, visitors, repeats } = sent;
    let split = |split: proto::totals_inquiry::Split| match (split.is_label, split.is_holder) {
        (true, _) => Split::Label(split.text),
        (_, true) => Split::Holder(split.text),
        _ => Split::Expression(split.text),
    };
    let sums = has_sums.then_some(SumsInquiry { types, expressions, visitors, repeats });
    Inquiry::Totals(TotalsInquiry { constraint, by: by.into_iter().map(split).collect(), sums })
}

impl From<Inquiry> for proto::Inquiry {
    fn from(inquiry: Inquiry) -> Self {
        let kind = match inquiry {
            Inquiry::Totals(totals) => totals.into(),
            Inquiry::Ads(ads) => Kind::Ads(ads.into()),
            Inquiry::Check(CheckInquiry { rules, types: None }) => {
                Kind::Check(proto::CheckInquiry { rules, types: Vec::new() })
            }
            Inquiry::Check(CheckInquiry { rules, types: Some(types) }) => {
                Kind::CheckTypes(proto::CheckInquiry { rules, types })
            }
            Inquiry::Fit(fit) => Kind::Fit(fit.into()),
            Inquiry::Journal(request) => Kind::Journal(request.into()),
            Inquiry::Jobs(request) => Kind::Jobs(request.into()),
            Inquiry::Changes(after) => Kind::Changes(proto::ChangesInquiry { after }),
            Inquiry::Roster(areas) => Kind::Roster(proto::RosterInquiry { areas: all_into(areas) }),
            Inquiry::Marks(Marks { pool, keys, is_continuation }) => {
                Kind::Marks(proto::Marks { pool, keys, is_continuation })
            }
            Inquiry::Waiting(waiting) => Kind::Waiting(waiting.into()),
            Inquiry::Prospects(jobs) => Kind::Prospects(proto::ProspectsInquiry { jobs: each(jobs, job_to_wire) }),
            Inquiry::Verdicts(verdicts) => Kind::Verdicts(verdicts.into()),
            Inquiry::Shares { by_user } => Kind::Shares(proto::SharesInquiry { by_user }),
            Inquiry::Without(LeftOut { twins, hosts, schedds }, inner) => {
                return Self { left_out: Some(proto::LeftOut { twins, hosts, schedds }), ..(*inner).into() };
            }
        };
        Self { kind: Some(kind), left_out: None }
    }
}

impl TryFrom<proto::Inquiry> for Inquiry {
    type Error = String;

    fn try_from(inquiry: proto::Inquiry) -> Result<Self, String> {
        let proto::LeftOut { twins, hosts, schedds } = inquiry.left_out.unwrap_or_default();
        Ok(LeftOut { twins, hosts, schedds }.of(match inquiry.kind.ok_or("its leaf is too old for this question")? {
            Kind::Totals(totals) => totals_from_wire(totals, false),
            Kind::Sums(totals) => totals_from_wire(totals, true),
            Kind::Ads(ads) => Self::Ads(ads.into()),
            Kind::Check(check) => Self::Check(CheckInquiry { rules: check.rules, types: None }),
            Kind::CheckTypes(check) => Self::Check(CheckInquiry { rules: check.rules, types: Some(check.types) }),
            Kind::Fit(fit) => Self::Fit(fit.try_into()?),
            Kind::Journal(request) => Self::Journal(request.into()),
            Kind::Jobs(request) => Self::Jobs(request.into()),
            Kind::Changes(request) => Self::Changes(request.after),
            Kind::Waiting(waiting) => Self::Waiting(waiting.try_into()?),
            Kind::Prospects(request) => Self::Prospects(each(request.jobs, job_from_wire)),
            Kind::Verdicts(verdicts) => Self::Verdicts(verdicts.try_into()?),
            Kind::Shares(request) => Self::Shares { by_user: request.by_user },
            Kind::Roster(request) => Self::Roster(all_into(request.areas)),
            Kind::Marks(proto::Marks { pool, keys, is_continuation }) => {
                Self::Marks(Marks { pool: check_pool_name(&pool)?, keys, is_continuation })
            }
        }))
    }
}

impl From<Sums> for proto::Sums {
    fn from(Sums { ads, outcomes }: Sums) -> Self {
        let outcome = |Outcome { numbers, sum, max }| proto::sums::Outcome { numbers, sum, max };
        Self { ads, outcomes: outcomes.into_iter().map(outcome).collect() }
    }
}

impl From<proto::Sums> for Sums {
    fn from(proto::Sums { ads, outcomes }: proto::Sums) -> Self {
        let outcome = |proto::sums::Outcome { numbers, sum, max }| Outcome { numbers, sum, max };
        Self { ads, outcomes: outcomes.into_iter().take(MAX_SUMS).map(outcome).collect() }
    }
}

impl From<Finding> for proto::Finding {
    fn from(Finding { pool, machine, is_of_schedd, kind, detail, values, age, .. }: Finding) -> Self {
        let values = values.into_iter().map(|(name, text)| proto::finding::Value { name, text }).collect();
        Self { pool, machine, is_of_schedd, kind, detail, values, age_ms: age.map(millis) }
    }
}

impl From<proto::Finding> for Finding {
    fn from(proto::Finding { pool, machine, is_of_schedd, kind, detail, values, age_ms }: proto::Finding) -> Self {
        // A copy, or each finding would keep its whole message alive.
        let value = |proto::finding::Value { name, text }| {
            (cut(name), Bytes::copy_from_slice(&text[..text.len().min(MAX_TEXT_BYTES)]))
        };
        let values = values.into_iter().take(MAX_VALUES).map(value).collect();
        let [machine, kind, detail] = [machine, kind, detail].map(cut);
        let age = age_ms.map(Duration::from_millis);
        Self { pool, other_pool: None, machine, is_of_schedd, kind, detail, values, age }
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
            Body::Sums(by, sums) => item::Body::Sums(item::SumsRow { by, sums: Some(sums.into()) }),
            Body::Fit(machine, fit) => item::Body::Fit(item::FitRow { machine, fit: Some(fit.into()) }),
            Body::Jobs(page) => item::Body::Jobs(page.into()),
            Body::Changes(page) => item::Body::Changes(page.into()),
            Body::Traces(area, keys) => item::Body::Traces(item::Traces { area: Some(area.into()), keys }),
            Body::Waiting(kind) => item::Body::Waiting(Box::new((*kind).into())),
            Body::Queue(news) => item::Body::Queue(news.into()),
            Body::Prospect(job, own) => item::Body::Prospect(Box::new(prospect_to_wire(job, *own))),
            Body::Share(share) => item::Body::Share(Box::new((*share).into())),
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
            Some(item::Body::Sums(row)) => {
                Body::Sums(row.by.into_iter().map(cut).collect(), row.sums.unwrap_or_default().into())
            }
            Some(item::Body::Fit(row)) => Body::Fit(row.machine.map(cut), row.fit.unwrap_or_default().into()),
            Some(item::Body::Jobs(page)) => page.try_into().map_or_else(Body::Note, Body::Jobs),
            Some(item::Body::Changes(page)) => Body::Changes(page.into()),
            Some(item::Body::Traces(part)) => Body::Traces(part.area.unwrap_or_default().into(), part.keys),
            Some(item::Body::Waiting(kind)) => Body::Waiting(Box::new((*kind).into())),
            Some(item::Body::Queue(news)) => Body::Queue(news.into()),
            Some(item::Body::Prospect(own)) => Body::Prospect(own.job as usize, Box::new((*own).into())),
            Some(item::Body::Share(share)) => Body::Share(Box::new((*share).into())),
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
