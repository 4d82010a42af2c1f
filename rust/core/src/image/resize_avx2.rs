//! Resizing by moderate factors, with the bytes that the library gives at a fraction of its cost.
//!
//! The library's horizontal pass is made for wide filters, and spends a whole vector on each pixel.
//! Here one shuffle gathers the taps of four neighbouring samples, in each of two rows.

use std::arch::x86_64::*;

use super::Pixels;
use super::filters::Kernel;
use super::target::Window;

/// The tables grow with the sides, and are kept between images.
const MAX_SIDE: u32 = 8192;
/// A row of the output is made in blocks of this many samples.
const BLOCK: usize = 16;
/// This many rows share the loading of each block's tables.
const STRIP: usize = 16;

#[derive(Default)]
pub struct Convolver {
    across: Taps,
    down: Taps,
    blocks: Vec<Block>,
    /// For each block, and for each pair of taps, the weights of its samples.
    block_weights: Vec<[[i16; 2]; BLOCK]>,
    /// A strip after the vertical pass.
    rows: Vec<u8>,
}

/// The weights along one axis. Every output pixel has the same number of pairs.
#[derive(Default)]
struct Taps {
    starts: Vec<usize>,
    pairs: usize,
    weights: Vec<[i16; 2]>,
    fraction_bits: i32,
    /// One past the last input pixel that has a weight.
    end: usize,
    exact: Vec<f64>,
}

/// Where the first pair of taps of each sample is, in four groups of four samples.
struct Block {
    offsets: [usize; 4],
    /// Each tap's place after its group's offset. A byte of -1 widens it.
    shuffles: [[i8; 4]; BLOCK],
}

impl Convolver {
    /// `None` leaves the image to the library.
    #[target_feature(enable = "avx2")]
    pub fn resize(
        &mut self,
        pixels: Pixels<'_>,
        window: Window,
        kernel: Kernel,
        out: &mut [u8],
    ) -> Option<()> {
        let (bounds, region, size) = (window.bounds, window.inner_region(), window.out);
        let channels = pixels.color.channels();
        let row_len = size.width as usize * channels;
        let longest = bounds.width.max(bounds.height).max(size.width).max(size.height);
        let is_moderate = region.width <= 4.0 * f64::from(size.width)
            && region.height <= 8.0 * f64::from(size.height);
        (longest <= MAX_SIDE && row_len >= BLOCK && is_moderate).then_some(())?;
        self.across.compute(kernel, region.x, region.width, bounds.width, size.width);
        let first = *self.across.starts.iter().min()?;
        let used_len = Some((self.across.end - first) * channels).filter(|&len| len >= 32)?;
        self.arrange_blocks(first, channels)?;
        self.down.compute(kernel, region.y, region.height, bounds.height, size.height);

        // The loads of the last taps run past a row's end, where their weights are zero.
        let padded_len = used_len + 2 * channels * self.across.pairs + 16;
        self.rows.resize(STRIP * padded_len, 0);
        let stride = pixels.size.width as usize * channels;
        let corner = bounds.y as usize * stride + (bounds.x as usize + first) * channels;
        for (strip, out) in out.chunks_mut(STRIP * row_len).enumerate() {
            let rows = self.rows.chunks_exact_mut(padded_len).take(out.len() / row_len);
            for (y, row) in (STRIP * strip..).zip(rows) {
                let (data, row) = (&pixels.data[corner..], &mut row[..used_len]);
                match self.down.pairs_of(y) {
                    [weights] => self.down.combine_rows(y, [*weights], data, stride, row),
                    [a, b] => self.down.combine_rows(y, [*a, *b], data, stride, row),
                    weights => self.down.combine_rows(y, weights, data, stride, row),
                }
            }
            match self.across.pairs {
                1 => self.combine_columns::<1>(channels, row_len, out),
                2 => self.combine_columns::<2>(channels, row_len, out),
                _ => self.combine_columns::<0>(channels, row_len, out),
            }
        }
        Some(())
    }

