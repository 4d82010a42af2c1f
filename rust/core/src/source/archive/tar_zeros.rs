//! Telling the zeros that end a tar from those that a disk or a download left in place of members.
//!
//! A tar ends with two blocks of zeros, and as many more as fill its last record. Tars that were
//! joined have such an end between them.

use std::ops::Range;

use super::tar_stream::BLOCK;

/// The blocks in a record: one where nothing pads, then tar's default, then the usual `tar -b`.
const BLOCKING_FACTORS: [u64; 9] = [1, 20, 64, 126, 128, 256, 512, 1024, 2048];
const MARKER_LEN: u64 = 2 * BLOCK;
const USUAL_RECORD_LEN: u64 = 20 * BLOCK;
const DISK_BLOCK: u64 = 4096;

/// Zeros where a member's header would begin.
pub struct Zeros {
    pub place: Range<u64>,
    /// Where the tar begins that they would end.
    pub tar_start: u64,
    /// The bytes of the member before them, with its headers.
    pub last_member_len: u64,
    /// That member's content ends in a block of zeros, so they may have begun inside it.
    pub reach_into_member: bool,
    /// They lie as such on a disk, and not in a compressed stream.
    pub are_on_disk: bool,
}

pub enum Verdict {
    End,
    /// They have the length of an end, but may as well be lost blocks.
    Doubtful,
    Damage,
}

impl Zeros {
    /// For zeros that more data follows.
    pub fn judge_within(&self) -> Verdict {
        let Range { start, end } = self.place;
        // Members that are small enough fill lost disk blocks exactly, and leave no other trace.
        let are_disk_blocks = self.are_on_disk
            && [start, end].iter().all(|edge| edge.is_multiple_of(DISK_BLOCK))
            && self.last_member_len <= end - start;
        match self.fill_a_record() {
            true if self.reach_into_member || are_disk_blocks => Verdict::Doubtful,
            true => Verdict::End,
            // An empty tar may lie between two others.
            false if (end - self.tar_start).is_multiple_of(USUAL_RECORD_LEN) => Verdict::Doubtful,
            false => Verdict::Damage,
        }
    }

    /// For zeros at the end of the file.
    pub fn judge_at_end(&self) -> Verdict {
        // Tools that edit a tar leave ends of odd lengths. After a join, though, such an end shows
        // that the join was none.
        let is_short = self.place.end - self.place.start < MARKER_LEN + USUAL_RECORD_LEN;
        let is_end = match self.fill_a_record() {
            true => is_short || !self.reach_into_member,
            false => is_short && self.tar_start == 0,
        };
        if is_end { Verdict::End } else { Verdict::Damage }
    }

    fn fill_a_record(&self) -> bool {
        let unpadded = self.place.start + MARKER_LEN - self.tar_start;
        let padded = |factor| self.tar_start + unpadded.next_multiple_of(factor * BLOCK);
        BLOCKING_FACTORS.map(padded).contains(&self.place.end)
    }
}
