//! Prometheus's text form, written one metric of one pool at a time.

use std::fmt::Write;
use std::sync::Arc;

use crate::base::text::{printable, steers};
use crate::model::summary::Tags;
use crate::query::PoolView;

const CHUNK_BYTES: usize = 64 << 10;

pub type Label<'a> = (&'a str, &'a str);
type Fill = Box<dyn Fn(&PoolView, &mut SeriesWriter<'_>) + Send>;

#[derive(Clone, Copy)]
pub enum Kind {
    Gauge,
    Counter,
    Untyped,
}

/// One metric, and how to find a pool's series of it.
pub struct Family {
    pub name: String,
    help: String,
    kind: &'static str,
    fill: Fill,
    /// The places of the pools that have it. None means all.
    pools: Option<Vec<usize>>,
}

impl Family {
    pub fn new(
        kind: Kind,
        name: &str,
        help: &str,
        fill: impl Fn(&PoolView, &mut SeriesWriter<'_>) + Send + 'static,
    ) -> Self {
        let (help, kind) = (printable(help).replace('\\', r"\\"), ["gauge", "counter", "untyped"][kind as usize]);
        Self { name: format!("supercollector_{name}"), help, kind, fill: Box::new(fill), pools: None }
    }

    pub fn gauge(name: &str, help: &str, fill: impl Fn(&PoolView, &mut SeriesWriter<'_>) + Send + 'static) -> Self {
        Self::new(Kind::Gauge, name, help, fill)
    }

    pub fn counter(name: &str, help: &str, fill: impl Fn(&PoolView, &mut SeriesWriter<'_>) + Send + 'static) -> Self {
        Self::new(Kind::Counter, name, help, fill)
    }

    pub fn only_in(self, pools: Vec<usize>) -> Self {
        Self { pools: Some(pools), ..self }
    }
}

/// Takes the series of one family in one pool.
pub struct SeriesWriter<'a> {
    family: &'a Family,
    pool: &'a str,
    text: &'a mut String,
    is_introduced: &'a mut bool,
}

impl SeriesWriter<'_> {
    /// An unknown value has no series.
    pub fn add<'l>(&mut self, labels: impl IntoIterator<Item = Label<'l>>, value: impl Into<Option<f64>>) {
        let Some(value) = value.into() else { return };
        self.write(("pool", self.pool), labels, value);
    }

    /// Its labels are in the order of their names.
    pub fn add_tagged(&mut self, tags: &Tags, value: f64) {
        let labels = tags.with("pool", self.pool);
        let mut labels = labels.iter();
        if let Some(first) = labels.next() {
            self.write(first, labels, value);
        }
    }

    fn write<'l>(&mut self, first: Label<'_>, labels: impl IntoIterator<Item = Label<'l>>, value: f64) {
        let Family { name, help, kind, .. } = self.family;
        if !std::mem::replace(self.is_introduced, true) {
            let _ = writeln!(self.text, "# HELP {name} {help}\n# TYPE {name} {kind}");
        }
        self.text.push_str(name);
        self.label('{', first);
        labels.into_iter().for_each(|label| self.label(',', label));
        // Whole numbers print several times faster as such.
        let _ = match value as i64 {
            whole if whole as f64 == value => writeln!(self.text, "}} {whole}"),
            _ if value.is_infinite() => writeln!(self.text, "}} {}Inf", if value > 0.0 { '+' } else { '-' }),
            _ => writeln!(self.text, "}} {value}"),
        };
    }

    fn label(&mut self, before: char, (name, value): Label<'_>) {
        self.text.push(before);
        self.text.extend([name, "=\""]);
        if value.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'\\' && byte != b'"') {
            self.text.push_str(value);
        } else {
            write_escaped(value, self.text);
        }
        self.text.push('"');
    }
}

/// What steers becomes text like `\u{1b}`. So does the backslash of such a text, or two values could become one series.
fn write_escaped(value: &str, out: &mut String) {
    for (at, letter) in value.char_indices() {
        match letter {
            '\n' => out.push_str(r"\n"),
            _ if steers(letter) || value[at..].starts_with(r"\u{") => {
                out.push('\\');
                out.extend(letter.escape_unicode());
            }
            '\\' | '"' => out.extend(['\\', letter]),
            _ => out.push(letter),
        }
    }
}

pub fn chunks(
    families: impl Iterator<Item = Family> + Send,
    pools: Arc<[PoolView]>,
) -> impl Iterator<Item = String> + Send {
    // How many pools the first family is done with.
    let (mut families, mut done, mut is_introduced) = (families.peekable(), 0, false);
    std::iter::from_fn(move || {
        let mut text = String::new();
        while text.len() < CHUNK_BYTES
            && let Some(family) = families.peek()
        {
            let place = family.pools.as_ref().map_or(Some(done), |places| places.get(done).copied());
            if let Some(pool) = place.and_then(|place| pools.get(place)) {
                let is_introduced = &mut is_introduced;
                (family.fill)(
                    pool,
                    &mut SeriesWriter { family, pool: &pool.status.name, text: &mut text, is_introduced },
                );
                done += 1;
            } else {
                (done, is_introduced) = (0, false);
                families.next();
            }
        }
        (!text.is_empty()).then_some(text)
    })
}
