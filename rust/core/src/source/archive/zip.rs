//! Listing a zip file from its central directory.

use std::collections::HashSet;
use std::io;

use super::entry::{Directory, Entry, symbolic_link};
use crate::Result;
use crate::runtime::Context;
use crate::source::container::{Container, ContainerReader};
use crate::source::member::{Member, MemberForm};
use crate::source::names::{check_name_len, is_clutter};
use crate::source::probe::{local_threads, map_chunks};
use crate::source::room::{Footprint, ensure_room_for};
use crate::source::zip_format::{CentralDirectory, CentralEntry, LOCAL_HEADER_LEN};
use crate::storage::RangeRead;

/// A local header has a name and an extra field after its fixed part.
const LONGEST_HEADER: u64 = LOCAL_HEADER_LEN as u64 + 2 * u16::MAX as u64;
const LONGEST_LINK: u64 = 4096;

/// Turns the names whose encoding a zip does not state into UTF-8. Zero bytes separate them. It is
/// also told whether they all come from Unix or macOS.
pub type DecodeNames<'a> = dyn Fn(&[u8], bool) -> Result<Vec<u8>> + Sync + 'a;

pub fn list(
    container: &Container,
    number: u32,
    decode: &DecodeNames<'_>,
    context: &Context,
) -> Result<Directory> {
    let mut reader = container.reader(64 << 10..=8 << 20, context);
    let found = read_directory(&mut reader, container.size, context)?;
    reader.finish()?;
    let mut found = match found {
        Ok(found) => found,
        Err(error) => {
            let reason = format!("the archive is cut short or damaged: {error}");
            return Ok(Directory::unusable(Vec::new(), reason));
        }
    };
    let mut misnamed = compare_names(container, &found, context)?.into_iter().peekable();
    decode_names(&mut found, decode)?;
    // A member ends where the next begins, so members that overlap fail rather than multiply.
    let mut starts: Vec<_> = found.iter().map(|it| it.offset).collect();
    starts.sort_unstable();
    let mut directory = Directory::default();
    for (at, entry) in found.into_iter().enumerate() {
        let next = starts.get(starts.partition_point(|&start| start <= entry.offset));
        let member =
            member_of(&entry, number, next.map_or(container.size, |&it| it.min(container.size)));
        let mut name = entry.name;
        // Windows PowerShell puts backslashes between folders.
        if !name.contains(&b'/') {
            name.iter_mut().filter(|byte| **byte == b'\\').for_each(|byte| *byte = b'/');
        }
        // A name that cannot be trusted must not make a class, so such a member is not listed.
        let fault = misnamed.next_if(|it| it.0 == at).map(|it| it.1);
        match fault.or(check_name_len(&name).err().map(String::from)) {
            Some(reason) => directory.report(&name, reason)?,
            None if name.ends_with(b"/") => directory.push(&name, Entry::Folder)?,
            None if entry.is_link => {
                directory.push(&name, read_link(container, &name, &member, context)?)?;
            }
            None => directory.push(&name, Entry::File(member))?,
        }
    }
    Ok(directory)
}

/// The inner error is the archive's own.
fn read_directory(
    reader: &mut ContainerReader<'_>,
    len: u64,
    context: &Context,
) -> Result<io::Result<Vec<CentralEntry>>> {
    let mut directory = match CentralDirectory::find(reader, len) {
        Ok(directory) => directory,
        Err(error) => return Ok(Err(error)),
    };
    let (mut found, mut footprint) = (Vec::new(), Footprint::default());
    loop {
        match directory.next_entry() {
            Ok(Some(entry)) => {
                footprint.add_name(entry.name.len())?;
                found.push(entry);
                context.advance(1);
            }
            end => return Ok(end.map(|_| found)),
        }
    }
}

fn member_of(entry: &CentralEntry, container: u32, end: u64) -> Member {
    let &CentralEntry { offset, size, packed_size, crc, name_sums, .. } = entry;
    if entry.is_encrypted {
        return Member::unreadable(
            container,
            "it is encrypted; unpack the archive with its password",
        );
    }
    let span = end.saturating_sub(offset).min(packed_size.saturating_add(LONGEST_HEADER));
    Member {
        container,
        offset,
        size,
        form: MemberForm::Zipped { span, packed_size, crc, name_sums },
    }
}

