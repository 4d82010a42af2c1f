//! The passes over pixels that need no filter: cutting, flipping, padding and normalising.

use std::iter::successors;

use super::edit::{Border, Step, whole};
use super::value::{Dtype, Form, put};
use crate::image::{Rect, Size};

/// Row-major pixels of `depth` bytes each.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grid<'a> {
    pub data: &'a [u8],
    pub size: Size,
    pub depth: usize,
}

impl Grid<'_> {
    fn row(&self, y: usize) -> &[u8] {
        let len = self.size.width as usize * self.depth;
        &self.data[y * len..][..len]
    }

    pub fn cut(&self, rect: Rect, out: &mut [u8]) {
        if rect == whole(self.size) {
            return out.copy_from_slice(self.data);
        }
        let (start, len) = (rect.x as usize * self.depth, rect.width as usize * self.depth);
        for (row, y) in out.chunks_exact_mut(len).zip(rect.y as usize..) {
            row.copy_from_slice(&self.row(y)[start..][..len]);
        }
    }

    /// Does `step` by picking the nearest pixel. `fill` is the pixel of a constant border.
    pub fn pick(&self, step: &Step, fill: &[u8], out: &mut [u8]) {
        let Size { height, width } = self.size;
        let (columns, rows) = match *step {
            Step::Pad(by, border) => (
                padded(width, by.left, by.right, border),
                padded(height, by.top, by.bottom, border),
            ),
            Step::Warp(warp) => {
                let (crop, window) = (warp.crop, warp.window);
                let mut columns =
                    nearest(crop.x, crop.width, warp.scaled.width, window.x, window.width);
                if warp.flip {
                    columns.reverse();
                }
                (columns, nearest(crop.y, crop.height, warp.scaled.height, window.y, window.height))
            }
        };
        for (row, y) in out.chunks_exact_mut(columns.len() * self.depth).zip(rows) {
            let source = y.map_or(&[][..], |y| self.row(y));
            match self.depth {
                1 => pick_row::<1>(source, &columns, fill, row),
                2 => pick_row::<2>(source, &columns, fill, row),
                3 => pick_row::<3>(source, &columns, fill, row),
                _ => pick_row::<4>(source, &columns, fill, row),
            }
        }
    }
}

fn pick_row<const N: usize>(source: &[u8], columns: &[Option<usize>], fill: &[u8], out: &mut [u8]) {
    let fill: [u8; N] = std::array::from_fn(|at| fill.get(at).copied().unwrap_or(0));
    let source = source.as_chunks().0;
    put(out, columns.iter().map(|x| *x.and_then(|x| source.get(x)).unwrap_or(&fill)));
}

/// The source of each of `count` pixels from `skip` on, where `len` pixels from `start` are
/// stretched over `scaled`. Steps are added up, not multiplied, so that ties fall as in Pillow.
fn nearest(start: u32, len: u32, scaled: u32, skip: u32, count: u32) -> Vec<Option<usize>> {
    let step = f64::from(len) / f64::from(scaled);
    let centres = successors(Some(step / 2.0), |centre| Some(centre + step));
    let source = |centre: f64| Some((start + (centre as u32).min(len - 1)) as usize);
    centres.skip(skip as usize).take(count as usize).map(source).collect()
}

fn padded(len: u32, before: u32, after: u32, border: Border) -> Vec<Option<usize>> {
    let len = i64::from(len);
    let source = |at: i64| match border {
        _ if (0..len).contains(&at) => Some(at),
        Border::Constant(_) => None,
        Border::Edge => Some(at.clamp(0, len - 1)),
        Border::Reflect => {
            let at = at.rem_euclid((2 * len - 2).max(1));
            Some(at.min(2 * len - 2 - at))
        }
        Border::Symmetric => {
            let at = at.rem_euclid(2 * len);
            Some(at.min(2 * len - 1 - at))
        }
    };
    (-i64::from(before)..len + i64::from(after))
        .map(|at| source(at).map(|at| at as usize))
        .collect()
}

/// Mirrors rows of `width` pixels.
pub(super) fn flip(pixels: &mut [u8], width: u32, depth: usize) {
    for row in pixels.chunks_exact_mut(width as usize * depth) {
        match depth {
            1 => row.reverse(),
            2 => row.as_chunks_mut::<2>().0.reverse(),
            3 => row.as_chunks_mut::<3>().0.reverse(),
            _ => row.as_chunks_mut::<4>().0.reverse(),
        }
    }
}

/// The last pass, which sets the element type and the order of the axes.
#[derive(Clone, Debug)]
pub struct Finish {
    /// What each byte becomes, in each channel. One table serves all channels.
    tables: Vec<[f32; 256]>,
    pub channels_first: bool,
}

impl Finish {
    pub const NONE: Self = Self { tables: Vec::new(), channels_first: false };

    pub fn normalize(&mut self, mean: &[f32], std: &[f32]) {
        let table = |(mean, std)| std::array::from_fn(|byte| (byte as f32 / 255.0 - mean) / std);
        self.tables = mean.iter().zip(std).map(table).collect();
    }

    pub fn normalizes(&self) -> bool {
        !self.tables.is_empty()
    }

    pub(super) fn changes_nothing(&self) -> bool {
        !self.normalizes() && !self.channels_first
    }

    pub(super) fn check(&self, channels: usize) -> Result<(), String> {
        match self.tables.len() {
            given if given > 1 && given != channels => Err(format!(
                "Normalize has {given} values for mean and std, but the image has {channels} \
                 channel(s); give one value for each"
            )),
            _ => Ok(()),
        }
    }

    pub(super) fn form(&self, size: Size, channels: usize) -> Form {
        let (height, width) = (size.height as usize, size.width as usize);
        let dtype = if self.normalizes() { Dtype::Float32 } else { Dtype::Uint8 };
        let shape =
            if self.channels_first { [channels, height, width] } else { [height, width, channels] };
        Form::new(dtype, &shape)
    }

    pub(super) fn apply(&self, pixels: Grid<'_>, out: &mut [u8]) {
        match pixels.depth {
            1 => self.apply_to::<1>(pixels.data, out),
            2 => self.apply_to::<2>(pixels.data, out),
            3 => self.apply_to::<3>(pixels.data, out),
            _ => self.apply_to::<4>(pixels.data, out),
        }
    }

    fn apply_to<const N: usize>(&self, bytes: &[u8], out: &mut [u8]) {
        let pixels = bytes.as_chunks::<N>().0;
        let table = |channel: usize| &self.tables[channel % self.tables.len()];
        if self.channels_first {
            for (plane, channel) in out.chunks_exact_mut(out.len() / N).zip(0..N) {
                let bytes = pixels.iter().map(|pixel| pixel[channel]);
                if self.normalizes() {
                    let table = table(channel);
                    put(plane, bytes.map(|byte| table[usize::from(byte)].to_le_bytes()));
                } else {
                    put(plane, bytes.map(|byte| [byte]));
                }
            }
        } else if self.normalizes() {
            let tables: [_; N] = std::array::from_fn(table);
            let floats = out.as_chunks_mut::<4>().0.as_chunks_mut::<N>().0;
            for (floats, pixel) in floats.iter_mut().zip(pixels) {
                *floats =
                    std::array::from_fn(|at| tables[at][usize::from(pixel[at])].to_le_bytes());
            }
        } else {
            out.copy_from_slice(bytes);
        }
    }
}
