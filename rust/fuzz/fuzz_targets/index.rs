//! Damaged indexes and manifests: a read gives a record that was written, or an error. The index's
//! own checksums are off in this build.

#![no_main]

#[path = "../../core/tests/support/memory.rs"]
mod memory;

use fastrec_core::dataset::{OpenOptions, Scratch};
use fastrec_core::record::Compression;
use fastrec_core::runtime::Context;
use libfuzzer_sys::fuzz_target;
use memory::Memory;

/// In the manifest or else the index: replaces some bytes at a position with others.
type Edit = (bool, u16, u8, Vec<u8>);

fuzz_target!(|input: (bool, Vec<Edit>)| {
    let (compressed, edits) = input;
    let records: Vec<_> = (0..6).map(|number| vec![number; number as usize * 9]).collect();
    let store = Memory::default();
    let compression = if compressed { Compression::Gzip } else { Compression::None };
    store.write("mem://set", std::slice::from_ref(&records), compression);
    for (in_manifest, at, removed, inserted) in edits {
        let extension = if in_manifest { "json" } else { "index" };
        let mut files = store.files.lock().unwrap();
        let is_chosen = |path: &std::path::Path| path.extension().is_some_and(|it| it == extension);
        let (_, file) = files.iter_mut().find(|(path, _)| is_chosen(path)).unwrap();
        let at = at as usize % (file.len() + 1);
        let removed = if removed < 128 { inserted.len() } else { removed as usize - 128 };
        file.splice(at..file.len().min(at + removed), inserted);
    }
    let Ok(set) = store.open("mem://set", OpenOptions::default()) else { return };
    let (all, scratch): (Vec<u64>, _) = ((0..set.len()).collect(), &mut Scratch::default());
    let was_written = |payload: &[u8]| assert!(records.iter().any(|record| record == payload));
    for &index in &all {
        let _ = set.read(index, scratch, Context::unwatched(), was_written);
    }
    let _ = set.read_batch(&all, scratch, Context::unwatched(), |_, payload| {
        was_written(payload);
        Ok(())
    });
    let _ = set.labels(&Context::default());
});
