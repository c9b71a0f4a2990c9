//! Looks for signs that a question has a mistake in it, which would otherwise read as an answer.

use std::collections::BTreeSet;

use crate::base::spelling::{nearest, suggestion};
use crate::classad::{BinaryOp, Expr, Literal, Name, Value, attribute_value};
use crate::leaf::store::counting::value_label;
use crate::leaf::store::view::{View, Wanted};
use crate::leaf::store::{AdKey, AdKind, Store, USUAL_TYPES, counting};
use crate::query::inquiry::{Body, Doubt, Item, POOL_ATTRIBUTE, USE_ATTRIBUTE};

const MAX_NAMES: usize = 32;
const MAX_DOUBTS: usize = 6;
/// Names to suggest are taken from about this many ads.
const SAMPLE: usize = 200;

/// Besides those that are counted. A pool may well lack them, so they are no slips.
const USUAL_NAMES: &str = "Name MyType RemoteOwner ScheddName RunningJobs IdleJobs HeldJobs \
                           TotalRunningJobs TotalIdleJobs TotalHeldJobs";
/// Headings of tables, and the attributes under them.
const HEADINGS: [(&str, &str); 6] = [
    ("Use", USE_ATTRIBUTE),
    ("Pool", POOL_ATTRIBUTE),
    ("Cores", "Cpus"),
    ("User", "RemoteUser"),
    ("Group", "AccountingGroup"),
    ("Job", "JobId"),
];
/// The evaluator knows these itself.
const BUILT_IN: [&str; 7] = ["CurrentTime", "parent", "root", "self", "toplevel", POOL_ATTRIBUTE, USE_ATTRIBUTE];

/// What a question does with an expression.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Constraint,
    /// As a key of `--by`, which has words of its own.
    Split,
    /// It is shown or sorted by, and undefined is plain to see.
    Value,
}

fn doubt(topic: String, text: String) -> Item {
    Item::unordered(Body::Doubt(Doubt { topic: topic.to_lowercase(), text }))
}

fn usual_names<'a>() -> impl Iterator<Item = &'a str> {
    counting::names_read().chain(USUAL_NAMES.split(' '))
}

/// What a constraint has come to in the ads so far.
#[derive(Default)]
pub struct Outcomes {
    matches: bool,
    errors: bool,
    others: bool,
}

impl Outcomes {
    pub fn add(&mut self, value: &Value) {
        match (value.truth(), value) {
            (Some(true), _) => self.matches = true,
            (Some(false), _) | (_, Value::Undefined) => self.others = true,
            (None, _) => self.errors = true,
        }
    }

    pub fn join(&mut self, other: Self) {
        self.matches |= other.matches;
        self.errors |= other.errors;
        self.others |= other.others;
    }

    pub fn doubt(&self) -> Option<Item> {
        let ads = if self.others { "every ad where it was not false" } else { "every ad" };
        let text = format!("the constraint was an error in {ads}; does it compare text with a number?");
        (self.errors && !self.matches).then(|| doubt("error".into(), text))
    }
}

/// About those of the `types` of which their `view` has no ad.
pub fn of_types(types: &[String], view: &View, store: &Store) -> Vec<Item> {
    let is_lacking = |name: &&String| match AdKey::of_type(name) {
        slots if slots.kind() == AdKind::Slot => view.machines.is_empty() && store.machine_count() == 0,
        other => !view.others.iter().any(|record| record.key.my_type() == other.my_type()),
    };
    let mut wanted = types.iter().filter(is_lacking).take(MAX_DOUBTS).peekable();
    if wanted.peek().is_none() {
        return Vec::new();
    }
    let others = store.view(Wanted { slots: false, ..Wanted::ALL }).others;
    let present: BTreeSet<_> = others.iter().map(|record| record.key.my_type()).collect();
    let present: Vec<_> = present.into_iter().map(String::from_utf8_lossy).collect();
    let of_type = |name: &String| {
        let known = USUAL_TYPES.split(' ').chain(present.iter().map(|name| &**name));
        let is_usual = USUAL_TYPES.split(' ').any(|usual| usual.eq_ignore_ascii_case(name));
        let advice = if is_usual { String::new() } else { suggestion(name, known) };
        doubt(format!("type {name}"), format!("no ad has the type {name}{advice}"))
    };
    wanted.map(of_type).collect()
}

/// About expressions that were put to slots, but name an attribute that only other ads have.
pub fn of_wrong_type(expressions: &[Expr], slots: &View, store: &Store) -> Option<Item> {
    let names = expressions.iter().flat_map(Expr::references).take(MAX_NAMES);
    let mut lacking = names.filter(|name| !slots.records().any(|slot| slot.ad.get(name).is_some())).peekable();
    lacking.peek().filter(|_| !slots.machines.is_empty())?;
    let mut others = store.view(Wanted { slots: false, ..Wanted::ALL }).others;
    others.sort_by_key(|record| (record.key.kind() != AdKind::Scheduler, record.key.clone()));
    lacking.find_map(|name| {
        let holder = others.iter().find(|record| record.ad.get(name).is_some())?;
        let my_type = value_label(&attribute_value(&holder.ad, &Name::new("MyType")));
        Some(Item::note(&format!("no slot has {name}, but {my_type} ads have; add --type {my_type}")))
    })
}

