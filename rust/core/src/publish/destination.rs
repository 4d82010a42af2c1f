//! Where a dataset goes: one file or a folder, here or in an object store, whole or not at all.
//!
//! [`Destination::open`], [`begin`](Destination::begin), then [`put`](Destination::put) and
//! [`store`](Destination::store) for each shard, then [`commit`](Destination::commit). Dropping it
//! before that leaves the destination as it was.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::if_exists::IfExists;
use super::lease::Lease;
use super::occupant::Occupant;
use super::stage::Stage;
use super::{Address, Manifest, ShardEntry, Staging, WrittenShard, recovery, sidecar, staging};
use crate::os::InMessage;
use crate::runtime::Context;
use crate::storage::{Storage, Upload, name_of};
use crate::{Error, IoContext, Result, os};

/// Whether `path` names one record file rather than a folder of them.
pub fn names_one_file(path: &Path) -> bool {
    let name = name_of(path).to_ascii_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    name.ends_with(".tfrecord") || name.ends_with(".tfrecords")
}

/// The default name of a folder's shard.
pub fn part_name(number: usize) -> String {
    format!("part-{number:05}.tfrecord")
}

pub struct Destination {
    pub(super) storage: Arc<dyn Storage>,
    /// As the user named it, for messages and reports.
    pub(super) shown: PathBuf,
    /// Resolved, so that a change of working directory does not move it.
    pub(super) target: PathBuf,
    pub(super) is_file: bool,
    pub(super) if_exists: IfExists,
    pub(super) occupant: Occupant,
    staging: Option<Staging>,
    /// A single object's upload, whose commit is the last step.
    pub(super) held: Option<Box<dyn Upload>>,
    /// By name and content. They wait here for the commit, since a store would show them at once.
    pub(super) side_files: Vec<(String, Vec<u8>)>,
    pub(super) place: Place,
    pub(super) context: Context,
}

pub(super) enum Place {
    Disk(Stage),
    Store(Lease),
}

impl Destination {
    /// Checks `path` against `if_exists`, and keeps other writers out until dropped. Every later
    /// step runs in `context`.
    pub fn open(
        storage: Arc<dyn Storage>,
        path: &Path,
        if_exists: IfExists,
        context: &Context,
    ) -> Result<Self> {
        let is_file = names_one_file(path);
        if path.as_os_str().is_empty() {
            return Err(Error::Value("dst is empty; name a folder or a .tfrecord file".into()));
        }
        if is_file && if_exists == IfExists::Append {
            return Err(Error::Value(format!(
                "{} is one file, but appending adds shards to a folder; write to a folder",
                path.in_message()
            )));
        }
        let target = match (storage.profile().has_links, path.parent(), path.file_name()) {
            (false, ..) => path.to_string_lossy().trim_end_matches('/').into(),
            // A link to a file is replaced; a link to a folder is followed.
            (true, Some(parent), Some(name)) if is_file => {
                recovery::resolve(&Path::new(".").join(parent)).at(path)?.join(name)
            }
            (true, ..) => recovery::resolve(path).at(path)?,
        };
        let place = if storage.profile().can_rename {
            Place::Disk(Stage::lock(&target, path)?)
        } else {
            Place::Store(Lease::acquire(storage.clone(), &target, is_file, context)?)
        };
        let (shown, occupant) = (path.into(), Occupant::default());
        let (staging, held) = (None, None);
        let mut this = Self {
            storage,
            shown,
            target,
            is_file,
            if_exists,
            occupant,
            staging,
            held,
            side_files: Vec::new(),
            place,
            context: context.clone(),
        };
        this.occupant = this.inspect()?;
        Ok(this)
    }

    pub fn is_file(&self) -> bool {
        self.is_file
    }

    /// As the user named it.
    pub fn path(&self) -> &Path {
        &self.shown
    }

    /// Absolute, and free of links to folders.
    pub fn target(&self) -> &Path {
        &self.target
    }

    /// What a listing of inputs must pass over.
    pub fn own_paths(&self) -> Vec<PathBuf> {
        let mut paths = vec![self.target.clone(), recovery::stage_beside(&self.target)];
        paths.extend(self.is_file.then(|| self.target.with_file_name(sidecar::FOLDER)));
        paths
    }

