//! The sums and maxima that a question asks for, by their names.

use serde_json::{Value, json};

use crate::query::TotalsQuestion;
use crate::summary::Sums;

/// Each expression is with its place in [`Sums`].
pub struct SumColumns {
    /// The question wants ads counted, with expressions or without.
    pub has_ads: bool,
    pub all: Vec<(usize, String)>,
    pub sums: Vec<(usize, String)>,
    pub maxima: Vec<(usize, String)>,
}

impl SumColumns {
    pub fn of(question: &TotalsQuestion) -> Self {
        let all: Vec<_> = question.expressions().into_iter().enumerate().collect();
        let placed = |wanted: &[String]| all.iter().filter(|(_, source)| wanted.contains(source)).cloned().collect();
        Self { has_ads: question.has_sums(), sums: placed(&question.sums), maxima: placed(&question.maxima), all }
    }

    pub fn json(&self, sums: Option<&Sums>) -> impl Iterator<Item = (String, Value)> + use<> {
        let by_expression = |columns: &[(usize, String)], value: &dyn Fn(&Sums, usize) -> Value| {
            Value::from_iter(
                columns.iter().map(|(place, source)| (source, json!(sums.map(|sums| value(sums, *place))))),
            )
        };
        let keys = [
            ("ads", json!(sums.map(|sums| sums.ads))),
            ("sums", by_expression(&self.sums, &|sums, place| number(sums.sum(place)))),
            ("maxima", by_expression(&self.maxima, &|sums, place| number(sums.max(place)))),
            ("left_out", by_expression(&self.all, &|sums, place| sums.left_out(place).into())),
        ];
        self.has_ads.then_some(keys).into_iter().flatten().map(|(name, value)| (name.to_owned(), value))
    }
}

/// A whole number has no decimal point.
fn number(value: Option<f64>) -> Value {
    value.filter(|value| *value as i64 as f64 == *value).map_or(json!(value), |whole| json!(whole as i64))
}
