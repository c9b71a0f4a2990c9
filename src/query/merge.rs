//! Makes one answer of those of a pool's shards.

use std::collections::VecDeque;

use futures_util::future::try_join_all;
use futures_util::{StreamExt, stream};

use super::inquiry::{Answer, Item, SortKey};

/// Keeps the order, and fails if any shard does.
pub fn merge_shards(mut answers: Vec<Answer>) -> Answer {
    if answers.len() == 1 {
        return answers.remove(0);
    }
    let shards: Vec<_> = answers.into_iter().map(|answer| (answer.fuse(), VecDeque::<Item>::new())).collect();
    stream::try_unfold((shards, true), |(mut shards, is_first)| async move {
        try_join_all(shards.iter_mut().map(|(answer, items)| refill(answer, items))).await?;
        if is_first {
            keep_shared_doubts(&mut shards.iter_mut().map(|(_, items)| items).collect::<Vec<_>>());
            try_join_all(shards.iter_mut().map(|(answer, items)| refill(answer, items))).await?;
        }
        shards.retain(|(_, items)| !items.is_empty());
        // Once one shard has run dry, its next item could come before any other's.
        let mut batch = Vec::new();
        while shards.iter().all(|(_, items)| !items.is_empty())
            && let Some((_, items)) = shards.iter_mut().min_by(|(_, a), (_, b)| place(&a[0]).cmp(&place(&b[0])))
        {
            batch.extend(items.pop_front());
        }
        Ok((!batch.is_empty()).then_some((batch, (shards, false))))
    })
    .boxed()
}

/// Leaves one copy of each doubt that all shards have.
fn keep_shared_doubts(batches: &mut [&mut VecDeque<Item>]) {
    let Some((first, others)) = batches.split_first_mut() else { return };
    let is_shared = |topic: &str| others.iter().all(|batch| batch.iter().any(|item| item.topic() == Some(topic)));
    first.retain(|item| item.topic().is_none_or(is_shared));
    others.iter_mut().for_each(|batch| batch.retain(|item| item.topic().is_none()));
}

fn place(item: &Item) -> (&[SortKey], &[u8]) {
    (&item.order, &item.tie_break)
}

async fn refill(answer: &mut stream::Fuse<Answer>, items: &mut VecDeque<Item>) -> Result<(), super::Failure> {
    while items.is_empty()
        && let Some(batch) = answer.next().await
    {
        items.extend(batch?);
    }
    Ok(())
}
