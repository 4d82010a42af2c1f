//! Damaged record files, plain and compressed: what a scan calls intact must read back.

#![no_main]

#[path = "../../core/tests/support/memory.rs"]
mod memory;

use std::path::Path;

use fastrec_core::dataset::{OpenOptions, Scratch};
use fastrec_core::record::{Compression, FRAME_LEN, Frame, MaskedCrc, Scanner};
use fastrec_core::runtime::Context;
use fastrec_core::storage::Storage;
use libfuzzer_sys::fuzz_target;
use memory::Memory;

/// Replaces some bytes at a position with others.
type Edit = (u16, u8, Vec<u8>);

fuzz_target!(|input: (u8, u8, Vec<Vec<u8>>, Vec<Edit>)| {
    let (kind, members, records, edits) = input;
    let compression = [Compression::None, Compression::Gzip, Compression::Zlib][kind as usize % 3];
    let store = Memory::default();
    store.write("mem://ours", &[records], compression);
    let written =
        store.read_file(Path::new("mem://ours/00000.tfrecord"), Context::unwatched()).unwrap();
    let mut file = written.repeat(members as usize % 3 + 1);
    for (at, removed, inserted) in edits {
        let at = at as usize % (file.len() + 1);
        file.splice(at..file.len().min(at + removed as usize), inserted);
    }
    frames_cover_every_byte(&file);
    for path in ["mem://ours/00000.tfrecord", "mem://foreign/file"] {
        store.put_file(Path::new(path), &file, Context::unwatched()).unwrap();
        let salvaged = store.open(path, OpenOptions::to_verify()).unwrap();
        let scratch = &mut Scratch::default();
        (0..salvaged.len())
            .rev()
            .for_each(|at| salvaged.read(at, scratch, Context::unwatched(), |_| ()).unwrap());
        if salvaged.problems().is_empty() {
            assert_eq!(store.open(path, OpenOptions::default()).unwrap().id(), salvaged.id());
        }
    }
});

fn frames_cover_every_byte(file: &[u8]) {
    let (mut scanner, mut covered) = (Scanner::new(file), 0);
    while let Some(frame) = scanner.next_frame().unwrap() {
        let range = match frame {
            Frame::Record { offset, payload, crc } => {
                assert_eq!(MaskedCrc::of(payload), crc);
                offset..offset + (payload.len() + FRAME_LEN) as u64
            }
            Frame::Damage(damage) => damage.range,
        };
        assert!(range.start == covered && !range.is_empty());
        covered = range.end;
    }
    assert_eq!(covered, file.len() as u64);
}
