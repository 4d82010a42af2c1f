//! Decoding a frame's macroblocks with AVX2.

use super::bits::Bits;
use super::header::{Header, Steps};
use super::modes::{self, Modes};
use super::prediction::Square;
use super::residuals::Residuals;
use super::tokens::{CHROMA, Coefficients, MEANS, Tokens};
use crate::image::planes::{Plane, Planes};
use crate::image::{Reason, Size};

/// For each of a macroblock's rows or columns of blocks, whether the last block had coefficients:
/// four of luma, two of each chroma, and the means.
type Contexts = [bool; 9];

/// In the order of the file, each block's lane, and its places in the contexts above and to the left.
const BLOCKS: [[u8; 3]; 25] = {
    let (mut blocks, mut lane) = ([[MEANS as u8, 8, 8]; 25], 0);
    while lane < MEANS as u8 {
        blocks[lane as usize + 1] = match lane < CHROMA as u8 {
            true => [lane, lane % 4, lane / 4],
            false => [lane, lane / 4 * 2 - 4 + lane % 2, lane / 2 - 4],
        };
        lane += 1;
    }
    blocks
};

/// Fills `planes` as libwebp does without its loop filter. `false` means that the frame is damaged.
#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt")]
pub fn decode(mut header: Header<'_>, planes: &mut Planes) -> Result<bool, Reason> {
    let [columns, rows] = [header.size.width, header.size.height].map(|side| side.div_ceil(16));
    for (plane, side) in planes.iter_mut().zip([16, 8, 8]) {
        // The margins hold what the first row and column are predicted from.
        plane.reset(Size::new(side * columns + 8, side * rows + 1), [1, 1])?;
        let stride = plane.stride();
        plane.data.iter_mut().step_by(stride).for_each(|left| *left = 129);
        plane.data[..stride].fill(127);
    }
    let machines = Vec::from_iter((0..4).map(|kind| Tokens::new(&header.tokens, kind)));
    let mut modes = vec![Modes::default(); columns as usize];
    let mut above = vec![Contexts::default(); columns as usize];
    for row in 0..rows as usize {
        modes::read_row(&mut header, &mut modes);
        let partition = row % header.partitions.len();
        let (mut bits, mut left) = (header.partitions[partition], Contexts::default());
        for (column, (modes, above)) in modes.iter().zip(&mut above).enumerate() {
            let mut coefficients = Coefficients::default();
            let has_any =
                read_blocks(&machines, &mut bits, modes, [above, &mut left], &mut coefficients);
            let (steps, coefficients) =
                (&header.steps[usize::from(modes.segment)], has_any.then_some(&coefficients));
            if reconstruct(steps, modes, coefficients, [column, row], planes).is_none() {
                return Ok(false);
            }
        }
        if bits.has_overrun() || header.modes.has_overrun() {
            return Ok(false);
        }
        header.partitions[partition] = bits;
        // The next row's last macroblock looks four samples past the edge.
        let last = 16 * (row + 1) * planes[0].stride() + 16 * columns as usize;
        let sample = planes[0].data[last];
        planes[0].data[last + 1..][..4].fill(sample);
    }
    Ok(true)
}

/// Returns whether any block has coefficients.
#[target_feature(enable = "bmi1,bmi2,lzcnt")]
fn read_blocks(
    machines: &[Tokens],
    bits: &mut Bits<'_>,
    modes: &Modes,
    [above, left]: [&mut Contexts; 2],
    coefficients: &mut Coefficients,
) -> bool {
    if !modes.has_coefficients {
        let count = if modes.is_split { 8 } else { 9 };
        above[..count].fill(false);
        left[..count].fill(false);
        return false;
    }
    let (mut own, mut has_any) = (*bits, false);
    for &[lane, x, y] in &BLOCKS[usize::from(modes.is_split)..] {
        let (lane, x, y) = (usize::from(lane), usize::from(x), usize::from(y));
        let (kind, first) = match lane {
            MEANS => (1, 0),
            CHROMA.. => (2, 0),
            _ if modes.is_split => (3, 0),
            _ => (0, 1),
        };
        let context = usize::from(above[x]) + usize::from(left[y]);
        let has = machines[kind].read(&mut own, first, context, coefficients, lane);
        (above[x], left[y], has_any) = (has, has, has_any | has);
    }
    *bits = own;
    has_any
}

#[target_feature(enable = "avx2")]
fn reconstruct(
    steps: &Steps,
    modes: &Modes,
    coefficients: Option<&Coefficients>,
    place: [usize; 2],
    [luma, blue, red]: &mut Planes,
) -> Option<()> {
    let has = place.map(|at| at > 0);
    let residuals = match coefficients {
        Some(coefficients) => Residuals::of_luma(coefficients, steps, !modes.is_split)?,
        None => Residuals::zero(),
    };
    match modes.is_split {
        true => square(luma, place, 16).fill_blocks(&modes.luma, &residuals),
        false => square(luma, place, 16).fill::<16>(modes.luma[0][0], has, &residuals, 0),
    }
    let residuals = match coefficients {
        Some(coefficients) => Residuals::of_chroma(coefficients, steps)?,
        None => Residuals::zero(),
    };
    square(blue, place, 8).fill::<8>(modes.chroma, has, &residuals, 0);
    square(red, place, 8).fill::<8>(modes.chroma, has, &residuals, 4);
    Some(())
}

fn square(plane: &mut Plane, [column, row]: [usize; 2], side: usize) -> Square<'_> {
    let stride = plane.stride();
    Square { samples: &mut plane.data[side * (row * stride + column)..], stride }
}
