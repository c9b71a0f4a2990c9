//! Which attributes some expressions of an ad depend on, in that ad and in the one that it is matched with.

use std::collections::HashMap;
use std::sync::Arc;

use foldhash::fast::RandomState;

use super::{Attributes, Expr, Name, Syntax, is_plain_literal, parse};

const MAX_REMEMBERED_BYTES: usize = 4 << 20;
/// In one ad. What lies beyond is not followed.
const MAX_NAMES: usize = 1024;

struct Mention {
    name: Name,
    is_of_target: bool,
}

pub enum Dependency<'a> {
    /// With its value.
    Own(&'a [u8]),
    /// The other ad is asked for it.
    OfTarget,
}

/// Ads are much alike, so it remembers the names in each value that it has parsed.
#[derive(Default)]
pub struct Mentions {
    by_value: HashMap<Box<[u8]>, Arc<[Mention]>, RandomState>,
    bytes: usize,
}

impl Mentions {
    /// Shows `visit` the `roots`, and all that they lead to. A name that `ad` lacks is looked for in the other.
    pub fn follow<'a>(&mut self, ad: &'a dyn Attributes, roots: &[Name], mut visit: impl FnMut(&Name, Dependency<'a>)) {
        let mut seen = Vec::new();
        let mut lists = Vec::new();
        let mut take = |name: &Name, is_of_target: bool, lists: &mut Vec<Arc<[Mention]>>| {
            let key = (name.hash(), is_of_target);
            if seen.len() == MAX_NAMES || seen.contains(&key) {
                return;
            }
            seen.push(key);
            match if is_of_target { None } else { ad.get(name) } {
                Some(value) => {
                    visit(name, Dependency::Own(value));
                    lists.extend((!is_plain_literal(value)).then(|| self.mentions_in(value)));
                }
                None => visit(name, Dependency::OfTarget),
            }
        };
        roots.iter().for_each(|name| take(name, false, &mut lists));
        while let Some(list) = lists.pop() {
            list.iter().for_each(|own| take(&own.name, own.is_of_target, &mut lists));
        }
    }

    fn mentions_in(&mut self, value: &[u8]) -> Arc<[Mention]> {
        if let Some(known) = self.by_value.get(value) {
            return known.clone();
        }
        let mut mentions = Vec::new();
        if let Ok(expr) = parse(value, Syntax::Old) {
            mentions
                .extend(expr.references().into_iter().map(|name| Mention { name: name.clone(), is_of_target: false }));
            expr.visit(&mut |part| match part {
                Expr::Select(scope, name) if scope.is_target() => {
                    mentions.push(Mention { name: name.clone(), is_of_target: true });
                }
                _ => {}
            });
        }
        self.bytes += value.len() + size_of_val(&mentions[..]);
        if self.bytes > MAX_REMEMBERED_BYTES {
            *self = Self::default();
        }
        self.by_value.entry(value.into()).insert_entry(mentions.into()).get().clone()
    }
}
