//! The few vector operations that the kernels are written in, with one implementation per
//! instruction set. All are integer operations, so every implementation gives the same bytes.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod broad;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
mod strided;

pub use broad::{Broad, WIDEST};
#[cfg(target_arch = "aarch64")]
pub use neon::Neon;
pub use portable::Portable;
pub use strided::Strided;
#[cfg(target_arch = "x86_64")]
pub use {avx2::Avx2, avx512::Avx512};

/// Values in a vector of [`Simd`].
pub const WIDTH: usize = 16;

/// Proof that an instruction set is available. Arithmetic wraps unless stated otherwise.
pub trait Arithmetic: Copy {
    /// Some `i16`, in groups of eight.
    type Vector: Copy;
    /// As many `i32`.
    type Wide: Copy;

    /// Runs `kernel` compiled for this instruction set. Only what is inlined into it benefits.
    fn run<R>(self, kernel: impl FnOnce() -> R) -> R;

    fn splat(self, value: i16) -> Self::Vector;
    /// Repeats a pair, which unlike `splat` needs no shuffle.
    fn splat_pair(self, pair: &[i16; 2]) -> Self::Vector;
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `a * b / 32768`, rounded. `b` is never -32768, whose square the instruction sets disagree on.
    fn mul_fraction(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Transposes the 8×8 matrix in each group of eight.
    fn transpose_eights(self, rows: [Self::Vector; 8]) -> [Self::Vector; 8];

    /// `a * weights[0] + b * weights[1]`.
    fn dot(self, a: Self::Vector, b: Self::Vector, weights: [i16; 2]) -> Self::Wide;
    fn add_wide(self, a: Self::Wide, b: Self::Wide) -> Self::Wide;
    fn sub_wide(self, a: Self::Wide, b: Self::Wide) -> Self::Wide;
    fn splat_wide(self, value: i32) -> Self::Wide;
    /// Shifts right and clamps to `i16`.
    fn narrow<const SHIFT: i32>(self, wide: Self::Wide) -> Self::Vector;
}

/// An instruction set with vectors of [`WIDTH`] values.
pub trait Simd: Arithmetic {
    fn load(self, values: &[i16; WIDTH]) -> Self::Vector;
    fn load_halves(self, low: &[i16; 8], high: &[i16; 8]) -> Self::Vector;
    fn load_bytes(self, bytes: &[u8; WIDTH]) -> Self::Vector;
    /// Separates three interleaved channels.
    fn load_pixels(self, bytes: &[u8; 3 * WIDTH]) -> [Self::Vector; 3];
    fn store(self, vector: Self::Vector, out: &mut [i16; WIDTH]);
    /// Clamps to 0..=255.
    fn store_bytes(self, vector: Self::Vector, out: &mut [u8; WIDTH]);
    /// Clamps to 0..=255 and interleaves three channels.
    fn store_pixels(self, channels: [Self::Vector; 3], out: &mut [u8; 3 * WIDTH]);

    /// For each half, one bit for each value that is not zero.
    fn nonzero(self, vector: Self::Vector) -> [u8; 2];
    /// The position of the first 0xFF, or 32.
    fn find_ff(self, bytes: &[u8; 32]) -> usize;
}

/// The `N` values that start at `at`.
#[inline(always)]
pub fn chunk<T, const N: usize>(values: &[T], at: usize) -> &[T; N] {
    values[at..at + N].try_into().expect("the range has N values")
}

#[inline(always)]
pub fn chunk_mut<T, const N: usize>(values: &mut [T], at: usize) -> &mut [T; N] {
    (&mut values[at..at + N]).try_into().expect("the range has N values")
}

/// The first `len` values of a reusable buffer, whatever an earlier image left in them.
pub fn scratch<T: Copy + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    if buffer.len() < len {
        *buffer = Vec::new();
        crate::memory::grow(buffer, len);
    }
    &mut buffer[..len]
}

/// As [`scratch`], but from the start of a cache line, so that no vector straddles two.
#[derive(Default)]
pub struct Aligned {
    buffer: Vec<i16>,
    start: usize,
}

impl Aligned {
    pub fn scratch(&mut self, len: usize) -> &mut [i16] {
        let buffer = scratch(&mut self.buffer, len + WIDEST);
        self.start = buffer.as_ptr().addr().wrapping_neg() / size_of::<i16>() % WIDEST;
        &mut buffer[self.start..][..len]
    }

    pub fn values(&self) -> &[i16] {
        &self.buffer[self.start..]
    }

    pub fn values_mut(&mut self) -> &mut [i16] {
        &mut self.buffer[self.start..]
    }
}

/// An instruction set chosen at run time.
#[derive(Clone, Copy)]
pub enum InstructionSet {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx2, Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon(Neon),
}

impl InstructionSet {
    /// Those that the CPU has, from the slowest to the fastest.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let optional = [
            Avx2::detect().map(Self::Avx2),
            Avx2::detect().zip(Avx512::detect()).map(|(avx2, avx512)| Self::Avx512(avx2, avx512)),
        ];
        #[cfg(target_arch = "aarch64")]
        let optional = [Some(Self::Neon(Neon))];
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let optional: [Option<Self>; 0] = [];
        [Self::Portable].into_iter().chain(optional.into_iter().flatten())
    }
}

impl Default for InstructionSet {
    /// The best that the CPU has, unless `FASTREC_PORTABLE=1`.
    fn default() -> Self {
        static IS_FORCED: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
            std::env::var_os("FASTREC_PORTABLE").is_some_and(|value| value == "1")
        });
        Self::available().last().filter(|_| !*IS_FORCED).unwrap_or(Self::Portable)
    }
}

/// Evaluates `$body` with the `Simd` and the `Broad` that an `InstructionSet` stands for.
macro_rules! dispatch {
    ($set:expr, $both:pat => $body:expr) => {
        match $set {
            $crate::simd::InstructionSet::Portable => {
                let $both = ($crate::simd::Portable, $crate::simd::Portable);
                $body
            }
            #[cfg(target_arch = "x86_64")]
            $crate::simd::InstructionSet::Avx2(simd) => {
                let $both = (simd, simd);
                $body
            }
            #[cfg(target_arch = "x86_64")]
            $crate::simd::InstructionSet::Avx512(simd, broad) => {
                let $both = (simd, broad);
                $body
            }
            #[cfg(target_arch = "aarch64")]
            $crate::simd::InstructionSet::Neon(simd) => {
                let $both = (simd, simd);
                $body
            }
        }
    };
}
pub(crate) use dispatch;
