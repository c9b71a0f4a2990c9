//! One of the conditions that `&&` joins in a job's or a slot's `Requirements`. Slots are much alike, so each remembers
//! what it has read last, and is evaluated again only if that differs.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;

use super::Side;
use crate::classad::{Attributes, Expr, Limit, Name, Syntax, parse};

/// What is over either limit stays one clause.
const MAX_CLAUSES: usize = 256;
const MAX_DEPTH: usize = 32;
const MAX_READS: usize = 1024;
const MAX_TEXT_BYTES: usize = 512;

#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub job: &'a dyn Attributes,
    pub slot: &'a dyn Attributes,
}

impl<'a> Pair<'a> {
    fn ad(self, side: Side) -> &'a dyn Attributes {
        if side == Side::Job { self.job } else { self.slot }
    }
}

/// The attributes that some work has read, each with a hash of its value.
#[derive(Default)]
pub struct Reads {
    all: Vec<(Side, Name, Option<u64>)>,
    /// It has read more than is noted.
    is_partial: bool,
}

fn digest(value: Option<&[u8]>) -> Option<u64> {
    value.map(|text| FixedState::default().hash_one(text))
}

struct Watched<'a> {
    pair: Pair<'a>,
    side: Side,
    reads: &'a RefCell<Reads>,
}

impl Attributes for Watched<'_> {
    fn get(&self, name: &Name) -> Option<&[u8]> {
        let (value, reads) = (self.pair.ad(self.side).get(name), &mut *self.reads.borrow_mut());
        // Of a job only the requests are ever changed. What it lacks may explain a refusal.
        if self.side == Side::Machine || value.is_none() || super::resource::resource_of(name).is_some() {
            reads.is_partial |= reads.all.len() >= MAX_READS;
            reads.all.extend((!reads.is_partial).then(|| (self.side, name.clone(), digest(value))));
        }
        value
    }

    fn count(&self) -> usize {
        self.reads.borrow_mut().is_partial = true;
        self.pair.ad(self.side).count()
    }
}

impl Reads {
    /// Replaces them with those of `work`.
    pub fn note<T>(&mut self, pair: Pair<'_>, work: impl FnOnce(Pair<'_>) -> T) -> T {
        self.all.clear();
        let reads = RefCell::new(Self { all: std::mem::take(&mut self.all), is_partial: false });
        let [job, slot] = [Side::Job, Side::Machine].map(|side| Watched { pair, side, reads: &reads });
        let outcome = work(Pair { job: &job, slot: &slot });
        *self = reads.into_inner();
        outcome
    }

    pub fn hold_for(&self, pair: Pair<'_>) -> bool {
        !self.is_partial && self.all.iter().all(|(side, name, value)| digest(pair.ad(*side).get(name)) == *value)
    }

    pub fn may_include(&self, is_meant: impl Fn(&Name) -> bool) -> bool {
        self.is_partial || self.all.iter().any(|(side, name, _)| *side == Side::Machine && is_meant(name))
    }

    /// Of one ad, each with whether it has it. The words for the ads themselves are left out.
    pub fn of(&self, wanted: Side) -> impl Iterator<Item = (&Name, bool)> {
        let is_scope = |name: &Name| name.matches("MY") || name.matches("TARGET");
        let own = self.all.iter().filter(move |(side, name, _)| *side == wanted && !is_scope(name));
        own.map(|(_, name, value)| (name, value.is_some()))
    }
}

pub struct Clause {
    pub side: Side,
    pub text: Arc<str>,
    /// It is part of a slot's `WithinResourceLimits`, and repeats what a job's own clauses say.
    pub is_limit: bool,
    expr: Expr,
    pub reads: Reads,
    last: Option<bool>,
}

impl Clause {
    /// Of the attribute `name` of one side's `ad`, and of the attributes of that ad for which it stands.
    pub fn all_of(side: Side, ad: &dyn Attributes, name: &Name) -> Vec<Self> {
        let mut splitter = Splitter { side, ad, clauses: Vec::new() };
        splitter.split(Expr::Attribute(name.clone()), false, 0);
        splitter.clauses
    }

    pub fn holds(&mut self, pair: Pair<'_>) -> Result<bool, Limit> {
        if self.last.is_none() || !self.reads.hold_for(pair) {
            self.last = None;
            self.last = Some(self.reads.note(pair, |pair| evaluate(&self.expr, self.side, pair))?);
        }
        Ok(self.last == Some(true))
    }

    /// For a pair that is known to differ from the last.
    pub fn holds_anew(&self, pair: Pair<'_>) -> Result<bool, Limit> {
        evaluate(&self.expr, self.side, pair)
    }
}

/// Attributes that refer to each other are an error like any other.
fn evaluate(expr: &Expr, side: Side, pair: Pair<'_>) -> Result<bool, Limit> {
    let other = if side == Side::Job { pair.slot } else { pair.job };
    match expr.evaluate_against(pair.ad(side), other) {
        Err(Limit::Depth) => Ok(false),
        outcome => outcome.map(|value| value.truth() == Some(true)),
    }
}

struct Splitter<'a> {
    side: Side,
    ad: &'a dyn Attributes,
    clauses: Vec<Clause>,
}

impl Splitter<'_> {
    fn split(&mut self, expr: Expr, is_limit: bool, depth: usize) {
        let name = match &expr {
            Expr::Attribute(name) => Some(name),
            Expr::Select(scope, name) if scope.is_my() => Some(name),
            _ => None,
        };
        let has_room = depth < MAX_DEPTH && self.clauses.len() < MAX_CLAUSES;
        let definition = name.filter(|_| has_room).and_then(|name| parse(self.ad.get(name)?, Syntax::Old).ok());
        let is_limit = is_limit || name.is_some_and(|name| name.matches("WithinResourceLimits"));
        let mut text = String::from_utf8_lossy(&expr.to_text(Syntax::Old)).trim().to_owned();
        let parts = match (&expr, definition) {
            // A name says more than the `false` that it stands for.
            (_, Some(literal @ Expr::Literal(_))) => {
                text = format!("{text} = {}", literal.to_plain_text());
                None
            }
            (_, Some(definition)) => Some(vec![definition]),
            (Expr::Parentheses(inner), _) => Some(vec![(**inner).clone()]),
            _ => expr.conjuncts(),
        };
        match parts.filter(|parts| has_room && self.clauses.len() + parts.len() <= MAX_CLAUSES) {
            Some(parts) => parts.into_iter().for_each(|part| self.split(part, is_limit, depth + 1)),
            None => {
                let text = text[..text.floor_char_boundary(MAX_TEXT_BYTES)].into();
                self.clauses.push(Clause {
                    side: self.side,
                    text,
                    is_limit,
                    expr,
                    reads: Reads::default(),
                    last: None,
                });
            }
        }
    }
}
