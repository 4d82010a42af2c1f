//! Opened archives as a storage, so that whatever lists or reads a folder does so inside them too.

use std::collections::BTreeSet;
use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::os::StoredPath;
use crate::runtime::Context;
use crate::source::folder::Listing;
use crate::source::image_source::{Access, ImageSource, LARGEST_FILE};
use crate::source::member::{Member, MemberForm};
use crate::source::members::Members;
use crate::source::room::Footprint;
use crate::source::{Column, Files};
use crate::storage::{IoProfile, Metadata, RangeRead, Storage, Upload, Visit};
use crate::{Error, Result};

/// The longest start of a zipped member that is unpacked to look at it.
const LONGEST_HEAD: u64 = 1 << 20;

pub struct Archives {
    pub(super) root: PathBuf,
    /// Sorted, and relative to the root. A folder's ends with a slash.
    pub(super) paths: Column,
    /// The member at each path; `None` for a folder.
    pub(super) keys: Vec<Option<usize>>,
    pub(super) members: Arc<Members>,
    /// The archives and members that could not be listed, with the cause.
    pub(super) damage: Vec<(PathBuf, String)>,
    /// The numbers of the archives that have such damage, and so may lack any member.
    pub(super) incomplete: BTreeSet<u32>,
    pub(super) has_zip: bool,
}

impl Archives {
    /// Turns a listing of this storage into one that reads its members by number.
    pub fn adopt(&self, listing: &mut Listing) -> Result<()> {
        let (listed, mut footprint) = (&listing.inputs.images, Footprint::default());
        let mut files = Files::new(self.members.clone(), &listed.root);
        for (row, file) in listed.iter().enumerate() {
            let key = self.find(&listed.root.join(file.path.to_native()));
            let fault = match key.as_ref().map(|&key| &self.members.members[key].form) {
                Ok(MemberForm::Unreadable(reason)) => Some(reason.to_string()),
                Ok(_) => None,
                Err(Error::Io { source, .. }) => Some(format!("unreadable: {source}")),
                Err(other) => Some(other.to_string()),
            };
            footprint.add_name(file.path.0.len() + fault.as_ref().map_or(0, String::len))?;
            listing.faults.extend(fault.map(|reason| (row, reason)));
            files.push(crate::source::File { key: key.map_or(u64::MAX, |key| key as u64), ..file });
        }
        listing.faults.sort_by_key(|fault| fault.0);
        listing.faults.dedup_by_key(|fault| fault.0);
        listing.unreadable.extend(self.damage()?);
        listing.inputs.images = files;
        Ok(())
    }

    pub(super) fn damage(&self) -> Result<Vec<(PathBuf, String)>> {
        let mut footprint = Footprint::default();
        let copy = |both @ (path, reason): &(PathBuf, String)| {
            footprint.add_name(path.as_os_str().len() + reason.len()).map(|()| both.clone())
        };
        self.damage.iter().map(copy).collect()
    }

    /// Gives `read` a member's content as it is unpacked, so that none of it is held for long.
    pub fn stream(
        &self,
        path: &Path,
        read: &mut dyn FnMut(&mut dyn Read) -> Result<()>,
        context: &Context,
    ) -> Result<()> {
        let member = &self.members.members[self.find(path)?];
        let damaged = |reason: String| Error::io(path, ErrorKind::InvalidData, reason);
        let container = &self.members.containers[member.container as usize];
        match &member.form {
            MemberForm::Unreadable(reason) => Err(damaged(reason.to_string())),
            MemberForm::Spooled => read(&mut self.members.spool.reader(member.offset, member.size)),
            form => {
                container.stream(member.offset, member.stored_len(None), context, |mut stored| {
                    match form {
                        MemberForm::Zipped { .. } => read(
                            &mut member
                                .unzipping(&mut stored)
                                .map_err(|reason| damaged(reason.into()))?,
                        ),
                        _ => read(stored),
                    }
                })
            }
        }
    }

    fn relative(&self, path: &Path) -> Result<Vec<u8>> {
        let inside = path.strip_prefix(&self.root).map_err(|_| self.missing(path))?;
        Ok(StoredPath::encode(&inside.components().collect::<PathBuf>()).into())
    }

    /// The rows from the first that is not before `start`, for as long as `belongs` holds.
    fn rows_from(&self, start: &[u8], belongs: impl Fn(&[u8]) -> bool) -> Range<usize> {
        let first = self.paths.partition_point(|path| path < start);
        first..self.paths.partition_point(|path| path < start || belongs(path))
    }

    fn rows_under(&self, folder: &Path) -> Result<(Range<usize>, usize)> {
        let mut lead = self.relative(folder)?;
        lead.extend((!lead.is_empty()).then_some(b'/'));
        Ok((self.rows_from(&lead, |path| path.starts_with(&lead)), lead.len()))
    }

    fn find(&self, path: &Path) -> Result<usize> {
        let name = self.relative(path)?;
        match self.keys[self.rows_from(&name, |other| other == name)] {
            [Some(key)] => Ok(key),
            [Some(_), _, ..] => Err(Error::io(
                path,
                ErrorKind::InvalidData,
                "two archives of one stem have a member of this name",
            )),
            _ => Err(self.missing(path)),
        }
    }

    fn missing(&self, path: &Path) -> Error {
        match self.damage.first() {
            Some((path, reason)) => Error::Image { path: path.clone(), reason: reason.clone() },
            None => Error::io(path, ErrorKind::NotFound, "No such member in the archive"),
        }
    }

