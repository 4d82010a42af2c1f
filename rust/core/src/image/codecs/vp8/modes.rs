//! How each macroblock is predicted.

use super::bits::Bits;
use super::header::Header;
use super::tables::BLOCK_MODES;

/// The four modes that a whole macroblock can have come first.
pub const MEAN: u8 = 0;
pub const TRUE_MOTION: u8 = 1;
pub const VERTICAL: u8 = 2;
pub const HORIZONTAL: u8 = 3;

#[derive(Clone, Copy, Default)]
pub struct Modes {
    pub segment: u8,
    pub has_coefficients: bool,
    /// Whether each block of luma has a mode of its own. Otherwise all 16 are the macroblock's.
    pub is_split: bool,
    pub luma: [[u8; 4]; 4],
    pub chroma: u8,
}

/// Replaces the modes of the row above with those of the next row.
#[target_feature(enable = "bmi1,bmi2,lzcnt")]
pub fn read_row(header: &mut Header<'_>, row: &mut [Modes]) {
    let (mut bits, mut left) = (header.modes, [MEAN; 4]);
    for modes in row {
        if let Some([half, low, high]) = header.segment_tree {
            let is_high = bits.read(half);
            let is_odd = bits.read(if is_high { high } else { low });
            modes.segment = 2 * u8::from(is_high) + u8::from(is_odd);
        }
        modes.has_coefficients = match header.has_coefficients {
            Some(probability) => !bits.read(probability),
            None => true,
        };
        modes.is_split = !bits.read(145);
        if modes.is_split {
            read_blocks(&mut bits, &mut modes.luma, &mut left);
        } else {
            let is_second = bits.read(156);
            let (pair, probability) =
                if is_second { ([HORIZONTAL, TRUE_MOTION], 128) } else { ([MEAN, VERTICAL], 163) };
            left = [pair[usize::from(bits.read(probability))]; 4];
            modes.luma = [left; 4];
        }
        modes.chroma = match () {
            () if !bits.read(142) => MEAN,
            () if !bits.read(114) => VERTICAL,
            () if !bits.read(183) => HORIZONTAL,
            () => TRUE_MOTION,
        };
    }
    header.modes = bits;
}

#[inline(always)]
fn read_blocks(bits: &mut Bits<'_>, luma: &mut [[u8; 4]; 4], left: &mut [u8; 4]) {
    let mut above = luma[3];
    for (row, left) in luma.iter_mut().zip(left) {
        for above in &mut above {
            *left = read_block(bits, &BLOCK_MODES[usize::from(10 * *above + *left)]);
            *above = *left;
        }
        *row = above;
    }
}

/// The modes from 4 on are the six slanting directions.
#[inline(always)]
fn read_block(bits: &mut Bits<'_>, tree: &[u8; 9]) -> u8 {
    match () {
        () if !bits.read(tree[0]) => MEAN,
        () if !bits.read(tree[1]) => TRUE_MOTION,
        () if !bits.read(tree[2]) => VERTICAL,
        () if !bits.read(tree[3]) => match bits.read(tree[4]) {
            false => HORIZONTAL,
            true => 4 + u8::from(bits.read(tree[5])),
        },
        () if !bits.read(tree[6]) => 6,
        () if !bits.read(tree[7]) => 7,
        () => 8 + u8::from(bits.read(tree[8])),
    }
}
