use super::asking::Asking;
use crate::present::answers::Format;
use crate::query::HistoryQuestion;

/// So that a table fits a screen or two, and its sparklines a line.
const TABLE_SAMPLES: u32 = 60;

pub async fn run(mut asking: Asking<HistoryQuestion>) -> anyhow::Result<()> {
    asking.question.samples = (asking.format.format == Format::Table).then_some(TABLE_SAMPLES);
    asking.run().await
}
