//! What a leaf lets its parents know.

use futures_util::{StreamExt, TryStreamExt};

use crate::model::personal::may_name_users;
use crate::model::summary::{AdMetrics, WITHHELD, facet};
use crate::query::Failure;
use crate::query::inquiry::{Answer, Body, Finding, Inquiry, Item, Split, are_slots, compile_all};
use crate::query::waiting::WaitingJobs;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    All,
    NoUsers,
    TotalsOnly,
}

impl Sharing {
    /// Why a question about ads is not answered, if it is not.
    pub fn refusal(self, inquiry: &Inquiry) -> Option<Failure> {
        match inquiry {
            // Hashes of machines are part of the totals, which would be wrong without them.
            Inquiry::Roster(_) => return None,
            Inquiry::Without(_, inner) => return self.refusal(inner),
            _ => {}
        }
        match self {
            Self::All => None,
            Self::NoUsers if matches!(inquiry, Inquiry::Fit(_) | Inquiry::Prospects(_)) => {
                Some(Failure::Withheld("it withholds its users, whom a policy may name".into()))
            }
            Self::NoUsers if matches!(inquiry, Inquiry::Waiting(_) | Inquiry::Shares { .. }) => {
                is_about_users(inquiry).then(|| Failure::Withheld("it withholds its users".into()))
            }
            Self::NoUsers => is_about_users(inquiry).then(|| {
                Failure::Withheld("it withholds its users, so it gives only other attributes of slots".into())
            }),
            // Even a total tells of single ads, if its constraint is narrow enough.
            Self::TotalsOnly => Some("it shares only its totals".into()),
        }
    }

    /// A slot's policy often names users, in its text or in its attributes.
    pub fn censor(self, answer: Answer) -> Answer {
        let censor_all = move |mut items: Vec<Item>| {
            for item in items.iter_mut().filter(|_| self != Self::All) {
                match &mut item.body {
                    Body::Finding(finding) if finding.kind == Finding::REFUSING => {
                        finding.detail =
                            "a slot takes no job; its leaf withholds the clause, which may name users".into();
                        finding.values.truncate(1);
                    }
                    Body::Waiting(jobs) => withhold_user(jobs),
                    _ => {}
                }
            }
            items
        };
        answer.map_ok(censor_all).boxed()
    }

    pub fn share_of(self, metrics: &AdMetrics) -> AdMetrics {
        let mut shared = metrics.clone();
        shared.by_name.retain(|_, metric| match self {
            Self::All => true,
            Self::NoUsers => !metric.may_name_users,
            Self::TotalsOnly => !metric.may_name_users && metric.aggregate.is_some(),
        });
        shared
    }
}

/// A job's ad, the reason for its hold and even the hash of its kind may tell whose it is.
fn withhold_user(jobs: &mut WaitingJobs) {
    (jobs.kind, jobs.example, jobs.candidate) = (fastrand::u64(..), None, None);
    let doubt = if jobs.is_unsure { ", as far as could be judged" } else { "" };
    jobs.detail = format!("{}{doubt}; its leaf withholds the rest, which may name users", jobs.cause.meaning());
    jobs.user = WITHHELD.into();
}

fn is_about_users(inquiry: &Inquiry) -> bool {
    let sources: Vec<_> = match inquiry {
        Inquiry::Totals(totals)
            if totals.sums.as_ref().is_none_or(|sums| are_slots(&sums.types))
                && !totals.by.contains(&Split::Holder(facet::USER.into())) =>
        {
            totals.split_expressions().chain(&totals.constraint).chain(totals.summed_expressions()).collect()
        }
        Inquiry::Check(check) if check.types.as_deref().is_none_or(are_slots) => check.rules.iter().collect(),
        Inquiry::Ads(ads) if !ads.attributes.is_empty() && are_slots(&ads.types) => {
            ads.attributes.iter().chain(&ads.sort).chain(&ads.constraint).collect()
        }
        Inquiry::Changes(_) => return false,
        Inquiry::Waiting(waiting) => return waiting.user.is_some(),
        Inquiry::Shares { by_user } => return *by_user,
        _ => return true,
    };
    compile_all("the question", sources).map_or(true, |exprs| exprs.iter().any(may_name_users))
}
