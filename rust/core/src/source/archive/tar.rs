//! Listing a tar. A compressed one can only be read in order, so its files go to the spool.

use std::io::{self, BufReader, ErrorKind, Read};

use tar::{Archive, EntryType};

use super::compression::decompress;
use super::entry::{Directory, Entry, symbolic_link, tidy};
use super::tar_stream::{BLOCK, Bytes, Meter, TarStream};
use super::tar_zeros::{Verdict, Zeros};
use crate::runtime::Context;
use crate::source::container::Container;
use crate::source::image_source::LARGEST_FILE;
use crate::source::member::{Member, MemberForm};
use crate::source::names::check_name_len;
use crate::source::spool::Spool;
use crate::{Error, IoContext, Result};

/// No compressed stream that was merely cut ends in this many zeros, but by a rare chance.
const UNFINISHED_ZEROS: u64 = 1024;

pub fn list(
    container: &Container,
    number: u32,
    head: &[u8],
    spool: &Spool,
    context: &Context,
) -> Result<Directory> {
    let is_remote = container.storage.profile().high_latency;
    let block_lens = if is_remote { 8 << 20..=8 << 20 } else { 2048..=256 << 10 };
    let (mut reader, meter) = (container.reader(block_lens, context), &Meter::default());
    let bytes = match decompress(head, &mut reader).at(&container.shown)? {
        Ok(stream) => Bytes::Unpacked(BufReader::new(stream)),
        Err(plain) => Bytes::Plain(plain),
    };
    let mut lister = Lister {
        container,
        number,
        spool,
        meter,
        context,
        is_plain: matches!(bytes, Bytes::Plain(_)),
        buffer: vec![0; 256 << 10],
        directory: Directory::default(),
        current: Vec::new(),
        last_member_len: 0,
        follows_doubt: false,
    };
    let outcome = lister.read(TarStream { bytes, meter, context, origin: 0 });
    reader.finish()?;
    context.check()?;
    match outcome {
        Ok(()) => Ok(lister.directory),
        Err(Stop::Damage(error)) => lister.salvage(&error),
        Err(Stop::Failure(error)) => Err(error),
    }
}

/// `Some` for a member in one of the sparse forms of pax, with its own name if its header has another.
fn name_if_sparse(entry: &mut tar::Entry<'_, impl Read>) -> io::Result<Option<Vec<u8>>> {
    let mut found = None;
    for record in entry.pax_extensions()?.into_iter().flatten().flatten() {
        match record.key_bytes().strip_prefix(b"GNU.sparse.") {
            Some(b"name") if check_name_len(record.value_bytes()).is_ok() => {
                found = Some(record.value_bytes().into());
            }
            Some(_) => _ = found.get_or_insert_default(),
            None => {}
        }
    }
    Ok(found)
}

const SPARSE: &str = "it is a sparse member in the pax form, which fastrec does not read; unpack \
                      the archive, or pack it again without --sparse";
/// What zstd says of a stream that was made with `--long`.
const LONG_WINDOW: &str = "requires too much memory";

/// Why the listing ends early.
enum Stop {
    Damage(io::Error),
    /// An error that is not the archive's.
    Failure(Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Damage(error)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failure(error)
    }
}

struct Lister<'a> {
    container: &'a Container,
    number: u32,
    spool: &'a Spool,
    meter: &'a Meter,
    context: &'a Context,
    is_plain: bool,
    buffer: Vec<u8>,
    directory: Directory,
    /// The name of the member that is being read, if any.
    current: Vec<u8>,
    last_member_len: u64,
    /// The next member comes after zeros that may have been lost blocks.
    follows_doubt: bool,
}

