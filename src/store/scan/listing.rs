//! The ads that match a constraint, in order, each put into words only when it is wanted.

use std::collections::HashSet;

use bytes::Bytes;

use super::doubts::{self, Use};
use super::{Items, Judge};
use crate::classad::{
    Expr, MAX_AD_BYTES, MAX_ATTRIBUTES, Name, Syntax, Value, compare_ignoring_case, is_plain_literal, parse,
};
use crate::query::inquiry::{AdsInquiry, Body, Item, SortKey, compile_all};
use crate::store::{AdKey, Record, Store};

pub fn scan(store: &Store, inquiry: &AdsInquiry, mut judge: Judge) -> Result<Items, String> {
    let constraint = compile_all("the constraint", &inquiry.constraint)?;
    let attributes = compile_all("an attribute", &inquiry.attributes)?;
    let sort = compile_all("a sort key", &inquiry.sort)?;
    let types: Vec<_> = inquiry.types.iter().map(|my_type| AdKey::new(my_type.as_bytes(), b"", b"")).collect();
    let projection: Vec<_> = inquiry.projection.iter().take(MAX_ATTRIBUTES).map(Name::new).collect();
    let (mut matches, mut unsortable) = (Vec::new(), false);
    let mut records = store.records();
    let is_lacking = |wanted: &AdKey| !records.iter().any(|record| record.key.my_type() == wanted.my_type());
    let lacking = inquiry.types.iter().zip(&types).filter(|(_, wanted)| is_lacking(wanted));
    let mut doubts = doubts::of_types(lacking.map(|(name, _)| name), &records);
    records.retain(|record| types.is_empty() || types.iter().any(|wanted| wanted.my_type() == record.key.my_type()));
    let values_used = attributes.iter().chain(&sort).map(|expr| (expr, Use::Value));
    let used: Vec<_> = constraint.iter().map(|expr| (expr, Use::Constraint)).chain(values_used).collect();
    doubts.extend(doubts::of_names(&used, &records, &[]));
    for record in records {
        if judge.accepts(&constraint, &record)? {
            let order = sort.iter().map(|key| {
                judge
                    .value(key, &record)
                    .inspect(|value| unsortable |= matches!(value, Value::Error))
                    .map(|value| SortKey::of(&value))
            });
            matches.push((order.collect::<Result<Vec<_>, _>>()?, record));
        }
    }
    matches.sort_unstable_by(|(a_order, a), (b_order, b)| (a_order, &a.key).cmp(&(b_order, &b.key)));
    matches.truncate(inquiry.limit.map_or(usize::MAX, |limit| limit.try_into().unwrap_or(usize::MAX)));

    let mut matches = matches.into_iter();
    let advice = || {
        Item::unordered(Body::Note(
            "a sort key gave error, and those ads come last; a minus works only on numbers".into(),
        ))
    };
    let note = doubts.into_iter().chain(judge.doubt()).chain(judge.note()).chain(unsortable.then(advice)).map(Ok);
    let rest = std::iter::from_fn(move || {
        let Some((order, record)) = matches.next() else {
            return judge.note().map(Ok);
        };
        let parts = if attributes.is_empty() {
            Ok(lines(&record, &projection))
        } else {
            values(&attributes, &record, &mut judge)
        };
        Some(parts.map(|parts| Item { order, tie_break: record.key.to_bytes(), body: Body::Ad(parts) }))
    });
    Ok(Box::new(note.chain(rest)))
}

/// Sorted by name, as `condor_status -long` prints them.
fn lines(record: &Record, projection: &[Name]) -> Vec<Bytes> {
    let mut attributes: Vec<_> =
        if projection.is_empty() { record.ad.attributes().collect() } else { projected(record, projection) };
    attributes.sort_by(|(a, _), (b, _)| compare_ignoring_case(a, b));
    let parts: Vec<_> = attributes.iter().flat_map(|&(name, value)| [name, b" = ", value]).collect();
    let mut text = Bytes::from(parts.concat());
    parts.chunks(3).map(|line| text.split_to(line.iter().map(|part| part.len()).sum())).collect()
}

fn projected<'a>(record: &'a Record, projection: &[Name]) -> Vec<(&'a [u8], &'a [u8])> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let mut waiting: Vec<_> = projection.iter().filter_map(|name| record.ad.entry(name)).collect();
    while let Some((name, value)) = waiting.pop() {
        if seen.insert(name.as_ptr()) {
            found.push((name, value));
            let expr = (!is_plain_literal(value)).then(|| parse(value, Syntax::Old).ok()).flatten();
            waiting.extend(expr.iter().flat_map(Expr::references).filter_map(|name| record.ad.entry(name)));
        }
    }
    found
}

fn values(attributes: &[Expr], record: &Record, judge: &mut Judge) -> Result<Vec<Bytes>, String> {
    let mut size = 0;
    let text = |expr| {
        let text = judge.value(expr, record)?.to_expr().to_text(Syntax::Old);
        size += text.len();
        if size > MAX_AD_BYTES {
            return Err(format!("the values for one ad are over the limit of {} KiB", MAX_AD_BYTES >> 10));
        }
        Ok(text.into())
    };
    attributes.iter().map(text).collect()
}
