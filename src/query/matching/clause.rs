//! One of the conditions that `&&` joins in a job's or a slot's `Requirements`. Slots are much alike, so each remembers
//! what it has read in its last few evaluations, and is evaluated again only if all of those differ.

use std::sync::Arc;

use super::Side;
use super::reads::{Pair, Reads};
use super::threshold::Threshold;
use crate::classad::{Attributes, Expr, Limit, Name, Syntax, parse};

/// What is over either limit stays one clause.
const MAX_CLAUSES: usize = 256;
const MAX_DEPTH: usize = 32;
const MAX_TEXT_BYTES: usize = 512;
/// Slots of several kinds come by turns, each as it is, when empty, and with a smaller job.
const CASES: usize = 4;

pub struct Clause {
    pub side: Side,
    pub text: Arc<str>,
    /// It is part of a slot's `WithinResourceLimits`, and repeats what a job's own clauses say.
    pub is_limit: bool,
    expr: Expr,
    /// Never empty.
    cases: Vec<Case>,
    /// The place of the case that the last pair was of.
    current: usize,
}

/// What one evaluation has found.
#[derive(Default)]
struct Case {
    reads: Reads,
    outcome: Option<bool>,
    threshold: Option<Threshold>,
}

impl Case {
    /// None if `pair` is not of this case.
    #[inline]
    fn outcome_for(
        &self,
        pair: Pair<'_>,
        evaluate: impl FnOnce() -> Result<bool, Limit>,
    ) -> Option<Result<bool, Limit>> {
        let level = self.threshold.as_ref().and_then(|own| Some((own, own.number_in(pair.slot)?)));
        let outcome = self.outcome.filter(|_| self.reads.hold_for(pair, level.map(|(own, _)| &own.name)))?;
        Some(level.map_or(Ok(outcome), |(own, number)| own.outcome(number, evaluate)))
    }
}

impl Clause {
    /// Of the attribute `name` of one side's `ad`, and of the attributes of that ad for which it stands.
    pub fn all_of(side: Side, ad: &dyn Attributes, name: &Name) -> Vec<Self> {
        let mut splitter = Splitter { side, ad, clauses: Vec::new() };
        splitter.split(Expr::Attribute(name.clone()), false, 0);
        splitter.clauses
    }

    pub fn holds(&mut self, pair: Pair<'_>) -> Result<bool, Limit> {
        for place in (self.current..self.cases.len()).chain(0..self.current) {
            if let Some(outcome) = self.cases[place].outcome_for(pair, || self.holds_anew(pair)) {
                self.current = place;
                return outcome;
            }
        }
        self.current = self.place_for_new_case();
        let case = &mut self.cases[self.current];
        (case.outcome, case.threshold) = (None, None);
        let outcome = case.reads.note(pair, |pair| evaluate(&self.expr, self.side, pair))?;
        let threshold = Threshold::of(&self.expr, &case.reads, pair);
        (case.outcome, case.threshold) = (Some(outcome), threshold.filter(|own| own.number_in(pair.slot).is_some()));
        Ok(outcome)
    }

    fn place_for_new_case(&mut self) -> usize {
        if self.cases[self.current].outcome.is_none() {
            self.current
        } else if self.cases.len() < CASES {
            self.cases.push(Case::default());
            self.cases.len() - 1
        } else {
            (self.current + 1) % CASES
        }
    }

    /// Of the last pair.
    pub fn reads(&self) -> &Reads {
        &self.cases[self.current].reads
    }

    /// For a pair that is known to differ from the last.
    pub fn holds_anew(&self, pair: Pair<'_>) -> Result<bool, Limit> {
        evaluate(&self.expr, self.side, pair)
    }

    /// If nothing but that can change the outcome, among the slot's attributes that are `changing`.
    pub fn threshold_among(&self, changing: impl Fn(&Name) -> bool) -> Option<&Threshold> {
        let Case { reads, threshold, .. } = &self.cases[self.current];
        threshold.as_ref().filter(|own| !reads.may_include(|name| *name != own.name && changing(name)))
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
                    cases: vec![Case::default()],
                    current: 0,
                });
            }
        }
    }
}
