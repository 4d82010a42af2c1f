//! The states between the renames of a local commit, which a kill seldom hits.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::{TempDir, tempdir};

use super::super::rename;
use super::{Destination, IfExists, read, stage, write};
use crate::publish::{Manifest, decision, recovery};
use crate::runtime::Context;
use crate::storage::Local;

/// A dataset "abc", and in its stage a dataset "xy" that is ready to replace it.
fn ready_to_replace() -> (TempDir, PathBuf, PathBuf) {
    let root = tempdir().unwrap();
    let folder = crate::os::canonical(root.path()).unwrap().join("records");
    let stage = recovery::stage_beside(&folder);
    write(Arc::new(Local), &folder, IfExists::Error, "abc").unwrap();
    write(Arc::new(Local), &stage.join(recovery::NEW), IfExists::Error, "xy").unwrap();
    (root, folder, stage)
}

fn files(folder: &Path) -> Vec<PathBuf> {
    Manifest::load(&Local, folder, Context::unwatched()).unwrap().unwrap().files(Path::new(""))
}

fn deliver(stage: &Path, folder: &Path, names: &[PathBuf], obsolete: &[PathBuf]) {
    let journal = recovery::Journal::new(names, obsolete);
    rename::prepare_delivery(stage, folder, &journal).unwrap();
    rename::deliver(stage, folder, &journal).unwrap();
}

fn count(folder: &Path) -> usize {
    fs::read_dir(folder).unwrap().count()
}

#[test]
fn two_renames_stand_in_for_an_exchange() {
    let (_root, folder, stage) = ready_to_replace();
    rename::swap(&stage, &folder).unwrap();
    assert_eq!(read(&Local, &folder).unwrap(), "xy");
}

#[test]
fn the_next_open_completes_half_a_swap() {
    let (_root, folder, stage) = ready_to_replace();
    fs::rename(&folder, stage.join(recovery::OLD)).unwrap();
    decision::complete(&folder).unwrap();
    assert_eq!(read(&Local, &folder).unwrap(), "xy");
}

#[test]
fn the_next_writer_completes_half_a_swap_over_an_empty_folder() {
    let (root, folder, stage) = ready_to_replace();
    fs::rename(&folder, stage.join(recovery::OLD)).unwrap();
    fs::create_dir(&folder).unwrap();
    write(Arc::new(Local), &folder, IfExists::Append, "z").unwrap();
    assert_eq!(read(&Local, &folder).unwrap(), "xyz");
    assert_eq!(count(root.path()), 1);
}

#[test]
fn half_a_swap_that_cannot_be_completed_says_where_the_dataset_is() {
    let (_root, folder, stage) = ready_to_replace();
    fs::rename(&folder, stage.join(recovery::OLD)).unwrap();
    fs::create_dir_all(folder.join("notes")).unwrap();
    let error = write(Arc::new(Local), &folder, IfExists::Append, "z").unwrap_err().to_string();
    assert!(error.contains(stage.file_name().unwrap().to_str().unwrap()), "{error}");
    fs::remove_dir(folder.join("notes")).unwrap();
    write(Arc::new(Local), &folder, IfExists::Append, "z").unwrap();
    assert_eq!(read(&Local, &folder).unwrap(), "xyz");
}

#[test]
fn a_dataset_that_was_never_committed_does_not_appear() {
    let (_root, folder, _) = ready_to_replace();
    fs::remove_dir_all(&folder).unwrap();
    decision::complete(&folder).unwrap();
    assert!(!folder.exists());
}

#[test]
fn the_next_open_completes_a_fill_from_any_step() {
    for moved in 0..=5 {
        let (_root, folder, stage) = ready_to_replace();
        let (names, mut obsolete) = (files(&stage.join(recovery::NEW)), files(&folder));
        obsolete.retain(|name| !names.contains(name));
        deliver(&stage, &folder, &names, &obsolete);
        for name in &names[..moved] {
            fs::rename(folder.join(recovery::INCOMING).join(name), folder.join(name)).unwrap();
        }
        decision::complete(&folder).unwrap();
        assert_eq!(read(&Local, &folder).unwrap(), "xy");
        assert_eq!((count(&folder), count(&folder.join("_fastrec"))), (3, 3));
    }
}

#[test]
fn a_journal_cannot_reach_outside_its_folder() {
    let (root, folder, stage) = ready_to_replace();
    fs::write(root.path().join("precious"), "").unwrap();
    deliver(&stage, &folder, &[], &["../precious".into()]);
    assert!(decision::complete(&folder).unwrap_err().to_string().contains("damaged"));
    assert!(root.path().join("precious").exists());
}

#[test]
fn a_file_that_appears_during_an_overwrite_stops_it() {
    let (_root, folder, _) = ready_to_replace();
    let mut destination =
        Destination::open(Arc::new(Local), &folder, IfExists::Overwrite, Context::unwatched())
            .unwrap();
    let manifest = stage(&mut destination, "q").unwrap();
    fs::write(folder.join("notes.txt"), "mine").unwrap();
    assert!(destination.commit(&manifest).unwrap_err().to_string().contains("notes.txt"));
    assert_eq!(read(&Local, &folder).unwrap(), "abc");
}
