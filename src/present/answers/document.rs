//! A JSON object whose lists are written as they are made, since they may be long.

use std::cell::RefCell;

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value;

/// It can be written once.
#[derive(Default)]
pub struct Document<'a>(Vec<(&'static str, Member<'a>)>);

enum Member<'a> {
    Value(Value),
    List(RefCell<Box<dyn Iterator<Item = Value> + 'a>>),
}

impl<'a> Document<'a> {
    pub fn with(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        self.0.push((name, Member::Value(value.into())));
        self
    }

    pub fn with_list(mut self, name: &'static str, items: impl Iterator<Item = Value> + 'a) -> Self {
        self.0.push((name, Member::List(RefCell::new(Box::new(items)))));
        self
    }
}

impl Serialize for Document<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(Some(self.0.len()))?;
        self.0.iter().try_for_each(|(name, member)| object.serialize_entry(name, member))?;
        object.end()
    }
}

impl Serialize for Member<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Value(value) => value.serialize(serializer),
            Self::List(items) => serializer.collect_seq(&mut *items.borrow_mut()),
        }
    }
}
