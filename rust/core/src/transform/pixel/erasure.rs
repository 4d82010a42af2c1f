//! A rectangle to paint over, and what with.

use once_cell::race::OnceBox;

use crate::image::{Reason, Rect, Size};
use crate::rng::Rng;

/// Each element becomes its channel's `value`, plus `noise` times a standard normal number.
#[derive(Clone, Debug, PartialEq)]
pub struct Erasure {
    pub area: Rect,
    pub value: [f32; 3],
    pub noise: [f32; 3],
    /// How many of the values the user gave: one for all channels, or one for each.
    pub values_given: usize,
    pub seed: u64,
}

impl Erasure {
    pub fn check(&self, channels: usize) -> Result<(), Reason> {
        match self.values_given {
            4.. => Err("RandomErasing takes one value for an image of so many bands".into()),
            given if given > 1 && given != channels => Err(format!(
                "RandomErasing has {given} values, but the image has {channels} channel(s); give \
                 one value, or one for each"
            )
            .into()),
            _ => Ok(()),
        }
    }

    /// Paints one channel of an image of `size`, whose elements are `step` apart in `elements`.
    pub(super) fn paint<T: Copy>(
        &self,
        channel: usize,
        elements: &mut [T],
        step: usize,
        size: Size,
        convert: impl Fn(f32) -> T,
    ) {
        let Rect { x, y, width, height } = self.area;
        let (value, noise) = (self.value[channel % 3], self.noise[channel % 3]);
        let (solid, mut rng) = (convert(value), Rng::new(&[self.seed, channel as u64]));
        for y in y as usize..(y + height) as usize {
            let start = (y * size.width as usize + x as usize) * step;
            if noise == 0.0 && step == 1 {
                elements[start..][..width as usize].fill(solid);
                continue;
            }
            let row = elements[start..].iter_mut().step_by(step).take(width as usize);
            if noise == 0.0 {
                row.for_each(|element| *element = solid);
            } else {
                let quantiles = normal_quantiles();
                let mut normal = || quantiles[rng.next_u64() as usize % QUANTILES];
                row.for_each(|element| *element = convert(value + noise * normal()));
            }
        }
    }
}

const QUANTILES: usize = 4096;

/// Equally likely values of the standard normal distribution. Picking one costs a tenth of what
/// computing a sample does.
fn normal_quantiles() -> &'static [f32; QUANTILES] {
    use std::f64::consts::{SQRT_2, TAU};
    static TABLE: OnceBox<[f32; QUANTILES]> = OnceBox::new();
    TABLE.get_or_init(|| {
        let (mut table, mut x) = (Box::new([0.0; QUANTILES]), 0.0);
        for rank in 0..QUANTILES / 2 {
            // Newton's method, starting from the quantile before.
            let share = (rank as f64 + 0.5) / QUANTILES as f64;
            for _ in 0..5 {
                x += (share - 0.5 * libm::erf(x / SQRT_2)) * TAU.sqrt() * libm::exp(0.5 * x * x);
            }
            (table[2 * rank], table[2 * rank + 1]) = (x as f32, -x as f32);
        }
        table
    })
}
