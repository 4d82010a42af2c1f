//! Moving vectors of any width, so that the pixel stages can use the widest that the CPU has.

use super::{Arithmetic, Simd, WIDTH, chunk, chunk_mut};

/// The most values in a vector of [`Broad`].
pub const WIDEST: usize = 32;

/// Each method takes the start of its slice, and panics if that is shorter than a vector.
pub trait Broad: Arithmetic {
    const WIDTH: usize;

    fn read(self, values: &[i16]) -> Self::Vector;
    /// Takes each group of eight from a place of its own.
    fn read_eights<'a>(self, group: impl Fn(usize) -> &'a [i16; 8]) -> Self::Vector;
    fn read_bytes(self, bytes: &[u8]) -> Self::Vector;
    fn write(self, vector: Self::Vector, out: &mut [i16]);
    /// Clamps to 0..=255.
    fn write_bytes(self, vector: Self::Vector, out: &mut [u8]);
    /// Clamps to 0..=255 and interleaves three channels.
    fn write_pixels(self, channels: [Self::Vector; 3], out: &mut [u8]);
}

impl<S: Simd> Broad for S {
    const WIDTH: usize = WIDTH;

    #[inline(always)]
    fn read(self, values: &[i16]) -> S::Vector {
        self.load(chunk(values, 0))
    }

    #[inline(always)]
    fn read_eights<'a>(self, group: impl Fn(usize) -> &'a [i16; 8]) -> S::Vector {
        self.load_halves(group(0), group(1))
    }

    #[inline(always)]
    fn read_bytes(self, bytes: &[u8]) -> S::Vector {
        self.load_bytes(chunk(bytes, 0))
    }

    #[inline(always)]
    fn write(self, vector: S::Vector, out: &mut [i16]) {
        self.store(vector, chunk_mut(out, 0));
    }

    #[inline(always)]
    fn write_bytes(self, vector: S::Vector, out: &mut [u8]) {
        self.store_bytes(vector, chunk_mut(out, 0));
    }

    #[inline(always)]
    fn write_pixels(self, channels: [S::Vector; 3], out: &mut [u8]) {
        self.store_pixels(channels, chunk_mut(out, 0));
    }
}
