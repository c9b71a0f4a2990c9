//! The parsed forms of stored expressions. Parsing takes several times as long as evaluating, and a pool has few.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use foldhash::fast::RandomState;

use super::{Expr, Syntax, parse};

/// For each thread, by the length of their text.
const MAX_BYTES: usize = 128 << 10;

#[derive(Default)]
struct Remembered {
    expressions: HashMap<Box<[u8]>, Rc<Expr>, RandomState>,
    bytes: usize,
}

thread_local! {
    static REMEMBERED: RefCell<Remembered> = RefCell::default();
}

pub fn remembered(text: &[u8]) -> Option<Rc<Expr>> {
    REMEMBERED.with_borrow_mut(|remembered| {
        if let Some(known) = remembered.expressions.get(text) {
            return Some(known.clone());
        }
        let expr = Rc::new(parse(text, Syntax::Old).ok()?);
        // Literals and lists are each ad's own.
        if text.len() <= MAX_BYTES / 8 && !matches!(*expr, Expr::Literal(_) | Expr::List(_)) {
            if remembered.bytes + text.len() > MAX_BYTES {
                *remembered = Remembered::default();
            }
            remembered.bytes += text.len();
            remembered.expressions.insert(text.into(), expr.clone());
        }
        Some(expr)
    })
}
