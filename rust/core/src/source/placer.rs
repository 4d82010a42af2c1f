//! Gives images that another library has decoded from a file places to be read from in any order.

use std::path::PathBuf;
use std::sync::Arc;

use memchr::memmem;

use super::spool::Spool;
use crate::Result;
use crate::runtime::Context;
use crate::storage::{Local, RangeRead, Storage};

/// Room for the page headers that lie among a batch's images.
const SLACK: usize = 32 << 10;
/// Room for what lies before each image.
const SLACK_FOR_EACH: usize = 8;
/// An image is looked for by this many of its first bytes, and then compared whole.
const HEAD_LEN: usize = 64;
/// A page's header may hold its least and greatest image twice each, and those may start alike.
const TRIES: usize = 5;

/// The part of a file on this machine that may hold the images as they are.
pub struct Haystack {
    pub path: PathBuf,
    pub start: u64,
    pub end: u64,
}

/// An uncompressed Parquet file holds its images whole, so they need no copy in the spool.
///
/// pyarrow does not say where a value lay. Each is looked for after the one before it, and the
/// first that is missing sends its batch and all later ones to the spool.
pub struct Placer {
    spool: Arc<Spool>,
    haystack: Option<Haystack>,
    window: Vec<u8>,
    /// Each image's offset, its size, and 1 if the offset is in the spool.
    pub rows: Vec<[i64; 3]>,
}

impl Placer {
    pub fn new(spool: Arc<Spool>, haystack: Option<Haystack>) -> Self {
        Self { spool, haystack, window: Vec::new(), rows: Vec::new() }
    }

    /// The next images lie in `data`, each from one of `edges` to the next.
    pub fn place(&mut self, data: &[u8], edges: &[usize]) -> Result<()> {
        let [first, .., last] = *edges else { return Ok(()) };
        let (images, placed) = (edges.windows(2).map(|it| &data[it[0]..it[1]]), self.rows.len());
        let window_len = last - first + SLACK + SLACK_FOR_EACH * edges.len();
        if !self.find_all(images, window_len)? {
            self.haystack = None;
            self.rows.truncate(placed);
            let offset = self.spool.append(&data[first..last])? as usize;
            let row = |it: &[usize]| [offset + it[0] - first, it[1] - it[0], 1].map(|n| n as i64);
            self.rows.extend(edges.windows(2).map(row));
        }
        Ok(())
    }

    fn find_all<'a>(&mut self, images: impl Iterator<Item = &'a [u8]>, len: usize) -> Result<bool> {
        let Some(Haystack { path, start, end }) = &mut self.haystack else { return Ok(false) };
        let len = end.saturating_sub(*start).min(len as u64) as usize;
        self.window.resize(self.window.len().max(len), 0);
        let read = RangeRead { path, offset: *start, into: &mut self.window[..len] };
        Local.read_ranges(&mut [read], Context::unwatched())?;
        let mut rest = &self.window[..len];
        for image in images {
            let Some(at) = find(image, rest) else { return Ok(false) };
            self.rows.push([(*start + at as u64) as i64, image.len() as i64, 0]);
            rest = &rest[at + image.len()..];
            *start += (at + image.len()) as u64;
        }
        Ok(true)
    }
}

/// It gives up early, so that a file of near misses cannot make the search quadratic.
fn find(image: &[u8], window: &[u8]) -> Option<usize> {
    let head = &image[..image.len().min(HEAD_LEN)];
    memmem::find_iter(window, head).take(TRIES).find(|&at| window[at..].starts_with(image))
}