    /// `None` if the taps of four samples lie too far apart for one shuffle.
    fn arrange_blocks(&mut self, first: usize, channels: usize) -> Option<()> {
        let Taps { starts, pairs, weights, .. } = &self.across;
        let row_len = starts.len() * channels;
        self.blocks.clear();
        self.block_weights.resize(row_len.div_ceil(BLOCK) * pairs, [[0; 2]; BLOCK]);
        for (number, block_weights) in self.block_weights.chunks_exact_mut(*pairs).enumerate() {
            // The last block overlaps the one before it, so that no samples are left over.
            let start = (number * BLOCK).min(row_len - BLOCK);
            let (mut x, mut channel, mut places) = (start / channels, start % channels, [0; BLOCK]);
            for (sample, place) in places.iter_mut().enumerate() {
                *place = (starts[x] - first) * channels + channel;
                for (own, &pair) in block_weights.iter_mut().zip(&weights[x * pairs..]) {
                    own[sample] = pair;
                }
                (x, channel) = if channel + 1 == channels { (x + 1, 0) } else { (x, channel + 1) };
            }
            let mut block = Block { offsets: [0; 4], shuffles: [[-1; 4]; BLOCK] };
            for (group, &[a, b, c, d]) in places.as_chunks().0.iter().enumerate() {
                block.offsets[group] = a.min(b).min(c).min(d);
            }
            for (sample, shuffle) in block.shuffles.iter_mut().enumerate() {
                let place = places[sample] - block.offsets[sample / 4];
                (place + channels < 16).then_some(())?;
                (shuffle[0], shuffle[2]) = (place as i8, (place + channels) as i8);
            }
            self.blocks.push(block);
        }
        Some(())
    }

    /// Fills a strip from `self.rows`. `PAIRS` is the number of pairs of taps, or 0 for any number.
    #[inline(never)]
    #[target_feature(enable = "avx2")]
    fn combine_columns<const PAIRS: usize>(&self, channels: usize, row_len: usize, out: &mut [u8]) {
        let (padded_len, height) = (self.rows.len() / STRIP, out.len() / row_len);
        let pairs = if PAIRS == 0 { self.across.pairs } else { PAIRS };
        assert!(height <= STRIP && row_len >= BLOCK && pairs == self.across.pairs);
        let (half, shift) = self.across.rounding();
        let weights = self.block_weights.chunks_exact(pairs);
        for (number, (block, weights)) in self.blocks.iter().zip(weights).enumerate() {
            let twice = |bytes: &[u8]| {
                _mm256_broadcastsi128_si256(bytemuck::pod_read_unaligned(&bytes[..16]))
            };
            let (offsets, shuffles) = (block.offsets, bytemuck::bytes_of(&block.shuffles));
            let shuffles = [
                twice(shuffles),
                twice(&shuffles[16..]),
                twice(&shuffles[32..]),
                twice(&shuffles[48..]),
            ];
            let start = (number * BLOCK).min(row_len - BLOCK);
            for y in (0..height.next_multiple_of(2)).step_by(2) {
                let mut sums = [half; 4];
                for (pair, weights) in weights.iter().enumerate() {
                    for (group, sum) in sums.iter_mut().enumerate() {
                        let at = y * padded_len + offsets[group] + 2 * channels * pair;
                        debug_assert!(at + padded_len + 16 <= self.rows.len());
                        // SAFETY: an offset lies in the used part of a row, which is padded for
                        // every pair of taps. A strip has an even number of rows.
                        let bytes = unsafe {
                            let upper = self.rows.as_ptr().add(at);
                            _mm256_loadu2_m128i(upper.add(padded_len).cast(), upper.cast())
                        };
                        let taps = _mm256_shuffle_epi8(bytes, shuffles[group]);
                        let weights = twice(&bytemuck::bytes_of(weights)[16 * group..]);
                        *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(taps, weights));
                    }
                }
                // SAFETY: the block lies inside a row, and both rows inside `out`. A last row that
                // has no partner is stored twice, and the second store is the right one.
                unsafe {
                    let upper = out.as_mut_ptr().add(y * row_len + start);
                    let lower = if y + 1 < height { upper.add(row_len) } else { upper };
                    let bytes = to_bytes(sums, shift);
                    _mm_storeu_si128(lower.cast(), _mm256_extracti128_si256::<1>(bytes));
                    _mm_storeu_si128(upper.cast(), _mm256_castsi256_si128(bytes));
                }
            }
        }
    }
}

