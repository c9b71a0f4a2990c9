//! The flags of a period, which several commands share.

use crate::query::{PeriodQuestion, Step};

#[derive(clap::Args)]
pub struct PeriodOptions {
    /// From this long ago, or from a month, date or time [default: 24h]
    #[arg(long, value_name = "TIME")]
    since: Option<String>,

    /// Up to just before then [default: now]
    #[arg(long, value_name = "TIME")]
    until: Option<String>,

    /// In which dates, days and months are taken, like Europe/Berlin [default: the supercollector's, as a rule UTC]
    #[arg(long, value_name = "NAME")]
    time_zone: Option<String>,
}

#[derive(clap::Args)]
pub struct StepOption {
    /// One mean for each day, week, month, year or length like 6h, or the finest that is kept [default: to suit the format]
    #[arg(long, value_name = "DURATION", value_parser = |text: &str| text.parse::<Step>().map(|_| text.to_owned()))]
    pub step: Option<String>,
}

impl PeriodOptions {
    pub fn question(self, month: Option<String>, step: Option<String>) -> PeriodQuestion {
        PeriodQuestion { since: self.since, until: self.until, month, step, time_zone: self.time_zone }
    }
}
