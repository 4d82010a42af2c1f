//! One array that several threads fill, each its own rows.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::copy::copy_uncached;
use super::value::{Array, Form, Value};
use super::{Buffer, Pool};
use crate::Result;

#[derive(Debug)]
pub(super) struct Stack {
    pub row_form: Form,
    row_len: usize,
    claimed: Vec<AtomicBool>,
    /// Into `buffer`, which nothing touches until `into_array`.
    start: NonNull<u8>,
    buffer: Buffer,
}

// SAFETY: `start` points into memory that the stack owns, and that does not move with it.
unsafe impl Send for Stack {}
// SAFETY: shared access reaches that memory only through `claim`, which gives out each row once.
unsafe impl Sync for Stack {}

impl Stack {
    pub fn new(row_form: &Form, rows: usize, pool: Option<&Arc<Pool>>) -> Result<Self> {
        let row_len = row_form.bytes();
        let len = row_len.saturating_mul(rows);
        let mut buffer = pool.map_or_else(|| Buffer::zeroed(len), |pool| pool.take(len))?;
        let start = NonNull::from(&mut *buffer).cast();
        let claimed = (0..rows).map(|_| AtomicBool::new(false)).collect();
        Ok(Self { row_form: row_form.clone(), row_len, claimed, start, buffer })
    }

    /// The memory of `row`, with arbitrary content, unless it has been claimed before.
    #[expect(clippy::mut_from_ref, reason = "the flags make each borrow unique")]
    #[inline]
    pub fn claim(&self, row: usize) -> Option<&mut [u8]> {
        // SAFETY: `row` has a flag, so it lies within the buffer; rows do not overlap; and only one
        // caller ever finds its flag clear.
        (!self.claimed[row].swap(true, Relaxed)).then(|| unsafe {
            std::slice::from_raw_parts_mut(
                self.start.as_ptr().add(row * self.row_len),
                self.row_len,
            )
        })
    }

    pub fn is_claimed(&self, row: usize) -> bool {
        self.claimed[row].load(Relaxed)
    }

    pub fn is_full(&self) -> bool {
        self.claimed.iter().all(|claimed| claimed.load(Relaxed))
    }

    pub fn into_array(self) -> Array {
        Array { form: self.row_form.times(self.claimed.len()), data: self.buffer }
    }
}

/// Where one record's array is written: its row of a stack, or memory of its own.
pub(super) enum Slot<'a> {
    Row(&'a mut [u8]),
    Own(Array),
}

impl Slot<'_> {
    #[inline]
    pub fn bytes(&mut self) -> &mut [u8] {
        match self {
            Self::Row(row) => row,
            Self::Own(array) => &mut array.data,
        }
    }

    /// `bytes` has the slot's size.
    #[inline]
    pub fn fill(&mut self, bytes: &[u8]) {
        match self {
            Self::Row(row) => copy_uncached(bytes, row),
            Self::Own(array) => array.data.copy_from_slice(bytes),
        }
    }

    /// `Absent` for a row, which is in its place already.
    #[inline]
    pub fn into_value(self) -> Value {
        match self {
            Self::Row(_) => Value::Absent,
            Self::Own(array) => Value::Array(array),
        }
    }
}
