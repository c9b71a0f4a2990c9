//! What all questions have in common. A question's parameters are its flags, and HTTP and the page's forms read the same.

use std::error::Error;
use std::time::Duration;

use clap::error::ContextKind;
use clap::{Arg, ArgAction, Args, Command};

use super::{Desk, QueryError};
use crate::base::duration::period;

pub const DEFAULT_DEADLINE: Duration = Duration::from_secs(5);
const LONGEST_DEADLINE: Duration = Duration::from_secs(600);

pub trait Question: Args + Clone + Send + Sync + 'static {
    type Answer: Send + 'static;

    fn ask(&self, desk: &Desk) -> impl Future<Output = Result<Self::Answer, QueryError>> + Send;

    /// Comes after parsing, for lists that only the question knows how to split.
    fn tidied(self) -> Self {
        self
    }

    /// How long a pool may keep the answer waiting, if that is not the default.
    fn deadline(&self) -> Option<Duration> {
        None
    }
}

/// Whom a question is put to.
#[derive(Args, Clone, Debug, Default)]
pub struct Reach {
    /// Ask only this pool; repeatable
    #[arg(long = "pool", value_name = "NAME")]
    pub pools: Vec<String>,

    /// How long each pool may keep the answer waiting [default: 5s]
    #[arg(long, value_name = "DURATION", value_parser = period)]
    pub deadline: Option<Duration>,
}

impl Reach {
    pub(super) fn has(&self, pool: &str) -> bool {
        self.pools.is_empty() || self.pools.iter().any(|own| own == pool)
    }

    pub(super) fn deadline(&self) -> Duration {
        self.deadline.unwrap_or(DEFAULT_DEADLINE).min(LONGEST_DEADLINE)
    }
}

/// For a flag of a shared group that one question has no use for.
pub(super) fn not_taken(flag: Arg) -> Arg {
    flag.hide(true).value_parser(|_: &str| Err::<String, _>("this question does not take it"))
}

fn definition<Q: Args>() -> Command {
    Q::augment_args(Command::new("question").no_binary_name(true).disable_help_flag(true))
}

/// As HTTP and forms write them, each with whether it may be given several times.
pub fn parameters<Q: Args>() -> Vec<(String, bool)> {
    let parameter =
        |flag: &Arg| Some((flag.get_long()?.replace('-', "_"), matches!(flag.get_action(), ArgAction::Append)));
    definition::<Q>().get_arguments().filter(|flag| !flag.is_hide_set()).filter_map(parameter).collect()
}

/// Reads names and values as the command would read its flags. A name may be written with dashes or with underscores.
pub fn from_parameters<'a, Q: Args>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Q, QueryError> {
    let known = parameters::<Q>();
    let mut given = Vec::new();
    let mut flags = Vec::new();
    for (name, value) in pairs {
        let name = name.replace('-', "_");
        let Some((_, may_repeat)) = known.iter().find(|(own, _)| *own == name) else {
            let names: Vec<_> = known.iter().map(|(own, _)| own.as_str()).collect();
            return Err(QueryError::BadQuestion(format!("unknown parameter {name:?}; use {}", names.join(", "))));
        };
        if !may_repeat && given.contains(&name) {
            return Err(QueryError::BadQuestion(format!("{name}: give it only once")));
        }
        flags.push(format!("--{}={value}", name.replace('_', "-")));
        given.push(name);
    }
    let matches = definition::<Q>().try_get_matches_from(flags).map_err(in_plain_words)?;
    Q::from_arg_matches(&matches).map_err(in_plain_words)
}

fn in_plain_words(error: clap::Error) -> QueryError {
    let flag = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    let name = flag.trim_start_matches('-').split(' ').next().unwrap_or_default().replace('-', "_");
    let choices = error.get(ContextKind::ValidValue).map(|choices| format!("write one of {choices}"));
    let cause = error.source().map(ToString::to_string).or(choices).unwrap_or_else(|| error.kind().to_string());
    QueryError::BadQuestion(format!("{name}: {cause}"))
}
