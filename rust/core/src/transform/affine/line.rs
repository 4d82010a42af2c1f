//! Where one row of the output runs through the input, in Pillow's fixed point.

use std::iter::successors;
use std::ops::Range;

use super::matrix::Matrix;

/// The length of one pixel.
pub const ONE: i64 = 1 << 16;

/// The number of the pixel that a coordinate lies in.
#[inline]
pub fn pixel(at: i64) -> i64 {
    at >> ONE.ilog2()
}

/// Evenly spaced points `[x, y]`. The first may lie far outside any image, so it has more bits.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    start: [i128; 2],
    pub step: [i64; 2],
}

impl Line {
    /// The centres of the output's pixels from column `x` of row `y` on.
    pub fn of_row(matrix: &Matrix, x: u32, y: u32) -> Self {
        let fixed = |value: f64| ((value * ONE as f64 + 0.5).floor() as i64).max(-i64::MAX);
        let centre = matrix.map([0.5, 0.5]);
        let start = [0, 1].map(|axis| {
            let [across, down, _] = matrix.0[axis].map(|factor| i128::from(fixed(factor)));
            i128::from(fixed(centre[axis])) + across * i128::from(x) + down * i128::from(y)
        });
        Self { start, step: matrix.0.map(|row| fixed(row[0])) }
    }

    /// The same line in the mirror image of an input that is `width` wide.
    pub fn mirrored(self, width: i64) -> Self {
        let start = [i128::from(width - 1) - self.start[0], self.start[1]];
        Self { start, step: [-self.step[0], self.step[1]] }
    }

    /// The line from its point number `first` on.
    pub fn from(self, first: usize) -> Self {
        let start =
            [0, 1].map(|axis| self.start[axis] + i128::from(self.step[axis]) * first as i128);
        Self { start, ..self }
    }

    /// Which of the first `len` points are at least `low` and less than `high` on both axes.
    pub fn within(&self, low: [i64; 2], high: [i64; 2], len: usize) -> Range<usize> {
        let (mut first, mut end) = (0, len as i128);
        for axis in 0..2 {
            let (start, step) = (self.start[axis], i128::from(self.step[axis]));
            let (low, last) = (i128::from(low[axis]) - start, i128::from(high[axis]) - 1 - start);
            let (low, last) = if step < 0 { (-last, -low) } else { (low, last) };
            if step != 0 {
                first = first.max(-(-low).div_euclid(step.abs()));
                end = end.min(last.div_euclid(step.abs()) + 1);
            } else if low > 0 || last < 0 {
                return 0..0;
            }
        }
        if first < end { first as usize..end as usize } else { 0..0 }
    }

    #[inline]
    pub fn first(&self) -> [i64; 2] {
        [self.start[0] as i64, self.start[1] as i64]
    }

    /// Only the points that lie within an image are meaningful.
    #[inline]
    pub fn points(&self) -> impl Iterator<Item = [i64; 2]> + use<> {
        let [across, down] = self.step;
        successors(Some(self.first()), move |&[x, y]| {
            Some([x.wrapping_add(across), y.wrapping_add(down)])
        })
    }
}