    pub fn storage(&self) -> &Arc<dyn Storage> {
        &self.storage
    }

    /// The dataset that is being appended to.
    pub fn previous(&self) -> Option<&Manifest> {
        self.occupant.manifest.as_ref().filter(|_| self.if_exists == IfExists::Append)
    }

    /// Starts staging. What an earlier run of the same `plan` finished is kept; with `None`
    /// nothing is. Returns whether another plan's finished shards were given up.
    pub fn begin(&mut self, plan: Option<&str>) -> Result<bool> {
        let unique = || format!("{:016x}", os::unique_number());
        let plan = plan.map_or_else(unique, String::from);
        let (work, discarded) = match &mut self.place {
            Place::Disk(stage) => {
                stage.begin(&plan).map(|(work, gone)| (Some(work.into()), gone))?
            }
            Place::Store(_) if self.is_file => (None, false),
            Place::Store(lease) => {
                let discarded = lease.marker().plan != plan
                    && self.occupant.ours.iter().any(|name| staging::is_receipt(name));
                let replaced = matches!(self.if_exists, IfExists::Overwrite | IfExists::Repeat);
                lease.begin(&plan, if replaced { self.occupant.listed() } else { [].into() })?;
                (None, discarded)
            }
        };
        let address = Address { root: self.root().into(), work, plan, is_one_file: self.is_file };
        self.staging = Some(Staging::new(self.storage.clone(), address, &self.context));
        Ok(discarded)
    }

    /// The name for a shard that would like to be called `wanted`. Call it after `begin`.
    pub fn shard_name(&self, wanted: &str) -> PathBuf {
        match &self.place {
            _ if self.is_file => self.target.file_name().unwrap_or_default().into(),
            Place::Disk(_) => wanted.into(),
            Place::Store(lease) => {
                let (stem, rest) = wanted.split_at(wanted.find('.').unwrap_or(wanted.len()));
                format!("{stem}{}{rest}", lease.marker().tag).into()
            }
        }
    }

    /// Takes a layout's side files, given by name and content, and lists them in `manifest`.
    pub fn put_side_files(
        &mut self,
        files: Vec<(String, Vec<u8>)>,
        manifest: &mut Manifest,
    ) -> Result<()> {
        for (name, content) in files {
            let name = self.side_file_name(name);
            self.claim(&[PathBuf::from(&name)])?;
            if !manifest.other_files.contains(&name) {
                manifest.other_files.push(name.clone());
            }
            self.side_files.push((name, content));
        }
        Ok(())
    }

    /// Single files may share a folder, so each one's side files carry its name.
    fn side_file_name(&self, name: String) -> String {
        if !self.is_file {
            return name;
        }
        let file = name_of(&self.target);
        let stem = &file[..file.to_ascii_lowercase().find(".tfrecord").unwrap_or(0)];
        format!("{stem}.{name}")
    }

    /// Announces files that will be put through [`Self::staging`].
    pub fn claim(&mut self, names: &[PathBuf]) -> Result<()> {
        self.make_way(names)?;
        match &self.place {
            Place::Store(lease) if !self.is_file => lease.claim(names),
            _ => Ok(()),
        }
    }

    /// Where other threads and processes put claimed files. Panics before `begin`.
    pub fn staging(&self) -> &Staging {
        self.staging.as_ref().expect("staging begins before files are put")
    }

    /// Such an object is visible as soon as it is stored, so only [`Self::store`] may store it.
    pub fn is_single_remote_object(&self) -> bool {
        self.is_file && !self.storage.profile().can_rename
    }

    /// Starts a shard or a side file.
    pub fn put(&mut self, name: &Path) -> Result<Box<dyn Upload>> {
        self.claim(&[name.into()])?;
        self.staging().put(name)
    }

