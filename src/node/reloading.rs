//! What a reload reads again.

use std::sync::Arc;

use parking_lot::Mutex;
use prometheus::IntGauge;

type Reload = Box<dyn Fn() -> anyhow::Result<()> + Send + Sync>;

#[derive(Clone)]
pub struct Reloading {
    /// Each with what it is called in the log.
    parts: Arc<Mutex<Vec<(&'static str, Reload)>>>,
    pub was_successful: IntGauge,
}

impl Reloading {
    pub fn new() -> prometheus::Result<Self> {
        let was_successful =
            IntGauge::new("supercollector_last_reload_successful", "0 if the last reload found a bad file.")?;
        was_successful.set(1);
        Ok(Self { parts: Arc::default(), was_successful })
    }

    /// A `reload` that fails must leave all as it was.
    pub fn add(&self, what: &'static str, reload: impl Fn() -> anyhow::Result<()> + Send + Sync + 'static) {
        self.parts.lock().push((what, Box::new(reload)));
    }

    pub fn reload(&self) {
        let mut is_successful = true;
        for (what, reload) in &*self.parts.lock() {
            match reload() {
                Ok(()) => tracing::info!("reloaded {what}"),
                Err(error) => {
                    is_successful = false;
                    tracing::error!(cause = format!("{error:#}"), "cannot reload; the old {what} stay in force");
                }
            }
        }
        self.was_successful.set(is_successful.into());
    }
}
