//! One metric's definition, checked.

use fancy_regex::{Regex, RegexBuilder};

use super::subjects::Target;
use crate::base::spelling::{nearest, suggestion};
use crate::classad::{Expr, Name, Value, check_functions};
use crate::leaf::store::USUAL_TYPES;
use crate::model::personal::may_name_users;
use crate::model::summary::Aggregate;

const USED: &str =
    "Name Value Desc Units Verbosity TargetType Requirements Scale Derivative Counter Regex Aggregate AggregateGroup";
/// These say how Ganglia is to show or send a metric.
const PASSED_OVER: &str = "Title Group Cluster Type Machine IP Lifetime ExportMetric";
const MAX_BACKTRACKS: usize = 10_000;

pub struct Definition {
    pub is_built_in: bool,
    pub verbosity: f64,
    pub targets: Vec<Target>,
    /// With a `regex`, the default is the attribute that it matches.
    pub name: Option<Expr>,
    pub value: Option<Expr>,
    pub requirements: Option<Expr>,
    pub description: Option<Expr>,
    pub units: Option<String>,
    pub regex: Option<Regex>,
    pub aggregate: Option<Aggregate>,
    pub group: Option<Expr>,
    pub scale: f64,
    pub is_counter: bool,
    /// Whatever ad it is applied to.
    pub may_name_users: bool,
}

fn attributes(ad: &Expr) -> &[(Name, Expr)] {
    if let Expr::Ad(attributes) = ad { attributes } else { &[] }
}

/// About the attributes that mean nothing here, and types that look misspelt.
pub fn doubts(ad: &Expr) -> impl Iterator<Item = String> {
    let types = Fields(attributes(ad)).text("TargetType").unwrap_or_default().unwrap_or_default();
    let of_types = Target::list(&types).into_iter().filter_map(|target| {
        let Target::Other(name) = target else { return None };
        let meant = if name == "schedd" {
            "Scheduler"
        } else {
            nearest(&name, USUAL_TYPES.split(' ').chain(["Machine_slot1"]))?
        };
        (!meant.eq_ignore_ascii_case(&name)).then(|| format!("no usual ad has the type {name}; did you mean {meant}?"))
    });
    let known = || USED.split(' ').chain(PASSED_OVER.split(' '));
    let unknown = attributes(ad).iter().filter(move |(name, _)| !known().any(|own| name.matches(own)));
    unknown.map(move |(name, _)| format!("{name} is passed over{}", suggestion(name.as_str(), known()))).chain(of_types)
}

struct Fields<'a>(&'a [(Name, Expr)]);

impl Fields<'_> {
    fn expr(&self, wanted: &str) -> Option<Expr> {
        self.0.iter().rfind(|(name, _)| name.matches(wanted)).map(|(_, expr)| expr.clone())
    }

    /// One that must be the same for all ads.
    fn constant<T>(&self, name: &str, kind: &str, read: fn(Value) -> Option<T>) -> Result<Option<T>, String> {
        let value = |expr: Expr| expr.evaluate(&Vec::new()).ok().and_then(read);
        self.expr(name).map(|expr| value(expr).ok_or_else(|| format!("{name} must be {kind}"))).transpose()
    }

    fn text(&self, name: &str) -> Result<Option<String>, String> {
        let text =
            self.constant(name, "text in quotes", |value| Some(String::from_utf8_lossy(value.bytes()?).into_owned()));
        Ok(text?.filter(|text| !text.is_empty()))
    }

    fn number(&self, name: &str) -> Result<Option<f64>, String> {
        self.constant(name, "a number", |value| value.number())
    }

    fn flag(&self, name: &str) -> Result<bool, String> {
        Ok(self.constant(name, "true or false", |value| value.truth())?.unwrap_or_default())
    }
}

fn aggregate(name: String) -> Result<Aggregate, String> {
    match &*name.to_lowercase() {
        "sum" => Ok(Aggregate::Sum),
        "avg" => Ok(Aggregate::Mean),
        "min" => Ok(Aggregate::Min),
        "max" => Ok(Aggregate::Max),
        _ => Err(format!("Aggregate must be sum, avg, min or max, not {name:?}")),
    }
}

/// As in HTCondor, it must match at the start of a name.
fn regex(pattern: String) -> Result<Regex, String> {
    let anchored = RegexBuilder::new(&format!("^(?:{pattern})")).backtrack_limit(MAX_BACKTRACKS).build();
    anchored.map_err(|error| format!("Regex is not valid: {error}"))
}

impl Definition {
    pub fn new(ad: &Expr, is_built_in: bool) -> Result<Self, String> {
        check_functions(ad)?;
        let fields = Fields(attributes(ad));
        let targets = fields.text("TargetType")?.unwrap_or_default();
        let mut definition = Self {
            is_built_in,
            verbosity: fields.number("Verbosity")?.unwrap_or_default(),
            targets: Target::list(&targets),
            name: fields.expr("Name"),
            value: fields.expr("Value"),
            requirements: fields.expr("Requirements"),
            description: fields.expr("Desc"),
            units: fields.text("Units").unwrap_or_default(),
            regex: fields.text("Regex")?.map(regex).transpose()?,
            aggregate: fields.text("Aggregate")?.map(aggregate).transpose()?,
            group: fields.expr("AggregateGroup"),
            scale: fields.number("Scale")?.unwrap_or(1.0),
            is_counter: fields.flag("Derivative")? || fields.flag("Counter")?,
            may_name_users: false,
        };
        if definition.targets.is_empty() {
            return Err("the definition has no TargetType".into());
        } else if definition.name.is_none() && definition.regex.is_none() {
            return Err("the definition has neither a Name nor a Regex".into());
        }
        let shown = [&definition.name, &definition.description, &definition.group];
        // A schedd has attributes that are named for its users.
        definition.may_name_users = definition.regex.is_some() || shown.into_iter().flatten().any(may_name_users);
        Ok(definition)
    }

    pub fn is_about_machines(&self) -> bool {
        self.targets.iter().any(Target::has_an_ad_for_each_machine)
    }
}
