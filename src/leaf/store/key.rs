//! What makes two ads the same ad.

use std::borrow::Cow;

use bytes::Bytes;
use smallvec::SmallVec;
// It has no count of weak pointers, which would be an eighth of a usual key.
use triomphe::Arc;

use crate::classad::{AdText, Flaw, FlawKind, Literal};

/// A pool may well lack ads of these types, so a question about them is no slip.
pub const USUAL_TYPES: &str = "Machine Scheduler Submitter DaemonMaster Negotiator Collector Accounting StartD Defrag";

const MAX_KEY_BYTES: usize = 1024;

/// The types that the counting rules read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AdKind {
    Slot,
    Scheduler,
    Submitter,
    Accounting,
    /// What one user of another batch system has.
    Holder,
    Other,
}

/// Type (in lower case), name and scope, joined by zero bytes, which no string in an ad holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AdKey(Arc<[u8]>);

/// A key that is only looked up, and so needs no memory of its own.
pub struct KeyText(SmallVec<[u8; 128]>);

impl KeyText {
    fn new(my_type: &[u8], name: &[u8], scope: &[u8]) -> Self {
        let my_type = if my_type.eq_ignore_ascii_case(b"Slot") { b"Machine" } else { my_type };
        let mut bytes = SmallVec::from_slice(my_type);
        bytes.make_ascii_lowercase();
        bytes.push(0);
        bytes.extend_from_slice(name);
        bytes.push(0);
        bytes.extend(scope.iter().copied());
        Self(bytes)
    }

    pub fn of(ad: &AdText) -> Result<Self, Flaw> {
        // A broken line says more than the name that it hides.
        let unnamed = |message| ad.check().err().unwrap_or(Flaw::new(FlawKind::Unnamed, ad.first_line(), message));
        let my_type = string(ad, "MyType").ok_or_else(|| unnamed("the ad has no MyType"))?;
        let name = string(ad, "Name")
            .or_else(|| old_style_name(ad))
            .or_else(|| string(ad, "HashName"))
            .ok_or_else(|| unnamed("the ad has no Name"))?;
        let scope = match kind(&my_type) {
            AdKind::Submitter | AdKind::Holder => string(ad, "ScheddName"),
            AdKind::Accounting => string(ad, "NegotiatorName"),
            _ if my_type.eq_ignore_ascii_case(b"Grid") => {
                Some(["Owner", "ScheddName"].map(|name| string(ad, name).unwrap_or_default()).join(&b'/').into())
            }
            _ => None,
        };
        let key = Self::new(&my_type, &name, &scope.unwrap_or_default());
        if key.0.len() > MAX_KEY_BYTES {
            let message = format!("the ad's name is over the limit of {MAX_KEY_BYTES} bytes");
            return Err(Flaw::new(FlawKind::TooLarge, ad.first_line(), message));
        }
        Ok(key)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl From<KeyText> for AdKey {
    fn from(text: KeyText) -> Self {
        Self(text.as_bytes().into())
    }
}

impl AdKey {
    /// `scope` tells apart ads that share a name: a submitter's schedd, an accounting ad's negotiator.
    pub fn new(my_type: &[u8], name: &[u8], scope: &[u8]) -> Self {
        KeyText::new(my_type, name, scope).into()
    }

    /// The reverse of [`Self::as_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        (memchr::memchr_iter(0, bytes).count() == 2).then(|| Self(bytes.into()))
    }

    /// A key of which only the type means anything.
    pub fn of_type(my_type: &str) -> Self {
        Self::new(my_type.as_bytes(), b"", b"")
    }

    pub fn of(ad: &AdText) -> Result<Self, Flaw> {
        KeyText::of(ad).map(Self::from)
    }

    /// Type, name and scope.
    #[inline]
    pub fn parts(&self) -> [&[u8]; 3] {
        // Nearly every key is a slot's, and those need no search.
        match self.0.strip_prefix(b"machine\0") {
            Some([name @ .., 0]) => [b"machine", name, b""],
            _ => self.search_parts(),
        }
    }

    fn search_parts(&self) -> [&[u8]; 3] {
        let first = memchr::memchr(0, &self.0).unwrap_or_default();
        let last = memchr::memrchr(0, &self.0).unwrap_or_default();
        [&self.0[..first], &self.0[first + 1..last], &self.0[last + 1..]]
    }

    /// In lower case.
    pub fn my_type(&self) -> &[u8] {
        self.parts()[0]
    }

    #[inline]
    pub fn name(&self) -> &[u8] {
        self.parts()[1]
    }

    pub fn scope(&self) -> &[u8] {
        self.parts()[2]
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Sorts as keys do.
    pub fn to_bytes(&self) -> Bytes {
        Bytes::from_owner(self.0.clone())
    }

    /// What stands for a slot's machine if its ad names none.
    pub fn host(&self) -> &[u8] {
        self.name().rsplit(|&byte| byte == b'@').next().unwrap_or_default()
    }

    pub fn kind(&self) -> AdKind {
        kind(self.parts()[0])
    }
}

fn kind(my_type: &[u8]) -> AdKind {
    if my_type == b"machine" || my_type == b"Machine" {
        return AdKind::Slot;
    }
    let known = [
        ("machine", AdKind::Slot),
        ("scheduler", AdKind::Scheduler),
        ("submitter", AdKind::Submitter),
        ("accounting", AdKind::Accounting),
        ("holder", AdKind::Holder),
    ];
    let found = known.into_iter().find(|(name, _)| my_type.eq_ignore_ascii_case(name.as_bytes()));
    found.map_or(AdKind::Other, |(_, kind)| kind)
}

fn string<'a>(ad: &'a AdText, name: &str) -> Option<Cow<'a, [u8]>> {
    ad.string(name).filter(|text| !text.is_empty())
}

/// HTCondor's name for an ad that has none.
fn old_style_name(ad: &AdText) -> Option<Cow<'_, [u8]>> {
    let machine = string(ad, "Machine")?;
    Some(match ad.literal("SlotID").or_else(|| ad.literal("VirtualMachineID")) {
        Some(Literal::Integer(slot)) => [&*machine, format!(":{slot}").as_bytes()].concat().into(),
        _ => machine,
    })
}
