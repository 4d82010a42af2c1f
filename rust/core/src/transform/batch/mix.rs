//! Mixing each array of a batch with the one before it, and the first with the last, in place.

use std::iter::zip;
use std::ops::Range;

use half::f16;
use half::slice::HalfFloatSliceExt;

use crate::image::{Rect, Size};
use crate::transform::pixel::{Element, nearest_level};
use crate::vector::vectorized;

/// So many bytes of each array are blended at a time, so that its neighbour's are in the cache.
const BLOCK: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mix {
    /// The share that an image keeps of itself.
    pub kept: f64,
    /// What is pasted from the image before. Without one, the whole images are blended.
    pub patch: Option<Rect>,
}

/// How an image lies in memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MemoryLayout {
    pub size: Size,
    pub channels: usize,
    pub channels_first: bool,
    pub element: Element,
}

impl Mix {
    /// Each of `images` is the same part of an image, from its byte `start` on.
    pub fn mix_images(&self, images: &mut [&mut [u8]], start: usize, layout: MemoryLayout) {
        let Some(patch) = self.patch else { return self.blend(images, layout.element) };
        let end = start + images.first().map_or(0, |image| image.len());
        let inside = |at: usize| at.clamp(start, end) - start;
        let lines = layout.lines(patch).map(|line| inside(line.start)..inside(line.end));
        let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
        pass_along(images, &lines, <[u8]>::swap_with_slice);
    }

    /// Makes each array the weighted mean of itself and the one before.
    pub fn blend(&self, arrays: &mut [&mut [u8]], element: Element) {
        let weights = [self.kept as f32, (1.0 - self.kept) as f32];
        let blend = match element {
            Element::U8 => blend_levels,
            Element::Bf16 => blend_bfloats,
            Element::F16 => blend_halves,
            Element::F32 => blend_singles,
        };
        let len = arrays.first().map_or(0, |array| array.len());
        for start in (0..len).step_by(BLOCK) {
            let block = start..len.min(start + BLOCK);
            pass_along(arrays, &[block], |own, carried| blend(own, carried, weights));
        }
    }
}

impl MemoryLayout {
    /// The bytes of each line of `area`.
    fn lines(self, area: Rect) -> impl Iterator<Item = Range<usize>> {
        let (planes, depth) =
            if self.channels_first { (self.channels, 1) } else { (1, self.channels) };
        let bytes = move |pixels: usize| pixels * depth * self.element.size();
        (0..planes).flat_map(move |plane| {
            (area.y..area.y + area.height).map(move |y| {
                let line = plane * self.size.height as usize + y as usize;
                let start = line * self.size.width as usize + area.x as usize;
                bytes(start)..bytes(start + area.width as usize)
            })
        })
    }
}

/// Calls `exchange` with each range of each array, and a copy of what the array before had there.
/// It must leave the array's former bytes in the copy.
fn pass_along(
    arrays: &mut [&mut [u8]],
    ranges: &[Range<usize>],
    exchange: impl Fn(&mut [u8], &mut [u8]),
) {
    let Some(last) = arrays.last() else { return };
    let mut carried = ranges.iter().map(|range| &last[range.clone()]).collect::<Vec<_>>().concat();
    for array in arrays {
        let mut at = 0;
        for range in ranges {
            exchange(&mut array[range.clone()], &mut carried[at..][..range.len()]);
            at += range.len();
        }
    }
}

#[inline(always)]
fn mean(own: f32, other: f32, weights: [f32; 2]) -> f32 {
    own * weights[0] + other * weights[1]
}

vectorized! {
    fn blend_levels(own: &mut [u8], carried: &mut [u8], weights: [f32; 2]) {
        for (own, carried) in zip(own, carried) {
            let mean = mean(f32::from(*own), f32::from(*carried), weights);
            (*own, *carried) = (nearest_level(mean), *own);
        }
    }

    fn blend_singles(own: &mut [u8], carried: &mut [u8], weights: [f32; 2]) {
        for (own, carried) in zip(own.as_chunks_mut().0, carried.as_chunks_mut().0) {
            let mean = mean(f32::from_le_bytes(*own), f32::from_le_bytes(*carried), weights);
            (*own, *carried) = (mean.to_le_bytes(), *own);
        }
    }

    /// Rounds to the nearest, and ties to even. The `half` crate's branches would not vectorise.
    fn blend_bfloats(own: &mut [u8], carried: &mut [u8], weights: [f32; 2]) {
        let single = |bytes| f32::from_bits(u32::from(u16::from_le_bytes(bytes)) << 16);
        for (own, carried) in zip(own.as_chunks_mut().0, carried.as_chunks_mut().0) {
            let mean = mean(single(*own), single(*carried), weights);
            let bits = if mean.is_nan() { f32::NAN } else { mean }.to_bits();
            let rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
            (*own, *carried) = ((rounded as u16).to_le_bytes(), *own);
        }
    }

    /// The CPU's own conversions are used only for whole slices, hence the copies.
    fn blend_halves(own: &mut [u8], carried: &mut [u8], weights: [f32; 2]) {
        const RUN: usize = 1024;
        let (mut halves, mut singles) = ([f16::ZERO; RUN], [[0.0; RUN]; 2]);
        for (own, carried) in zip(own.chunks_mut(2 * RUN), carried.chunks_mut(2 * RUN)) {
            for (bytes, singles) in zip([&*own, &*carried], &mut singles) {
                for (half, bytes) in zip(&mut halves, bytes.as_chunks().0) {
                    *half = f16::from_le_bytes(*bytes);
                }
                halves.convert_to_f32_slice(singles);
            }
            let [means, others] = &mut singles;
            zip(&mut *means, others).for_each(|(own, other)| *own = mean(*own, *other, weights));
            halves.convert_from_f32_slice(means);
            carried.copy_from_slice(own);
            zip(own.as_chunks_mut().0, &halves).for_each(|(own, half)| *own = half.to_le_bytes());
        }
    }
}
