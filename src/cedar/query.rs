//! Queries, and the ads that answer them.

use std::ops::Deref;

use super::codec::{Fields, Writer, text_line};
use super::commands::{Action, Command};
use super::schedds::Schedds;
use super::stream::{Socket, Stream};
use super::{Fault, Server};
use crate::classad::{BinaryOp, Expr, Literal, Name, Syntax, Value, htcondor_can_read, parse, split_line};
use crate::query::inquiry::{AdsInquiry, POOL_ATTRIBUTE};
use crate::query::{ListedAd, ListingPart, Reach, is_complete};

const MAX_TYPES: usize = 32;

/// What a query asks, type by type.
pub fn inquiries(command: Command, query: &Fields) -> Result<Vec<AdsInquiry>, Fault> {
    let target = query.text("TargetType");
    if command.action == Action::QuerySeveral {
        let types: Vec<_> = words(&target.unwrap_or_default());
        if types.len() > MAX_TYPES {
            return Err(Fault::TooLarge);
        }
        return types.into_iter().map(|my_type| inquiry(query, &my_type, vec![my_type.clone()])).collect();
    }
    let types = match command.ad_type(target.as_deref()).ok_or(Fault::Malformed("a query names no type"))? {
        // A startd is looked up by the name of the daemon or of a slot.
        "Machine" if query.0.get("LocationQuery").is_some() => vec!["StartD".into(), "Machine".into()],
        my_type => vec![my_type.into()],
    };
    inquiry(query, "", types).map(|inquiry| vec![inquiry])
}

fn words(list: &str) -> Vec<String> {
    list.split([',', ' ', '\t', '\r', '\n']).filter(|word| !word.is_empty()).map(String::from).collect()
}

/// An attribute that starts with `prefix` replaces the general one.
fn inquiry(query: &Fields, prefix: &str, mut types: Vec<String>) -> Result<AdsInquiry, Fault> {
    let expr = |name: &str| {
        let text = query.0.get(&format!("{prefix}{name}")).or(query.0.get(name));
        text.map(|text| parse(text, Syntax::Old).map_err(|_| Fault::Malformed("a query does not parse"))).transpose()
    };
    let value =
        |name| Ok::<_, Fault>(expr(name)?.and_then(|expr| expr.evaluate(&query.0).ok()).unwrap_or(Value::Undefined));
    let projection = words(&String::from_utf8_lossy(value("Projection")?.bytes().unwrap_or_default()));
    let limit = value("LimitResults")?.number().filter(|&limit| limit >= 1.0).map(|limit| limit as u64);

    let mut constraint = expr("Requirements")?.unwrap_or(Expr::Literal(Literal::Bool(true)));
    // A collector shows absent ads only to those who ask about them.
    let absent = Name::new("Absent");
    if !constraint.references().contains(&&absent) {
        let present =
            Expr::Chain(Box::new(Expr::Attribute(absent)), vec![(BinaryOp::Isnt, Expr::Literal(Literal::Bool(true)))]);
        constraint = Expr::Chain(Box::new(Expr::Parentheses(Box::new(constraint))), vec![(BinaryOp::And, present)]);
    }
    let constraint = Some(String::from_utf8_lossy(&constraint.to_text(Syntax::Old)).into_owned());
    if types.iter().any(|my_type| my_type.eq_ignore_ascii_case("Any")) {
        types.clear();
    }
    Ok(AdsInquiry { types, constraint, projection, limit, ..AdsInquiry::default() })
}

impl Server {
    /// The reply is one message. The protocol has no way to say that it is partial, only to break
    /// it off before its closing 0.
    pub(super) async fn answer(
        &self,
        stream: &mut Stream<impl Socket>,
        command: Command,
        query: Fields,
    ) -> Result<(), Fault> {
        let mut writer = stream.writer();
        for mut inquiry in inquiries(command, &query)? {
            let mut schedds = Schedds::watch(&mut inquiry, || self.desk.views());
            let mut parts = self
                .desk
                .ads(inquiry, &Reach::default())
                .await
                .map_err(|error| Fault::Unanswered(error.to_string()))?;
            let pools = loop {
                match parts.recv().await.ok_or(Fault::Timeout)? {
                    ListingPart::Ads(ads) => {
                        let sift = |ad| if let Some(schedds) = &mut schedds { schedds.sift(ad) } else { Some(ad) };
                        ads.into_iter().filter_map(sift).for_each(|ad| self.write_ad(&mut writer, &ad))
                    }
                    ListingPart::Pools(pools) => break pools,
                }
                stream.flush(&mut writer, false).await?;
            };
            if let Some(pool) = pools.iter().find(|pool| !is_complete([*pool])).filter(|_| self.refuse_incomplete) {
                return Err(Fault::Unanswered(format!("the answer lacks pool {}", pool.name)));
            }
            for ad in schedds.into_iter().flat_map(Schedds::release) {
                self.write_ad(&mut writer, &ad);
                stream.flush(&mut writer, false).await?;
            }
        }
        stream.flush(writer.int(0), true).await
    }

    /// One line that the client cannot parse would make it drop the whole reply.
    fn write_ad(&self, writer: &mut Writer, ad: &ListedAd) {
        let pool = self.collector.is_none().then(|| text_line(POOL_ATTRIBUTE, &ad.pool));
        let forged = |line: &[u8]| {
            pool.is_some()
                && split_line(line).is_some_and(|(name, _)| name.eq_ignore_ascii_case(POOL_ATTRIBUTE.as_bytes()))
        };
        let lines = ad.parts.iter().map(Deref::deref).filter(|line| htcondor_can_read(line) && !forged(line));
        writer.int(1).ad(&lines.chain(pool.as_deref()).collect::<Vec<_>>());
    }
}
