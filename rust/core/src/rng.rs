//! A generator and a permutation whose output never changes: shuffled datasets and saved loader
//! states depend on it.

const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

fn mix(mut z: u64) -> u64 {
    z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// SplitMix64.
#[derive(Clone, Debug)]
pub struct Rng(u64);

impl Rng {
    /// An independent stream for each distinct key, such as `[seed, epoch, position]`.
    pub fn new(key: &[u64]) -> Self {
        Self(key.iter().fold(0, |state, &word| mix(Self(state).next_u64() ^ word)))
    }

    pub fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(GOLDEN_GAMMA);
        mix(self.0)
    }

    /// Uniform in `0..bound`, without bias. `bound` must not be 0.
    pub fn below(&mut self, bound: u64) -> u64 {
        loop {
            let product = u128::from(self.next_u64()) * u128::from(bound);
            let low = product as u64;
            if low >= bound || low >= bound.wrapping_neg() % bound {
                return (product >> 64) as u64;
            }
        }
    }

    /// Uniform in `[0, 1)`.
    pub fn unit(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn between(&mut self, [low, high]: [f64; 2]) -> f64 {
        low + (high - low) * self.unit()
    }

    /// A whole number from `low` to `high`, which are both included.
    pub fn up_to(&mut self, [low, high]: [u32; 2]) -> u32 {
        low + self.below(u64::from(high - low) + 1) as u32
    }

    /// A standard normal number, by the method of Box and Muller.
    pub fn normal(&mut self) -> f64 {
        let radius = (-2.0 * libm::log(1.0 - self.unit())).sqrt();
        radius * libm::cos(std::f64::consts::TAU * self.unit())
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.unit() < probability
    }

    /// The position of one of `weights`, with chances in proportion to them.
    pub fn weighted(&mut self, weights: &[f64]) -> usize {
        let mut left = self.unit() * weights.iter().sum::<f64>();
        let ends_here = |weight: &f64| {
            left -= weight;
            left < 0.0
        };
        let last = || weights.iter().rposition(|&weight| weight > 0.0);
        weights.iter().position(ends_here).or_else(last).unwrap_or(0)
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last as u64 + 1) as usize);
        }
    }
}

/// Keeps apart the random streams that one seed feeds.
#[derive(Clone, Copy, Debug)]
pub enum Stream {
    Order = 1,
    Transforms = 2,
    Split = 3,
    Mixing = 4,
}

/// What all randomness of one pass comes from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Epoch {
    pub seed: u64,
    pub number: u64,
}

impl Epoch {
    pub fn rng(self, stream: Stream, item: u64) -> Rng {
        Rng::new(&[self.seed, stream as u64, self.number, item])
    }
}

/// A Feistel network over a few bits is far from uniform, so short orders are shuffled outright.
const LONGEST_TABLE: u64 = 4096;

/// A shuffled order of `0..len` that answers any position in constant time and bounded memory.
#[derive(Clone, Debug)]
pub struct Permutation {
    len: u64,
    method: Method,
}

#[derive(Clone, Debug)]
enum Method {
    Table(Vec<u16>),
    Feistel { half_bits: u32, keys: [u64; 8] },
}

impl Permutation {
    pub fn new(len: u64, mut rng: Rng) -> Self {
        let method = if len <= LONGEST_TABLE {
            let mut table: Vec<u16> = (0..len as u16).collect();
            rng.shuffle(&mut table);
            Method::Table(table)
        } else {
            let half_bits = ((len - 1).ilog2() + 1).div_ceil(2);
            Method::Feistel { half_bits, keys: std::array::from_fn(|_| rng.next_u64()) }
        };
        Self { len, method }
    }

    /// The item at `position`, which must be less than the length.
    pub fn get(&self, position: u64) -> u64 {
        assert!(position < self.len);
        match &self.method {
            Method::Table(table) => table[position as usize].into(),
            Method::Feistel { half_bits, keys } => {
                let mask = (1u64 << half_bits) - 1;
                let mut value = position;
                // The network permutes a power of four: follow the cycle until it is back in range.
                loop {
                    let (mut left, mut right) = (value >> half_bits, value & mask);
                    for key in keys {
                        (left, right) = (right, left ^ (mix(right ^ key) & mask));
                    }
                    value = left << half_bits | right;
                    if value < self.len {
                        return value;
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generator_gives_the_published_splitmix64_sequence() {
        let mut rng = Rng(1_234_567);
        let first = [rng.next_u64(), rng.next_u64(), rng.next_u64()];
        assert_eq!(first, [6457827717110365317, 3203168211198807973, 9817491932198370423]);
    }

    #[test]
    fn permutation_holds_each_item_once() {
        for len in [0, 1, 2, 7, 4096, 4097, 16_384, 16_385] {
            let order = Permutation::new(len, Rng::new(&[len]));
            let mut items: Vec<u64> = (0..len).map(|position| order.get(position)).collect();
            items.sort_unstable();
            assert!(items.into_iter().eq(0..len));
        }
    }
}
