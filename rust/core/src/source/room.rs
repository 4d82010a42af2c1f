//! Refusing a listing before it outgrows `ulimit -v`, where a failed allocation would abort.

use crate::os::address_space_left;
use crate::{Error, Result};

/// What is left free for small allocations, and for growth between two checks.
const MARGIN: usize = 16 << 20;
/// Less than this is not checked, so that small inputs cost no system call.
const STEP: usize = 512 << 10;
/// About what tables and lists spend on a row besides its text.
pub const ROW_LEN: usize = 128;

/// Fails unless `len` more bytes can be allocated for `what`.
pub fn ensure_room_for(what: &str, len: usize) -> Result<()> {
    match len < STEP || len.saturating_add(MARGIN) <= address_space_left() {
        true => Ok(()),
        false => Err(no_room_for(what, len)),
    }
}

/// Skipping cannot help, so this is no error of one file.
pub(super) fn no_room_for(what: &str, len: usize) -> Error {
    let megabytes = len.div_ceil(1_000_000);
    Error::Data(format!("there is not enough memory for {what}: it takes {megabytes} MB more"))
}

/// Counts the bytes of tables that grow with the input.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    len: usize,
    checked_len: usize,
}

impl Footprint {
    /// Call it before adding `len` bytes. It fails unless the tables can then still double their
    /// capacity and be copied, as sorting them or taking rows does.
    pub fn grow(&mut self, what: &str, len: usize) -> Result<()> {
        self.len = self.len.saturating_add(len);
        if self.len - self.checked_len < STEP {
            return Ok(());
        }
        self.checked_len = self.len;
        ensure_room_for(what, self.len.saturating_mul(3))
    }

    /// As [`Self::grow`], for one more file of a listing.
    pub fn add_name(&mut self, name_len: usize) -> Result<()> {
        self.grow("the list of files", name_len + ROW_LEN)
    }
}
