//! Attribute and function names, which ignore case.

use std::fmt;
use std::hash::{BuildHasher, Hasher};
use std::sync::LazyLock;

use compact_str::CompactString;
use foldhash::fast::RandomState;

/// A name with its hash worked out once, for the many ads it will be looked up in.
#[derive(Clone, Debug)]
pub struct Name {
    text: CompactString,
    hash: u64,
}

impl Name {
    pub fn new(text: impl AsRef<[u8]>) -> Self {
        let text = CompactString::from_utf8_lossy(text.as_ref());
        let hash = name_hash(text.as_bytes());
        Self { text, hash }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn hash(&self) -> u64 {
        self.hash
    }

    #[inline(never)]
    fn is_spelt_like(&self, other: &Self) -> bool {
        self.matches(other.as_str())
    }

    #[inline]
    pub fn matches(&self, other: impl AsRef<[u8]>) -> bool {
        let (ours, theirs) = (self.text.as_bytes(), other.as_ref());
        ours == theirs || ours.eq_ignore_ascii_case(theirs)
    }
}

impl PartialEq for Name {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && (std::ptr::eq(self, other) || self.is_spelt_like(other))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// A hash that is the same for every spelling of a name, within one process.
pub fn name_hash(name: &[u8]) -> u64 {
    static SEED: LazyLock<RandomState> = LazyLock::new(RandomState::default);
    const CASE_BITS: u64 = 0x2020_2020_2020_2020;

    let mut hasher = SEED.build_hasher();
    let (words, rest) = name.as_chunks::<8>();
    for word in words {
        hasher.write_u64(u64::from_le_bytes(*word) | CASE_BITS);
    }
    let tail = match name.last_chunk::<8>() {
        Some(word) => u64::from_le_bytes(*word),
        None => rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    hasher.write_u64(tail | CASE_BITS);
    // The tail overlaps the words, so names of two lengths can agree in both.
    hasher.write_usize(name.len());
    hasher.finish()
}
