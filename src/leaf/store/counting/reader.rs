//! Typed reading of an ad's attributes.

use std::borrow::Cow;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use crate::classad::{
    Attributes, Expr, Name, Value, attribute_value, plain_integer, plain_items, plain_string, repeated_item,
};
use crate::model::summary::{Gaps, SlotState, stable_hash};

/// No real amount is larger, and it takes ten such ads to put a pool over a parent's limits.
pub const MAX_AMOUNT: u64 = 100_000_000;

/// An attribute's name, hashed once.
macro_rules! name {
    ($text:literal) => {{
        static NAME: std::sync::LazyLock<$crate::classad::Name> =
            std::sync::LazyLock::new(|| $crate::classad::Name::new($text));
        &*NAME
    }};
}
pub(crate) use name;

/// A list with an item for each job of a machine.
pub type List<T> = SmallVec<[T; 16]>;

#[derive(Clone, Copy)]
pub struct FactReader<'a>(pub &'a dyn Attributes);

impl<'a> FactReader<'a> {
    /// A string that is not empty. As a rule it is borrowed from the ad.
    pub fn text(self, name: &Name) -> Option<Cow<'a, [u8]>> {
        let plain = plain_string(self.0.get(name)?).map(Cow::Borrowed);
        plain.or_else(|| Some(self.string(name)?.to_vec().into())).filter(|text| !text.is_empty())
    }

    pub fn texts(self, name: &Name) -> Option<List<Option<Cow<'a, [u8]>>>> {
        let plain = |text: &'a [u8]| match text {
            b"undefined" | b"\"\"" => Some(None),
            _ => plain_string(text).map(|text| Some(text.into())),
        };
        self.list(name, plain, |value| value.bytes().filter(|text| !text.is_empty()).map(|text| text.to_vec().into()))
    }

    pub fn value(self, name: &Name) -> Value {
        attribute_value(self.0, name)
    }

    pub fn string(self, name: &Name) -> Option<Arc<[u8]>> {
        string(self.value(name))
    }

    pub fn amount(self, name: &Name) -> Option<u64> {
        amount(&self.value(name))
    }

    /// An ad may lack these, but one that is there and is no number would count as nothing, unseen.
    pub fn sizes<const N: usize>(self, names: [&Name; N]) -> Result<[Option<u64>; N], String> {
        let sizes = names.map(|name| self.amount(name));
        let is_stated = |name| self.0.get(name).is_some_and(|text| !text.eq_ignore_ascii_case(b"undefined"));
        match names.into_iter().zip(sizes).find(|(name, size)| size.is_none() && is_stated(name)) {
            Some((name, _)) => Err(format!("{name} is not a number up to the limit of {MAX_AMOUNT}")),
            None => Ok(sizes),
        }
    }

    pub fn gaps(self) -> Gaps {
        self.string(name!("SupercollectorLacks"))
            .map(|names| Gaps::named(String::from_utf8_lossy(&names).split(',')))
            .unwrap_or_default()
    }

    pub fn flag(self, name: &Name) -> bool {
        self.value(name).truth() == Some(true)
    }

    /// The items of a list, each made by `plain` from its text or, if that fails for any, by `other` from its value.
    fn list<T: Clone>(
        self,
        name: &Name,
        mut plain: impl FnMut(&'a [u8]) -> Option<T>,
        other: fn(Value) -> T,
    ) -> Option<List<T>> {
        let text = self.0.get(name)?;
        if let Some((item, count)) = repeated_item(text)
            && let Some(item) = plain(item)
        {
            return Some(smallvec![item; count]);
        }
        let mut made = List::with_capacity(text.len() / 8);
        if plain_items(text)
            .is_some_and(|mut items| items.all(|item| item.and_then(&mut plain).map(|item| made.push(item)).is_some()))
        {
            return Some(made);
        }
        let Value::List(items, _) = self.value(name) else { return None };
        // A startd lists only literals.
        let value = |item: &Expr| if let Expr::Literal(literal) = item { literal.into() } else { Value::Undefined };
        Some(items.iter().map(value).map(other).collect())
    }

    pub fn amounts(self, name: &Name) -> Option<List<u32>> {
        let plain =
            |text| plain_integer(text).filter(|&number| number <= MAX_AMOUNT as i64).map(|number| number as u32);
        self.list(name, plain, |value| amount(&value).unwrap_or_default() as u32)
    }

    pub fn states(self, name: &Name) -> Option<List<SlotState>> {
        let plain = |text: &[u8]| match text {
            b"\"Claimed\"" => Some(SlotState::Claimed),
            _ => plain_string(text).map(SlotState::named),
        };
        self.list(name, plain, |value| SlotState::named(value.bytes().unwrap_or_default()))
    }

    /// A hash of a `COLLECTOR_HOST`, which is only ever compared.
    pub fn collector(self, name: &Name) -> Option<u64> {
        self.text(name).map(|host| stable_hash(&host))
    }

    /// When the ad was made, in seconds since 1970, by its daemon's clock or else its collector's.
    pub fn written(self) -> Option<i64> {
        let mut times = [name!("MyCurrentTime"), name!("LastHeardFrom")].into_iter();
        times.find_map(|name| self.value(name).number()).map(|seconds| seconds as i64)
    }
}

pub fn string(value: Value) -> Option<Arc<[u8]>> {
    match value {
        Value::String(text) => Some(text),
        _ => None,
    }
}

/// A slot that has given away more than it had says so with a negative number, and holds nothing.
pub fn amount(value: &Value) -> Option<u64> {
    value.number().map(|amount| amount.round() as u64).filter(|&amount| amount <= MAX_AMOUNT)
}
