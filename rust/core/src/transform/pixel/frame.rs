//! Pixels of any format, of which a crop and a flip are left to whatever reads them next.

use std::borrow::Cow;
use std::iter::zip;

use half::{bf16, f16};

use crate::image::{Dtype, PixelFormat, Reason, Rect, Size, zeroed};

pub struct Frame<'a> {
    /// Interleaved and little-endian, at any alignment.
    pub data: Cow<'a, [u8]>,
    pub size: Size,
    pub format: PixelFormat,
    pub(super) window: Rect,
    /// Horizontally, and vertically.
    flip: [bool; 2],
}

impl<'a> Frame<'a> {
    pub fn whole(data: Cow<'a, [u8]>, size: Size, format: PixelFormat) -> Self {
        Self { data, size, format, window: size.rect(), flip: [false; 2] }
    }

    pub fn pixel_len(&self) -> usize {
        self.format.bytes(Size::new(1, 1))
    }

    /// Crops and flips what it shows so far.
    pub fn showing(self, window: Rect, flip: [bool; 2]) -> Result<Self, Reason> {
        if window == self.window.size().rect() {
            return Ok(Self { flip: [0, 1].map(|at| self.flip[at] ^ flip[at]), ..self });
        }
        Ok(Self { window, flip, ..self.packed()? })
    }

    /// A frame whose data is just what this one shows.
    pub fn packed(self) -> Result<Self, Reason> {
        if self.window == self.size.rect() && self.flip == [false; 2] {
            return Ok(self);
        }
        let (size, dtype) = (self.window.size(), self.format.dtype);
        let mut data = zeroed(self.format.bytes(size))?;
        for (y, row) in self.rows(self.window).enumerate() {
            self.place_row(y, row, dtype, false, &mut data);
        }
        Ok(Self::whole(data.into(), size, self.format))
    }

    /// The rows of a `part` of the data, unflipped.
    pub fn rows(&self, part: Rect) -> impl Iterator<Item = &[u8]> {
        let [start, len, stride] =
            [part.x, part.width, self.size.width].map(|it| it as usize * self.pixel_len());
        let rows = self.data[part.y as usize * stride..].chunks_exact(stride);
        rows.take(part.height as usize).map(move |row| &row[start..][..len])
    }

    /// Writes row `y` of the window, which has been converted to `dtype`, to its place in `out`.
    pub(super) fn place_row(
        &self,
        y: usize,
        row: &[u8],
        dtype: Dtype,
        channels_first: bool,
        out: &mut [u8],
    ) {
        let y = if self.flip[1] { self.window.height as usize - 1 - y } else { y };
        let channels_first = channels_first && self.format.channels > 1;
        if !channels_first && !self.flip[0] {
            return out[y * row.len()..][..row.len()].copy_from_slice(row);
        }
        match dtype.size() {
            1 => self.rearrange::<1>(y, row, channels_first, out),
            2 => self.rearrange::<2>(y, row, channels_first, out),
            _ => self.rearrange::<4>(y, row, channels_first, out),
        }
    }

    fn rearrange<const N: usize>(
        &self,
        y: usize,
        row: &[u8],
        channels_first: bool,
        out: &mut [u8],
    ) {
        let (row, out) = (row.as_chunks::<N>().0, out.as_chunks_mut::<N>().0);
        let (width, channels) = (self.window.width as usize, self.format.channels as usize);
        let pixels = row.chunks_exact(channels);
        if !channels_first && channels > 1 {
            let out = out[y * row.len()..][..row.len()].chunks_exact_mut(channels);
            return zip(out.rev(), pixels).for_each(|(out, pixel)| out.copy_from_slice(pixel));
        }
        for (channel, plane) in zip(0..channels, out.chunks_exact_mut(self.window.size().pixels()))
        {
            let out = &mut plane[y * width..][..width];
            zip(&mut *out, pixels.clone()).for_each(|(out, pixel)| *out = pixel[channel]);
            if self.flip[0] {
                out.reverse();
            }
        }
    }
}

/// Reads a sample from every `step` bytes.
pub fn load_floats(bytes: &[u8], dtype: Dtype, step: usize, out: &mut [f32]) {
    fn load<const N: usize>(
        bytes: &[u8],
        step: usize,
        out: &mut [f32],
        from: impl Fn([u8; N]) -> f32,
    ) {
        let samples = bytes.as_chunks::<N>().0;
        if step == N {
            return zip(out, samples).for_each(|(out, &sample)| *out = from(sample));
        }
        zip(out, samples.iter().step_by(step / N)).for_each(|(out, &sample)| *out = from(sample));
    }
    match dtype {
        Dtype::Uint8 => load(bytes, step, out, |[level]| level.into()),
        Dtype::Uint16 => load(bytes, step, out, |it| u16::from_le_bytes(it).into()),
        _ => load(bytes, step, out, f32::from_le_bytes),
    }
}

/// Writes a sample to every `step` bytes. Integers are rounded and clipped.
pub fn store_floats(floats: &[f32], dtype: Dtype, step: usize, out: &mut [u8]) {
    fn store<const N: usize>(
        floats: &[f32],
        step: usize,
        out: &mut [u8],
        to: impl Fn(f32) -> [u8; N],
    ) {
        let out = out.as_chunks_mut::<N>().0;
        if step == N {
            return zip(out, floats).for_each(|(out, &float)| *out = to(float));
        }
        zip(out.iter_mut().step_by(step / N), floats).for_each(|(out, &float)| *out = to(float));
    }
    // Processors differ in the bits that they give to a result that is not a number.
    let plain = |float: f32| if float.is_nan() { f32::NAN } else { float };
    match dtype {
        Dtype::Uint8 => store(floats, step, out, |it| [(it + 0.5) as u8]),
        Dtype::Uint16 => store(floats, step, out, |it| ((it + 0.5) as u16).to_le_bytes()),
        Dtype::Bfloat16 => store(floats, step, out, |it| bf16::from_f32(plain(it)).to_le_bytes()),
        Dtype::Float16 => store(floats, step, out, |it| f16::from_f32(plain(it)).to_le_bytes()),
        _ => store(floats, step, out, |it| plain(it).to_le_bytes()),
    }
}
