//! Makes one answer of those of a pool's shards.

use std::collections::VecDeque;

use futures_util::future::try_join_all;
use futures_util::{StreamExt, stream};

use super::inquiry::{Answer, Item};

/// Keeps the order, and fails if any shard does.
pub fn merge_shards(mut answers: Vec<Answer>) -> Answer {
    if answers.len() == 1 {
        return answers.remove(0);
    }
    let feeds: Vec<_> = answers.into_iter().map(|answer| (answer.fuse(), VecDeque::<Item>::new())).collect();
    stream::try_unfold(feeds, |mut feeds| async move {
        try_join_all(feeds.iter_mut().map(|(answer, items)| refill(answer, items))).await?;
        feeds.retain(|(_, items)| !items.is_empty());
        // Once one shard has run dry, its next item could come before any other's.
        let mut batch = Vec::new();
        while feeds.iter().all(|(_, items)| !items.is_empty())
            && let Some((_, items)) = feeds.iter_mut().min_by(|a, b| a.1[0].order.cmp(&b.1[0].order))
        {
            batch.extend(items.pop_front());
        }
        Ok((!batch.is_empty()).then_some((batch, feeds)))
    })
    .boxed()
}

async fn refill(answer: &mut stream::Fuse<Answer>, items: &mut VecDeque<Item>) -> Result<(), String> {
    while items.is_empty()
        && let Some(batch) = answer.next().await
    {
        items.extend(batch?);
    }
    Ok(())
}
