//! Why a pool has not answered.

use super::QueryError;

/// Code goes by the kind. The words are only for people.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("{}", QueryError::Busy)]
    Busy,
    /// The question could name users, whom the pool withholds.
    #[error("{0}")]
    Withheld(String),
    #[error("{0}")]
    Other(String),
}

impl From<String> for Failure {
    fn from(cause: String) -> Self {
        Self::Other(cause)
    }
}

impl From<&str> for Failure {
    fn from(cause: &str) -> Self {
        Self::Other(cause.into())
    }
}
