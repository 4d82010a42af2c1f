//! Images that are parts of larger files: of archives, of Parquet files, or of a copy for a worker.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Column;
use super::container::{Container, Reach};
use super::file_source::unreachable_from_worker;
use super::files::Files;
use super::image_source::{Access, File, ImageBuffer, ImageSource, Outcomes, Parcel};
use super::member::{Member, MemberForm};
use super::spool::Spool;
use crate::Result;
use crate::image::{Reason, try_set_len};
use crate::os::StoredPath;
use crate::runtime::Context;
use crate::storage::{Local, RangeRead, Storage, Upload};

pub const KIND: &str = "members";

/// A file's key is its position among `members`.
pub struct Members {
    /// They all lie in one storage.
    pub containers: Vec<Container>,
    pub spool: Arc<Spool>,
    /// Each member's name in its container.
    pub names: Column,
    pub members: Vec<Member>,
}

/// A container's reach, path, shown path, and the size and date that it must still have.
type PackedContainer = (Reach, Vec<u8>, Vec<u8>, Option<(u64, i64)>);
type Packed = (Vec<PackedContainer>, Column, Vec<Member>);

impl Members {
    /// The row for the member `key`, stored under `path`. It has the date of its container, since
    /// tools give members fixed or coarse dates.
    pub fn file<'a>(&self, key: usize, path: &'a [u8]) -> File<'a> {
        let Member { container, size, .. } = self.members[key];
        let modified = self.containers[container as usize].modified;
        File { path: StoredPath(path), size, modified, key: key as u64 }
    }

    pub fn location_of(&self, key: usize) -> PathBuf {
        let container = &self.containers[self.members[key].container as usize];
        container.shown.join(self.names.path(key))
    }

    /// Reads each member whole, or only its first `head` bytes.
    pub fn read_members(
        &self,
        members: &[&Member],
        head: Option<u64>,
        into: &mut [&mut Vec<u8>],
        context: &Context,
    ) -> Result<Outcomes> {
        let mut zipped = vec![Vec::new(); members.len()];
        let (mut outcomes, mut reads) = (Vec::new(), Vec::new());
        for ((member, plain), zipped) in members.iter().zip(into.iter_mut()).zip(&mut zipped) {
            let room = match &member.form {
                MemberForm::Unreadable(reason) => Err(Reason::from(&**reason)),
                MemberForm::Zipped { .. } => try_set_len(zipped, member.stored_len(head) as usize),
                _ => try_set_len(plain, member.stored_len(head) as usize),
            };
            outcomes.push(room.as_ref().map(drop).map_err(Clone::clone));
            let Some(into) = room.ok().filter(|room| !room.is_empty()) else { continue };
            let container = &self.containers[member.container as usize];
            if let MemberForm::Spooled = member.form {
                self.spool.read_at(member.offset, into)?;
                continue;
            }
            if container.reach == Reach::Local {
                container.check_unchanged(context)?;
            }
            reads.push(RangeRead { path: &container.path, offset: member.offset, into });
        }
        if !reads.is_empty() {
            self.containers[0].storage.read_ranges(&mut reads, context)?;
        }
        for (at, outcome) in outcomes.iter_mut().enumerate().filter(|(_, it)| it.is_ok()) {
            *outcome = members[at].unzip(&zipped[at], head, into[at]);
        }
        Ok(outcomes)
    }

    /// Opens what [`ImageSource::pack`] or [`copy_for_worker`] made.
    pub fn unpack(
        parcel: &Parcel,
        store: &Arc<dyn Storage>,
        destination: &Arc<dyn Storage>,
        context: &Context,
    ) -> Result<Self> {
        let (containers, names, members): Packed = parcel.open()?;
        let open = |(reach, path, shown, stamp): PackedContainer| {
            let storage = match reach {
                Reach::SourceStore => store.clone(),
                Reach::Destination => destination.clone(),
                Reach::Local | Reach::Never => Arc::new(Local),
            };
            let [path, shown] = [path, shown].map(|it| StoredPath(&it).to_native().into_owned());
            let (size, modified) = stamp.unwrap_or_default();
            let container = Container { storage, reach, path, shown, size, modified };
            match stamp.map_or(Ok(()), |_| container.check_unchanged(context)) {
                Err(error) if error.is_not_found() => Err(unreachable_from_worker(&container.path)),
                outcome => outcome.map(|()| container),
            }
        };
        let containers = containers.into_iter().map(open).collect::<Result<_>>()?;
        Ok(Self { containers, spool: Spool::new(None).into(), names, members })
    }
}

