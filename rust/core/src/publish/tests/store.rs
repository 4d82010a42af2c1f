//! Publishing to an object store, cut short after every possible number of requests.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Destination, IfExists, read, stage, write};
use crate::memory_store::Memory;
use crate::publish::{Manifest, sidecar};
use crate::record::HEADER_LEN;
use crate::runtime::Context;
use crate::storage::Storage;

/// The lock on a URL holds for the whole machine, so each test has its own.
fn url(name: &str) -> PathBuf {
    format!("test://{}/{name}", std::process::id()).into()
}

/// Calls `check` with the store that each cut leaves, and last with that of a whole write.
fn at_every_cut(
    path: &Path,
    before: &str,
    if_exists: IfExists,
    letters: &str,
    check: impl Fn(&Memory),
) {
    for cut in 0.. {
        let store = Memory::default();
        if !before.is_empty() {
            write(Arc::new(store.clone()), path, IfExists::Error, before).unwrap();
        }
        *store.changes_left.lock().unwrap() = Some(cut);
        let outcome = write(Arc::new(store.clone()), path, if_exists, letters);
        *store.changes_left.lock().unwrap() = None;
        check(&store);
        if outcome.is_ok() {
            return assert!(cut > 2);
        }
    }
}

fn assert_holds_only(store: &Memory, folder: &Path, letters: &str) {
    assert_eq!(read(store, folder).unwrap(), letters);
    let manifest = Manifest::load(store, folder, Context::unwatched()).unwrap().unwrap();
    assert_eq!(store.names(), manifest.files(folder).into_iter().collect());
}

#[test]
fn a_first_upload_is_marked_until_it_is_whole() {
    let folder = &url("first");
    at_every_cut(folder, "", IfExists::Error, "abc", |store| match read(store, folder) {
        Some(letters) => assert_eq!(letters, "abc"),
        None => {
            let names = store.names();
            assert!(names.is_empty() || names.contains(&sidecar::unfinished(folder)));
            write(Arc::new(store.clone()), folder, IfExists::Error, "xy").unwrap();
            assert_holds_only(store, folder, "xy");
        }
    });
}

#[test]
fn an_overwrite_shows_the_old_dataset_or_the_new_and_leaves_nothing_behind() {
    let folder = &url("overwrite");
    for again in ["xy", "z"] {
        at_every_cut(folder, "abc", IfExists::Overwrite, "xy", |store| {
            assert!(["abc", "xy"].contains(&&*read(store, folder).unwrap()));
            write(Arc::new(store.clone()), folder, IfExists::Overwrite, again).unwrap();
            assert_holds_only(store, folder, again);
        });
    }
}

#[test]
fn an_append_shows_the_old_dataset_or_the_new() {
    let folder = &url("append");
    at_every_cut(folder, "ab", IfExists::Append, "cd", |store| {
        let letters = read(store, folder).unwrap();
        assert!(["ab", "abcd"].contains(&&*letters));
        write(Arc::new(store.clone()), folder, IfExists::Append, "e").unwrap();
        assert_holds_only(store, folder, &(letters + "e"));
    });
}

#[test]
fn a_single_object_never_appears_before_its_sidecars() {
    let path = &url("one/data.tfrecord");
    at_every_cut(path, "a", IfExists::Overwrite, "b", |store| {
        let letter = store.read_file(path, Context::unwatched()).unwrap()[HEADER_LEN];
        let alone = Memory::default();
        let letter = char::from(letter).to_string();
        write(Arc::new(alone.clone()), path, IfExists::Error, &letter).unwrap();
        assert!(store.names().is_superset(&alone.names()));
    });
}

#[test]
fn an_overwrite_refuses_objects_that_are_not_ours() {
    let (store, folder) = (Memory::default(), &url("foreign"));
    write(Arc::new(store.clone()), folder, IfExists::Error, "a").unwrap();
    store.put_file(&folder.join("notes/todo.txt"), b"mine", Context::unwatched()).unwrap();
    let before = store.names();
    let error = write(Arc::new(store.clone()), folder, IfExists::Overwrite, "b").unwrap_err();
    assert!(error.to_string().contains("notes"), "{error}");
    assert_eq!(store.names(), before);
}

#[test]
fn discarding_removes_what_was_uploaded() {
    let (store, folder) = (Memory::default(), &url("discard"));
    write(Arc::new(store.clone()), folder, IfExists::Error, "a").unwrap();
    let mut destination = Destination::open(
        Arc::new(store.clone()),
        folder,
        IfExists::Overwrite,
        Context::unwatched(),
    )
    .unwrap();
    stage(&mut destination, "xy").unwrap();
    destination.discard().unwrap();
    assert_holds_only(&store, folder, "a");
}

#[test]
fn another_machines_marker_blocks_until_it_expires() {
    let (store, folder) = (Memory::default(), &url("lease"));
    let mut first =
        Destination::open(Arc::new(store.clone()), folder, IfExists::Error, Context::unwatched())
            .unwrap();
    let manifest = stage(&mut first, "ab").unwrap();
    let theirs = br#"{"format":1,"writer":1,"machine":1,"plan":"p","tag":"",
        "claimed":["part-00000.tfrecord","part-00001.tfrecord"]}"#;
    store.put_file(&sidecar::unfinished(folder), theirs, Context::unwatched()).unwrap();
    assert!(first.commit(&manifest).unwrap_err().to_string().contains("another writer"));

    let attempt = || write(Arc::new(store.clone()), folder, IfExists::Error, "c");
    assert!(attempt().unwrap_err().to_string().contains("another machine"));
    *store.age.lock().unwrap() = 61;
    attempt().unwrap();
    assert_holds_only(&store, folder, "c");
}

#[test]
fn a_newer_marker_is_refused_by_name() {
    let (store, folder) = (Memory::default(), &url("newer"));
    store.put_file(&sidecar::unfinished(folder), br#"{"format":2}"#, Context::unwatched()).unwrap();
    let error = write(Arc::new(store), folder, IfExists::Overwrite, "a").unwrap_err().to_string();
    assert!(error.contains("unfinished") && error.contains("newer"), "{error}");
}
