//! What some expressions come to in a set of ads.

use std::ops::AddAssign;

/// Of one expression.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outcome {
    /// In how many ads it is a number. The other two mean nothing if that is none.
    pub numbers: u64,
    pub sum: f64,
    pub max: f64,
}

impl Outcome {
    pub fn of(value: Option<f64>) -> Self {
        let finite = value.filter(|value| value.is_finite());
        finite.map(|value| Self { numbers: 1, sum: value, max: value }).unwrap_or_default()
    }
}

impl AddAssign for Outcome {
    fn add_assign(&mut self, other: Self) {
        if other.numbers > 0 {
            let max = if self.numbers > 0 { self.max.max(other.max) } else { other.max };
            *self = Self { numbers: self.numbers.saturating_add(other.numbers), sum: self.sum + other.sum, max };
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sums {
    pub ads: u64,
    /// One for each expression. Those that are lacking have no numbers.
    pub outcomes: Vec<Outcome>,
}

impl Sums {
    fn outcome(&self, place: usize) -> Outcome {
        self.outcomes.get(place).copied().unwrap_or_default()
    }

    /// Unknown if there are ads, but it is a number in none.
    pub fn sum(&self, place: usize) -> Option<f64> {
        let Outcome { numbers, sum, .. } = self.outcome(place);
        ((numbers > 0 || self.ads == 0) && sum.is_finite()).then_some(sum)
    }

    pub fn max(&self, place: usize) -> Option<f64> {
        let Outcome { numbers, max, .. } = self.outcome(place);
        (numbers > 0).then_some(max)
    }

    pub fn left_out(&self, place: usize) -> u64 {
        self.ads.saturating_sub(self.outcome(place).numbers)
    }

    pub fn add(&mut self, ads: u64, outcomes: &[Outcome]) {
        self.ads = self.ads.saturating_add(ads);
        self.outcomes.resize(outcomes.len().max(self.outcomes.len()), Outcome::default());
        self.outcomes.iter_mut().zip(outcomes).for_each(|(ours, theirs)| *ours += *theirs);
    }
}
