//! Evaluates a question's expressions in ads.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::constraint::Constraint;
use super::doubts::Outcomes;
use crate::classad::{Attributes, Expr, Limit, Name, Syntax, Value};
use crate::leaf::store::counting::use_of;
use crate::leaf::store::{AdKind, Record};
use crate::model::summary::{REPEATED_AWAY_FROM_HOME, schedd_name};
use crate::query::inquiry::{Item, POOL_ATTRIBUTE, USE_ATTRIBUTE};

/// After this many ads have run into a costly limit, the fault is taken to be the question's.
const MAX_COSTLY_FAILURES: usize = 20;

/// An ad with the attributes that it has only in a question.
struct InPool<'a> {
    record: &'a Record,
    pool: &'a (Name, Vec<u8>),
    /// It is a Submitter ad whose waiting jobs count in another pool.
    is_repeat: bool,
}

impl Attributes for InPool<'_> {
    fn get(&self, name: &Name) -> Option<&[u8]> {
        match name {
            _ if *name == self.pool.0 => Some(&self.pool.1),
            _ if name.matches(USE_ATTRIBUTE) => use_of(self.record),
            _ if self.is_repeat && REPEATED_AWAY_FROM_HOME.iter().any(|own| name.matches(own)) => {
                self.record.ad.get(name).and(Some(b"0"))
            }
            _ => self.record.ad.get(name),
        }
    }

    fn count(&self) -> usize {
        self.record.ad.count()
    }
}

/// Decides when to give up, and what to tell the asker.
pub struct Judge {
    pool: (Name, Vec<u8>),
    /// The schedds whose waiting jobs count in another pool.
    pub repeats: Vec<String>,
    cancelled: Arc<AtomicBool>,
    limited: usize,
    costly: usize,
    first_limit: Option<Limit>,
    outcomes: Outcomes,
}

impl Judge {
    pub fn new(pool: &str, cancelled: Arc<AtomicBool>) -> Self {
        Self::with_attribute((Name::new(POOL_ATTRIBUTE), Expr::string(pool).to_text(Syntax::Old)), cancelled)
    }

    fn with_attribute(pool: (Name, Vec<u8>), cancelled: Arc<AtomicBool>) -> Self {
        Self {
            pool,
            repeats: Vec::new(),
            cancelled,
            limited: 0,
            costly: 0,
            first_limit: None,
            outcomes: Outcomes::default(),
        }
    }

    /// For a part of the same question that is worked on elsewhere.
    pub fn fork(&self) -> Self {
        Self { repeats: self.repeats.clone(), ..Self::with_attribute(self.pool.clone(), self.cancelled.clone()) }
    }

    /// For the same ads as another pool would have them.
    pub fn in_pool(&self, pool: &str) -> Self {
        Self::new(pool, self.cancelled.clone())
    }

    pub fn join(&mut self, other: Self) {
        self.limited += other.limited;
        self.first_limit = self.first_limit.or(other.first_limit);
        self.outcomes.join(other.outcomes);
    }

    pub fn go_on(&self) -> Result<(), String> {
        if self.cancelled.load(Relaxed) { Err("the question was withdrawn".into()) } else { Ok(()) }
    }

    /// Notes that an evaluation has run into a limit, and fails if too many have.
    pub fn bear(&mut self, limit: Limit) -> Result<(), String> {
        self.limited += 1;
        self.costly += usize::from(limit != Limit::Depth);
        self.first_limit.get_or_insert(limit);
        if self.costly < MAX_COSTLY_FAILURES { Ok(()) } else { Err(format!("gave up, since {limit}")) }
    }

    #[inline]
    pub fn is_repeat(&self, record: &Record) -> bool {
        !self.repeats.is_empty()
            && record.key.kind() == AdKind::Submitter
            && self.repeats.contains(&schedd_name(record.key.scope()))
    }

    pub fn value(&mut self, expr: &Expr, record: &Record) -> Result<Value, String> {
        self.go_on()?;
        expr.evaluate(&InPool { record, pool: &self.pool, is_repeat: self.is_repeat(record) })
            .or_else(|limit| self.bear(limit).map(|()| Value::Error))
    }

    /// In seconds since 1970, as an expression in the ad would find it.
    pub fn time(&mut self, record: &Record) -> Result<i64, String> {
        Ok(self.value(&Expr::Call(Name::new("time"), Vec::new()), record)?.number().unwrap_or_default() as i64)
    }

    #[inline]
    pub fn accepts(&mut self, constraint: &mut Option<Constraint>, record: &Record) -> Result<bool, String> {
        let Some(constraint) = constraint else { return Ok(true) };
        let value = match self.is_repeat(record) {
            true => self.value(&constraint.expr, record)?,
            false => constraint.value_in(record, |expr| self.value(expr, record))?,
        };
        self.outcomes.add(&value);
        Ok(value.truth() == Some(true))
    }

    pub fn doubt(&self) -> Option<Item> {
        self.outcomes.doubt().filter(|_| self.first_limit.is_none())
    }

    /// What the asker should know of the evaluations since the last note.
    pub fn note(&mut self) -> Option<Item> {
        let (limit, times) = (self.first_limit.take()?, std::mem::take(&mut self.limited));
        Some(Item::note(&format!("evaluation gave error {times} times, since {limit}")))
    }
}
