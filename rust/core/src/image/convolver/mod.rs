//! Resizing by moderate factors, with the bytes that the library gives at a fraction of its cost.
//!
//! The library's horizontal pass is made for wide filters, and spends a whole vector on each pixel.
//! Here one shuffle gathers the taps of several neighbouring samples.

mod avx2;
mod avx512;
mod taps;

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

use taps::Taps;

use super::Pixels;
use super::filters::Kernel;
use super::target::Window;
use crate::vector::has_avx512;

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
        let padded_len = used_len + 2 * channels * self.across.pairs + 64;
        self.rows.resize(STRIP * padded_len, 0);
        let stride = pixels.size.width as usize * channels;
        let corner = bounds.y as usize * stride + (bounds.x as usize + first) * channels;
        let is_wide = has_avx512();
        let are_blocks_wide = is_wide && self.blocks.iter().all(avx512::fits);
        let mut requested = self.down.starts[0];
        for (strip, out) in out.chunks_mut(STRIP * row_len).enumerate() {
            let rows = self.rows.chunks_exact_mut(padded_len).take(out.len() / row_len);
            for (y, row) in (STRIP * strip..).zip(rows) {
                let (data, row) = (&pixels.data[corner..], &mut row[..used_len]);
                // The rows of a crop are too short for the processor to see that they are coming.
                let soon = self.down.starts.get(y + 2).map_or(0, |it| it + 2 * self.down.pairs);
                while requested < soon.min(self.down.end) {
                    let lines = data[requested * stride..][..used_len].chunks(64);
                    lines.for_each(|line| _mm_prefetch::<_MM_HINT_T0>(line.as_ptr().cast()));
                    requested += 1;
                }
                match self.down.pairs_of(y) {
                    // SAFETY: the CPU has AVX-512.
                    _ if is_wide => unsafe {
                        avx512::combine_rows(&self.down, y, data, stride, row)
                    },
                    [weights] => self.down.combine_rows(y, [*weights], data, stride, row),
                    [a, b] => self.down.combine_rows(y, [*a, *b], data, stride, row),
                    weights => self.down.combine_rows(y, weights, data, stride, row),
                }
            }
            match self.across.pairs {
                // SAFETY: the CPU has AVX-512.
                _ if are_blocks_wide => unsafe {
                    avx512::combine_columns(self, channels, row_len, out)
                },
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
}
