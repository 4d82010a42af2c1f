//! Finding every file under a folder.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::names::is_clutter;
use super::pattern::Glob;
use super::room::Footprint;
use super::{Column, Files};
use crate::os::{self, FileId, StoredPath};
use crate::publish::sidecar;
use crate::runtime::Context;
use crate::storage::{Metadata, Storage};
use crate::{Error, IoContext, Result};

/// What lies under a folder, in no order, with paths relative to it.
pub struct Tree {
    /// Local files have no size or date yet.
    pub files: Files,
    /// Clutter, and links to folders that are listed already.
    pub ignored: Column,
    /// The folders directly under the root.
    pub folders: BTreeSet<Vec<u8>>,
    /// Those of them that hold, at some depth, a dataset of ours or something left out.
    pub datasets: BTreeSet<Vec<u8>>,
    /// Folders that cannot be listed, with the cause.
    pub unreadable: Vec<(PathBuf, String)>,
    footprint: Footprint,
}

/// Fills `files` from its root. The files and folders in `leave_out` are treated as absent.
pub fn walk(
    storage: &dyn Storage,
    files: Files,
    leave_out: &[PathBuf],
    glob: &Glob,
    context: &Context,
) -> Result<Tree> {
    let (ignored, folders, datasets, unreadable, footprint) = Default::default();
    let mut tree = Tree { files, ignored, folders, datasets, unreadable, footprint };
    let root = &tree.files.root;
    if !storage.stat(root, context)?.is_folder {
        let message = "this is a file, not a folder; to convert single files, give a list of them";
        return Err(Error::io(root, ErrorKind::NotADirectory, message));
    }
    if storage.profile().is_local {
        LocalWalk::new(&mut tree, leave_out, glob, context)?.run()?;
    } else {
        walk_store(&mut tree, storage, leave_out, glob, context)?;
    }
    Ok(tree)
}

fn walk_store(
    tree: &mut Tree,
    storage: &dyn Storage,
    leave_out: &[PathBuf],
    glob: &Glob,
    context: &Context,
) -> Result<()> {
    let root = tree.files.root.clone();
    let leave_out: Vec<_> =
        leave_out.iter().filter_map(|out| out.strip_prefix(&root).ok()).collect();
    let root_len = StoredPath::encode(&root).iter().rposition(|&byte| byte != b'/');
    let visit = &mut |path: PathBuf, metadata: Metadata| {
        let path = StoredPath::encode(&path);
        let name = path.get(root_len.map_or(1, |last| last + 2)..).unwrap_or_default();
        let is_left_out = |out| StoredPath(name).to_native().starts_with(out);
        if name.is_empty() || leave_out.iter().any(is_left_out) || !glob.picks(name) {
            return Ok(());
        }
        tree.footprint.add_name(name.len())?;
        tree.note_folder_of(name);
        if name.split(|&byte| byte == b'/').any(is_clutter) {
            tree.ignored.push(name);
        } else if !name.ends_with(b"/") {
            tree.files.push_path(name, metadata.size, metadata.modified);
        }
        context.advance(1);
        context.check()
    };
    storage.list_all(&root, visit, context)
}

impl Tree {
    fn note_folder_of(&mut self, path: &[u8]) {
        let Some(end) = memchr::memchr(b'/', path) else { return };
        let (first, rest) = path.split_at(end);
        if !self.folders.contains(first) && !is_clutter(first) {
            self.folders.insert(first.into());
        }
        if rest.split(|&byte| byte == b'/').any(|name| name == sidecar::FOLDER.as_bytes()) {
            self.datasets.insert(first.into());
        }
    }
}

/// Lists each folder once, however many links lead to it, so no loop of links can hold it up.
struct LocalWalk<'a> {
    tree: &'a mut Tree,
    glob: &'a Glob,
    context: &'a Context,
    /// Each as the folder that holds it and its name there, which holds under any spelling.
    leave_out: Vec<(FileId, PathBuf)>,
    seen: HashSet<FileId>,
    pending: Vec<PathBuf>,
    /// Followed last and in order, so that a folder goes by its own name, or by its first link's.
    links: BTreeSet<PathBuf>,
}

impl<'a> LocalWalk<'a> {
    fn new(
        tree: &'a mut Tree,
        leave_out: &[PathBuf],
        glob: &'a Glob,
        context: &'a Context,
    ) -> Result<Self> {
        let root = &tree.files.root;
        let real_root = os::canonical(root).at(root)?;
        // A link to a folder above the root is a loop too.
        let seen =
            real_root.ancestors().skip(1).filter_map(|above| FileId::at(above).ok()).collect();
        let place =
            |path: &Path| Some((FileId::at(path.parent()?).ok()?, path.file_name()?.into()));
        let spellings = |path: &PathBuf| [std::path::absolute(path), os::canonical(path)];
        let leave_out = leave_out.iter().flat_map(spellings).flatten();
        let leave_out = leave_out.filter_map(|path| place(&path)).collect();
        let pending = vec![PathBuf::new()];
        Ok(Self { tree, glob, context, leave_out, seen, pending, links: BTreeSet::new() })
    }

    fn run(mut self) -> Result<()> {
        while let Some(folder) = self.pending.pop().or_else(|| self.links.pop_first()) {
            let is_root = folder.as_os_str().is_empty();
            let hidden = folder.iter().any(|name| is_clutter(name.as_encoded_bytes()));
            match self.list(&folder, hidden) {
                Err(Error::Io { .. }) if hidden => self.tree.ignored.push_path(&folder),
                Err(Error::Io { path, source }) if !is_root => {
                    self.tree.unreadable.push((path, format!("cannot list the folder: {source}")));
                }
                other => other?,
            }
        }
        Ok(())
    }

    fn list(&mut self, folder: &Path, hidden: bool) -> Result<()> {
        let root = &self.tree.files.root;
        let location = if folder.as_os_str().is_empty() { root.clone() } else { root.join(folder) };
        let here = FileId::at(&location).at(&location)?;
        if !hidden && !self.seen.insert(here) {
            self.tree.ignored.push_path(folder);
            return Ok(());
        }
        if self.glob.picks(&StoredPath::encode(folder)) {
            self.tree.note_folder_of(&StoredPath::encode(&folder.join("")));
        }
        if self.leave_out.iter().any(|(parent, _)| *parent == here) {
            self.tree
                .datasets
                .extend(folder.iter().next().map(|first| first.as_encoded_bytes().into()));
        }
        for entry in fs::read_dir(&location).at(&location)? {
            self.context.check()?;
            let entry = entry.at(&location)?;
            let name = entry.file_name();
            if self.leave_out.iter().any(|(parent, out)| *parent == here && *out == name) {
                continue;
            }
            let (path, kind) = (folder.join(&name), entry.file_type().at(&location)?);
            let is_linked_folder = kind.is_symlink() && entry.path().is_dir();
            let is_wanted = match kind.is_dir() || is_linked_folder {
                true => self.glob.may_pick_under(&StoredPath::encode(&path)),
                false => self.glob.picks(&StoredPath::encode(&path)),
            };
            if !is_wanted {
                continue;
            }
            self.tree.footprint.add_name(path.as_os_str().len())?;
            if kind.is_dir() {
                self.pending.push(path);
            } else if hidden || is_clutter(name.as_encoded_bytes()) {
                self.tree.ignored.push_path(&path);
            } else if is_linked_folder {
                self.links.insert(path);
            } else {
                self.tree.files.push_path(&StoredPath::encode(&path), 0, 0);
                self.context.advance(1);
            }
        }
        Ok(())
    }
}
