//! What a frame says before its first macroblock.

use super::bits::Bits;
use super::tables::{AC_STEPS, DC_STEPS, DEFAULT_TOKENS, KEEPS_TOKENS, TokenProbabilities};
use crate::image::Size;

pub struct Header<'a> {
    pub size: Size,
    /// The strongest level of the loop filter in any macroblock, or a little more.
    pub filter_level: i32,
    /// The rest of the first partition, which holds each macroblock's modes.
    pub modes: Bits<'a>,
    /// The coefficients. Rows of macroblocks take turns among these.
    pub partitions: Vec<Bits<'a>>,
    /// The probabilities of a macroblock's segment, unless all are in the first.
    pub segment_tree: Option<[u8; 3]>,
    pub steps: [Steps; 4],
    pub tokens: TokenProbabilities,
    /// The probability that a macroblock has coefficients, unless all have.
    pub has_coefficients: Option<u8>,
}

/// A segment's steps of quantisation: for the first coefficient of a block, and for the others.
#[derive(Clone, Copy)]
pub struct Steps {
    pub luma: [i16; 2],
    /// For the block that holds the first coefficients of all 16 blocks of luma.
    pub means: [i16; 2],
    pub chroma: [i16; 2],
}

impl<'a> Header<'a> {
    /// `None` for anything but a sound key frame.
    pub fn parse(frame: &'a [u8]) -> Option<Self> {
        let &[a, b, c, 0x9D, 0x01, 0x2A, w0, w1, h0, h1] = frame.first_chunk()? else {
            return None;
        };
        let tag = u32::from_le_bytes([a, b, c, 0]);
        let (is_key, version, is_shown) = (tag & 1 == 0, tag >> 1 & 7, tag >> 4 & 1 == 1);
        (is_key && version <= 3 && is_shown).then_some(())?;
        let side = |bytes| u32::from(u16::from_le_bytes(bytes) & 0x3FFF);
        let first = 10..10 + (tag as usize >> 5);
        let bits = &mut Bits::new(frame, first.clone())?;
        let _colour_space_and_clamping = bits.number(2);
        let Segments { tree: segment_tree, quantizers, filter_levels, are_relative } =
            segments(bits);
        let (level, delta) = filter(bits);
        let own_level = filter_levels.into_iter().max()? + if are_relative { level } else { 0 };
        let filter_level = if level == 0 { 0 } else { own_level + delta };
        let partitions = partitions(frame, first.end, 1 << bits.number(2))?;
        let base = i32::from(bits.number(7)) * i32::from(are_relative);
        let deltas = [(); 5].map(|()| bits.optional(4));
        let steps = quantizers.map(|own| steps(own + base, deltas));
        let _keeps_probabilities = bits.flag();
        let mut tokens = DEFAULT_TOKENS;
        for (own, &keeps) in tokens.as_flattened_mut().iter_mut().zip(KEEPS_TOKENS.as_flattened()) {
            if bits.read(keeps) {
                *own = bits.number(8);
            }
        }
        let has_coefficients = bits.flag().then(|| bits.number(8));
        let (size, modes) = (Size::new(side([w0, w1]), side([h0, h1])), *bits);
        Some(Self {
            size,
            filter_level,
            modes,
            partitions,
            segment_tree,
            steps,
            tokens,
            has_coefficients,
        })
    }
}

#[derive(Default)]
struct Segments {
    tree: Option<[u8; 3]>,
    quantizers: [i32; 4],
    filter_levels: [i32; 4],
    /// Whether those are added to the frame's own.
    are_relative: bool,
}

fn segments(bits: &mut Bits<'_>) -> Segments {
    if !bits.flag() {
        return Segments { are_relative: true, ..Segments::default() };
    }
    let (has_tree, mut segments) = (bits.flag(), Segments::default());
    if bits.flag() {
        segments.are_relative = !bits.flag();
        segments.quantizers = [(); 4].map(|()| bits.optional(7));
        segments.filter_levels = [(); 4].map(|()| bits.optional(6));
    }
    let tree = has_tree.then(|| [(); 3].map(|()| if bits.flag() { bits.number(8) } else { 255 }));
    Segments { tree, ..segments }
}

/// The loop filter's level, and the most that a macroblock adds to it.
fn filter(bits: &mut Bits<'_>) -> (i32, i32) {
    let [_kind, level, _sharpness] = [1, 6, 3].map(|len| bits.number(len));
    let has_deltas = bits.flag() && bits.flag();
    let deltas = [(); 8].map(|()| if has_deltas { bits.optional(6) } else { 0 });
    (level.into(), deltas[0] + deltas[4].max(0))
}

/// The lengths of all but the last are listed at `start`.
fn partitions(frame: &[u8], start: usize, count: usize) -> Option<Vec<Bits<'_>>> {
    let mut at = start + 3 * (count - 1);
    let lens = frame.get(start..at)?.as_chunks().0.iter();
    let lens = lens.map(|&[a, b, c]| Some(u32::from_le_bytes([a, b, c, 0]) as usize));
    let partition = |len: Option<usize>| {
        let end = len.map_or(frame.len(), |len| at + len);
        Bits::new(frame, std::mem::replace(&mut at, end)..end)
    };
    lens.chain([None]).map(partition).collect()
}

fn steps(quantizer: i32, [luma_dc, means_dc, means_ac, chroma_dc, chroma_ac]: [i32; 5]) -> Steps {
    let step = |table: &[i16; 128], delta: i32| table[(quantizer + delta).clamp(0, 127) as usize];
    let means_ac = i32::from(step(&AC_STEPS, means_ac)) * 155 / 100;
    Steps {
        luma: [step(&DC_STEPS, luma_dc), step(&AC_STEPS, 0)],
        means: [2 * step(&DC_STEPS, means_dc), means_ac.max(8) as i16],
        chroma: [step(&DC_STEPS, chroma_dc).min(132), step(&AC_STEPS, chroma_ac)],
    }
}
