//! All that the page shows is in its URL.

use std::fmt;

use jiff::tz::TimeZone;

use crate::query::{QueryError, Question, date, from_parameters, parameters, time_text};

/// They stay as the reader goes from view to view.
const LASTING: [&str; 2] = ["pool", "time_zone"];
/// Several of one of these make a list.
pub const LISTS: [&str; 4] = ["rate", "kind", "partition", "feature"];
/// Each link on a page repeats them.
const MAX_PARAMETERS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// Of all pools, of one, or of one machine.
    Overview,
    Slots,
    Usage,
    Waiting,
    Shares,
    Flocking,
    Report,
    Changes,
    Troubles,
    Fit,
}

impl View {
    /// Each with its word in the URL, and its title.
    pub const ALL: [(Self, &str, &str); 10] = [
        (Self::Overview, "", "Overview"),
        (Self::Slots, "slots", "Slots"),
        (Self::Usage, "usage", "Users"),
        (Self::Waiting, "why", "Waiting"),
        (Self::Shares, "shares", "Shares"),
        (Self::Flocking, "flocking", "Flocking"),
        (Self::Report, "report", "Report"),
        (Self::Changes, "changes", "Changes"),
        (Self::Troubles, "troubles", "Troubles"),
        (Self::Fit, "fit", "Fit a job"),
    ];
}

#[derive(Clone)]
pub struct Link(Vec<(String, String)>);

impl Link {
    /// A field that a form has left empty is not given.
    pub fn of(pairs: &[(String, String)]) -> Self {
        let lists_slots = pairs.iter().any(|(name, _)| name == "constraint");
        let start = Self(Vec::new()).with("view", if lists_slots { "slots" } else { "" });
        let given = pairs.iter().filter(|(name, _)| !["refresh", "format"].contains(&&**name)).take(MAX_PARAMETERS);
        given.fold(start, |link, (name, value)| match link.get(name) {
            Some(earlier) if LISTS.contains(&&**name) && !value.trim().is_empty() => {
                link.with(name, &format!("{earlier},{value}"))
            }
            _ => link.with(name, value),
        })
    }

    pub fn view(&self) -> Result<View, QueryError> {
        let name = self.get("view").unwrap_or_default();
        let found = View::ALL.into_iter().find(|(_, word, _)| *word == name);
        found.map(|(view, ..)| view).ok_or_else(|| QueryError::BadQuestion(format!("there is no view {name:?}")))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.pairs().find(|(own, _)| *own == name).map(|(_, value)| value)
    }

    /// The question that its parameters ask. Those that the question does not take are the page's own.
    pub fn question<Q: Question>(&self) -> Result<Q, QueryError> {
        let known = parameters::<Q>();
        let pairs = self.pairs().filter(|(name, _)| known.iter().any(|(own, _)| own == name));
        from_parameters(pairs).map(Q::tidied)
    }

    pub fn owned(&self, name: &str) -> Option<String> {
        self.get(name).map(String::from)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    /// An empty value takes the parameter away.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut link = self.without(&[name]);
        link.0.extend((!value.trim().is_empty()).then(|| (name.to_owned(), value.to_owned())));
        link
    }

    pub fn without(&self, names: &[&str]) -> Self {
        Self(self.0.iter().filter(|(name, _)| !names.contains(&&**name)).cloned().collect())
    }

    pub fn only(&self, names: &[&str]) -> Self {
        Self(self.0.iter().filter(|(name, _)| names.contains(&&**name)).cloned().collect())
    }

    pub fn to(&self, view: View) -> Self {
        let word = View::ALL.into_iter().find(|(own, ..)| *own == view).map(|(_, word, _)| word);
        self.only(&LASTING).with("view", word.unwrap_or_default())
    }

    /// Its dates, which are those of `zone`, become times that mean the same in any other.
    pub fn pinned(&self, zone: &TimeZone) -> Self {
        let pin = |link: Self, name| match self.get(name).and_then(|text| date(text, zone)) {
            Some(time) => link.with(name, &time_text(time)),
            None => link,
        };
        ["since", "until"].into_iter().fold(self.clone(), pin)
    }

    /// It keeps the period of the charts.
    pub fn to_pool(&self, pool: &str) -> Self {
        let period = self.pairs().filter(|(name, _)| !self.has("view") && ["range", "since", "until"].contains(name));
        period.fold(self.to(View::Overview).with("pool", pool), |link, (name, value)| link.with(name, value))
    }

    pub fn to_machine(&self, pool: &str, machine: &str) -> Self {
        self.to(View::Overview).with("pool", pool).with("machine", machine)
    }

    pub fn to_slots(&self, constraint: &str) -> Self {
        self.to(View::Slots).with("constraint", constraint)
    }

    pub fn query(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(self.pairs()).finish()
    }
}

/// Relative, so that the page works under any path of a proxy.
impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() { f.write_str("./") } else { write!(f, "./?{}", self.query()) }
    }
}
