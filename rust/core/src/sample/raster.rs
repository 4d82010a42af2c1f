//! Filling shapes, with the pixels that pycocotools gives them.
//!
//! That library snaps a polygon's corners to a grid five times as fine as the pixels, and follows
//! each side from cell to cell. A pixel is inside if an odd number of sides cross its column's
//! middle above its own. Only those crossings are worked out here, and only within the image.
//!
//! Two crates draw the same pixels. `vernier-mask` takes memory in step with a side's length, however
//! far outside the image it leads, and `hotcoco` brings a whole evaluator with a pool of threads.

use std::ops::Range;

use crate::image::Size;

/// The cells of the grid along a pixel's side, and the last of them before the pixel's middle.
const CELLS: i64 = 5;
const BEFORE_MIDDLE: i64 = 2;

/// The pixels at which a column enters or leaves a shape, each with its row in the high half.
#[derive(Debug, Default)]
pub struct Edges(Vec<u64>);

impl Edges {
    pub fn of_polygon(corners: impl Iterator<Item = [f64; 2]>, size: Size) -> Self {
        let snap = |at: f64| (at.clamp(-1e12, 1e12) * CELLS as f64 + 0.5) as i64;
        let (corners, mut edges) =
            (Vec::from_iter(corners.map(|it| it.map(snap))), Self::default());
        for (at, &from) in corners.iter().enumerate() {
            edges.add_side(from, corners[(at + 1) % corners.len()], size);
        }
        edges
    }

    pub(super) fn push(&mut self, x: u32, y: u32) {
        self.0.push(u64::from(y) << 32 | u64::from(x));
    }

    fn add_side(&mut self, from: [i64; 2], to: [i64; 2], size: Size) {
        let is_steep = (to[1] - from[1]).abs() > (to[0] - from[0]).abs();
        // The side is followed along the axis on which it is longer, in the rising direction.
        let (along, across) = (usize::from(is_steep), usize::from(!is_steep));
        let (from, to) = if from[along] > to[along] { (to, from) } else { (from, to) };
        let len = to[along] - from[along];
        let slope = (to[across] - from[across]) as f64 / len as f64;
        let cell_at = |step: i64| (from[across] as f64 + slope * step as f64 + 0.5) as i64;
        let first_past = |cell: i64, side: u32| {
            (cell + CELLS - 1 - BEFORE_MIDDLE).div_euclid(CELLS).clamp(0, side.into())
        };
        let [left, right] = [from[0].min(to[0]), from[0].max(to[0])];
        for column in first_past(left, size.width)..first_past(right, size.width) {
            let middle = column * CELLS + BEFORE_MIDDLE;
            let cell = if is_steep {
                from[1] + last_step(len, |step| (cell_at(step) > middle) == (slope < 0.0))
            } else {
                cell_at(middle - from[0]).min(cell_at(middle - from[0] + 1))
            };
            self.push(column as u32, first_past(cell, size.height) as u32);
        }
    }

    /// Sets the shape's pixels to 1 in rows of `width`, within the columns that each row `shows`.
    pub fn fill(mut self, width: u32, shows: impl Fn(u32) -> Range<u32>, out: &mut [u8]) {
        self.0.sort_unstable();
        let columns = self.0.iter().map(|&edge| edge as u32);
        let (Some(left), Some(right)) = (columns.clone().min(), columns.max()) else { return };
        let mut is_inside = vec![0u8; (right + 1 - left) as usize];
        for pair in self.0.windows(2) {
            is_inside[(pair[0] as u32 - left) as usize] ^= 1;
            for y in (pair[0] >> 32) as u32..(pair[1] >> 32) as u32 {
                let Range { start, end } = shows(y);
                let (start, end) = (start.max(left) as usize, end.min(right + 1) as usize);
                if start < end {
                    let row = &mut out[y as usize * width as usize..][start..end];
                    let inside = &is_inside[start - left as usize..];
                    row.iter_mut().zip(inside).for_each(|(pixel, inside)| *pixel |= inside);
                }
            }
        }
    }
}

/// The last step below `len` that is still `is_before` something, as step 0 is.
fn last_step(len: i64, is_before: impl Fn(i64) -> bool) -> i64 {
    let (mut before, mut after) = (0, len);
    while after - before > 1 {
        let middle = before + (after - before) / 2;
        if is_before(middle) { before = middle } else { after = middle }
    }
    before
}