    pub fn put_file(&mut self, name: &Path, content: &[u8]) -> Result<()> {
        self.claim(&[name.into()])?;
        if self.is_file && self.storage.stat(&self.target, &self.context).is_err() {
            // With no record file to belong to, another file of this name is somebody's own.
            let path = self.target.with_file_name(name);
            if self.storage.read_file(&path, &self.context).is_ok_and(|found| found != content) {
                let why = "exists, but the new file's layout needs its name; move it away";
                return Err(Error::io(&path, ErrorKind::AlreadyExists, why));
            }
        }
        self.staging().put_file(name, content)
    }

    /// Stores a shard that was started by `put(name)`, with its index.
    pub fn store(&mut self, name: &Path, shard: WrittenShard) -> Result<ShardEntry> {
        if !self.is_single_remote_object() {
            return self.staging().store(name, shard);
        }
        self.staging().put_file(&sidecar::index(name, shard.entry.fingerprint), &shard.index)?;
        self.held = Some(shard.upload);
        Ok(shard.entry)
    }

    /// Refuses at once what the disk could not take later.
    pub fn ensure_room(&self, bytes: u64) -> Result<()> {
        match &self.place {
            Place::Disk(stage) => stage.ensure_room(bytes, &self.shown),
            Place::Store(_) => Ok(()),
        }
    }

    pub fn shard_paths(&self, manifest: &Manifest) -> Vec<PathBuf> {
        if self.is_file {
            return vec![self.shown.clone()];
        }
        manifest.shards.iter().map(|shard| self.shown.join(&shard.name)).collect()
    }

    pub(super) fn root(&self) -> &Path {
        self.target.parent().filter(|_| self.is_file).unwrap_or(&self.target)
    }

    /// Refuses to put a new file over one that is not ours.
    pub(super) fn make_way(&self, names: &[PathBuf]) -> Result<()> {
        names.iter().find(|name| self.occupant.is_foreign(&self.target, name)).map_or(
            Ok(()),
            |name| {
                let why = "is not part of the dataset, but a new file needs its name; move it away";
                Err(Error::io(&self.shown.join(name), ErrorKind::AlreadyExists, why))
            },
        )
    }

    /// Checks the destination once more, since hours may have passed.
    pub(super) fn look_again(&mut self) -> Result<()> {
        let is_same = if self.previous().is_some() && matches!(self.place, Place::Disk(_)) {
            self.occupant.has_same_manifest(&*self.storage, &self.target, &self.context)?
        } else {
            let before = self.previous().map(Manifest::id);
            self.occupant = self.inspect()?;
            self.previous().map(Manifest::id) == before
        };
        let why = "something else changed it during the append; call again";
        if is_same { Ok(()) } else { Err(Error::io(&self.shown, ErrorKind::ResourceBusy, why)) }
    }

    pub(super) fn inspect(&self) -> Result<Occupant> {
        let refuse = |why| Err(Error::io(&self.shown, ErrorKind::AlreadyExists, why));
        // A store's folder is only a prefix, which the survey lists anyway.
        let found = match self.is_file || self.storage.profile().has_folders {
            false => None,
            true => match self.storage.stat(&self.target, &self.context) {
                Err(error) if error.is_not_found() => return Ok(Occupant::default()),
                other => Some(other?),
            },
        };
        match (self.is_file, found.is_none_or(|found| found.is_folder), self.if_exists) {
            (true, true, _) => refuse("is a folder, but its name asks for one record file"),
            (true, false, IfExists::Overwrite) => Ok(Occupant::default()),
            (true, false, _) => {
                refuse("exists; choose another dst, or pass if_exists=\"overwrite\"")
            }
            (false, false, _) => refuse(
                "is a file, but its name asks for a folder; one record file must end in .tfrecord",
            ),
            (false, true, _) => {
                if let (Place::Disk(_), IfExists::Append) = (&self.place, self.if_exists)
                    && let Some(occupant) =
                        Occupant::of_manifest(&*self.storage, &self.target, &self.context)?
                {
                    return Ok(occupant);
                }
                let claimed = match &self.place {
                    Place::Disk(_) => &BTreeSet::new(),
                    Place::Store(lease) => &lease.marker().claimed.clone(),
                };
                let occupant =
                    Occupant::survey(&*self.storage, &self.target, claimed, &self.context)?;
                occupant.admit(self.if_exists, &self.shown).map(|()| occupant)
            }
        }
    }
}