/// About the attributes that no ad has. `keys` are the words that `--by` takes besides attributes.
pub fn of_names(expressions: &[(&Expr, Use)], view: &View, whole: impl FnOnce() -> View, keys: &[&str]) -> Vec<Item> {
    match of_names_in(expressions, view, keys) {
        doubts if view.is_narrowed && !doubts.is_empty() => of_names_in(expressions, &whole(), keys),
        doubts => doubts,
    }
}

fn of_names_in(expressions: &[(&Expr, Use)], view: &View, keys: &[&str]) -> Vec<Item> {
    let is_held = |name: &Name| view.records().any(|record| record.ad.get(name).is_some());
    let (mut doubts, mut seen, mut known) = (Vec::new(), Vec::new(), None);
    for &(expr, usage) in expressions {
        if usage != Use::Value && any_part(expr, Expr::is_target) {
            doubts.push(doubt("target".into(), "a question has no job, so TARGET is undefined; leave it out".into()));
        }
        if usage == Use::Constraint && any_part(expr, joins_comparisons_by_bits) {
            // It takes the place of the doubt about the errors that follow from it.
            doubts.push(doubt("error".into(), "& and | work on bits; write && for and, and || for or".into()));
        }
        for name in expr.references() {
            let is_new = seen.len() < MAX_NAMES && doubts.len() < MAX_DOUBTS && !seen.contains(&name);
            seen.extend(is_new.then_some(name));
            if !is_new || BUILT_IN.iter().any(|own| name.matches(own)) || is_held(name) {
                continue;
            }
            let is_usual = usual_names().any(|usual| name.matches(usual));
            let known = known.get_or_insert_with(|| names_in(view));
            let keys = keys.iter().copied().filter(|_| usage == Use::Split);
            let of_heading = HEADINGS.iter().find(|(heading, _)| name.matches(heading)).map(|(_, own)| *own);
            let known = keys.chain(usual_names()).chain(known.iter().map(String::as_str));
            let meant = of_heading.or_else(|| nearest(name.as_str(), known));
            let advice = match meant.filter(|_| !is_usual) {
                _ if !is_usual && is_compared(expr, name, is_held) => format!("; for text, write \"{name}\" in quotes"),
                Some(meant) => format!("; did you mean {meant}?"),
                None if expects_undefined(expr, name) || (is_usual && usage == Use::Value) => continue,
                None => String::new(),
            };
            doubts.push(doubt(format!("attribute {name}"), format!("no ad has the attribute {name}{advice}")));
        }
    }
    doubts
}

fn names_in(view: &View) -> BTreeSet<String> {
    let sample = view.records().step_by(view.records().count() / SAMPLE + 1);
    let names: BTreeSet<_> = sample.flat_map(|record| record.ad.attributes().map(|(name, _)| name)).collect();
    names.into_iter().map(|name| String::from_utf8_lossy(name).into_owned()).collect()
}

fn is(expr: &Expr, name: &Name) -> bool {
    matches!(expr, Expr::Attribute(own) | Expr::Select(_, own) if own == name)
}

fn any_part(expr: &Expr, mut test: impl FnMut(&Expr) -> bool) -> bool {
    let mut found = false;
    expr.visit(&mut |part| found |= test(part));
    found
}

/// As in `Cpus > 1 & Memory > 1`.
fn joins_comparisons_by_bits(part: &Expr) -> bool {
    use BinaryOp::{BitAnd, BitOr, Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
    let comparisons = [Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual];
    let compares = |operand: &Expr| match operand {
        Expr::Chain(_, rest) => rest.iter().any(|(own, _)| comparisons.contains(own)),
        _ => false,
    };
    let Expr::Chain(first, rest) = part else { return false };
    rest.iter().any(|(operator, right)| matches!(operator, BitAnd | BitOr) && (compares(first) || compares(right)))
}

/// Whether it stands as `Unclaimed` does in `State == Unclaimed`.
fn is_compared(expr: &Expr, name: &Name, is_held: impl Fn(&Name) -> bool) -> bool {
    use BinaryOp::{Equal, Is, Isnt, NotEqual};
    any_part(expr, |part| {
        let Expr::Chain(first, rest) = part else { return false };
        let lefts = [&**first].into_iter().chain(rest.iter().map(|(_, operand)| operand));
        lefts.zip(rest).any(|(left, (operator, right))| {
            matches!(operator, Equal | NotEqual | Is | Isnt)
                && is(right, name)
                && matches!(left, Expr::Attribute(own) if is_held(own))
        })
    })
}

/// Whether the writer has allowed for ads that lack it, or defines it in the expression itself.
fn expects_undefined(expr: &Expr, name: &Name) -> bool {
    any_part(expr, |part| match part {
        Expr::Call(function, arguments) => function.matches("isUndefined") && arguments.iter().any(|own| is(own, name)),
        Expr::Fallback(parts) => is(&parts[0], name),
        Expr::Ad(attributes) => attributes.iter().any(|(own, _)| own == name),
        Expr::Chain(first, rest) => {
            is(first, name)
                && matches!(rest.first(), Some((BinaryOp::Isnt, _) | (BinaryOp::Is, Expr::Literal(Literal::Undefined))))
        }
        _ => false,
    })
}
