//! Queries, and the ads that answer them.

use std::ops::Deref;

use super::codec::{Fields, Writer, text_line};
use super::commands::{Action, Command};
use super::one_pool::OnePool;
use super::schedds::Schedds;
use super::stream::{Socket, Stream};
use super::submitters::{SUBMITTER, Submitters};
use super::{Fault, Server};
use crate::classad::{BinaryOp, Expr, Literal, Name, Syntax, Value, htcondor_can_read, parse, split_line};
use crate::query::inquiry::{AdsInquiry, POOL_ATTRIBUTE};
use crate::query::{ListedAd, ListingPart, PoolStatus, PoolView, Reach, is_complete, may_match_in};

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

fn wants(inquiry: &AdsInquiry, my_type: &str) -> bool {
    inquiry.types.is_empty() || inquiry.types.iter().any(|own| own.eq_ignore_ascii_case(my_type))
}

fn lack_of(pool: &PoolStatus) -> Fault {
    let cause = pool.unanswered.clone().unwrap_or("it is not live".into());
    Fault::Unanswered(format!("the answer would lack pool {}: {cause}", pool.name))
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
            let (pools, mut room) = (self.desk.views(), inquiry.limit.unwrap_or(u64::MAX));
            let reach = &self.reach_of(&inquiry, &pools)?;
            if pools.len() < 2 {
                self.list(stream, &mut writer, inquiry, reach, &mut room, |ad| Ok(Some(ad))).await?;
                continue;
            }
            if wants(&inquiry, SUBMITTER) {
                let submitters = Submitters::new(&inquiry, &pools)?;
                self.list(
                    stream,
                    &mut writer,
                    Submitters::inquiry(),
                    reach,
                    &mut room,
                    |ad| Ok(submitters.correct(ad)),
                )
                .await?;
                if !inquiry.types.is_empty() {
                    continue;
                }
                inquiry.constraint = inquiry.constraint.map(|own| format!("({own}) && MyType != \"{SUBMITTER}\""));
            }
            let mut one_pool = OnePool::watch(&query, &inquiry)?;
            let mut schedds = wants(&inquiry, "Scheduler").then(|| Schedds::watch(&mut inquiry, &pools));
            let sift = |ad| {
                one_pool.iter_mut().try_for_each(|one_pool| one_pool.check(&ad))?;
                if let Some(schedds) = &mut schedds { schedds.sift(ad) } else { Ok(Some(ad)) }
            };
            self.list(stream, &mut writer, inquiry, reach, &mut room, sift).await?;
            for ad in schedds.into_iter().flat_map(Schedds::release).take(room.try_into().unwrap_or(usize::MAX)) {
                self.write_ad(&mut writer, &ad);
                stream.flush(&mut writer, false).await?;
            }
        }
        stream.flush(writer.int(0), true).await
    }

    /// A pool that the constraint rules out is not asked, so it cannot make the answer incomplete.
    fn reach_of(&self, inquiry: &AdsInquiry, pools: &[PoolView]) -> Result<Reach, Fault> {
        let may_match = |pool: &&PoolStatus| may_match_in(inquiry.constraint.as_deref(), &pool.name);
        let chosen: Vec<_> = pools.iter().map(|pool| &pool.status).filter(may_match).collect();
        let is_by_pool = chosen.len() < pools.len();
        match chosen.iter().find(|pool| !is_complete([**pool])) {
            Some(pool) if self.refuse_incomplete => Err(lack_of(pool)),
            _ if is_by_pool => {
                Ok(Reach { pools: chosen.iter().map(|pool| pool.name.clone()).collect(), deadline: None })
            }
            _ => Ok(Reach::default()),
        }
    }

    /// Writes the ads that `sift` gives back, while there is `room`.
    async fn list(
        &self,
        stream: &mut Stream<impl Socket>,
        writer: &mut Writer,
        inquiry: AdsInquiry,
        reach: &Reach,
        room: &mut u64,
        mut sift: impl FnMut(ListedAd) -> Result<Option<ListedAd>, Fault>,
    ) -> Result<(), Fault> {
        let parts = self.desk.distinct_ads(inquiry, reach).await.map(|listing| listing.parts);
        let mut parts = parts.map_err(|error| Fault::Unanswered(error.to_string()))?;
        let pools = loop {
            let ads = match parts.recv().await.ok_or(Fault::Timeout)? {
                ListingPart::Ads(ads) => ads,
                ListingPart::Pools(pools) => break pools,
            };
            for ad in ads {
                // The limit is reached, so the rest would change nothing.
                if *room == 0 {
                    return Ok(());
                } else if let Some(ad) = sift(ad)? {
                    self.write_ad(writer, &ad);
                    *room -= 1;
                }
            }
            stream.flush(writer, false).await?;
        };
        match pools.iter().find(|pool| !is_complete([*pool])) {
            Some(pool) if self.refuse_incomplete => Err(lack_of(pool)),
            _ => Ok(()),
        }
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