/// The entries that their local header names otherwise, in order.
///
/// Reading a member compares its names too, but a wrong name may keep it from being read. In an
/// object store each header costs a request, so there only the first of each kind is compared.
fn compare_names(
    container: &Container,
    found: &[CentralEntry],
    context: &Context,
) -> Result<Vec<(usize, String)>> {
    let Container { storage, path, size, .. } = container;
    let (is_remote, mut kinds) = (storage.profile().high_latency, HashSet::new());
    let is_chosen = |&at: &usize| !is_remote || kinds.insert(kind_of(&found[at].name));
    let chosen: Vec<_> = (0..found.len()).filter(is_chosen).collect();
    let compare = |range: std::ops::Range<usize>| {
        let entries = || chosen[range.clone()].iter().map(|&at| &found[at]);
        let blank = |entry: &CentralEntry| {
            // This has room for the name in any encoding, and for the usual extra fields.
            let len = LOCAL_HEADER_LEN + 4 * entry.name.len() + 128;
            vec![0; size.saturating_sub(entry.offset).min(len as u64) as usize]
        };
        ensure_room_for("the list of files", entries().map(|it| 4 * it.name.len()).sum())?;
        let mut headers: Vec<_> = entries().map(blank).collect();
        let reads = entries().zip(&mut headers).filter(|(_, header)| !header.is_empty());
        let reads = reads.map(|(entry, into)| RangeRead { path, offset: entry.offset, into });
        storage.read_ranges(&mut Vec::from_iter(reads), context)?;
        Ok(entries().zip(&headers).map(|(entry, it)| entry.name_sums.compare(it).err()).collect())
    };
    let (threads, mut misnamed) = (if is_remote { 2 } else { local_threads(context) }, Vec::new());
    map_chunks(chosen.len(), 256, threads, context, compare, |position, fault| {
        misnamed.extend(fault.map(|reason| (chosen[position], reason)));
    })?;
    Ok(misnamed)
}

/// What decides whether a file is read, and its class: its folder, its extension, and being hidden.
fn kind_of(name: &[u8]) -> (&[u8], Option<&[u8]>, bool) {
    let (folder, file) = name.split_at(memchr::memrchr2(b'/', b'\\', name).map_or(0, |at| at + 1));
    (folder, memchr::memrchr(b'.', file).map(|dot| &file[dot..]), is_clutter(file))
}

fn decode_names(found: &mut [CentralEntry], decode: &DecodeNames<'_>) -> Result<()> {
    let is_unstated = |entry: &&mut CentralEntry| !entry.is_unicode && !entry.name.is_ascii();
    let unstated: Vec<_> = found.iter_mut().filter(is_unstated).collect();
    if unstated.is_empty() {
        return Ok(());
    }
    let names =
        Vec::from_iter(unstated.iter().flat_map(|it| it.name.split(|&byte| byte == 0).next()));
    // A byte may become three, and both sides of the call hold the names before and after.
    ensure_room_for("the list of files", 12 * names.iter().map(|it| it.len()).sum::<usize>())?;
    let decoded = decode(&names.join(&0), unstated.iter().all(|entry| entry.is_from_unix))?;
    for (entry, name) in unstated.into_iter().zip(decoded.split(|&byte| byte == 0)) {
        entry.name = name.into();
    }
    Ok(())
}

/// A link's content is its target.
fn read_link(
    container: &Container,
    name: &[u8],
    member: &Member,
    context: &Context,
) -> Result<Entry> {
    let head = Some(LONGEST_LINK);
    let len = member.stored_len(head) as usize;
    let stored = container.storage.read_range(&container.path, member.offset, len, context)?;
    let mut target = Vec::new();
    Ok(member
        .unzip(&stored, head, &mut target)
        .map_or(Entry::Link(None), |()| symbolic_link(name, &target)))
}
