//! What some jobs want to know of a slot.

use std::collections::HashSet;

use crate::classad::{Attributes, BinaryOp, Dependency, Expr, Literal, Mentions, Name, Syntax, parse, plain_string};
use crate::query::matching::Job;

#[derive(Clone, Default)]
pub struct Interest {
    /// The attributes whose values matter.
    pub read: Vec<Name>,
    /// Those that are only compared with strings, like a host's name. All other strings are alike to the jobs.
    pub compared: Vec<Name>,
    /// In lower case.
    strings: HashSet<Vec<u8>>,
}

fn name_in(operand: &Expr) -> Option<&Name> {
    if let Expr::Attribute(name) | Expr::Root(name) | Expr::Select(_, name) = operand { Some(name) } else { None }
}

fn string_in<'a>(operand: &'a Expr, job: &'a Job) -> Option<&'a [u8]> {
    match operand {
        Expr::Literal(Literal::String(text)) => Some(text),
        Expr::Attribute(name) => plain_string(job.get(name)?),
        Expr::Select(scope, name) if scope.is_my() => plain_string(job.get(name)?),
        _ => None,
    }
}

impl Interest {
    pub fn of(job: &Job, mentions: &mut Mentions) -> Self {
        let (mut interest, mut wanted, mut exprs) = (Self::default(), Vec::new(), Vec::new());
        mentions.follow(job, &job.names().cloned().collect::<Vec<_>>(), |name, dependency| match dependency {
            Dependency::Own(value) => exprs.extend(parse(value, Syntax::Old)),
            Dependency::OfTarget => wanted.push(name.clone()),
        });
        let (mut all_uses, mut comparisons) = (Vec::new(), Vec::new());
        for expr in &exprs {
            expr.visit(&mut |part| {
                all_uses.extend(name_in(part));
                if let Expr::Chain(first, rest) = part
                    && let Some((BinaryOp::Equal | BinaryOp::NotEqual | BinaryOp::Is | BinaryOp::Isnt, second)) =
                        rest.first()
                    && let Some(text) = string_in(first, job).or_else(|| string_in(second, job))
                {
                    interest.strings.insert(text.to_ascii_lowercase());
                    comparisons.extend([&**first, second].into_iter().filter_map(name_in));
                }
            });
        }
        wanted.extend(job.names_of_supplies().cloned());
        wanted.sort_by_key(Name::hash);
        wanted.dedup();
        let is_only_compared = |name: &Name| {
            let [all, plain] = [&all_uses, &comparisons].map(|uses| uses.iter().filter(|own| **own == name).count());
            all == plain && all > 0 && job.names_of_supplies().all(|own| own != name)
        };
        (interest.compared, interest.read) = wanted.into_iter().partition(is_only_compared);
        interest
    }

    /// The same for jobs that can share their classes of slots.
    pub fn key(&self) -> [Vec<u64>; 2] {
        [&self.read, &self.compared].map(|names| names.iter().map(Name::hash).collect())
    }

    /// Adds another of the same key.
    pub fn join(&mut self, other: Self) {
        self.strings.extend(other.strings);
    }

    pub fn knows(&self, text: &[u8]) -> bool {
        self.strings.contains(&text.to_ascii_lowercase())
    }
}
