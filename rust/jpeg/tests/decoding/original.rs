//! Random images, as quantised coefficients, and random scan scripts.

use proptest::prelude::*;

use crate::writer::Scan;

/// Coefficients in coding order.
pub type Block = [i16; 64];

#[derive(Clone)]
pub struct Original {
    pub width: usize,
    pub height: usize,
    /// Luma blocks across and down an MCU.
    pub sampling: (usize, usize),
    /// The quantisation step of every coefficient.
    pub step: u8,
    /// By component, row-major over whole MCUs.
    pub blocks: Vec<Vec<Block>>,
}

impl std::fmt::Debug for Original {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { width, height, sampling, step, blocks } = self;
        write!(f, "{width}x{height}x{}, sampling {sampling:?}, step {step}", blocks.len())
    }
}

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % end
    }

    fn within(&mut self, limit: usize) -> i16 {
        self.below(2 * limit + 1) as i16 - limit as i16
    }
}

pub const USUAL_SAMPLINGS: &[(usize, usize)] = &[(1, 1), (2, 1), (1, 2), (2, 2)];
pub const ALL_SAMPLINGS: &[(usize, usize)] =
    &[(1, 1), (2, 1), (1, 2), (2, 2), (4, 1), (1, 4), (3, 1), (3, 2), (4, 2), (2, 4)];

/// The larger ones have enough bytes to be cut into pieces.
pub fn originals(samplings: &'static [(usize, usize)]) -> impl Strategy<Value = Original> {
    let side = || prop_oneof![1..20_usize, 20..260_usize, 150..260_usize];
    let sampling = prop::option::weighted(0.8, prop::sample::select(samplings));
    let step = prop::sample::select(&[1, 2, 3, 8, 20][..]);
    (side(), side(), sampling, step, any::<u64>()).prop_map(
        |(width, height, sampling, step, seed)| Original::new(width, height, sampling, step, seed),
    )
}

impl Original {
    /// Grey without a `sampling`. Few pixels are out of gamut, so the picture is nearly linear in
    /// its coefficients.
    pub fn new(
        width: usize,
        height: usize,
        sampling: Option<(usize, usize)>,
        step: u8,
        seed: u64,
    ) -> Self {
        let mut random = Random(seed);
        let mut original =
            Self { width, height, sampling: sampling.unwrap_or((1, 1)), step, blocks: Vec::new() };
        for component in 0..if sampling.is_some() { 3 } else { 1 } {
            let (across, down) = original.sampling_of(component);
            let contrast = if component == 0 { 400 } else { 150 } / usize::from(step);
            let block = |_| {
                let rarity = [1, 3, 30, 1000][random.below(4)];
                std::array::from_fn(|k| {
                    let is_present = k == 0 || random.below(rarity) == 0;
                    random.within(contrast / (1 + k) + 1) * i16::from(is_present)
                })
            };
            original.blocks.push(
                (0..original.mcus().0 * original.mcus().1 * across * down).map(block).collect(),
            );
        }
        original
    }

    pub fn sampling_of(&self, component: usize) -> (usize, usize) {
        if component == 0 { self.sampling } else { (1, 1) }
    }

    fn mcus(&self) -> (usize, usize) {
        (self.width.div_ceil(8 * self.sampling.0), self.height.div_ceil(8 * self.sampling.1))
    }

    /// The blocks of a scan in coding order, grouped into the units that restart intervals count.
    pub fn units(&self, components: &[usize]) -> Vec<Vec<(usize, &Block)>> {
        let grid = |(across, down): (usize, usize)| {
            (0..across * down).map(move |i| (i % across, i / across))
        };
        let block = |c: usize, x: usize, y: usize| {
            (c, &self.blocks[c][y * self.mcus().0 * self.sampling_of(c).0 + x])
        };
        if components == [0] {
            let blocks = (self.width.div_ceil(8), self.height.div_ceil(8));
            return grid(blocks).map(|(x, y)| vec![block(0, x, y)]).collect();
        }
        let mcu = |(column, row): (usize, usize)| {
            let blocks_of = |&c: &usize| {
                let (across, down) = self.sampling_of(c);
                grid((across, down))
                    .map(move |(x, y)| block(c, column * across + x, row * down + y))
            };
            components.iter().flat_map(blocks_of).collect()
        };
        grid(self.mcus()).map(mcu).collect()
    }

    /// A valid progressive script: any bands, any depths of refinement, any order.
    pub fn script(&self, seed: u64) -> Vec<Scan> {
        let mut random = Random(seed);
        let all: Vec<usize> = (0..self.blocks.len()).collect();
        let (mut script, mut waiting) = (Vec::new(), Vec::new());
        for components in all.chunks(1 + random.below(3)) {
            let low_bit = random.below(3) as u8;
            script.push(Scan {
                components: components.to_vec(),
                first: 0,
                last: 0,
                low_bit,
                refines: false,
            });
            waiting.extend(script.last().and_then(refinement));
        }
        for component in all {
            let (split, low_bit) = (1 + random.below(62), random.below(3) as u8);
            for (first, last) in [(1, split), (split + 1, 63)] {
                waiting.push(Scan {
                    components: vec![component],
                    first,
                    last,
                    low_bit,
                    refines: false,
                });
            }
        }
        while !waiting.is_empty() {
            let mut scan = waiting.swap_remove(random.below(waiting.len()));
            // As in libjpeg's script, one refinement may cover the bands of two earlier scans.
            let continues = |other: &Scan| {
                let is_same_pass =
                    other.components == scan.components && other.low_bit == scan.low_bit;
                is_same_pass
                    && scan.refines
                    && other.refines
                    && scan.first > 0
                    && other.first == scan.last + 1
            };
            if let Some(index) = waiting.iter().position(continues) {
                scan.last = waiting.swap_remove(index).last;
            }
            waiting.extend(refinement(&scan));
            script.push(scan);
        }
        script
    }
}

fn refinement(scan: &Scan) -> Option<Scan> {
    Some(Scan { low_bit: scan.low_bit.checked_sub(1)?, refines: true, ..scan.clone() })
}
