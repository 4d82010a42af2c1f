//! Whether a JPEG's scans add up to its image, judged from their markers alone.

use super::jpeg_markers::Frame;

pub struct Coverage<'a> {
    frame: Frame<'a>,
    /// The coding units between restart markers in the coming scans, or 0 for no markers.
    pub restart_interval: u16,
    /// For each component, a bit for each coefficient: begun, and finished to its last bit.
    begun: [u64; 4],
    finished: [u64; 4],
    lacks_restarts: bool,
}

impl<'a> Coverage<'a> {
    pub fn new(frame: Frame<'a>) -> Self {
        Self { frame, restart_interval: 0, begun: [0; 4], finished: [0; 4], lacks_restarts: false }
    }

    /// Returns the scan's data without the restart markers that follow its last interval.
    pub fn add_scan<'d>(&mut self, header: &[u8], data: &'d [u8]) -> &'d [u8] {
        let [_, ref selectors @ .., first, last, bits] = *header else { return data };
        let is_member = |&index: &usize| {
            selectors.iter().step_by(2).any(|&id| id == self.frame.components[index][0])
        };
        let members: Vec<_> = self.components().filter(is_member).collect();
        let is_progressive = self.frame.is_progressive();
        let band = (u64::MAX << first.min(63)) & (u64::MAX >> (63 - last.min(63)));
        let band = if is_progressive { band } else { u64::MAX };
        for &index in &members {
            self.begun[index] |= band;
            if !is_progressive || bits & 15 == 0 {
                self.finished[index] |= band;
            }
        }
        if self.frame.is_lossless() {
            return data;
        }
        let intervals = match usize::from(self.restart_interval) {
            0 => 1,
            interval => self.units(&members).div_ceil(interval).max(1),
        };
        let is_restart = |&at: &usize| matches!(data.get(at + 1), Some(0xd0..=0xd7));
        let mut restarts = memchr::memchr_iter(0xff, data).filter(is_restart);
        self.lacks_restarts |= restarts.by_ref().take(intervals - 1).count() < intervals - 1;
        // Coded data after a spare marker is damage, which the decoder should meet.
        let is_bare =
            |&at: &usize| data[at..].iter().all(|byte| matches!(byte, 0xd0..=0xd7 | 0xff));
        &data[..restarts.next().filter(is_bare).unwrap_or(data.len())]
    }

    /// An encoder may stop refining early, but only its end marker shows that it meant to.
    pub fn is_enough(&self, has_end_marker: bool) -> bool {
        if self.lacks_restarts {
            false
        } else if has_end_marker {
            self.components().all(|index| self.begun[index] & 1 != 0)
        } else {
            // Any prefix of arithmetic-coded data decodes to something.
            !self.frame.is_arithmetic()
                && self.components().all(|index| self.finished[index] == u64::MAX)
        }
    }

    fn components(&self) -> std::ops::Range<usize> {
        0..self.frame.components.len().min(self.begun.len())
    }

    /// The coding units in a scan of these components. A scan of one has a unit for each block.
    fn units(&self, members: &[usize]) -> usize {
        let own = match *members {
            [index] => self.frame.sampling().nth(index),
            _ => None,
        };
        let along = |axis: usize, side: u16| {
            let most = self.frame.sampling().map(|factors| factors[axis]).fold(1, u8::max);
            let samples = usize::from(side) * own.map_or(1, |factors| factors[axis].into());
            samples.div_ceil(8 * usize::from(most))
        };
        along(0, self.frame.width) * along(1, self.frame.height)
    }
}
