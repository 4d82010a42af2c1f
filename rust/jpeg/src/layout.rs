//! What passes from an entropy decoder to a pixel stage: one *record* of coefficients for each
//! MCU (minimum coded unit), holding only the low frequencies that the output needs.

use std::ops::Range;

use crate::syntax::{Frame, ZIGZAG};

/// Values that follow the last record, so that a vector can be loaded at any coefficient.
pub const SLACK: usize = 8;

/// The values at the start of each record that are kept free while seek points are learnt.
pub const MARK_LEN: usize = 3;

/// Which coefficients and MCUs are wanted, and where in a record each coefficient goes.
pub struct Layout {
    pub components: Vec<ComponentLayout>,
    pub record_len: usize,
    /// The columns and rows of MCUs that are wanted.
    pub window: [Range<usize>; 2],
    /// The rows of MCUs to decode. Those below the window are decoded only to check them.
    pub rows: usize,
}

/// A component's blocks within a record, each a row-major matrix of quantised coefficients.
#[derive(Clone, Copy)]
pub struct ComponentLayout {
    /// Frequencies kept, from 0 to 8.
    pub kept: [usize; 2],
    offset: usize,
}

impl Layout {
    /// `kept` gives the frequencies of the leading components; the rest are dropped.
    pub fn new(frame: &Frame, kept: &[[usize; 2]], window: [Range<usize>; 2]) -> Self {
        let mut offset = 0;
        let mut components = Vec::new();
        for (index, component) in frame.components.iter().enumerate() {
            let part =
                ComponentLayout { kept: kept.get(index).copied().unwrap_or_default(), offset };
            offset = part.block(component.block_count());
            components.push(part);
        }
        Self { components, record_len: offset + 1, window, rows: frame.mcus[1] }
    }

    /// The same, with [`MARK_LEN`] free values at the start of each record.
    pub fn with_marks(mut self) -> Self {
        self.components.iter_mut().for_each(|part| part.offset += MARK_LEN);
        Self { record_len: self.record_len + MARK_LEN, ..self }
    }

    /// The MCUs that hold these pixels and the chroma samples that are interpolated into them.
    pub fn window_around(frame: &Frame, pixels: [Range<usize>; 2]) -> [Range<usize>; 2] {
        [0, 1].map(|axis| {
            let margin = frame.components.iter().any(|c| c.is_interpolated(axis)).into();
            let start = pixels[axis].start.saturating_sub(margin) / frame.mcu_size[axis];
            start..(pixels[axis].end + margin).div_ceil(frame.mcu_size[axis]).min(frame.mcus[axis])
        })
    }

    /// The slot that every unwanted coefficient is written to, so that storing needs no branch.
    pub fn dump(&self) -> usize {
        self.record_len - 1
    }

    /// The place in a record of each coefficient of a block, in coding order.
    pub fn slots(&self, component: usize, block: usize) -> [u16; 64] {
        let part = self.components[component];
        ZIGZAG.map(|place| {
            part.offset_of(place).map_or(self.dump(), |at| part.block(block) + at) as u16
        })
    }
}

impl ComponentLayout {
    /// Where a block starts in a record.
    #[inline(always)]
    pub fn block(self, index: usize) -> usize {
        self.offset + index * self.kept[0] * self.kept[1]
    }

    /// One bit for each kept coefficient, in coding order.
    pub fn mask(self) -> u64 {
        ZIGZAG
            .iter()
            .rfold(0, |mask, &place| mask << 1 | u64::from(self.offset_of(place).is_some()))
    }

    fn offset_of(self, place: u8) -> Option<usize> {
        let (across, down) = (usize::from(place % 8), usize::from(place / 8));
        (across < self.kept[0] && down < self.kept[1]).then_some(down * self.kept[0] + across)
    }
}

/// Consecutive MCUs of one row, inside the window.
pub struct Run<'a> {
    /// Counted from the window's corner.
    pub column: usize,
    pub row: usize,
    pub count: usize,
    /// `count` records and at least `SLACK` more values.
    pub records: &'a [i16],
}

/// Takes every MCU of the window once, in order.
pub type Sink<'a> = &'a mut dyn FnMut(Run<'_>);

/// Gives `sink` those records of `mcus` that lie in the window. MCUs are numbered row by row.
pub fn deliver(
    frame: &Frame,
    layout: &Layout,
    mcus: Range<usize>,
    records: &[i16],
    sink: Sink<'_>,
) {
    let [columns, rows] = &layout.window;
    let width = frame.mcus[0];
    for row in rows.start.max(mcus.start / width)..rows.end.min(mcus.end.div_ceil(width)) {
        let left = row * width + columns.start;
        let (start, end) = (mcus.start.max(left), mcus.end.min(left + columns.len()));
        if start < end {
            let records = &records[(start - mcus.start) * layout.record_len..];
            sink(Run { column: start - left, row: row - rows.start, count: end - start, records });
        }
    }
}
