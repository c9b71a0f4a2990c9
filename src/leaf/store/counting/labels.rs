//! The labels that put a slot in a group.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::classad::{Attributes, Expr, Name, Value, plain_string};
use crate::model::summary::{BUILT_IN_LABELS, UNKNOWN, label_value};

/// One value for each label, shared by all slots of the group.
pub type Labels = Arc<[String]>;

pub struct Labeller {
    definitions: Vec<(String, Expr)>,
    known: Mutex<HashSet<Labels>>,
    last: Mutex<Option<Labels>>,
}

pub fn value_label(value: &Value) -> String {
    match value {
        Value::Undefined => UNKNOWN.into(),
        Value::String(text) => label_value(text),
        _ => label_value(value.to_expr().to_plain_text().as_bytes()),
    }
}

impl Labeller {
    pub fn new(own: &[(String, Expr)]) -> Self {
        let built_in = BUILT_IN_LABELS.into_iter().zip(["Arch", "OpSys"]);
        let built_in = built_in.map(|(label, attribute)| (label.to_owned(), Expr::Attribute(Name::new(attribute))));
        Self {
            definitions: built_in.chain(own.iter().cloned()).collect(),
            known: Mutex::default(),
            last: Mutex::default(),
        }
    }

    pub fn names(&self) -> Vec<String> {
        self.definitions.iter().map(|(name, _)| name.clone()).collect()
    }

    /// A function may read the clock, and so give another label to an ad that has not changed.
    pub fn calls_functions(&self) -> bool {
        let mut calls = false;
        self.definitions.iter().for_each(|(_, expr)| expr.visit(&mut |part| calls |= matches!(part, Expr::Call(..))));
        calls
    }

    pub fn labels(&self, ad: &dyn Attributes, previous: Option<&Labels>) -> Labels {
        // Most labels are an attribute's plain text, and a slot's are those of its last version or of the last slot.
        let plain = |(_, expr): &(String, Expr)| match expr {
            Expr::Attribute(name) => ad.get(name).and_then(plain_string),
            _ => None,
        };
        let likeliest = previous.cloned().or_else(|| self.last.lock().clone());
        if let Some(likeliest) = likeliest
            && self.definitions.iter().map(plain).eq(likeliest.iter().map(|label| Some(label.as_bytes())))
        {
            return likeliest;
        }
        let values: Vec<_> =
            self.definitions.iter().map(|(_, expr)| value_label(&expr.evaluate(ad).unwrap_or(Value::Error))).collect();
        let labels = previous.filter(|previous| ***previous == *values).cloned().unwrap_or_else(|| self.shared(values));
        self.last.lock().insert(labels).clone()
    }

    fn shared(&self, values: Vec<String>) -> Labels {
        let mut known = self.known.lock();
        if let Some(shared) = known.get(values.as_slice()) {
            return shared.clone();
        }
        if known.len() == known.capacity() {
            known.retain(|labels| Arc::strong_count(labels) > 1);
            let in_use = known.len();
            known.reserve(in_use);
        }
        let labels = Labels::from(values);
        known.insert(labels.clone());
        labels
    }
}