    fn metadata(&self, key: Option<usize>) -> Metadata {
        let Some(key) = key else { return Metadata { is_folder: true, ..Metadata::default() } };
        let file = self.members.file(key, b"");
        Metadata {
            size: file.size,
            modified: file.modified,
            identity: file.key,
            ..Metadata::default()
        }
    }

    /// The member to read for a range, and how many of the bytes read come before the range.
    fn slice(&self, read: &RangeRead<'_>) -> Result<(Member, usize)> {
        let member = self.members.members[self.find(read.path)?].clone();
        let len = read.into.len() as u64;
        match member.form {
            _ if read.offset + len > member.size => {
                Err(Error::io(read.path, ErrorKind::UnexpectedEof, "The member ends early"))
            }
            MemberForm::Zipped { .. } if read.offset + len > LONGEST_HEAD => Err(Error::io(
                read.path,
                ErrorKind::Unsupported,
                "an archive or a table inside a zip cannot be read in place; unpack the zip",
            )),
            MemberForm::Zipped { .. } => Ok((member, read.offset as usize)),
            _ => Ok((Member { offset: member.offset + read.offset, size: len, ..member }, 0)),
        }
    }
}

impl Storage for Archives {
    fn profile(&self) -> IoProfile {
        let high_latency = self.members.access() == Access::Batched;
        IoProfile { high_latency, fails_by_file: true, ..IoProfile::OBJECT_STORE }
    }

    fn stat(&self, path: &Path, _: &Context) -> Result<Metadata> {
        if !self.rows_under(path)?.0.is_empty() {
            return Ok(self.metadata(None));
        }
        Ok(self.metadata(Some(self.find(path)?)))
    }

    fn list(&self, folder: &Path, visit: &mut Visit<'_>, _: &Context) -> Result<()> {
        let ((rows, lead), mut last) = (self.rows_under(folder)?, &b""[..]);
        for row in rows {
            let rest = &self.paths.get(row)[lead..];
            let slash = memchr::memchr(b'/', rest);
            let name = &rest[..slash.unwrap_or(rest.len())];
            if std::mem::replace(&mut last, name) != name {
                let key = self.keys[row].filter(|_| slash.is_none());
                visit(folder.join(StoredPath(name).to_native()), self.metadata(key))?;
            }
        }
        Ok(())
    }

    /// As in an object store, a folder that has an entry of its own comes with a final slash.
    fn list_all(&self, folder: &Path, visit: &mut Visit<'_>, _: &Context) -> Result<()> {
        let (mut rows, lead) = self.rows_under(folder)?;
        rows.try_for_each(|row| {
            let name = StoredPath(&self.paths.get(row)[lead..]).to_native();
            visit(folder.join(name), self.metadata(self.keys[row]))
        })
    }

    fn read_ranges(&self, reads: &mut [RangeRead<'_>], context: &Context) -> Result<()> {
        let slices = reads.iter().map(|read| self.slice(read)).collect::<Result<Vec<_>>>()?;
        let ends =
            reads.iter().zip(&slices).map(|(read, (_, skip))| (skip + read.into.len()) as u64);
        let members: Vec<_> = slices.iter().map(|(member, _)| member).collect();
        let mut buffers = vec![Vec::new(); reads.len()];
        let outcomes = self.members.read_members(
            &members,
            ends.max(),
            &mut Vec::from_iter(&mut buffers),
            context,
        )?;
        for (at, outcome) in outcomes.into_iter().enumerate() {
            let RangeRead { path, into, .. } = &mut reads[at];
            outcome.map_err(|reason| Error::io(path, ErrorKind::InvalidData, reason))?;
            into.copy_from_slice(&buffers[at][slices[at].1..][..into.len()]);
        }
        Ok(())
    }

    fn read_files(
        &self,
        paths: &[&Path],
        into: &mut [Vec<u8>],
        context: &Context,
    ) -> Vec<Result<()>> {
        let find = |path: &&Path| match &self.members.members[self.find(path)?] {
            Member { size: LARGEST_FILE.., .. } => {
                Err(Error::io(path, ErrorKind::FileTooLarge, "The member is too large"))
            }
            member => Ok(member),
        };
        let found: Vec<_> = paths.iter().map(find).collect();
        let absent = Member::unreadable(0, "");
        let members: Vec<_> = found.iter().map(|it| *it.as_ref().unwrap_or(&&absent)).collect();
        match self.members.read_members(&members, None, &mut Vec::from_iter(into), context) {
            Ok(outcomes) => (found.into_iter().zip(outcomes).zip(paths))
                .map(|((found, outcome), path)| {
                    found.and(
                        outcome.map_err(|reason| Error::io(path, ErrorKind::InvalidData, reason)),
                    )
                })
                .collect(),
            // The first error ends the call, so the others are never seen.
            Err(error) => [Err(error)]
                .into_iter()
                .chain(paths[1..].iter().map(|_| Err(Error::Cancelled)))
                .collect(),
        }
    }

    fn put(&self, path: &Path, _: &Context) -> Result<Box<dyn Upload>> {
        Err(read_only(path))
    }

    fn delete(&self, _: &[&Path], _: &Context) -> Result<()> {
        Err(read_only(&self.root))
    }
}

fn read_only(path: &Path) -> Error {
    Error::io(path, ErrorKind::ReadOnlyFilesystem, "fastrec does not write into archives")
}
