//! What one definition makes of one ad.

use heck::ToSnakeCase;

use super::definition::Definition;
use crate::classad::{Attributes, Expr, Name, Syntax, Value, attribute_value};
use crate::leaf::store::{AdKind, Record};
use crate::model::personal::{is_personal, may_name_users};
use crate::model::summary::{MAX_LABEL_BYTES, Tags, label_value, schedd_name, series_tag};

const MAX_HELP_BYTES: usize = 256;

pub struct Series<'a> {
    /// Of its metric, without `supercollector_`.
    pub metric: String,
    /// As it was before it was put in snake case.
    pub name: String,
    pub tags: Tags,
    pub value: f64,
    pub is_text: bool,
    pub may_name_users: bool,
    subject: Subject<'a>,
}

/// An ad and, for a definition with a `Regex`, the attribute that has matched.
struct Subject<'a> {
    ad: &'a Record,
    /// The whole match, then its groups.
    groups: Vec<String>,
    /// Its name, and that as an expression.
    attribute: Option<(Name, Vec<u8>)>,
}

impl Series<'_> {
    /// The attribute that a `Regex` has matched.
    pub fn matched(&self) -> Option<&str> {
        self.subject.attribute.as_ref().map(|(name, _)| name.as_str())
    }
}

impl Attributes for Subject<'_> {
    fn get(&self, name: &Name) -> Option<&[u8]> {
        match &self.attribute {
            Some((_, reference)) if name.matches("Regex") => Some(reference),
            _ => self.ad.ad.get(name),
        }
    }

    fn count(&self) -> usize {
        self.ad.ad.count()
    }
}

impl Subject<'_> {
    fn value(&self, expr: &Expr) -> Value {
        expr.evaluate(self).unwrap_or(Value::Error)
    }

    /// A backslash and a number stand for a group of the match.
    fn text(&self, value: &Value) -> Option<String> {
        let text = String::from_utf8_lossy(value.bytes()?);
        let Some((start, rest)) = text.split_once('\\').filter(|_| !self.groups.is_empty()) else {
            return Some(text.into_owned());
        };
        let parts = rest.split('\\').flat_map(|part| {
            let after = part.trim_start_matches(|letter: char| letter.is_ascii_digit());
            let group = part[..part.len() - after.len()].parse().ok().and_then(|number: usize| self.groups.get(number));
            [group.map_or("", String::as_str), after]
        });
        Some([start].into_iter().chain(parts).collect())
    }

    fn text_of(&self, expr: &Expr) -> Option<String> {
        self.text(&self.value(expr))
    }
}

/// Only letters, digits and `_` remain, whatever an ad has put into it.
fn metric_name(name: &str) -> Option<String> {
    let words = name.replace("PUs", "pus").replace(|letter: char| !letter.is_ascii_alphanumeric(), " ");
    Some(words.to_snake_case()).filter(|name| (1..=MAX_LABEL_BYTES).contains(&name.len()))
}

impl Definition {
    pub fn series_of<'a>(&self, ad: &'a Record) -> Vec<Series<'a>> {
        let whole = Subject { ad, groups: Vec::new(), attribute: None };
        let Some(regex) = &self.regex else { return self.series(whole).into_iter().collect() };
        let matching = ad.ad.attributes().filter_map(|(name, _)| {
            let found = regex.captures(str::from_utf8(name).ok()?).ok()??;
            let groups = found.iter().map(|group| group.map_or("", |group| group.as_str()).to_owned()).collect();
            let reference = Expr::Attribute(Name::new(name)).to_text(Syntax::Old);
            self.series(Subject { ad, groups, attribute: Some((Name::new(name), reference)) })
        });
        matching.collect()
    }

    fn series<'a>(&self, subject: Subject<'a>) -> Option<Series<'a>> {
        if self.requirements.as_ref().is_some_and(|expr| subject.value(expr).truth() != Some(true)) {
            return None;
        }
        let matched = subject.attribute.as_ref().map(|(name, _)| name.clone());
        let name = self.name.as_ref().map_or(matched.as_ref().map(Name::to_string), |expr| subject.text_of(expr))?;
        let attribute = matched.unwrap_or_else(|| Name::new(&name));
        let value = match self.value.as_ref().map(|expr| subject.value(expr)) {
            None | Some(Value::Undefined) => attribute_value(&subject, &attribute),
            Some(value) => value,
        };
        let text = subject.text(&value).filter(|_| self.aggregate.is_none());
        let number = match value {
            _ if text.is_some() => 1.0,
            Value::Bool(truth) => truth.into(),
            _ => Some(value.number()? * self.scale).filter(|number| number.is_finite())?,
        };
        let mut tags = self.tags(&subject, &name)?;
        tags.extend(text.as_ref().map(|text| (series_tag::VALUE, label_value(text.as_bytes()))));

        let ending = if text.is_some() {
            "_info"
        } else if self.is_counter {
            "_total"
        } else {
            ""
        };
        let (start, words) = (if self.is_built_in { "" } else { "custom_" }, metric_name(&name)?);
        let is_of_user = matches!(subject.ad.key.kind(), AdKind::Submitter | AdKind::Accounting | AdKind::Holder)
            || subject.ad.key.my_type() == b"grid";
        let shows_user = text.is_some() && (is_personal(&attribute) || self.value.as_ref().is_some_and(may_name_users));
        Some(Series {
            metric: [start, words.strip_suffix(ending).unwrap_or(&words), ending].concat(),
            name,
            tags: Tags::new(tags.iter().map(|(name, value)| (*name, value.as_str()))),
            value: number,
            is_text: text.is_some(),
            may_name_users: self.may_name_users || is_of_user || shows_user,
            subject,
        })
    }

    fn tags(&self, subject: &Subject<'_>, name: &str) -> Option<Vec<(&'static str, String)>> {
        let (key, mut tags) = (&subject.ad.key, Vec::new());
        if self.aggregate.is_none() {
            let scope = if key.kind() == AdKind::Submitter { series_tag::SCHEDD } else { series_tag::SCOPE };
            let parts = [(series_tag::NAME, key.name()), (series_tag::AD_TYPE, key.my_type()), (scope, key.scope())];
            tags.extend(
                parts.into_iter().filter(|(_, text)| !text.is_empty()).map(|(tag, text)| (tag, label_value(text))),
            );
        } else if let Some(expr) = &self.group {
            let group = Some(subject.text_of(expr)?).filter(|group| group != name);
            tags.extend(group.map(|group| (series_tag::GROUP, label_value(group.as_bytes()))));
        }
        // A counter would fall each time that a schedd leaves.
        let is_kept_apart = key.kind() == AdKind::Scheduler && !(self.is_counter && self.aggregate.is_some());
        tags.extend(is_kept_apart.then(|| (series_tag::FROM, schedd_name(key.name()))));
        Some(tags)
    }

    pub fn help(&self, series: &Series<'_>) -> String {
        let description = self.description.as_ref().and_then(|expr| series.subject.text_of(expr));
        let mut help = description.filter(|text| !text.trim().is_empty()).unwrap_or_else(|| series.metric.clone());
        help.extend(self.units.as_ref().map(|units| format!(" ({units})")));
        help[..help.floor_char_boundary(MAX_HELP_BYTES)].to_owned()
    }
}
