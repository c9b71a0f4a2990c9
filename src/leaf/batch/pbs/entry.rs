//! One node, queue, server or job, in whichever form it came.

use std::collections::HashMap;

use super::Lists;
use crate::leaf::batch::harvest::Harvest;
use crate::leaf::batch::quoted;

const MAX_FIELDS: usize = 10_000;
const MAX_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum EntryKind {
    Node,
    Queue,
    Server,
    Job,
}

pub struct Entry {
    pub kind: EntryKind,
    pub name: String,
    /// Keys are in lower case; nested ones are joined by a dot.
    pub fields: HashMap<String, String>,
    bytes: usize,
}

impl Entry {
    pub fn new(kind: EntryKind, name: String) -> Self {
        Self { kind, name, fields: HashMap::new(), bytes: 0 }
    }

    pub fn add_to(self, harvest: &mut Harvest<'_, Lists>) -> Result<(), String> {
        let Harvest { oddities, room, lists, .. } = harvest;
        match self.kind {
            EntryKind::Node => lists.nodes.add(&self, oddities, room),
            EntryKind::Queue | EntryKind::Server => lists.jobs.add_counts(&self, oddities, room),
            EntryKind::Job => lists.jobs.add_job(&self, room),
        }
    }

    /// Adds `text` to the value of `key`.
    pub(super) fn append(&mut self, key: &str, text: &str) -> Result<(), String> {
        self.bytes += key.len() + text.len();
        self.fields.entry(key.into()).or_default().push_str(text);
        let too_large = || self.fault(&format!("is over the limit of {} MiB or {MAX_FIELDS} fields", MAX_BYTES >> 20));
        (self.bytes <= MAX_BYTES && self.fields.len() <= MAX_FIELDS).then_some(()).ok_or_else(too_large)
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.fields.get(key).map(|value| value.trim())
    }

    pub(super) fn fault(&self, what: &str) -> String {
        format!("{} {what}", quoted(&self.name))
    }

    pub(super) fn need(&self, key: &str) -> Result<&str, String> {
        self.get(key)
            .ok_or_else(|| self.fault(&format!("has no {key}, so the listing is cut short or of another kind")))
    }

    /// A value like `@other` lends another vnode's resource, which is counted there.
    pub(super) fn amount(&self, key: &str, parse: fn(&str) -> Option<u64>) -> Result<Option<u64>, String> {
        let parse = |text: &str| if text.starts_with('@') { Some(0) } else { parse(text) };
        self.get(key)
            .map(|text| parse(text).ok_or_else(|| self.fault(&format!("has {key} = {}", quoted(text)))))
            .transpose()
    }
}
