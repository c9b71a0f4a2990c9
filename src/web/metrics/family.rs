//! Prometheus's text form, written one metric of one pool at a time.

use std::fmt::Write;

use crate::query::PoolView;

const CHUNK_BYTES: usize = 64 << 10;

pub type Label<'a> = (&'a str, &'a str);
type Fill = Box<dyn Fn(&PoolView, &mut Series<'_>) + Send>;

/// One metric, and how to find a pool's series of it.
pub struct Family {
    name: String,
    help: String,
    kind: &'static str,
    fill: Fill,
}

impl Family {
    pub fn gauge(name: &str, help: &str, fill: impl Fn(&PoolView, &mut Series<'_>) + Send + 'static) -> Self {
        let help = help.replace('\\', r"\\").replace('\n', r"\n");
        Self { name: format!("supercollector_{name}"), help, kind: "gauge", fill: Box::new(fill) }
    }

    pub fn counter(name: &str, help: &str, fill: impl Fn(&PoolView, &mut Series<'_>) + Send + 'static) -> Self {
        Self { kind: "counter", ..Self::gauge(name, help, fill) }
    }
}

/// Takes the series of one family in one pool.
pub struct Series<'a> {
    family: &'a Family,
    pool: &'a str,
    text: &'a mut String,
    is_introduced: &'a mut bool,
}

impl Series<'_> {
    /// An unknown value has no series.
    pub fn add<'l>(&mut self, labels: impl IntoIterator<Item = Label<'l>>, value: impl Into<Option<f64>>) {
        let (Some(value), Family { name, help, kind, .. }) = (value.into(), self.family) else { return };
        if !std::mem::replace(self.is_introduced, true) {
            let _ = writeln!(self.text, "# HELP {name} {help}\n# TYPE {name} {kind}");
        }
        self.text.push_str(name);
        self.label('{', ("pool", self.pool));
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
        match value.bytes().any(|byte| matches!(byte, b'\\' | b'"' | b'\n')) {
            true => self.text.push_str(&value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n")),
            false => self.text.push_str(value),
        }
        self.text.push('"');
    }
}

pub fn chunks(mut families: Vec<Family>, pools: Vec<PoolView>) -> impl Iterator<Item = String> + Send {
    families.sort_by(|a, b| a.name.cmp(&b.name));
    let (mut places, mut is_introduced) = (0..families.len() * pools.len(), false);
    std::iter::from_fn(move || {
        let mut text = String::new();
        while text.len() < CHUNK_BYTES
            && let Some(place) = places.next()
        {
            let (family, pool) = (&families[place / pools.len()], &pools[place % pools.len()]);
            is_introduced &= place % pools.len() > 0;
            let is_introduced = &mut is_introduced;
            (family.fill)(pool, &mut Series { family, pool: &pool.status.name, text: &mut text, is_introduced });
        }
        (!text.is_empty()).then_some(text)
    })
}
