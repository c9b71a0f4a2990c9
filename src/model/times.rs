//! Sets of times, as lists of starts and ends. An end is not included.

/// In order, and with a gap between any two.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Times(Vec<[i64; 2]>);

impl FromIterator<[i64; 2]> for Times {
    fn from_iter<I: IntoIterator<Item = [i64; 2]>>(parts: I) -> Self {
        let mut parts: Vec<_> = parts.into_iter().filter(|[start, end]| start < end).collect();
        parts.sort_unstable();
        parts.dedup_by(|[start, end], [_, last]| {
            let is_joined = *start <= *last;
            if is_joined {
                *last = (*end).max(*last);
            }
            is_joined
        });
        Self(parts)
    }
}

impl Times {
    pub fn parts(&self) -> &[[i64; 2]] {
        &self.0
    }

    pub fn within(&self, [since, until]: [i64; 2]) -> impl Iterator<Item = [i64; 2]> {
        let later = &self.0[self.0.partition_point(|[_, end]| *end <= since)..];
        let cut = later.iter().map(move |&[start, end]| [start.max(since), end.min(until)]);
        cut.take_while(|[start, end]| start < end)
    }

    pub fn length_within(&self, times: [i64; 2]) -> i64 {
        self.within(times).map(|[start, end]| end - start).sum()
    }

    pub fn contains(&self, time: i64) -> bool {
        self.length_within([time, time.saturating_add(1)]) > 0
    }

    pub fn without(&self, other: &Self) -> Self {
        let mut rest = Vec::new();
        for &[mut start, end] in &self.0 {
            for [since, until] in other.within([start, end]) {
                rest.push([std::mem::replace(&mut start, until), since]);
            }
            rest.push([start, end]);
        }
        rest.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_agree_with_sets_of_single_seconds() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let [ours, theirs] = [(); 2].map(|()| Vec::from_iter((0..5).map(|_| [(); 2].map(|()| random.i64(0..30)))));
            let has = |parts: &[[i64; 2]], time| parts.iter().any(|&[start, end]| (start..end).contains(&time));
            let rest = Times::from_iter(ours.clone()).without(&theirs.iter().copied().collect());
            let wanted: Vec<_> = (0..30).filter(|&time| has(&ours, time) && !has(&theirs, time)).collect();
            assert_eq!((0..30).filter(|&time| rest.contains(time)).collect::<Vec<_>>(), wanted, "seed {seed}");
            assert_eq!(rest.length_within([0, 30]), wanted.len() as i64);
        }
    }
}
