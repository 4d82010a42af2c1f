//! What reading from an object store costs, and that shards depend on their records alone.

use std::path::{Path, PathBuf};

use crate::dataset::{OpenOptions, RecordSet, Scratch, ShardWriter};
use crate::memory_store::Memory;
use crate::publish::sidecar;
use crate::record::{Block, Compression};
use crate::runtime::Context;
use crate::storage::Storage;

const FOLDER: &str = "mem://bucket/set";
const COMPRESSIONS: [Compression; 3] = [Compression::None, Compression::Gzip, Compression::Zlib];

fn record(number: u64) -> Vec<u8> {
    (0..250).flat_map(|at: u64| ((number * 250 + at).pow(2) as u32).to_le_bytes()).collect()
}

fn stored(shards: u64, records: u64, compression: Compression) -> Memory {
    let shard = |at| (at * records..(at + 1) * records).map(record).collect();
    let store = Memory::default();
    store.write(FOLDER, &(0..shards).map(shard).collect::<Vec<_>>(), compression);
    store
}

fn open(store: &Memory) -> RecordSet {
    store.open(FOLDER, OpenOptions::default()).unwrap()
}

fn take_calls(store: &Memory) -> Vec<Vec<PathBuf>> {
    std::mem::take(&mut store.calls.lock().unwrap())
}

fn requests_per_call(store: &Memory) -> Vec<usize> {
    take_calls(store).iter().map(Vec::len).collect()
}

#[test]
fn opening_takes_five_round_trips_and_reads_no_shard() {
    let store = stored(300, 2, Compression::None);
    let labels = open(&store).labels(&Context::default()).unwrap();
    assert!(labels.into_iter().eq((0..600).map(|at| at / 2)));
    let calls = take_calls(&store);
    assert_eq!(calls.len(), 5);
    assert!(calls.concat().iter().all(|path| path.extension().is_none_or(|it| it != "tfrecord")));
}

#[test]
fn a_record_is_one_request_and_a_batch_is_one_call() {
    for compression in COMPRESSIONS {
        let store = stored(3, 600, compression);
        let (set, scratch) = (open(&store), &mut Scratch::default());
        take_calls(&store);
        assert_eq!(
            set.read(777, scratch, Context::unwatched(), <[u8]>::to_vec).unwrap(),
            record(777)
        );
        assert_eq!(requests_per_call(&store), [1]);

        let (indices, mut seen) = ([1300, 3, 1, 599, 2, 600, 3], 0);
        let compare = |position: usize, payload: &[u8]| {
            assert_eq!(payload, record(indices[position]));
            seen += 1;
            Ok(())
        };
        set.read_batch(&indices, scratch, Context::unwatched(), compare).unwrap();
        assert_eq!((seen, requests_per_call(&store)), (indices.len(), vec![4]));
    }
}

#[test]
fn iteration_reads_large_ranges() {
    let store = stored(3, 2000, Compression::None);
    let (set, mut expected) = (open(&store), (0..6000).map(record));
    take_calls(&store);
    let compare = |payload: &[u8]| {
        assert_eq!(Some(payload), expected.next().as_deref());
        Ok(())
    };
    set.read_range(0..6000, &mut Scratch::default(), &Context::default(), compare).unwrap();
    assert_eq!((expected.next(), requests_per_call(&store)), (None, vec![3]));
}

#[test]
fn a_swapped_shard_of_the_same_size_is_never_misread() {
    let store = stored(2, 5, Compression::None);
    let [first, second] = [0, 1].map(|at| PathBuf::from(format!("{FOLDER}/{at:05}.tfrecord")));
    store
        .put_file(
            &first,
            &store.read_file(&second, Context::unwatched()).unwrap(),
            Context::unwatched(),
        )
        .unwrap();
    let error =
        open(&store).read(0, &mut Scratch::default(), Context::unwatched(), |_| ()).unwrap_err();
    assert!(error.to_string().starts_with(first.to_str().unwrap()), "{error}");
}

#[test]
fn an_unfinished_upload_does_not_open() {
    let (store, folder) = (stored(2, 5, Compression::None), Path::new(FOLDER));
    store.put_file(&sidecar::unfinished(folder), b"", Context::unwatched()).unwrap();
    assert_eq!(open(&store).len(), 10);
    store.delete(&[&sidecar::manifest(folder)], Context::unwatched()).unwrap();
    for path in [FOLDER, "mem://bucket/set/*.tfrecord"] {
        let error = store.open(path, OpenOptions::default()).err().unwrap();
        assert!(error.to_string().contains("has not finished"), "{error}");
    }
}

#[test]
fn neither_blocks_nor_threads_change_the_bytes() {
    let mut records: Vec<_> = (0..3000).map(record).collect();
    records[1500] = records.concat()[..2_500_000].to_vec();
    let write = |compression, per_block, threads| {
        let (store, path, context) = (Memory::default(), Path::new("shard"), &Context::default());
        let mut writer =
            ShardWriter::new(store.put(path, Context::unwatched()).unwrap(), compression, threads);
        for group in records.chunks(per_block) {
            let mut block = Block::default();
            group.iter().for_each(|record| block.push(record, Some(7)).unwrap());
            writer.append(&block, context).unwrap();
        }
        let shard = writer.finish(path.as_os_str(), context).unwrap();
        shard.upload.commit().unwrap();
        (store.read_file(path, Context::unwatched()).unwrap(), shard.index, shard.entry)
    };
    for compression in COMPRESSIONS {
        assert!(write(compression, 1, 1) == write(compression, 701, 3));
    }
}
