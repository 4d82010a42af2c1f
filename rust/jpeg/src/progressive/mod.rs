//! Progressive files. The scans that the output needs advance side by side, a row of MCUs at a
//! time, so the image's coefficients are never all in memory.

mod blocks;
mod reader;

use reader::ScanReader;

use crate::layout::{Layout, SLACK, Sink, deliver};
use crate::simd::{Simd, scratch};
use crate::syntax::{Jpeg, Scan, Stream, ZIGZAG};

/// Refining means decoding a whole band, so it is left out while the squared steps of a block's
/// kept coefficients sum to no more than this: about one level of a pixel, before filtering.
const FINE_ENOUGH: u64 = 768;

/// Which scans to decode.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// All of them, to check them.
    Everything,
    /// Those that affect a kept coefficient.
    Exact,
    /// Those that visibly affect a kept coefficient.
    Visible,
}

#[derive(Default)]
pub struct Progressive {
    streams: Vec<Stream>,
    records: Vec<i16>,
    nonzero: [Vec<u64>; 3],
}

impl Progressive {
    pub fn decode<S: Simd>(
        &mut self,
        simd: S,
        jpeg: &Jpeg<'_>,
        layout: &Layout,
        detail: Detail,
        sink: Sink<'_>,
    ) -> Option<()> {
        let frame = &jpeg.frame;
        let scans = choose_scans(jpeg, layout, detail);
        self.streams.resize_with(scans.len(), Stream::default);
        let mut readers = Vec::with_capacity(scans.len());
        for (scan, stream) in scans.into_iter().zip(&mut self.streams) {
            readers.push(ScanReader::new(simd, frame, layout, scan, stream)?);
        }

        let width = frame.mcus[0];
        let records = scratch(&mut self.records, width * layout.record_len + SLACK);
        for row in 0..layout.rows {
            records.fill(0);
            for (nonzero, component) in self.nonzero.iter_mut().zip(&frame.components) {
                nonzero.clear();
                nonzero.resize(width * component.block_count(), 0);
            }
            for reader in &mut readers {
                reader.decode_row(simd, row, records, &mut self.nonzero)?;
            }
            deliver(frame, layout, row * width..(row + 1) * width, records, sink);
        }
        Some(())
    }
}

/// A refinement can be read only knowing which coefficients of its band are already nonzero, so
/// choosing one chooses every earlier scan of that band.
fn choose_scans<'a>(jpeg: &'a Jpeg<'a>, layout: &Layout, detail: Detail) -> Vec<&'a Scan<'a>> {
    let mut prerequisites = [0; 3];
    let mut chosen = Vec::new();
    for scan in jpeg.scans.iter().rev() {
        let band = blocks::between(scan.first, scan.last);
        let is_needed = scan.members.iter().any(|member| {
            let quant = &jpeg.frame.components[member.component].quant;
            let kept = layout.components[member.component].mask();
            let step = |k: usize| u64::from(quant[usize::from(ZIGZAG[k])]) << (scan.low_bit + 1);
            let matters = match detail {
                Detail::Everything => true,
                _ if kept & band == 0 => false,
                Detail::Visible if scan.refines && scan.first > 0 => {
                    let steps = (1..64).filter(|k| kept >> k & 1 == 1).map(step);
                    steps.fold(0, |sum: u64, step| sum.saturating_add(step * step)) > FINE_ENOUGH
                }
                Detail::Exact | Detail::Visible => true,
            };
            matters || prerequisites[member.component] & band != 0
        });
        if is_needed {
            chosen.push(scan);
            for member in scan.members.iter().filter(|_| scan.refines) {
                prerequisites[member.component] |= band;
            }
        }
    }
    chosen.reverse();
    chosen
}
