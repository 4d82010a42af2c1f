//! The seek points of a source's JPEGs, learnt as they are first cropped.
//!
//! They are kept by each file's content and never stored, so none can be stale.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crc_fast::CrcAlgorithm::Crc64Nvme;
use fastrec_jpeg::{SeekPoints, Seeking};

use crate::os::{PerProcess, address_space_left, memory_size};
use crate::runtime::lock;

/// What the table and the allocator spend on a file, at most.
const BYTES_PER_FILE: usize = 128;

/// What all the memories of this process hold.
static TOTAL: AtomicUsize = AtomicUsize::new(0);

/// Its clones share the points, which are freed with the last of them.
#[derive(Clone)]
pub struct SeekMemory {
    known: Arc<PerProcess<Mutex<Known>>>,
}

#[derive(Default)]
struct Known {
    /// The key is a file's length and checksum.
    points: HashMap<(usize, u64), SeekPoints>,
    bytes: usize,
}

impl Default for SeekMemory {
    fn default() -> Self {
        Self { known: Arc::new(PerProcess::new()) }
    }
}

impl SeekMemory {
    /// Calls `decode` with the file's points, or has it learn them while there is room.
    pub(super) fn with_points<T>(&self, file: &[u8], decode: impl FnOnce(Seeking<'_>) -> T) -> T {
        self.within(limit(), file, decode)
    }

    fn within<T>(&self, limit: usize, file: &[u8], decode: impl FnOnce(Seeking<'_>) -> T) -> T {
        let key = (file.len(), crc_fast::checksum(Crc64Nvme, file));
        let points = lock(self.known.get()).points.get(&key).cloned();
        if let Some(points) = points {
            return decode(Seeking::Use(&points));
        }
        // Points take under a 32nd of their file. None are dropped to make room, since every file
        // is read equally often.
        if TOTAL.load(Relaxed) + file.len() / 32 > limit {
            return decode(Seeking::Off);
        }
        let mut learnt = None;
        let decoded = decode(Seeking::Learn(&mut learnt));
        if let Some(points) = learnt {
            lock(self.known.get()).keep(key, points, limit);
        }
        decoded
    }
}

impl Known {
    fn keep(&mut self, key: (usize, u64), points: SeekPoints, limit: usize) {
        let bytes = points.bytes() + BYTES_PER_FILE;
        let add = |total: usize| Some(total + bytes).filter(|&total| total <= limit);
        if !self.points.contains_key(&key)
            && self.points.try_reserve(1).is_ok()
            && TOTAL.fetch_update(Relaxed, Relaxed, add).is_ok()
        {
            self.points.insert(key, points);
            self.bytes += bytes;
        }
    }
}

impl Drop for Known {
    fn drop(&mut self) {
        TOTAL.fetch_sub(self.bytes, Relaxed);
    }
}

/// A 64th of the memory, so that eight ranks on one machine take an eighth of it at most.
fn limit() -> usize {
    static LIMIT: AtomicUsize = AtomicUsize::new(0);
    if LIMIT.load(Relaxed) == 0 {
        let share = memory_size().min(address_space_left()) / 64;
        LIMIT.store(share.clamp(1, u32::MAX as usize), Relaxed);
    }
    LIMIT.load(Relaxed)
}

#[cfg(test)]
mod tests {
    use fastrec_jpeg::{Color, Decoder, Filter, Options, Rect, Target};

    use super::*;
    use crate::image::{Size, encode_jpeg, noise};

    /// What the memory asks a decoder to do with `file`.
    fn crop(memory: &SeekMemory, limit: usize, file: &[u8]) -> &'static str {
        memory.within(limit, file, |seeking| {
            let asked = match seeking {
                Seeking::Off => "off",
                Seeking::Learn(_) => "learn",
                Seeking::Use(_) => "use",
            };
            let bounds = Some(Rect { x: 0, y: 0, width: 256, height: 256 });
            let target = Target { region: None, bounds, width: 4, height: 4, out: &mut [0; 48] };
            let options =
                Options { filter: Filter::Area, antialias: true, exact: false, color: Color::Rgb };
            assert!(Decoder::default().decode_seeking(file, target, &options, seeking));
            asked
        })
    }

    /// It is one test because all memories share one total.
    #[test]
    fn points_belong_to_their_bytes_stay_within_the_limit_and_are_freed() {
        let mut file = Vec::new();
        encode_jpeg(&noise(3 << 16), Size::new(256, 256), 90, &mut file).unwrap();
        let variant = |last: u8| [&file[..], &[last]].concat();
        let (memory, limit) = (SeekMemory::default(), file.len() / 10);
        let asked = [0, 0, 1, 2, 3, 3, 1].map(|last| crop(&memory, limit, &variant(last)));
        assert_eq!(asked, ["learn", "use", "learn", "learn", "off", "off", "use"]);
        assert!(TOTAL.load(Relaxed) < 3 * file.len() * 3 / 100);
        drop(memory);
        assert_eq!(TOTAL.load(Relaxed), 0);
    }
}
