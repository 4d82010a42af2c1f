//! Which record stands at each position of an epoch.
//!
//! Saved loader states point into these orders, so what a seed gives must never change.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::rng::{Epoch, Permutation, Rng, Stream};
use crate::{Error, Result};

/// One epoch's sequence of record numbers.
#[derive(Clone, Debug)]
pub enum Order {
    Sequential,
    Shuffled(Permutation),
    /// Independent draws from `0..len`, which must not be empty.
    Uniform {
        len: u64,
        epoch: Epoch,
    },
    /// Independent draws.
    Weighted {
        weights: Arc<Weights>,
        epoch: Epoch,
    },
    Listed(Vec<u64>),
}

impl Order {
    pub fn shuffled(len: u64, epoch: Epoch) -> Self {
        Self::Shuffled(Permutation::new(len, epoch.rng(Stream::Order, 0)))
    }

    /// The record at `position`, which must lie within the epoch.
    pub fn get(&self, position: u64) -> u64 {
        match self {
            Self::Sequential => position,
            Self::Shuffled(permutation) => permutation.get(position),
            Self::Uniform { len, epoch } => epoch.rng(Stream::Order, position).below(*len),
            Self::Weighted { weights, epoch } => weights.draw(epoch.rng(Stream::Order, position)),
            Self::Listed(records) => records[position as usize],
        }
    }
}

/// A weight for each record, of which at least one is positive.
#[derive(Debug)]
pub struct Weights {
    /// Divided by the largest, so that their sum cannot overflow.
    each: Vec<f64>,
    running_totals: Vec<f64>,
}

impl Weights {
    pub fn new(weights: &[f64]) -> Result<Self> {
        if let Some(at) = weights.iter().position(|weight| !weight.is_finite() || *weight < 0.0) {
            let found = weights[at];
            let message =
                format!("weights must be finite and not negative; weight {at} is {found}");
            return Err(Error::Value(message));
        }
        let largest = weights.iter().copied().fold(0.0, f64::max);
        if largest == 0.0 {
            return Err(Error::Value("at least one weight must be above 0".into()));
        }
        let each: Vec<f64> = weights.iter().map(|weight| weight / largest).collect();
        let running_totals = each.iter().scan(0.0, |total, weight| {
            *total += weight;
            Some(*total)
        });
        Ok(Self { running_totals: running_totals.collect(), each })
    }

    fn draw(&self, mut rng: Rng) -> u64 {
        let point = rng.unit() * self.running_totals[self.each.len() - 1];
        self.running_totals.partition_point(|&total| total <= point) as u64
    }

    /// `count` draws, each from the records not yet drawn.
    pub fn without_replacement(&self, count: usize, epoch: Epoch) -> Result<Order> {
        // A race: each record arrives after an exponential wait, at a rate that is its weight.
        let mut rng = epoch.rng(Stream::Order, 0);
        let mut arrivals: Vec<(f64, u64)> = (self.each.iter().zip(0..))
            .filter(|(weight, _)| **weight > 0.0)
            .map(|(weight, record)| (-(1.0 - rng.unit()).ln() / weight, record))
            .collect();
        if count > arrivals.len() {
            return Err(Error::Value(format!(
                "cannot draw {count} records without replacement: only {} have a weight above 0",
                arrivals.len()
            )));
        }
        let by_time = |a: &(f64, u64), b: &(f64, u64)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
        if count < arrivals.len() {
            arrivals.select_nth_unstable_by(count, by_time);
            arrivals.truncate(count);
        }
        arrivals.sort_unstable_by(by_time);
        Ok(Order::Listed(arrivals.into_iter().map(|(_, record)| record).collect()))
    }
}

/// The records of each class.
#[derive(Debug)]
pub struct Classes(Vec<Vec<u64>>);

impl Classes {
    pub fn new(labels: &[i64]) -> Self {
        let mut members = BTreeMap::<i64, Vec<u64>>::new();
        for (&label, record) in labels.iter().zip(0..) {
            members.entry(label).or_default().push(record);
        }
        Self(members.into_values().collect())
    }

    /// The most records that an order without repeats has while its classes differ by one at most.
    pub fn balanced_limit(&self) -> usize {
        let smallest = self.0.iter().map(Vec::len).min().unwrap_or(0);
        self.0.iter().map(|members| members.len().min(smallest + 1)).sum()
    }

    /// Up to `count` records, dealt in rounds of one from each class, so that every stretch of the
    /// order is balanced too. A class that runs out is reshuffled if `repeat`, or else drops out.
    pub fn balanced(&self, count: usize, repeat: bool, epoch: Epoch) -> Result<Order> {
        let mut rng = epoch.rng(Stream::Order, 0);
        let mut decks: Vec<Deck<'_>> = self.0.iter().map(|members| Deck::new(members)).collect();
        let mut dealt = Vec::new();
        dealt
            .try_reserve_exact(count)
            .map_err(|_| Error::Value(format!("{count} draws do not fit in memory")))?;
        while dealt.len() < count && !decks.is_empty() {
            rng.shuffle(&mut decks);
            let wanted = count - dealt.len();
            dealt.extend(decks.iter_mut().take(wanted).map(|deck| deck.deal(&mut rng)));
            decks.retain(|deck| repeat || deck.dealt < deck.members.len());
        }
        Ok(Order::Listed(dealt))
    }
}

/// One class's records, in a new order each time they have all been dealt.
struct Deck<'a> {
    members: &'a [u64],
    order: Option<Permutation>,
    dealt: usize,
}

impl<'a> Deck<'a> {
    fn new(members: &'a [u64]) -> Self {
        Self { members, order: None, dealt: 0 }
    }

    fn deal(&mut self, rng: &mut Rng) -> u64 {
        let len = self.members.len();
        if self.dealt == len {
            *self = Self::new(self.members);
        }
        let shuffle = || Permutation::new(len as u64, Rng::new(&[rng.next_u64()]));
        let at = self.order.get_or_insert_with(shuffle).get(self.dealt as u64);
        self.dealt += 1;
        self.members[at as usize]
    }
}
