//! The vector loops of the scaled path, over row-major matrices of `i16`.

use std::iter::zip;

use crate::simd::{Simd, WIDTH, chunk, chunk_mut};

/// Sums accumulate in this many vectors at once.
const GROUP: usize = 4;

/// Sets `out`, a whole number of vectors, to the weighted sum of the leading `rows`.
#[inline(always)]
pub fn combine<S: Simd>(
    simd: S,
    rows: &[i16],
    stride: usize,
    weights: &[[i16; 2]],
    out: &mut [i16],
) {
    for (group, out) in out.as_chunks_mut().0.chunks_mut(GROUP).enumerate() {
        let rows = &rows[group * GROUP * WIDTH..];
        match out.len() {
            GROUP => combine_group::<S, GROUP>(simd, rows, stride, weights, out),
            3 => combine_group::<S, 3>(simd, rows, stride, weights, out),
            2 => combine_group::<S, 2>(simd, rows, stride, weights, out),
            _ => combine_group::<S, 1>(simd, rows, stride, weights, out),
        }
    }
}

#[inline(always)]
fn combine_group<S: Simd, const N: usize>(
    simd: S,
    rows: &[i16],
    stride: usize,
    weights: &[[i16; 2]],
    out: &mut [[i16; WIDTH]],
) {
    let mut sums = [simd.splat(0); N];
    for (index, weight) in weights.iter().enumerate() {
        let (row, weight) = (&rows[index * stride..][..N * WIDTH], simd.splat_pair(weight));
        for (sum, values) in zip(&mut sums, row.as_chunks().0) {
            *sum = simd.add(*sum, simd.mul_fraction(simd.load(values), weight));
        }
    }
    for (sum, out) in zip(sums, out) {
        simd.store(sum, out);
    }
}

/// Transposes a matrix whose sides are whole numbers of vectors.
#[inline(always)]
pub fn transpose<S: Simd>(simd: S, matrix: &[i16], width: usize, out: &mut [i16]) {
    let height = matrix.len() / width;
    for top in (0..height).step_by(WIDTH) {
        for left in (0..width).step_by(8) {
            let mut tile = [simd.splat(0); 8];
            for (y, vector) in tile.iter_mut().enumerate() {
                let at = (top + y) * width + left;
                *vector = simd.load_halves(chunk(matrix, at), chunk(matrix, at + 8 * width));
            }
            for (x, vector) in simd.transpose_halves(tile).into_iter().enumerate() {
                simd.store(vector, chunk_mut(out, (left + x) * height + top));
            }
        }
    }
}
