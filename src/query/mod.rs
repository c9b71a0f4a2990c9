//! Questions and answers. Knows nothing of who answers.

pub mod document;
mod pool;
mod totals;

pub use pool::{LeafInfo, PoolEntry, PoolState, PoolStatus, PoolView, SourceStatus, check_pool_name, is_complete};
pub use totals::{Measures, Row, Totals, TotalsQuestion};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QueryError {
    #[error("{0}")]
    BadQuestion(String),
    #[error("there is no pool named {0:?}; `supercollector pools` lists them")]
    UnknownPool(String),
}

/// A leaf or a supercollector: every tier answers the same questions.
pub trait Answerer: Send + Sync + 'static {
    /// Sorted by name. Reads what is known already; it never waits for a source or a child.
    fn pools(&self) -> Vec<PoolView>;
}

impl dyn Answerer {
    pub fn totals(&self, question: &TotalsQuestion) -> Result<Totals, QueryError> {
        Totals::of(question, select(self.pools(), &question.pools)?)
    }

    pub fn pool_entries(&self) -> Vec<PoolEntry> {
        self.pools().into_iter().map(PoolEntry::from).collect()
    }
}

/// The pools with these names; all of them if there are no names.
fn select(mut pools: Vec<PoolView>, names: &[String]) -> Result<Vec<PoolView>, QueryError> {
    if let Some(unknown) = names.iter().find(|name| !pools.iter().any(|pool| pool.status.name == **name)) {
        return Err(QueryError::UnknownPool(unknown.clone()));
    }
    pools.retain(|pool| names.is_empty() || names.contains(&pool.status.name));
    Ok(pools)
}
