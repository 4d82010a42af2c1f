//! The geometry of an image: its components and their grid of MCUs (minimum coded units).

use super::{nibbles, require};

/// The largest side that libjpeg, and so TensorFlow, accepts.
const MAX_SIDE: usize = 65_500;
const MAX_BLOCKS_PER_MCU: usize = 10;

/// Pairs here and throughout the crate are `[across, down]`.
pub struct Frame {
    pub progressive: bool,
    pub size: [usize; 2],
    /// Pixels in an MCU.
    pub mcu_size: [usize; 2],
    pub mcus: [usize; 2],
    /// Y, or Y, Cb and Cr.
    pub components: Vec<Component>,
}

pub struct Component {
    pub(super) id: u8,
    pub(super) quant_index: usize,
    /// Quantisation steps, row-major.
    pub quant: [u8; 64],
    /// Blocks in an MCU.
    pub blocks: [usize; 2],
    /// Pixels to a sample.
    pub subsampling: [usize; 2],
    /// Samples in the image.
    pub size: [usize; 2],
}

impl Frame {
    pub(super) fn parse(body: &[u8], progressive: bool) -> Option<Self> {
        let &[8, h0, h1, w0, w1, count @ (1 | 3), ref specs @ ..] = body else { return None };
        let size = [[w0, w1], [h0, h1]].map(|side| usize::from(u16::from_be_bytes(side)));
        require(size.iter().all(|side| (1..=MAX_SIDE).contains(side)))?;
        require(specs.len() == 3 * usize::from(count))?;

        let mut components: Vec<Component> = Vec::new();
        for &[id, sampling, quant_index] in specs.as_chunks().0 {
            let blocks: [usize; 2] = nibbles(sampling).into();
            require(blocks.iter().all(|n| (1..=4).contains(n)))?;
            require(components.iter().all(|other| other.id != id))?;
            // A lone component is coded block by block, whatever it declares.
            let blocks = if count == 1 { [1, 1] } else { blocks };
            let luma = components.first().map_or(blocks, |luma| luma.blocks);
            require((0..2).all(|axis| luma[axis].is_multiple_of(blocks[axis])))?;
            let subsampling = [0, 1].map(|axis| luma[axis] / blocks[axis]);
            components.push(Component {
                id,
                quant_index: quant_index.into(),
                quant: [0; 64],
                blocks,
                subsampling,
                size: [0, 1].map(|axis| size[axis].div_ceil(subsampling[axis])),
            });
        }
        require(
            components.iter().map(Component::block_count).sum::<usize>() <= MAX_BLOCKS_PER_MCU,
        )?;
        let mcu_size = components[0].blocks.map(|blocks| 8 * blocks);
        let mcus = [0, 1].map(|axis| size[axis].div_ceil(mcu_size[axis]));
        Some(Self { progressive, size, mcu_size, mcus, components })
    }

    pub fn mcu_count(&self) -> usize {
        self.mcus[0] * self.mcus[1]
    }
}

impl Component {
    pub fn block_count(&self) -> usize {
        self.blocks[0] * self.blocks[1]
    }

    /// Whether libjpeg interpolates between samples along `axis`, rather than repeating them.
    pub fn is_interpolated(&self, axis: usize) -> bool {
        let is_supported = match self.subsampling {
            [1, 2] => true,
            [2, 1 | 2] => self.size[0] > 2,
            _ => false,
        };
        is_supported && self.subsampling[axis] == 2
    }

    /// The sample that covers a pixel, which weighs three quarters, and the one that weighs a quarter.
    #[inline(always)]
    pub fn interpolation(&self, axis: usize, pixel: usize) -> (usize, usize) {
        let near = pixel / 2;
        let far = (near + pixel % 2 * 2).saturating_sub(1);
        (near, far.min(self.size[axis] - 1))
    }
}
