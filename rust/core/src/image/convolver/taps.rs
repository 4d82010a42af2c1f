//! The weights of a resize along one axis, as the library rounds them.

use crate::image::filters::Kernel;

/// Every output pixel has the same number of pairs.
#[derive(Default)]
pub struct Taps {
    pub starts: Vec<usize>,
    pub pairs: usize,
    pub weights: Vec<[i16; 2]>,
    pub fraction_bits: i32,
    /// One past the last input pixel that has a weight.
    pub end: usize,
    /// The weights before they are rounded, in a row for each tap and a column for each output.
    exact: Vec<f64>,
    rounded: Vec<i16>,
    /// For each output, where its taps are centred, where they start and end, and their sum.
    columns: [Vec<f64>; 4],
}

impl Taps {
    /// Each step rounds as the library's does. The loops run over the outputs, so they vectorise.
    #[target_feature(enable = "avx2")]
    pub fn compute(&mut self, kernel: Kernel, start: f64, len: f64, inputs: u32, outputs: u32) {
        let step = ((start + len) - start) / f64::from(outputs);
        let widening = if kernel.antialias { step.max(1.0) } else { 1.0 };
        let (reach, squeeze) = (kernel.radius * widening, 1.0 / widening);
        let (room, count) = (2 * reach.ceil() as usize + 2, outputs as usize);
        self.columns.iter_mut().for_each(Vec::clear);
        let [centres, firsts, ends, totals] = &mut self.columns;
        centres.extend((0..outputs as i32).map(|output| start + (f64::from(output) + 0.5) * step));
        firsts.extend(centres.iter().map(|centre| (centre - reach).floor().max(0.0)));
        ends.extend(centres.iter().map(|centre| (centre + reach).ceil().min(inputs.into())));
        totals.resize(count, 0.0);

        self.exact.resize(room * count, 0.0);
        for (tap, row) in (0..).zip(self.exact.chunks_exact_mut(count)) {
            for (((distance, centre), first), end) in
                row.iter_mut().zip(&*centres).zip(&*firsts).zip(&*ends)
            {
                let input = first + f64::from(tap);
                *distance = if input < *end { (input - (centre - 0.5)) * squeeze } else { 1e9 };
            }
            (kernel.weigh)(row);
            totals.iter_mut().zip(row).for_each(|(total, weight)| *total += *weight);
        }
        let heaviest_of_each = ends;
        heaviest_of_each.fill(0.0);
        for row in self.exact.chunks_exact_mut(count) {
            for ((weight, &total), heaviest) in
                row.iter_mut().zip(&*totals).zip(&mut *heaviest_of_each)
            {
                *weight /= if total == 0.0 { 1.0 } else { total };
                *heaviest = if *weight > *heaviest && total != 0.0 { *weight } else { *heaviest };
            }
        }
        let heaviest =
            heaviest_of_each.iter().fold(0.0, |most, &it| if it > most { it } else { most });
        let overflows = |bits: &i32| (heaviest * f64::from(2 << bits)).round() > i16::MAX.into();
        self.fraction_bits = (0..21).find(overflows).unwrap_or(21);
        let unit = f64::from(1 << self.fraction_bits);
        self.rounded.clear();
        self.rounded.extend(self.exact.iter().map(|weight| to_i16((weight * unit).round())));
        self.trim(room, inputs as usize);
    }

    /// Lists each output's weights from the first that is not zero on.
    fn trim(&mut self, room: usize, inputs: usize) {
        let (firsts, rounded) = (&self.columns[1], &self.rounded);
        let count = firsts.len();
        self.starts.clear();
        let (mut most_taps, mut end) = (1, 0);
        for (output, &first) in firsts.iter().enumerate() {
            let has_weight = |tap: &usize| rounded[tap * count + output] != 0;
            let low = (0..room).find(has_weight).unwrap_or(0);
            let high = (0..room).rfind(has_weight).unwrap_or(0) + 1;
            self.starts.push(first as usize + low);
            (most_taps, end) = (most_taps.max(high - low), end.max(first as usize + high));
        }
        (self.pairs, self.end) = (most_taps.div_ceil(2), end.min(inputs));
        self.weights.resize(count * self.pairs, [0; 2]);
        for (output, own) in self.weights.chunks_exact_mut(self.pairs).enumerate() {
            let low = self.starts[output] - firsts[output] as usize;
            for (tap, weight) in (low..).zip(own.as_flattened_mut()) {
                *weight = rounded.get(tap * count + output).copied().unwrap_or(0);
            }
        }
    }

    /// The weights of an output pixel, without the pairs of zeros at their end.
    pub fn pairs_of(&self, output: usize) -> &[[i16; 2]] {
        let mut weights = &self.weights[output * self.pairs..][..self.pairs];
        while let [rest @ .., [0, 0]] = weights {
            weights = rest;
        }
        weights
    }
}

/// Adding 1.5 × 2⁵² leaves a whole number in the low bits. Unlike a cast, this vectorises.
#[inline(always)]
fn to_i16(whole: f64) -> i16 {
    (whole.clamp(i16::MIN.into(), i16::MAX.into()) + 6_755_399_441_055_744.0).to_bits() as i16
}
