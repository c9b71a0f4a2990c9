//! The labels that put a slot in a group.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::classad::Name;
use crate::summary::{BUILT_IN_LABELS, label_value};

/// One value for each label, shared by all slots of the group.
pub type Labels = Arc<[String]>;

pub struct Labeller {
    attributes: [Name; 2],
    known: Mutex<HashSet<Labels>>,
}

impl Default for Labeller {
    fn default() -> Self {
        Self { attributes: ["Arch", "OpSys"].map(Name::new), known: Mutex::default() }
    }
}

impl Labeller {
    pub fn names(&self) -> Vec<String> {
        BUILT_IN_LABELS.map(String::from).into()
    }

    pub fn labels(&self, read: impl Fn(&Name) -> Option<Arc<[u8]>>, previous: Option<&Labels>) -> Labels {
        let values: Vec<_> = self.attributes.iter().map(|name| label_value(&read(name).unwrap_or_default())).collect();
        if let Some(unchanged) = previous.filter(|previous| ***previous == *values) {
            return unchanged.clone();
        }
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
