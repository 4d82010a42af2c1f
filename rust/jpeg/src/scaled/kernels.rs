//! The vector loops of the scaled path, over row-major matrices of `i16`.

use std::iter::zip;

use crate::simd::{Broad, Strided, chunk};

/// Sets `out`, a whole number of vectors, to the weighted sum of the leading `rows`.
#[inline(always)]
pub fn combine<B: Broad>(
    simd: B,
    rows: &[i16],
    stride: usize,
    weights: &[[i16; 2]],
    out: &mut [i16],
) {
    let mut done = 0;
    while out.len() - done >= 4 * B::WIDTH {
        combine_group::<B, 4>(simd, &rows[done..], stride, weights, &mut out[done..]);
        done += 4 * B::WIDTH;
    }
    let (rows, rest) = (&rows[done..], &mut out[done..]);
    match rest.len() / B::WIDTH {
        3 => combine_group::<B, 3>(simd, rows, stride, weights, rest),
        2 => combine_group::<B, 2>(simd, rows, stride, weights, rest),
        1 => combine_group::<B, 1>(simd, rows, stride, weights, rest),
        _ => {}
    }
}

/// Sums the columns of `N` vectors in registers.
#[inline(always)]
fn combine_group<B: Broad, const N: usize>(
    simd: B,
    rows: &[i16],
    stride: usize,
    weights: &[[i16; 2]],
    out: &mut [i16],
) {
    let rows = Strided::new(rows, N * B::WIDTH, stride, weights.len());
    let mut sums = [simd.splat(0); N];
    for (index, weight) in weights.iter().enumerate() {
        let weight = simd.splat_pair(weight);
        for (sum, values) in zip(&mut sums, rows.get(index).chunks_exact(B::WIDTH)) {
            *sum = simd.add(*sum, simd.mul_fraction(simd.read(values), weight));
        }
    }
    for (sum, out) in zip(sums, out[..N * B::WIDTH].chunks_exact_mut(B::WIDTH)) {
        simd.write(sum, out);
    }
}

/// Transposes a matrix whose sides are whole numbers of vectors.
#[inline(always)]
pub fn transpose<B: Broad>(simd: B, matrix: &[i16], width: usize, out: &mut [i16]) {
    let height = matrix.len() / width;
    for top in (0..height).step_by(B::WIDTH) {
        for left in (0..width).step_by(8) {
            let rows = Strided::new(&matrix[top * width + left..], 8, width, B::WIDTH);
            let mut columns =
                Strided::new_mut(&mut out[left * height + top..], B::WIDTH, height, 8);
            let mut tile = [simd.splat(0); 8];
            for (y, vector) in tile.iter_mut().enumerate() {
                *vector = simd.read_eights(
                    #[inline(always)]
                    |group| chunk(rows.get(y + 8 * group), 0),
                );
            }
            for (x, vector) in simd.transpose_eights(tile).into_iter().enumerate() {
                simd.write(vector, columns.get_mut(x));
            }
        }
    }
}
