//! The cache as a storage: each read comes from a block, which is downloaded first if it is missing.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Cache;
use super::block::{BLOCK_LEN, Block};
use super::folder::Turn;
use crate::runtime::Context;
use crate::storage::{IoProfile, Metadata, RangeRead, Storage, Upload, Visit};
use crate::{Error, Result};

/// One thread downloads no more than this at once. Each block takes memory and a descriptor.
const BYTES_AT_ONCE: usize = 16 << 20;
const BLOCKS_AT_ONCE: usize = 32;
/// A block that is there but cannot be read is looked for this often.
const MOST_LOOKS: usize = 4;

pub struct Cached {
    pub store: Arc<dyn Storage>,
    pub cache: Arc<Cache>,
}

/// The part of one read that lies in one block.
struct Piece<'a> {
    /// The read's place in its call.
    read: usize,
    /// Where it starts in the block.
    at: usize,
    into: &'a mut [u8],
}

/// A block with the pieces that are wanted of it.
struct Need<'a> {
    block: Block,
    path: &'a Path,
    pieces: Vec<Piece<'a>>,
    looks: usize,
}

/// Gives the content of each block. One of another length is not cached.
type Fetch<'f> = dyn Fn(&[(&Path, Block)]) -> Result<Vec<Vec<u8>>> + 'f;

impl Cached {
    /// Fills the pieces, and returns those of the blocks that the cache will not hold.
    fn serve<'a>(
        &self,
        mut pieces: Vec<(Block, &'a Path, Piece<'a>)>,
        fetch: &Fetch<'_>,
        context: &Context,
    ) -> Result<Vec<Need<'a>>> {
        let count = pieces.len();
        pieces.sort_by_key(|(block, ..)| *block);
        let mut needs = Vec::<Need>::new();
        for (block, path, piece) in pieces {
            match needs.last_mut() {
                Some(last) if last.block == block => last.pieces.push(piece),
                _ => needs.push(Need { block, path, pieces: vec![piece], looks: 0 }),
            }
        }
        let buffer = &mut Vec::new();
        let mut is_served = |Need { block, pieces, .. }: &mut Need| {
            self.cache.read(*block, |file| {
                pieces.iter_mut().try_for_each(|it| block.read(file, it.at, it.into, buffer))
            })
        };
        needs.retain_mut(|need| !is_served(need));
        self.cache.count_reads(count, needs.is_empty());

        let mut bypassed = Vec::new();
        while !needs.is_empty() {
            context.check()?;
            let (mut claimed, mut later, mut awaited, mut bytes) =
                (Vec::new(), Vec::new(), None, 0);
            while bytes < BYTES_AT_ONCE
                && claimed.len() < BLOCKS_AT_ONCE
                && let Some(mut need) = needs.pop()
            {
                match self.cache.turn(need.block) {
                    Turn::Download(claim) => {
                        bytes += need.block.len;
                        claimed.push((need, claim));
                    }
                    Turn::Wait(download) => {
                        awaited.get_or_insert(download);
                        later.push(need);
                    }
                    Turn::LookAgain if is_served(&mut need) => {}
                    Turn::LookAgain if need.looks < MOST_LOOKS => {
                        needs.push(Need { looks: need.looks + 1, ..need });
                    }
                    Turn::LookAgain | Turn::Bypass => bypassed.push(need),
                }
            }
            needs.splice(0..0, later);
            // Nobody waits while holding a claim, so two cannot wait for each other.
            if claimed.is_empty() {
                awaited.map_or(Ok(()), |download| download.wait(context))?;
                continue;
            }
            let blocks: Vec<_> = claimed.iter().map(|(need, _)| (need.path, need.block)).collect();
            for ((mut need, claim), content) in claimed.into_iter().zip(fetch(&blocks)?) {
                if content.len() != need.block.len {
                    bypassed.push(need);
                    continue;
                }
                self.cache.publish(claim, &content);
                for Piece { at, into, .. } in &mut need.pieces {
                    into.copy_from_slice(&content[*at..][..into.len()]);
                }
            }
        }
        Ok(bypassed)
    }

    /// Fills what the cache can of each read. Returns each read's number with a range of its object
    /// that is still to be read, in order.
    fn serve_ranges(
        &self,
        reads: &mut [RangeRead<'_>],
        context: &Context,
    ) -> Result<Vec<(usize, Range<u64>)>> {
        let (mut pieces, mut left) = (Vec::new(), Vec::new());
        for (read, RangeRead { path, offset, into }) in reads.iter_mut().enumerate() {
            let (mut offset, end, mut rest) = (*offset, *offset + into.len() as u64, &mut **into);
            let Some(object) = self.cache.object(path).filter(|it| offset < end && end <= it.size)
            else {
                left.push((read, offset..end));
                continue;
            };
            while offset < end {
                let (block, at) = (object.block_at(offset), (offset % BLOCK_LEN) as usize);
                let into;
                (into, rest) = rest.split_at_mut(rest.len().min(block.len - at));
                offset += into.len() as u64;
                pieces.push((block, *path, Piece { read, at, into }));
            }
        }
        let fetch = |blocks: &[(&Path, Block)]| {
            let mut contents: Vec<_> = blocks.iter().map(|(_, block)| vec![0; block.len]).collect();
            let mut reads: Vec<_> = (blocks.iter().zip(&mut contents))
                .map(|(&(path, block), into)| RangeRead { path, offset: block.start(), into })
                .collect();
            self.store.read_ranges(&mut reads, context)?;
            Ok(contents)
        };
        for Need { block, pieces, .. } in self.serve(pieces, &fetch, context)? {
            for Piece { read, at, into } in pieces {
                let start = block.start() + at as u64;
                left.push((read, start..start + into.len() as u64));
            }
        }
        // A read that crosses two missing blocks stays one request.
        left.sort_unstable_by_key(|(read, range)| (*read, range.start));
        left.dedup_by(|next, last| {
            let joins = (last.0, last.1.end) == (next.0, next.1.start);
            last.1.end = if joins { next.1.end } else { last.1.end };
            joins
        });
        Ok(left)
    }

    /// Fills the files that the cache can hold, and returns the numbers of the others.
    fn serve_files(
        &self,
        paths: &[&Path],
        into: &mut [Vec<u8>],
        context: &Context,
    ) -> Result<Vec<usize>> {
        let (mut pieces, mut left) = (Vec::new(), Vec::new());
        for (read, (&path, content)) in paths.iter().zip(into).enumerate() {
            let block = self.cache.object(path).filter(|it| it.size > 0).map(|it| it.whole());
            let mut fits =
                |len: usize| content.try_reserve(len.saturating_sub(content.len())).is_ok();
            let Some(block) = block.filter(|block| fits(block.len)) else {
                left.push(read);
                continue;
            };
            content.resize(block.len, 0);
            pieces.push((block, path, Piece { read, at: 0, into: content }));
        }
        // A file that has gone, or has another size by now, is left to a request of its own.
        let fetch = |blocks: &[(&Path, Block)]| {
            let paths: Vec<_> = blocks.iter().map(|&(path, _)| path).collect();
            let unless_gone = |read: Result<_>| match read {
                Err(error) if error.is_not_found() => Ok(Vec::new()),
                other => other,
            };
            self.store.read_each(&paths, context).into_iter().map(unless_gone).collect()
        };
        let bypassed = self.serve(pieces, &fetch, context)?;
        left.extend(bypassed.iter().flat_map(|need| &need.pieces).map(|piece| piece.read));
        Ok(left)
    }

    /// Tells the cache of each entry that `visit` gets.
    fn noting<'a>(
        &'a self,
        folder: &Path,
        visit: &'a mut Visit<'_>,
        context: &Context,
    ) -> Result<impl FnMut(PathBuf, Metadata) -> Result<()> + 'a> {
        let service = self.service(folder, context)?;
        Ok(move |path: PathBuf, found| {
            self.cache.note(&service, &path, found);
            visit(path, found)
        })
    }
}

