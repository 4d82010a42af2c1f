//! Listing a zip file from its central directory.

use std::io::{Read, Seek};

use zip::read::{Config, ZipFileEntry};
use zip::result::ZipResult;
use zip::unstable::read::ZipIterable;

use super::entry::{Directory, Entry, symbolic_link};
use crate::Result;
use crate::runtime::Context;
use crate::source::container::Container;
use crate::source::member::{Member, MemberForm};

/// A local header has 30 bytes, a name and an extra field.
const LONGEST_HEADER: u64 = 30 + 2 * u16::MAX as u64;
const LONGEST_LINK: u64 = 4096;

pub fn list(container: &Container, number: u32, context: &Context) -> Result<Directory> {
    let mut reader = container.reader(64 << 10..=8 << 20, context);
    let found = read_directory(&mut reader, number, context);
    reader.finish()?;
    let mut found = match found {
        Ok(found) => found,
        Err(error) => {
            let reason = format!("the archive is cut short or damaged: {error}");
            return Ok(Directory::unusable(Vec::new(), reason));
        }
    };
    // A member ends where the next begins, so members that overlap fail rather than multiply.
    let mut starts: Vec<_> = found.iter().map(|it| it.member.offset).collect();
    starts.sort_unstable();
    let mut directory = Directory::default();
    for Found { name, member, is_link } in &mut found {
        let next = starts.get(starts.partition_point(|&start| start <= member.offset));
        let end = next.map_or(container.size, |&next| next.min(container.size));
        if let MemberForm::Zipped { span, .. } = &mut member.form {
            *span = end.saturating_sub(member.offset).min(*span);
        }
        let entry = match is_link {
            _ if name.ends_with(b"/") => Entry::Folder,
            true => read_link(container, name, member, context)?,
            false => Entry::File(member.clone()),
        };
        directory.push(name, entry);
    }
    Ok(directory)
}

struct Found {
    name: Vec<u8>,
    member: Member,
    is_link: bool,
}

fn read_directory(
    reader: impl Read + Seek,
    container: u32,
    context: &Context,
) -> ZipResult<Vec<Found>> {
    let describe = |entry: ZipResult<ZipFileEntry<'_>>| {
        let entry = entry?;
        context.advance(1);
        let (packed_size, crc) = (entry.compressed_size(), entry.crc32());
        let form = MemberForm::Zipped {
            span: packed_size.saturating_add(LONGEST_HEADER),
            packed_size,
            crc,
        };
        let member = match entry.encrypted() {
            true => Member::unreadable(
                container,
                "it is encrypted; unpack the archive with its password",
            ),
            false => Member { container, offset: entry.header_start(), size: entry.size(), form },
        };
        // macOS writes UTF-8 without saying so. Any other name is in the format's code page, 437.
        let name = match std::str::from_utf8(entry.name_raw()) {
            Ok(name) => name.into(),
            Err(_) => entry.name().unwrap_or_else(|_| String::from_utf8_lossy(entry.name_raw())),
        };
        // Windows PowerShell puts backslashes between folders.
        let name = if name.contains('/') { name.into_owned() } else { name.replace('\\', "/") };
        Ok(Found { name: name.into(), member, is_link: entry.is_symlink() })
    };
    // `ZipArchive` would keep only the last of two members of one name.
    ZipIterable::try_new(reader, Config::default())?.files()?.map(describe).collect()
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
