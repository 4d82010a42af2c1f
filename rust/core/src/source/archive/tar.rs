//! Listing a tar. A compressed one can only be read in order, so its files go to the spool.

use std::cell::Cell;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};

use tar::{Archive, Entries, EntryType};

use super::compression::decompress;
use super::entry::{Directory, Entry, symbolic_link, tidy};
use crate::runtime::Context;
use crate::source::container::Container;
use crate::source::image_source::LARGEST_FILE;
use crate::source::member::{Member, MemberForm};
use crate::source::spool::Spool;
use crate::{Error, IoContext, Result};

const BLOCK: u64 = 512;
/// The library holds a member's headers in memory, so their length needs a limit.
const MOST_BETWEEN_MEMBERS: u64 = 64 << 20;

pub fn list(
    container: &Container,
    number: u32,
    head: &[u8],
    spool: &Spool,
    context: &Context,
) -> Result<Directory> {
    let is_remote = container.storage.profile().high_latency;
    let block_lens = if is_remote { 8 << 20..=8 << 20 } else { 2048..=256 << 10 };
    let mut reader = container.reader(block_lens, context);
    let meter = Meter { position: Cell::new(0), limit: Cell::new(MOST_BETWEEN_MEMBERS) };
    let (directory, current, end, failure) = Default::default();
    let buffer = vec![0; 256 << 10];
    let mut lister =
        Lister { number, spool, meter: &meter, context, buffer, directory, current, end, failure };
    let (outcome, is_compressed) = match decompress(head, &mut reader).at(&container.shown)? {
        Ok(stream) => (lister.read(archive(stream, &meter).entries(), None), true),
        Err(plain) => {
            (lister.read(archive(plain, &meter).entries_with_seek(), Some(container.size)), false)
        }
    };
    reader.finish()?;
    let Lister { mut directory, current, failure, .. } = lister;
    failure.map_or(Ok(()), Err)?;
    let Err(error) = outcome else { return Ok(directory) };
    let place = match directory.last_name() {
        _ if !current.is_empty() => " in this member".into(),
        Some(last) => format!(" after the member {}", String::from_utf8_lossy(last)),
        None => String::new(),
    };
    if error.kind() == ErrorKind::UnexpectedEof {
        directory.damage = Some((current, format!("the archive is cut short{place}")));
    } else if is_compressed {
        // The checksum covers the whole stream, so the damage may lie in any member before.
        let reason = format!("the archive is damaged, as was noticed{place}: {error}");
        return Ok(Directory::unusable(current, reason));
    } else if place.is_empty() {
        directory.damage = Some((current, "this is no archive, or its start is damaged".into()));
    } else {
        directory.damage = Some((current, format!("the archive is damaged{place}")));
    }
    Ok(directory)
}

/// Reading on past the end marker finds tars that were joined, and reaches the stream's checksum.
fn archive<R: Read>(stream: R, meter: &Meter) -> Archive<Metered<'_, R>> {
    let mut archive = Archive::new(Metered { stream, meter });
    archive.set_ignore_zeros(true);
    archive
}

struct Lister<'a> {
    number: u32,
    spool: &'a Spool,
    meter: &'a Meter,
    context: &'a Context,
    buffer: Vec<u8>,
    directory: Directory,
    /// The name of the member that is being read, if any.
    current: Vec<u8>,
    /// Where the last member ends.
    end: u64,
    /// An error that is not the archive's.
    failure: Option<Error>,
}

impl Lister<'_> {
    /// `plain_len` is the length of an archive whose members can be read where they lie.
    fn read<R: Read>(
        &mut self,
        entries: io::Result<Entries<'_, R>>,
        plain_len: Option<u64>,
    ) -> io::Result<()> {
        for entry in entries? {
            let mut entry = entry?;
            self.current = tidy(&entry.path_bytes());
            let (offset, size) = (entry.raw_file_position(), entry.size());
            let kind = entry.header().entry_type();
            let stored_size =
                if kind.is_gnu_sparse() { entry.header().entry_size()? } else { size };
            self.end = offset.saturating_add(stored_size);
            // The headers of a sparse member go on past its offset, so the limit has some slack.
            self.meter.limit.set(self.end.saturating_add(MOST_BETWEEN_MEMBERS));
            if plain_len.is_some_and(|len| self.end > len) {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            let target = entry.link_name_bytes().unwrap_or_default().into_owned();
            let container = self.number;
            let found = match kind {
                EntryType::XGlobalHeader => None,
                _ if kind.is_dir() || entry.path_bytes().ends_with(b"/") => Some(Entry::Folder),
                EntryType::Link => Some(Entry::Link(Some(tidy(&target)))),
                EntryType::Symlink => Some(symbolic_link(&self.current, &target)),
                EntryType::Regular | EntryType::Continuous if plain_len.is_some() => {
                    Some(Entry::File(Member { container, offset, size, form: MemberForm::Plain }))
                }
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    Some(Entry::File(self.copy_to_spool(&mut entry, size)?))
                }
                _ => Some(Entry::File(Member::unreadable(
                    container,
                    "unreadable: it is a pipe or a device",
                ))),
            };
            let name = std::mem::take(&mut self.current);
            found.into_iter().for_each(|found| self.directory.push(&name, found));
            self.context.advance(1);
        }
        // Without the marker, the archive may have been cut between two members.
        match self.meter.position.get() >= self.end.next_multiple_of(BLOCK) + BLOCK {
            true => Ok(()),
            false => Err(ErrorKind::UnexpectedEof.into()),
        }
    }

    fn copy_to_spool(&mut self, entry: &mut impl Read, size: u64) -> io::Result<Member> {
        if size >= LARGEST_FILE {
            return Ok(Member::unreadable(
                self.number,
                format!("too large: the file has {size} bytes"),
            ));
        }
        let offset = self.spool.allot(size);
        for start in (0..size).step_by(self.buffer.len()) {
            let len = (size - start).min(self.buffer.len() as u64) as usize;
            entry.read_exact(&mut self.buffer[..len])?;
            let written = self.spool.write_at(offset + start, &self.buffer[..len]);
            self.failure = written.and_then(|()| self.context.check()).err();
            if self.failure.is_some() {
                return Err(ErrorKind::Other.into());
            }
        }
        Ok(Member { container: self.number, offset, size, form: MemberForm::Spooled })
    }
}

/// How far the tar has been read, and how far it may be read before the next member must begin.
struct Meter {
    position: Cell<u64>,
    limit: Cell<u64>,
}

struct Metered<'a, R> {
    stream: R,
    meter: &'a Meter,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let Meter { position, limit } = self.meter;
        if position.get() > limit.get() {
            return Err(io::Error::other("a member's header has no end"));
        }
        let len = self.stream.read(into)?;
        position.set(position.get() + len as u64);
        // The library would call an end within a block damage.
        if len == 0 && !into.is_empty() && position.get() % BLOCK != 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        Ok(len)
    }
}

impl<R: Seek> Seek for Metered<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.stream.seek(to).inspect(|&position| self.meter.position.set(position))
    }
}