impl Storage for Cached {
    fn profile(&self) -> IoProfile {
        self.store.profile()
    }

    fn service(&self, path: &Path, context: &Context) -> Result<String> {
        self.store.service(path, context)
    }

    fn is_warm(&self) -> bool {
        self.cache.is_warm()
    }

    fn discard(&self, path: &Path, range: Range<u64>) -> bool {
        let Some(object) = self.cache.object(path) else { return false };
        let starts = range.start - range.start % BLOCK_LEN..range.end.min(object.size);
        let blocks = starts.step_by(BLOCK_LEN as usize).map(|start| object.block_at(start));
        blocks.for_each(|block| self.cache.remove(block));
        true
    }

    fn stat(&self, path: &Path, context: &Context) -> Result<Metadata> {
        let found = self.store.stat(path, context)?;
        self.cache.note(&self.service(path, context)?, path, found);
        Ok(found)
    }

    fn list(&self, folder: &Path, visit: &mut Visit<'_>, context: &Context) -> Result<()> {
        self.store.list(folder, &mut self.noting(folder, visit, context)?, context)
    }

    fn list_all(&self, folder: &Path, visit: &mut Visit<'_>, context: &Context) -> Result<()> {
        self.store.list_all(folder, &mut self.noting(folder, visit, context)?, context)
    }

    fn read_ranges(&self, reads: &mut [RangeRead<'_>], context: &Context) -> Result<()> {
        let mut left = self.serve_ranges(reads, context)?.into_iter().peekable();
        let mut direct = Vec::new();
        for (number, RangeRead { path, offset, into }) in reads.iter_mut().enumerate() {
            let (mut reached, mut rest) = (*offset, &mut **into);
            while let Some((_, range)) = left.next_if(|(read, _)| *read == number) {
                let (_, tail) = rest.split_at_mut((range.start - reached) as usize);
                let into;
                (into, rest) = tail.split_at_mut((range.end - range.start) as usize);
                direct.push(RangeRead { path, offset: range.start, into });
                reached = range.end;
            }
        }
        if direct.is_empty() { Ok(()) } else { self.store.read_ranges(&mut direct, context) }
    }

    fn read_files(
        &self,
        paths: &[&Path],
        into: &mut [Vec<u8>],
        context: &Context,
    ) -> Vec<Result<()>> {
        let left = match self.serve_files(paths, into, context) {
            Ok(left) => left,
            // The store's own failure ends the caller's work, so the other errors are never seen.
            Err(error) => {
                let others = paths[1..].iter().map(|_| Err(Error::Cancelled));
                return [Err(error)].into_iter().chain(others).collect();
            }
        };
        let mut outcomes: Vec<_> = paths.iter().map(|_| Ok(())).collect();
        if !left.is_empty() {
            let paths: Vec<_> = left.iter().map(|&at| paths[at]).collect();
            for (at, read) in left.into_iter().zip(self.store.read_each(&paths, context)) {
                outcomes[at] = read.map(|content| into[at] = content);
            }
        }
        outcomes
    }

    fn put(&self, path: &Path, context: &Context) -> Result<Box<dyn Upload>> {
        self.store.put(path, context)
    }

    fn delete(&self, paths: &[&Path], context: &Context) -> Result<()> {
        self.store.delete(paths, context)
    }
}
