//! One of the conditions that `&&` joins in a job's or a slot's `Requirements`. Slots are much alike, so each remembers
//! what it has read last, and is evaluated again only if that differs.

use std::sync::Arc;

use super::Side;
use super::reads::{Pair, Reads};
use super::threshold::Threshold;
use crate::classad::{Attributes, Expr, Limit, Name, Syntax, parse};

/// What is over either limit stays one clause.
const MAX_CLAUSES: usize = 256;
const MAX_DEPTH: usize = 32;
const MAX_TEXT_BYTES: usize = 512;

pub struct Clause {
    pub side: Side,
    pub text: Arc<str>,
    /// It is part of a slot's `WithinResourceLimits`, and repeats what a job's own clauses say.
    pub is_limit: bool,
    expr: Expr,
    pub reads: Reads,
    last: Option<bool>,
    threshold: Option<Threshold>,
}

impl Clause {
    /// Of the attribute `name` of one side's `ad`, and of the attributes of that ad for which it stands.
    pub fn all_of(side: Side, ad: &dyn Attributes, name: &Name) -> Vec<Self> {
        let mut splitter = Splitter { side, ad, clauses: Vec::new() };
        splitter.split(Expr::Attribute(name.clone()), false, 0);
        splitter.clauses
    }

    pub fn holds(&mut self, pair: Pair<'_>) -> Result<bool, Limit> {
        let level = self.threshold.as_ref().and_then(|own| Some((own, own.number_in(pair.slot)?)));
        if let Some(last) = self.last.filter(|_| self.reads.hold_for(pair, level.map(|(own, _)| &own.name))) {
            return level.map_or(Ok(last), |(own, number)| own.outcome(number, || self.holds_anew(pair)));
        }
        (self.last, self.threshold) = (None, None);
        let outcome = self.reads.note(pair, |pair| evaluate(&self.expr, self.side, pair))?;
        let threshold = Threshold::of(&self.expr, &self.reads, pair);
        (self.last, self.threshold) = (Some(outcome), threshold.filter(|own| own.number_in(pair.slot).is_some()));
        Ok(outcome)
    }

    /// For a pair that is known to differ from the last.
    pub fn holds_anew(&self, pair: Pair<'_>) -> Result<bool, Limit> {
        evaluate(&self.expr, self.side, pair)
    }

    /// If nothing but that can change the outcome, among the slot's attributes that are `changing`.
    pub fn threshold_among(&self, changing: impl Fn(&Name) -> bool) -> Option<&Threshold> {
        self.threshold.as_ref().filter(|own| !self.reads.may_include(|name| *name != own.name && changing(name)))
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
                    threshold: None,
                });
            }
        }
    }
}
