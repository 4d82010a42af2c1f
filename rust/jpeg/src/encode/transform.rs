//! From one row of MCUs to quantised coefficients: colour conversion, subsampling and the DCT.

use std::array::from_fn;
use std::iter::zip;

use crate::simd::{Simd, Strided, WIDTH, chunk, chunk_mut};
use crate::syntax::ZIGZAG;

/// Samples carry three fractional bits: the most with which no sum of the DCT overflows.
const ONE: i16 = 8;

/// `cos(i π / 16) / 2` in units of 1/32768.
const COSINES: [i16; 8] = [16384, 16069, 15137, 13623, 11585, 9102, 6270, 3196];

/// By horizontal frequency and a byte with one bit per vertical frequency: those bits in coding order.
static CODING_ORDER: [[u64; 256]; 8] = {
    let mut table = [[0; 256]; 8];
    let mut i = 0;
    while i < 64 * 256 {
        let (k, byte) = (i / 256, i % 256);
        table[ZIGZAG[k] as usize % 8][byte] |= (byte as u64 >> (ZIGZAG[k] / 8) & 1) << k;
        i += 1;
    }
    table
};

/// Where each coefficient of the left block lies in a `Pair`, in coding order.
const PLACES: [u8; 64] = {
    let mut places = ZIGZAG;
    let mut k = 0;
    while k < 64 {
        places[k] = ZIGZAG[k] % 8 * WIDTH as u8 + ZIGZAG[k] / 8;
        k += 1;
    }
    places
};

/// Two neighbouring blocks, as a vector for each horizontal frequency.
#[derive(Clone, Copy)]
struct Pair {
    values: [i16; 8 * WIDTH],
    nonzero: [u64; 2],
}

#[derive(Clone, Copy)]
pub struct Block<'a> {
    values: &'a [i16; 8 * WIDTH - 8],
    /// One bit for each coefficient, in coding order.
    pub nonzero: u64,
}

impl Block<'_> {
    #[inline(always)]
    pub fn value(self, k: usize) -> i16 {
        self.values[usize::from(PLACES[k % 64])]
    }
}

/// One component's blocks.
pub struct Blocks {
    pairs: Vec<Pair>,
    pairs_across: usize,
    /// The reciprocals of the quantisation steps, laid out as a `Pair`.
    reciprocals: [[i16; WIDTH]; 8],
}

pub struct Strip {
    width: usize,
    /// Luma blocks along each side of an MCU.
    side: usize,
    stride: usize,
    /// Each component's samples, centred on zero.
    samples: [Vec<i16>; 3],
    halved: Vec<i16>,
    blocks: Vec<Blocks>,
}

impl Strip {
    pub fn new(width: usize, channels: usize, side: usize, quant: &[[u8; 64]; 2]) -> Self {
        let stride = width.next_multiple_of(side * WIDTH);
        let blocks = |component: usize| {
            let side_here = if component == 0 { side } else { 1 };
            let pairs_across = stride / WIDTH / side * side_here;
            let step =
                |u: usize, v: usize| f32::from(quant[component.min(1)][8 * v + u]) * f32::from(ONE);
            Blocks {
                pairs: vec![Pair { values: [0; _], nonzero: [0; 2] }; pairs_across * side_here],
                pairs_across,
                reciprocals: from_fn(|u| from_fn(|v| (32768.0 / step(u, v % 8) + 0.5) as i16)),
            }
        };
        let samples = from_fn(|_| vec![0; stride * 8 * side]);
        Self {
            width,
            side,
            stride,
            samples,
            halved: vec![0; stride * 4],
            blocks: (0..channels).map(blocks).collect(),
        }
    }

    pub fn blocks(&self) -> &[Blocks] {
        &self.blocks
    }

    /// The last row and column are repeated to fill the MCUs.
    pub fn transform<S: Simd>(&mut self, simd: S, rows: &[u8]) {
        let rows = rows.chunks_exact(self.width * self.blocks.len());
        simd.run(
            #[inline(always)]
            || {
                let repeated = rows.clone().next_back().into_iter().cycle();
                for (y, row) in rows.chain(repeated).take(8 * self.side).enumerate() {
                    self.convert_row(simd, row, y * self.stride);
                }
            },
        );
        for (component, (samples, blocks)) in zip(&self.samples, &mut self.blocks).enumerate() {
            simd.run(
                #[inline(always)]
                || {
                    let is_halved = component > 0 && self.side == 2;
                    if is_halved {
                        halve(samples, self.stride, &mut self.halved);
                    }
                    blocks.transform(simd, if is_halved { &self.halved } else { samples });
                },
            );
        }
    }

    #[inline(always)]
    fn convert_row<S: Simd>(&mut self, simd: S, row: &[u8], start: usize) {
        let [luma, blue, red] =
            self.samples.each_mut().map(|samples| &mut samples[start..][..self.stride]);
        if self.blocks.len() == 1 {
            zip(luma.iter_mut(), row)
                .for_each(|(sample, &level)| *sample = (i16::from(level) - 128) * ONE);
            luma[row.len()..].fill((i16::from(row[row.len() - 1]) - 128) * ONE);
            return;
        }
        let pixels = row.as_chunks::<3>().0;
        for x in (0..self.stride).step_by(WIDTH) {
            let rgb = if x + WIDTH <= self.width {
                simd.load_pixels(chunk(row, 3 * x))
            } else {
                let edge: [_; WIDTH] = from_fn(|i| pixels[(x + i).min(self.width - 1)]);
                simd.load_pixels(chunk(edge.as_flattened(), 0))
            };
            let [y, cb, cr] = to_ycbcr(simd, rgb);
            simd.store(y, chunk_mut(luma, x));
            simd.store(cb, chunk_mut(blue, x));
            simd.store(cr, chunk_mut(red, x));
        }
    }
}

