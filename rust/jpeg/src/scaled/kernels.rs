//! The vector loops of the scaled path, over row-major matrices of `i16`.

use std::iter::zip;

use crate::simd::{Simd, Strided, WIDTH};

/// Sets `out`, a whole number of vectors, to the weighted sum of the leading `rows`.
#[inline(always)]
pub fn combine<S: Simd>(
    simd: S,
    rows: &[i16],
    stride: usize,
    weights: &[[i16; 2]],
    out: &mut [i16],
) {
    let (groups, rest) = out.as_chunks_mut::<{ 4 * WIDTH }>();
    for (index, group) in groups.iter_mut().enumerate() {
        combine_group::<S, { 4 * WIDTH }>(simd, &rows[index * 4 * WIDTH..], stride, weights, group);
    }
    let rows = &rows[groups.len() * 4 * WIDTH..];
    match rest.len() / WIDTH {
        3 => combine_group::<S, { 3 * WIDTH }>(simd, rows, stride, weights, rest),
        2 => combine_group::<S, { 2 * WIDTH }>(simd, rows, stride, weights, rest),
        1 => combine_group::<S, WIDTH>(simd, rows, stride, weights, rest),
        _ => {}
    }
}

/// Sums `N` columns, up to four vectors, in registers.
#[inline(always)]
fn combine_group<S: Simd, const N: usize>(
    simd: S,
    rows: &[i16],
    stride: usize,
    weights: &[[i16; 2]],
    out: &mut [i16],
) {
    let rows = Strided::<_, N>::new(rows, stride, weights.len());
    let mut sums = [simd.splat(0); 4];
    for (index, weight) in weights.iter().enumerate() {
        let weight = simd.splat_pair(weight);
        for (sum, values) in zip(&mut sums, rows.get(index).as_chunks().0) {
            *sum = simd.add(*sum, simd.mul_fraction(simd.load(values), weight));
        }
    }
    for (sum, out) in zip(sums, out[..N].as_chunks_mut().0) {
        simd.store(sum, out);
    }
}

/// Transposes a matrix whose sides are whole numbers of vectors.
#[inline(always)]
pub fn transpose<S: Simd>(simd: S, matrix: &[i16], width: usize, out: &mut [i16]) {
    let height = matrix.len() / width;
    for top in (0..height).step_by(WIDTH) {
        for left in (0..width).step_by(8) {
            let rows = Strided::new(&matrix[top * width + left..], width, WIDTH);
            let mut columns = Strided::new_mut(&mut out[left * height + top..], height, 8);
            let mut tile = [simd.splat(0); 8];
            for (y, vector) in tile.iter_mut().enumerate() {
                *vector = simd.load_halves(rows.get(y), rows.get(y + 8));
            }
            for (x, vector) in simd.transpose_halves(tile).into_iter().enumerate() {
                simd.store(vector, columns.get_mut(x));
            }
        }
    }
}