impl Taps {
    /// Each step rounds as the library's does.
    #[target_feature(enable = "avx2")]
    fn compute(&mut self, kernel: Kernel, start: f64, len: f64, inputs: u32, outputs: u32) {
        let step = ((start + len) - start) / f64::from(outputs);
        let widening = if kernel.antialias { step.max(1.0) } else { 1.0 };
        let (reach, squeeze) = (kernel.radius * widening, 1.0 / widening);
        let room = 2 * reach.ceil() as usize + 2;
        self.exact.clear();
        self.exact.resize(room * outputs as usize, 0.0);
        self.starts.clear();
        let (mut most_taps, mut end, mut heaviest) = (1, 0, 0.0);
        for (output, exact) in (0..outputs).zip(self.exact.chunks_exact_mut(room)) {
            let centre = start + (f64::from(output) + 0.5) * step;
            let near = (centre - reach) as u32..((centre + reach).ceil() as u32).min(inputs);
            let (mut first, mut count, mut total) = (near.start as usize, 0, 0.0);
            for input in near {
                let weight = (kernel.weight)((f64::from(input) - (centre - 0.5)) * squeeze);
                if weight != 0.0 {
                    first = if count == 0 { input as usize } else { first };
                    count = input as usize + 1 - first;
                    exact[count - 1] = weight;
                    total += weight;
                }
            }
            for weight in exact[..count].iter_mut().filter(|_| total != 0.0) {
                *weight /= total;
                heaviest = if *weight > heaviest { *weight } else { heaviest };
            }
            self.starts.push(first);
            (most_taps, end) = (most_taps.max(count), end.max(first + count.max(1)));
        }
        let overflows = |bits: &i32| (heaviest * f64::from(2 << bits)).round() > i16::MAX.into();
        self.fraction_bits = (0..21).find(overflows).unwrap_or(21);
        (self.pairs, self.end) = (most_taps.div_ceil(2), end.min(inputs as usize));
        let unit = f64::from(1 << self.fraction_bits);
        self.weights.clear();
        for exact in self.exact.chunks_exact(room) {
            for [a, b] in &exact.as_chunks().0[..self.pairs] {
                self.weights.push([(a * unit).round() as i16, (b * unit).round() as i16]);
            }
        }
    }

    /// What each sum starts from, and by how much it is shifted at the end.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn rounding(&self) -> (__m256i, __m256i) {
        (_mm256_set1_epi32(1 << self.fraction_bits >> 1), _mm256_set1_epi32(self.fraction_bits))
    }

    /// The weights of an output pixel, without the pairs of zeros at their end.
    fn pairs_of(&self, output: usize) -> &[[i16; 2]] {
        let mut weights = &self.weights[output * self.pairs..][..self.pairs];
        while let [rest @ .., [0, 0]] = weights {
            weights = rest;
        }
        weights
    }

    /// Makes output row `y`, of at least 32 samples, from rows that are `stride` apart. An array of
    /// `weights` lets the compiler unroll the loop over them.
    #[inline(never)]
    #[target_feature(enable = "avx2")]
    fn combine_rows(
        &self,
        y: usize,
        weights: impl AsRef<[[i16; 2]]>,
        data: &[u8],
        stride: usize,
        out: &mut [u8],
    ) {
        let (first, last, weights) = (self.starts[y], self.end - 1, weights.as_ref());
        assert!(out.len() >= 32 && last * stride + out.len() <= data.len());
        let ((half, shift), zero) = (self.rounding(), _mm256_setzero_si256());
        for step in 0..out.len().div_ceil(32) {
            let (at, mut sums) = ((32 * step).min(out.len() - 32), [half; 4]);
            for (pair, &weights) in weights.iter().enumerate() {
                // SAFETY: the 32 bytes lie in a row no later than the last, which `data` holds.
                let load = |row: usize| unsafe {
                    _mm256_loadu_si256(data.as_ptr().add(row.min(last) * stride + at).cast())
                };
                let (upper, lower) = (load(first + 2 * pair), load(first + 2 * pair + 1));
                let weights = _mm256_set1_epi32(bytemuck::cast(weights));
                let add = |sum, taps| _mm256_add_epi32(sum, _mm256_madd_epi16(taps, weights));
                let low = _mm256_unpacklo_epi8(upper, lower);
                let high = _mm256_unpackhi_epi8(upper, lower);
                sums = [
                    add(sums[0], _mm256_unpacklo_epi8(low, zero)),
                    add(sums[1], _mm256_unpackhi_epi8(low, zero)),
                    add(sums[2], _mm256_unpacklo_epi8(high, zero)),
                    add(sums[3], _mm256_unpackhi_epi8(high, zero)),
                ];
            }
            out[at..][..32].copy_from_slice(bytemuck::bytes_of(&to_bytes(sums, shift)));
        }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn to_bytes([a, b, c, d]: [__m256i; 4], shift: __m256i) -> __m256i {
    let whole = |sums| _mm256_srav_epi32(sums, shift);
    _mm256_packus_epi16(
        _mm256_packs_epi32(whole(a), whole(b)),
        _mm256_packs_epi32(whole(c), whole(d)),
    )
}
