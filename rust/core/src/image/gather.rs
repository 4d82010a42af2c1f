//! Making an image of chosen rows and columns of another, as nearest-neighbour resizing does.

use std::iter::zip;

use bytemuck::Pod;

use super::Reason;

/// `pixels` has rows of `width`, and `out` gets one row of the `columns` for each of `rows`.
pub fn gather<T: Pod>(
    pixels: &[T],
    width: usize,
    columns: &[u32],
    rows: impl Iterator<Item = usize>,
    out: &mut [T],
) -> Result<(), Reason> {
    let rows =
        zip(rows.map(|y| &pixels[y * width..][..width]), out.chunks_exact_mut(columns.len()));
    if columns.windows(2).all(|pair| pair[0] + 1 == pair[1]) {
        rows.for_each(|(row, out)| out.copy_from_slice(&row[columns[0] as usize..][..out.len()]));
        return Ok(());
    }
    #[cfg(target_arch = "aarch64")]
    if let Some(shuffles) = neon::Shuffles::plan(columns, width, size_of::<T>())? {
        use bytemuck::{cast_slice, cast_slice_mut};
        rows.for_each(|(row, out)| shuffles.apply(cast_slice(row), cast_slice_mut(out)));
        return Ok(());
    }
    for (row, out) in rows {
        zip(out, columns).for_each(|(out, &x)| *out = row[x as usize]);
    }
    Ok(())
}

#[cfg(target_arch = "aarch64")]
mod neon {
    use std::arch::aarch64::*;

    use crate::image::{Reason, reserve};

    /// One instruction picks `STEP` bytes from among `SPAN`.
    const STEP: usize = 16;
    const SPAN: usize = 64;

    struct Shuffle {
        from: usize,
        to: usize,
        picks: [u8; STEP],
    }

    pub struct Shuffles(Vec<Shuffle>);

    impl Shuffles {
        /// Returns `None` for very short rows, and for columns more than about four apart.
        pub fn plan(
            columns: &[u32],
            width: usize,
            pixel_len: usize,
        ) -> Result<Option<Self>, Reason> {
            let (row_len, out_len) = (width * pixel_len, columns.len() * pixel_len);
            if !crate::vector::has_neon() || row_len < SPAN || out_len < STEP {
                return Ok(None);
            }
            let mut shuffles = Vec::new();
            reserve(&mut shuffles, out_len.div_ceil(STEP))?;
            // The last step overlaps the one before it, so that no bytes are left over.
            for to in (0..out_len).step_by(STEP).map(|to| to.min(out_len - STEP)) {
                let source =
                    |at: usize| columns[at / pixel_len] as usize * pixel_len + at % pixel_len;
                let sources: [usize; STEP] = std::array::from_fn(|at| source(to + at));
                let from = sources.into_iter().fold(row_len - SPAN, usize::min);
                if sources.iter().any(|&source| source >= from + SPAN) {
                    return Ok(None);
                }
                shuffles.push(Shuffle { from, to, picks: sources.map(|at| (at - from) as u8) });
            }
            Ok(Some(Self(shuffles)))
        }

        pub fn apply(&self, row: &[u8], out: &mut [u8]) {
            for Shuffle { from, to, picks } in &self.0 {
                let (span, out) = (&row[*from..][..SPAN], &mut out[*to..][..STEP]);
                // SAFETY: `plan` has seen that the CPU has NEON, and each access spans its slice.
                unsafe {
                    let picked = vqtbl4q_u8(vld1q_u8_x4(span.as_ptr()), vld1q_u8(picks.as_ptr()));
                    vst1q_u8(out.as_mut_ptr(), picked);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rng::Rng;

    fn check<T: Pod + PartialEq>(rng: &mut Rng) {
        let width = 1 + rng.below(150) as usize;
        let bytes: Vec<_> = (0..3 * width * size_of::<T>()).map(|_| rng.next_u64() as u8).collect();
        let pixels: Vec<T> =
            bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect();
        let step = if rng.chance(0.3) { 1.0 } else { rng.between([0.2, 6.0]) };
        let first = rng.below(width as u64) as f64;
        let centres = (0..).map(|at| (first + f64::from(at) * step) as u32);
        let mut columns: Vec<_> = centres.take_while(|&x| (x as usize) < width).collect();
        if rng.chance(0.5) {
            columns.reverse();
        }
        let mut out = vec![T::zeroed(); 2 * columns.len()];
        gather(&pixels, width, &columns, [2, 0].into_iter(), &mut out).unwrap();
        let places =
            [2, 0].iter().flat_map(|y| columns.iter().map(move |&x| y * width + x as usize));
        assert!(places.map(|at| pixels[at]).eq(out), "{columns:?} of {width}");
    }

    #[test]
    fn each_pixel_comes_from_its_row_and_column() {
        let mut rng = Rng::new(&[0]);
        for _ in 0..300 {
            check::<u8>(&mut rng);
            check::<u16>(&mut rng);
            check::<[u8; 3]>(&mut rng);
            check::<u32>(&mut rng);
        }
    }
}
