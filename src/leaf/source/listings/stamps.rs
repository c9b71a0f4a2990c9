//! The few attributes that tell one version of an ad from all others.

use std::collections::{BTreeSet, HashMap};
use std::hash::BuildHasher;

use foldhash::{fast, quality};

use crate::cedar::client::Query;
use crate::classad::{AdText, Expr, Name, Syntax, attribute_value, compile, is_plain_literal, plain_string};
use crate::leaf::source::load::Fate;

const HEARD: &str = "LastHeardFrom";
/// The count tells apart the updates of one second, and those that bring their own time.
const STAMP: [&str; 4] = ["MyType", "Name", HEARD, "UpdatesTotal"];
/// Past this many types that must come whole, all do.
const MAX_WHOLE_TYPES: usize = 32;

/// Those of one listing.
#[derive(Default)]
pub struct Stamps {
    seed: quality::RandomState,
    /// By the hash of a stamp. None where that does not say what will become of the ad.
    fates: HashMap<u64, Option<Fate>, fast::RandomState>,
    /// The types of those ads.
    whole_types: BTreeSet<Vec<u8>>,
}

impl Stamps {
    pub fn after(last: Option<&Self>) -> Self {
        let mut stamps = Self::default();
        stamps.fates.reserve(last.map_or(0, |last| last.fates.len()));
        stamps
    }

    /// None unless the ad has all of a stamp.
    fn hash_of(&self, ad: &AdText) -> Option<u64> {
        let values = STAMP.map(|name| ad.get(name).filter(|value| is_plain_literal(value)));
        values.iter().all(Option::is_some).then(|| self.seed.hash_one(values))
    }

    /// `fate` is None if the same ad may meet another next time.
    pub fn note(&mut self, ad: &AdText, fate: Option<Fate>) {
        // Two ads may have one stamp, as a user's at two schedds do.
        let noted = self.hash_of(ad).map(|hash| self.fates.entry(hash).and_modify(|own| *own = None).or_insert(fate));
        if noted.is_none_or(|fate| fate.is_none()) && self.whole_types.len() <= MAX_WHOLE_TYPES {
            self.whole_types.extend(ad.get("MyType").and_then(plain_string).map(Vec::from));
        }
    }

    pub fn fate_of(&self, stamp: &AdText) -> Option<&Fate> {
        self.fates.get(&self.hash_of(stamp)?)?.as_ref()
    }
}

/// Of which ads one query wants only the stamp.
pub struct Brevity<'a> {
    pub known: &'a Stamps,
    /// The collector evaluates it for every ad, so it is as short as it can be.
    condition: String,
    compiled: Expr,
    heard: Name,
}

impl<'a> Brevity<'a> {
    /// None if all must come whole.
    pub fn new(known: &'a Stamps, since: i64) -> Option<Self> {
        let mut condition = format!("{HEARD} < {since}");
        for my_type in &known.whole_types {
            let text = String::from_utf8(Expr::string(my_type).to_text(Syntax::Old)).ok()?;
            condition += &format!(" && TARGET.MyType != {text}");
        }
        let compiled = compile(&condition).ok().filter(|_| known.whole_types.len() <= MAX_WHOLE_TYPES)?;
        Some(Self { known, condition, compiled, heard: Name::new(HEARD) })
    }

    pub fn query(&self) -> Query {
        Query::of_all().with("Projection", &format!(r#"{} ? "{}" : """#, self.condition, STAMP.join(" ")))
    }

    /// When the collector last heard of it, unless the ad has come whole.
    pub fn time_if_stamp(&self, ad: &AdText) -> Option<i64> {
        let is_stamp = self.compiled.evaluate_against(&Vec::new(), ad).is_ok_and(|value| value.truth() == Some(true));
        is_stamp.then(|| attribute_value(ad, &self.heard).number().map_or(0, |time| time.floor() as i64))
    }
}