impl Blocks {
    #[inline(always)]
    pub fn get(&self, x: usize, y: usize) -> Block<'_> {
        let pair = &self.pairs[y * self.pairs_across + x / 2];
        Block { values: chunk(&pair.values, x % 2 * 8), nonzero: pair.nonzero[x % 2] }
    }

    #[inline(always)]
    fn transform<S: Simd>(&mut self, simd: S, samples: &[i16]) {
        let stride = self.pairs_across * WIDTH;
        for (samples, pairs) in
            zip(samples.chunks(8 * stride), self.pairs.chunks_mut(self.pairs_across))
        {
            for (x, pair) in pairs.iter_mut().enumerate() {
                let rows = Strided::new(&samples[x * WIDTH..], WIDTH, stride, 8);
                let mut vectors = [simd.splat(0); 8];
                for (y, vector) in vectors.iter_mut().enumerate() {
                    *vector = simd.load(chunk(rows.get(y), 0));
                }
                let mut nonzero = [0; 2];
                for (u, vector) in
                    dct(simd, simd.transpose_eights(dct(simd, vectors))).into_iter().enumerate()
                {
                    let quantised = simd.mul_fraction(vector, simd.load(&self.reciprocals[u]));
                    simd.store(quantised, chunk_mut(&mut pair.values, u * WIDTH));
                    for (mask, byte) in zip(&mut nonzero, simd.nonzero(quantised)) {
                        *mask |= CODING_ORDER[u][usize::from(byte)];
                    }
                }
                pair.nonzero = nonzero;
            }
        }
    }
}

/// JFIF's conversion, by way of differences so that greys have no colour at all.
#[inline(always)]
fn to_ycbcr<S: Simd>(simd: S, [red, green, blue]: [S::Vector; 3]) -> [S::Vector; 3] {
    let one = simd.splat(ONE);
    let (red, blue) = (simd.mul(simd.sub(red, green), one), simd.mul(simd.sub(blue, green), one));
    let mut out = [simd.mul(simd.sub(green, simd.splat(128)), one), simd.splat(0), simd.splat(0)];
    for (sample, [of_red, of_blue]) in zip(&mut out, [[9798, 3736], [-5529, 16384], [16384, -2664]])
    {
        let (red, blue) = (
            simd.mul_fraction(red, simd.splat(of_red)),
            simd.mul_fraction(blue, simd.splat(of_blue)),
        );
        *sample = simd.add(*sample, simd.add(red, blue));
    }
    out
}

/// Averages each square of four samples.
#[inline(always)]
fn halve(samples: &[i16], stride: usize, out: &mut [i16]) {
    for (rows, out) in zip(samples.chunks_exact(2 * stride), out.chunks_exact_mut(stride / 2)) {
        let (upper, lower) = rows.split_at(stride);
        for (out, ([a, b], [c, d])) in zip(out, zip(upper.as_chunks().0, lower.as_chunks().0)) {
            *out = (a + b + c + d + 2) >> 2;
        }
    }
}

/// The orthonormal DCT across eight vectors.
#[inline(always)]
fn dct<S: Simd>(simd: S, x: [S::Vector; 8]) -> [S::Vector; 8] {
    let [_, c1, c2, c3, c4, c5, c6, c7] = COSINES;
    let (mut sums, mut differences) = ([x[0]; 4], [x[0]; 4]);
    for i in 0..4 {
        (sums[i], differences[i]) = (simd.add(x[i], x[7 - i]), simd.sub(x[i], x[7 - i]));
    }
    let (outer, inner) = (simd.add(sums[0], sums[3]), simd.add(sums[1], sums[2]));
    let turn = [simd.sub(sums[0], sums[3]), simd.sub(sums[1], sums[2])];
    [
        weigh(simd, [simd.add(outer, inner)], [c4]),
        weigh(simd, differences, [c1, c3, c5, c7]),
        weigh(simd, turn, [c2, c6]),
        weigh(simd, differences, [c3, -c7, -c1, -c5]),
        weigh(simd, [simd.sub(outer, inner)], [c4]),
        weigh(simd, differences, [c5, -c1, c7, c3]),
        weigh(simd, turn, [c6, -c2]),
        weigh(simd, differences, [c7, -c5, c3, -c1]),
    ]
}

#[inline(always)]
fn weigh<S: Simd, const N: usize>(
    simd: S,
    vectors: [S::Vector; N],
    weights: [i16; N],
) -> S::Vector {
    let mut sum = simd.splat(0);
    for i in 0..N {
        sum = simd.add(sum, simd.mul_fraction(vectors[i], simd.splat(weights[i])));
    }
    sum
}