impl ImageSource for Members {
    fn access(&self) -> Access {
        self.containers.first().map_or(Access::Random, |it| Access::of(&*it.storage))
    }

    fn read(
        &self,
        files: &[File<'_>],
        into: &mut [ImageBuffer],
        context: &Context,
    ) -> Result<Outcomes> {
        let members: Vec<_> = files.iter().map(|file| &self.members[file.key as usize]).collect();
        for (member, content) in members.iter().zip(&mut *into) {
            content.shape =
                if let MemberForm::Pixels(shape) = member.form { Some(shape) } else { None };
        }
        let mut buffers: Vec<_> = into.iter_mut().map(|content| &mut content.bytes).collect();
        self.read_members(&members, None, &mut buffers, context)
    }

    fn identity(&self) -> Vec<u8> {
        self.containers.iter().flat_map(|it| StoredPath::encode(&it.path).into_owned()).collect()
    }

    fn pack(&self, files: &[File<'_>]) -> Option<Parcel> {
        let (mut packed, mut numbers) = (Packed::default(), BTreeMap::new());
        for key in files.iter().map(|file| file.key as usize) {
            let member = &self.members[key];
            let Container { reach, path, shown, size, modified, .. } =
                &self.containers[member.container as usize];
            if *reach == Reach::Never || matches!(member.form, MemberForm::Spooled) {
                return None;
            }
            let container = *numbers.entry(member.container).or_insert_with(|| {
                let [path, shown] = [path, shown].map(|it| StoredPath::encode(it).into_owned());
                packed.0.push((*reach, path, shown, Some((*size, *modified))));
                packed.0.len() as u32 - 1
            });
            packed.1.push(self.names.get(key));
            packed.2.push(Member { container, ..member.clone() });
        }
        Some(Parcel::new(KIND, &packed))
    }

    fn location(&self, root: &Path, file: File<'_>) -> PathBuf {
        // A path that was asked for and is in no archive has no member.
        match file.key as usize {
            key if key < self.members.len() => self.location_of(key),
            _ => root.join(file.path.to_native()),
        }
    }
}

/// The images that the caller has copied to `spool`. Each of `files` is the path, the path for
/// messages and the date of a file that they came from. Each of `rows` is the position of an image's
/// file, and the image's offset in the spool and its size.
pub fn list_spooled(
    spool: Arc<Spool>,
    files: Vec<(PathBuf, PathBuf, i64)>,
    names: Column,
    rows: &[[u64; 3]],
) -> Files {
    let (storage, reach) = (Arc::new(Local), Reach::Never);
    let containers = Vec::from_iter(files.into_iter().map(|(path, shown, modified)| Container {
        storage: storage.clone(),
        reach,
        path,
        shown,
        size: 0,
        modified,
    }));
    let members = Vec::from_iter(rows.iter().map(|&[file, offset, size]| Member {
        container: file as u32,
        offset,
        size,
        form: MemberForm::Spooled,
    }));
    let source = Arc::new(Members { containers, spool, names, members });
    let mut images = Files::new(source.clone(), Path::new(""));
    (0..rows.len()).for_each(|key| images.push(source.file(key, source.names.get(key))));
    images
}

/// Copies the rows of a source that cannot travel into `upload`, which becomes the file `path` in
/// the destination's storage. Every worker can see that, and no task has to hold the images.
pub fn copy_for_worker(
    files: &Files,
    mut upload: Box<dyn Upload>,
    path: &Path,
    context: &Context,
) -> Result<Parcel> {
    let container = (Reach::Destination, StoredPath::encode(path).into(), Vec::new(), None);
    let (mut names, mut members, mut offset) = (Column::default(), Vec::new(), 0);
    let mut buffers = Vec::new();
    for rows in Vec::from_iter(0..files.len()).chunks(files.source.access().files_at_once()) {
        context.check()?;
        let outcomes = files.read(rows, &mut buffers, context)?;
        for ((&row, content), outcome) in rows.iter().zip(&buffers).zip(outcomes) {
            names.push_path(&files.location(row));
            if let Err(reason) = outcome {
                members.push(Member::unreadable(0, String::from(reason)));
                continue;
            }
            upload.write(&content.bytes)?;
            let (size, form) = (
                content.bytes.len() as u64,
                content.shape.map_or(MemberForm::Plain, MemberForm::Pixels),
            );
            members.push(Member { container: 0, offset, size, form });
            offset += size;
        }
    }
    upload.commit()?;
    let packed: Packed = (vec![container], names, members);
    Ok(Parcel::new(KIND, &packed))
}
