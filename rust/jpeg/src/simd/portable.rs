//! Plain loops over short arrays, which define the answer and which the compiler vectorises.

use std::array::from_fn;

use super::{Arithmetic, Simd, WIDTH};

#[derive(Clone, Copy)]
pub struct Portable;

type Vector = [i16; WIDTH];
type Wide = [i32; WIDTH];

impl Arithmetic for Portable {
    type Vector = Vector;
    type Wide = Wide;

    #[inline(never)]
    fn run<R>(self, kernel: impl FnOnce() -> R) -> R {
        kernel()
    }

    #[inline(always)]
    fn splat(self, value: i16) -> Vector {
        [value; WIDTH]
    }

    #[inline(always)]
    fn splat_pair(self, pair: &[i16; 2]) -> Vector {
        from_fn(|i| pair[i % 2])
    }

    #[inline(always)]
    fn add(self, a: Vector, b: Vector) -> Vector {
        from_fn(|i| a[i].wrapping_add(b[i]))
    }

    #[inline(always)]
    fn sub(self, a: Vector, b: Vector) -> Vector {
        from_fn(|i| a[i].wrapping_sub(b[i]))
    }

    #[inline(always)]
    fn mul(self, a: Vector, b: Vector) -> Vector {
        from_fn(|i| a[i].wrapping_mul(b[i]))
    }

    #[inline(always)]
    fn mul_fraction(self, a: Vector, b: Vector) -> Vector {
        from_fn(|i| ((i32::from(a[i]) * i32::from(b[i]) + (1 << 14)) >> 15) as i16)
    }

    #[inline(always)]
    fn transpose_eights(self, rows: [Vector; 8]) -> [Vector; 8] {
        // Three perfect shuffles, each of which is one zip instruction per half.
        let shuffle = |rows: [Vector; 8]| -> [Vector; 8] {
            from_fn(|r| from_fn(|i| rows[r / 2 + i % 2 * 4][i / 8 * 8 + r % 2 * 4 + i % 8 / 2]))
        };
        shuffle(shuffle(shuffle(rows)))
    }

    #[inline(always)]
    fn dot(self, a: Vector, b: Vector, weights: [i16; 2]) -> Wide {
        let [first, second] = weights.map(i32::from);
        from_fn(|i| (i32::from(a[i]) * first).wrapping_add(i32::from(b[i]) * second))
    }

    #[inline(always)]
    fn add_wide(self, a: Wide, b: Wide) -> Wide {
        from_fn(|i| a[i].wrapping_add(b[i]))
    }

    #[inline(always)]
    fn sub_wide(self, a: Wide, b: Wide) -> Wide {
        from_fn(|i| a[i].wrapping_sub(b[i]))
    }

    #[inline(always)]
    fn splat_wide(self, value: i32) -> Wide {
        [value; WIDTH]
    }

    #[inline(always)]
    fn narrow<const SHIFT: i32>(self, wide: Wide) -> Vector {
        from_fn(|i| (wide[i] >> SHIFT).clamp(i16::MIN.into(), i16::MAX.into()) as i16)
    }
}

impl Simd for Portable {
    #[inline(always)]
    fn load(self, values: &Vector) -> Vector {
        *values
    }

    #[inline(always)]
    fn load_halves(self, low: &[i16; 8], high: &[i16; 8]) -> Vector {
        from_fn(|i| if i < 8 { low[i] } else { high[i - 8] })
    }

    #[inline(always)]
    fn load_bytes(self, bytes: &[u8; WIDTH]) -> Vector {
        from_fn(|i| bytes[i].into())
    }

    #[inline(always)]
    fn load_pixels(self, bytes: &[u8; 3 * WIDTH]) -> [Vector; 3] {
        from_fn(|channel| from_fn(|i| bytes[3 * i + channel].into()))
    }

    #[inline(always)]
    fn store(self, vector: Vector, out: &mut Vector) {
        *out = vector;
    }

    #[inline(always)]
    fn store_bytes(self, vector: Vector, out: &mut [u8; WIDTH]) {
        *out = from_fn(|i| vector[i].clamp(0, 255) as u8);
    }

    #[inline(always)]
    fn store_pixels(self, channels: [Vector; 3], out: &mut [u8; 3 * WIDTH]) {
        let mut bytes = [[0; WIDTH]; 3];
        for (channel, bytes) in channels.into_iter().zip(&mut bytes) {
            self.store_bytes(channel, bytes);
        }
        for (i, pixel) in out.as_chunks_mut().0.iter_mut().enumerate() {
            *pixel = [bytes[0][i], bytes[1][i], bytes[2][i]];
        }
    }

    #[inline(always)]
    fn nonzero(self, vector: Vector) -> [u8; 2] {
        (0..WIDTH).fold(0, |bits, i| bits | u16::from(vector[i] != 0) << i).to_le_bytes()
    }

    #[inline(always)]
    fn find_ff(self, bytes: &[u8; 32]) -> usize {
        const ONES: u64 = u64::MAX / 255;
        for (i, word) in bytes.as_chunks().0.iter().enumerate() {
            let word = u64::from_le_bytes(*word);
            let found = (!word).wrapping_sub(ONES) & word & (ONES << 7);
            if found != 0 {
                return i * 8 + found.trailing_zeros() as usize / 8;
            }
        }
        32
    }
}
