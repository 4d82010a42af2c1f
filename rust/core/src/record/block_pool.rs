//! Blocks that are used again, which spares the page faults of fresh memory.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use super::Block;
use crate::runtime::{WAITING_BYTES_PER_THREAD, lock};

#[derive(Clone, Default)]
pub struct BlockPool(Arc<Mutex<Vec<Block>>>);

/// A block that returns to its pool when any thread drops it.
pub struct LentBlock {
    block: Block,
    pool: BlockPool,
}

impl BlockPool {
    /// An empty block.
    pub fn lend(&self) -> LentBlock {
        LentBlock { block: lock(&self.0).pop().unwrap_or_default(), pool: self.clone() }
    }
}

impl Drop for LentBlock {
    fn drop(&mut self) {
        if self.block.byte_len() <= WAITING_BYTES_PER_THREAD {
            self.block.clear();
            lock(&self.pool.0).push(std::mem::take(&mut self.block));
        }
    }
}

impl Deref for LentBlock {
    type Target = Block;

    fn deref(&self) -> &Block {
        &self.block
    }
}

impl DerefMut for LentBlock {
    fn deref_mut(&mut self) -> &mut Block {
        &mut self.block
    }
}

impl AsRef<[u8]> for LentBlock {
    fn as_ref(&self) -> &[u8] {
        self.block.bytes()
    }
}