impl Lister<'_> {
    /// Reading on past the end marker finds tars that were joined, and reaches the stream's checksum.
    fn read(&mut self, mut stream: TarStream<'_, '_>) -> Result<(), Stop> {
        loop {
            let tar_start = stream.origin;
            for entry in Archive::new(&mut stream).entries_with_seek()? {
                self.add(&mut entry?)?;
            }
            let has_more = stream.skip_zeros()?;
            let zeros = Zeros {
                place: self.meter.next_member.replace(stream.origin)..stream.origin,
                tar_start,
                last_member_len: self.last_member_len,
                reach_into_member: self
                    .last_block()?
                    .is_some_and(|it| it.iter().all(|&it| it == 0)),
                are_on_disk: self.is_plain,
            };
            let (start, len) = (zeros.place.start, zeros.place.end - zeros.place.start);
            let found = format!("it has {len} zero bytes at byte {start}");
            match if has_more { zeros.judge_within() } else { zeros.judge_at_end() } {
                Verdict::End if !has_more => return Ok(()),
                // The header of a long name has the length of an end without padding.
                Verdict::End => self.follows_doubt = len == 2 * BLOCK,
                Verdict::Doubtful => {
                    self.follows_doubt = true;
                    self.report(|place| {
                        format!("the archive is damaged{place}, unless two tars were joined there: {found}")
                    })?;
                }
                Verdict::Damage => {
                    return Err(
                        io::Error::other(format!("{found}, which are no end of a tar")).into()
                    );
                }
            }
        }
    }

    fn add(&mut self, entry: &mut tar::Entry<'_, impl Read>) -> Result<(), Stop> {
        let (kind, size, offset) =
            (entry.header().entry_type(), entry.size(), self.meter.position.get());
        let stored_size = if kind.is_gnu_sparse() { entry.header().entry_size()? } else { size };
        let end = offset.saturating_add(stored_size);
        let next =
            end.checked_next_multiple_of(BLOCK).ok_or(io::Error::from(ErrorKind::UnexpectedEof))?;
        self.last_member_len = next - self.meter.next_member.replace(next);
        if kind == EntryType::XGlobalHeader {
            return Ok(());
        }
        let (name, target) = self.names_of(entry)?;
        let sparse = name_if_sparse(entry)?;
        self.current = tidy(sparse.as_ref().filter(|it| !it.is_empty()).unwrap_or(&name));
        if self.is_plain && end > self.container.size {
            return Err(io::Error::from(ErrorKind::UnexpectedEof).into());
        }
        let container = self.number;
        let found = match kind {
            _ if kind.is_dir() || name.ends_with(b"/") => Entry::Folder,
            _ if sparse.is_some() => Entry::File(Member::unreadable(container, SPARSE)),
            EntryType::Link => Entry::Link(Some(tidy(&target))),
            EntryType::Symlink => symbolic_link(&self.current, &target),
            EntryType::Regular | EntryType::Continuous if self.is_plain => {
                Entry::File(Member { container, offset, size, form: MemberForm::Plain })
            }
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                Entry::File(self.copy_to_spool(entry, size)?)
            }
            _ => Entry::File(Member::unreadable(container, "unreadable: it is a pipe or a device")),
        };
        self.directory.push(&std::mem::take(&mut self.current), found)?;
        self.context.advance(1);
        Ok(())
    }

    /// A member's name and its link's target.
    ///
    /// A name that is long or not ASCII has a header of its own, which has no checksum of its
    /// content. Where that is lost, the library falls back on a name that is cut or has `?` in it.
    fn names_of(
        &mut self,
        entry: &mut tar::Entry<'_, impl Read>,
    ) -> io::Result<(Vec<u8>, Vec<u8>)> {
        let records = entry.pax_extensions()?.map(|records| records.map(|it| it.is_ok()).max());
        let (name, target) = (entry.path_bytes(), entry.link_name_bytes().unwrap_or_default());
        let is_fallback = name == entry.header().path_bytes()
            && (matches!(name.len(), 99 | 100) || name.contains(&b'?'));
        if records == Some(Some(false))
            || name.starts_with(b"\0")
            || std::mem::take(&mut self.follows_doubt) && is_fallback
        {
            return Err(io::Error::other("the name of a member is lost"));
        }
        check_name_len(&name)
            .and(check_name_len(&target))
            .map_err(|reason| io::Error::new(ErrorKind::FileTooLarge, reason))?;
        Ok((name.into(), target.into()))
    }

    fn copy_to_spool(&mut self, entry: &mut impl Read, size: u64) -> Result<Member, Stop> {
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
            self.spool.write_at(offset + start, &self.buffer[..len])?;
            self.context.check()?;
        }
        Ok(Member { container: self.number, offset, size, form: MemberForm::Spooled })
    }

    /// The members that can be trusted after `error`, and its report.
    fn salvage(mut self, error: &io::Error) -> Result<Directory> {
        let is_cut = error.kind() == ErrorKind::UnexpectedEof;
        let cause = match is_cut && !self.is_plain && self.ends_in_zeros()? {
            true => Some("it ends in zeros, as an unfinished download does".into()),
            false => (!is_cut).then(|| error.to_string()),
        };
        let (mut place, mut member) = (self.place(), self.current.clone());
        let reason = match cause {
            None => {
                // What a stream gives just before it breaks off may be wrong. Only a sound header
                // after a member shows that it came before that.
                if !self.is_plain && member.is_empty() && self.last_block()?.is_some() {
                    (place, member) = (" in or after this member".into(), self.directory.pop());
                }
                format!("the archive is cut short{place}")
            }
            Some(cause) => {
                let describe = |place: &str| match error.kind() {
                    ErrorKind::FileTooLarge => format!("the archive is refused{place}: {cause}"),
                    _ if cause.contains(LONG_WINDOW) => "the archive is compressed with a long \
                        window; unpack it to a tar with `zstd -d --long=31`"
                        .into(),
                    _ if place.is_empty() => "this is no archive, or its start is damaged".into(),
                    _ => format!("the archive is damaged{place}: {cause}"),
                };
                if self.is_plain {
                    return self.report(describe).map(|()| self.directory);
                }
                // The checksum covers the whole stream, so the damage may lie in any member before.
                return Ok(Directory::unusable(
                    member,
                    describe(&format!(", as was noticed{place}")),
                ));
            }
        };
        self.directory.report(&member, reason).map(|()| self.directory)
    }

    /// Notes damage after the last member, and gives that member up if zeros may have reached it.
    fn report(&mut self, describe: impl Fn(&str) -> String) -> Result<()> {
        if self.current.is_empty() && self.last_block()?.is_some_and(|it| it.ends_with(b"\0")) {
            let member = self.directory.pop();
            return self.directory.report(&member, describe(" in or after this member"));
        }
        self.directory.report(&self.current, describe(&self.place()))
    }

    fn place(&self) -> String {
        match self.directory.last() {
            _ if !self.current.is_empty() => " in this member".into(),
            Some((name, _)) => format!(" after the member {}", String::from_utf8_lossy(name)),
            None => String::new(),
        }
    }

    /// What the last member has in its last block, if it is a file with any content.
    fn last_block(&self) -> Result<Option<Vec<u8>>> {
        let Some((_, Entry::File(member @ Member { size: 1.., .. }))) = self.directory.last()
        else {
            return Ok(None);
        };
        let start = (member.size - 1) / BLOCK * BLOCK;
        let (offset, mut block) = (member.offset + start, vec![0; (member.size - start) as usize]);
        match member.form {
            MemberForm::Spooled => self.spool.read_at(offset, &mut block)?,
            _ => block = self.read_stored(offset, block.len() as u64)?,
        }
        Ok(Some(block))
    }

    fn ends_in_zeros(&self) -> Result<bool> {
        let Some(start) = self.container.size.checked_sub(UNFINISHED_ZEROS) else {
            return Ok(false);
        };
        Ok(self.read_stored(start, UNFINISHED_ZEROS)?.iter().all(|&byte| byte == 0))
    }

    fn read_stored(&self, offset: u64, len: u64) -> Result<Vec<u8>> {
        self.container.storage.read_range(&self.container.path, offset, len as usize, self.context)
    }
}
