//! Memory that the caller provides for batches, such as the page-locked memory of PyTorch.

use std::any::Any;
use std::fmt::Debug;

/// Is asked by whichever thread begins an array, so that the array is written only once.
pub trait Lender: Debug + Send + Sync {
    /// With `None`, the array gets ordinary memory.
    fn lend(&self, len: usize) -> Option<Box<dyn Loan>>;
}

/// Bytes with arbitrary content, aligned for any element type. They do not move with the loan.
///
/// A loan is never used for a second array: only its lender knows when a device has read the first.
pub trait Loan: Any + Debug + Send + Sync {
    fn bytes(&self) -> &[u8];
    fn bytes_mut(&mut self) -> &mut [u8];
}
