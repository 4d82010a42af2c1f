"""`Records` as a sequence: what it opens, how it is indexed, and where it can be used."""

import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import fastrec
from fastrec import Records
from support.tfrecord import framed, header, masked_crc, some_records, write_foreign

RECORDS = some_records(50)


@pytest.fixture
def records(tmp_path, write):
    return Records(write(tmp_path / "set", RECORDS, shard_size=500))


@pytest.mark.parametrize(
    "key",
    [
        *(0, -1, -50, np.uint8(7), np.array(7), slice(None), slice(45, 99), slice(None, None, -7)),
        *([], [3, -1, 3], range(5, 9), np.arange(50)[::-3], np.array([4], np.uint64)),
        np.arange(50) % 4 == 0,
    ],
    ids=lambda key: type(key).__name__,
)
def test_keys_mean_what_they_mean_to_numpy(records, key):
    expected = np.array(RECORDS, dtype=object)[key]
    assert records[key] == (expected if isinstance(expected, bytes) else expected.tolist())


@pytest.mark.parametrize(
    "key", [50, -51, 2**70, [0, 50], [2**70], np.array([2**64 - 1], np.uint64), [True, False]]
)
def test_a_key_out_of_range_is_an_index_error(records, key):
    with pytest.raises(IndexError):
        records[key]


@pytest.mark.parametrize("key", [1.0, "1", None, [1.5], [[1]], True, {1}])
def test_a_key_of_another_type_is_a_type_error(records, key):
    with pytest.raises(TypeError):
        records[key]


def test_a_large_batch_keeps_its_order(tmp_path, write):
    expected = some_records(6000, 500)
    order = np.random.default_rng(0).integers(0, 6000, 20_000)
    opened = Records(write(tmp_path / "set", expected, shard_size="1MB"))
    assert opened[order] == [expected[i] for i in order]


def test_a_damaged_file_of_a_numbered_series_is_not_left_out(tmp_path):
    (tmp_path / "train-9").write_bytes(framed(RECORDS))
    (tmp_path / "train-10").write_bytes(b"\xff" + framed(RECORDS)[1:])
    with pytest.raises(fastrec.CorruptRecordError, match="train-10"):
        Records(tmp_path)


def test_a_folder_gives_its_record_files_by_name_and_nothing_else(tmp_path):
    write_foreign(tmp_path / "b.tfrecord", [b"b"])
    write_foreign(tmp_path / "a", [b"a"], "gzip")
    write_foreign(tmp_path / "c.TFRecords", [])
    for other in ("sub/d.tfrecord", "._b.tfrecord", "events.out.tfevents.1.host"):
        write_foreign(tmp_path / other, [b"not this"])
    for other in ("README", "b.tfrecord.idx", "info.json"):
        (tmp_path / other).write_text("0 17\n")
    (tmp_path / "dangling").symlink_to("nowhere")
    opened = Records(tmp_path)
    assert opened.files == [str(tmp_path / name) for name in ("a", "b.tfrecord", "c.TFRecords")]
    assert list(opened) == [b"a", b"b"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a name that is not Unicode")
def test_lists_keep_their_order_and_globs_are_sorted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("x/1.rec", "x/2.rec", "y/z/3.rec", "odd[1].rec", os.fsdecode(b"\xff.rec")):
        write_foreign(tmp_path / name, [os.fsencode(name)])
    (tmp_path / "y" / "loop").symlink_to(tmp_path / "y")
    assert list(Records(["x/2.rec", "x", "x/2.rec"])) == [b"x/%d.rec" % i for i in (2, 1, 2, 2)]
    assert Records("?/[2-9].rec").files == ["x/2.rec"]
    assert Records("**/[0-9].rec").files == ["x/1.rec", "x/2.rec", "y/z/3.rec"]
    assert list(Records("odd[1].rec")) == [b"odd[1].rec"]
    assert list(Records("*.rec")) == [b"odd[1].rec", b"\xff.rec"]


@pytest.mark.parametrize("name", ["absent", "absent*", "."])
def test_nothing_to_open_is_not_found(tmp_path, name):
    with pytest.raises(FileNotFoundError) as caught:
        Records(tmp_path / name)
    assert caught.value.filename == str(tmp_path / name)


@pytest.mark.posix
def test_a_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="regular file"):
        Records(tmp_path / "pipe")


def test_bad_arguments_are_refused(tmp_path):
    with pytest.raises(ValueError, match="'raise', 'skip'"):
        Records(tmp_path, on_error="ignore")
    for empty in ("", []):
        with pytest.raises(ValueError, match="empty"):
            Records(empty)
    with pytest.raises(TypeError, match="path"):
        Records(3)


@pytest.mark.parametrize("name", ["pets-{split}-0000{n}-of-00002", "{n}_{split}.tfrecord"])
def test_mixed_splits_are_refused_with_a_glob_that_works(tmp_path, name):
    for split, n in (("train", 0), ("train", 1), ("validation", 0)):
        write_foreign(tmp_path / name.format(split=split, n=n), [split.encode()])
    with pytest.raises(ValueError, match="mixes splits") as caught:
        Records(tmp_path)
    assert list(Records(str(caught.value).split('"')[1])) == [b"train"] * 2
    assert fastrec.verify(tmp_path).count == 3


@pytest.mark.parametrize(
    ("form", "numbers", "missing"),
    [
        ("train-{:05}-of-00003", [0, 2], 1),
        ("train-{:05}-of-00003.gz", [0, 1], 2),
        ("a.tfrecord-{}-of-11", range(1, 11), 0),
        ("{:02}-of-03.tfrec", [1, 3], 2),
        ("part-{:05}.tfrecord", [0, 1, 3], 2),
    ],
)
def test_a_folder_that_lacks_a_shard_of_a_series_is_refused(tmp_path, form, numbers, missing):
    paths = [write_foreign(tmp_path / form.format(number), [b"x"]) for number in numbers]
    with pytest.raises(FileNotFoundError, match="series is missing") as caught:
        Records(tmp_path)
    assert caught.value.filename == str(tmp_path / form.format(missing))
    assert len(Records(caught.value.strerror.split('"')[1])) == len(Records(paths)) == len(paths)
    assert [it.path for it in fastrec.verify(tmp_path).problems] == [caught.value.filename]
    with pytest.warns(UserWarning, match="skipped 1 problem"):
        assert len(Records(tmp_path, on_error="skip")) == len(paths)


@pytest.mark.parametrize(
    "names",
    [
        "a-00000-of-00002 a-00001-of-00002 a-00002-of-00003 a-00003-of-00005 a-00004-of-00005",
        "1-of-2 2-of-2",
        "2019.tfrec 2021.tfrec",
        "fold0.tfrec fold2.tfrec",
        "from-0000.tfrec from-1000.tfrec from-2000.tfrec",
    ],
)
@pytest.mark.filterwarnings("error")
def test_appended_shards_years_and_offsets_are_no_gaps(tmp_path, names):
    paths = [write_foreign(tmp_path / name, [b"x"]) for name in names.split()]
    assert len(Records(tmp_path)) == len(paths)


def test_datasets_with_different_classes_do_not_mix(tmp_path):
    for name in ("cat", "dog"):
        (tmp_path / name / name).mkdir(parents=True)
        Image.new("RGB", (4, 4)).save(tmp_path / name / name / "a.png")
        fastrec.write_dir(tmp_path / name, tmp_path / "out" / f"{name}.tfrecord")
    with pytest.raises(ValueError, match="different class lists"):
        Records(tmp_path / "out")


def test_a_pickle_is_small_and_means_the_same_records(tmp_path, write, monkeypatch):
    monkeypatch.chdir(tmp_path)
    opened = Records(write("set", RECORDS, shard_size=100), mmap=True)
    pickled = pickle.dumps(opened)
    write("set", [b"appended"], if_exists="append")
    monkeypatch.chdir("/")
    again = pickle.loads(pickled)
    assert len(pickled) < 600
    assert list(again) == list(opened) == RECORDS
    assert repr(again) == repr(opened) and "0x" not in repr(opened)
    write(tmp_path / "set", [b"other"], if_exists="overwrite")
    with pytest.raises(fastrec.Error, match="changed since they were pickled"):
        pickle.loads(pickled)


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.posix
@pytest.mark.forks_beside_threads
def test_threads_and_forked_children_share_one_instance(tmp_path, write, compression, mmap):
    folder = write(tmp_path / "set", RECORDS, shard_size=500, compression=compression)
    opened, stop = Records(folder, mmap=mmap), threading.Event()

    def read_all():
        assert [opened[i] for i in range(50)] == opened[:] == list(opened) == RECORDS

    def keep_reading():
        while not stop.is_set():
            read_all()

    with ThreadPoolExecutor(3) as pool:
        readers = [pool.submit(keep_reading) for _ in range(3)]
        children = [multiprocessing.get_context("fork").Process(target=read_all) for _ in range(3)]
        for child in children:
            child.start()
        stop.set()
    for child in children:
        child.join(60)
    assert [child.exitcode for child in children] == [0] * 3
    assert [reader.result() for reader in readers] == [None] * 3


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.posix
def test_2000_files_need_few_descriptors(tmp_path, mmap):
    for number in range(2000):
        (tmp_path / f"{number:04}.tfrecord").write_bytes(framed([b"%d" % number]))
    script = f"""
import resource, fastrec
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
expected = [b"%d" % number for number in range(2000)]
sets = [fastrec.Records({str(tmp_path)!r}, mmap={mmap}) for _ in range(3)]
assert all(records[:] == expected for records in sets)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_offsets_past_4_gib(tmp_path):
    path, hole = tmp_path / "sparse", 3 << 29
    with open(path, "wb") as file:
        for _ in range(3):
            file.write(header(hole))
            file.seek(hole, os.SEEK_CUR)
            file.write(masked_crc(b""))
        file.write(framed([b"far", b"away"]))
    assert Records(path)[3:] == [b"far", b"away"]


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_an_object_store_reads_like_a_folder(tmp_path, write, compression, in_store):
    url = in_store(tmp_path / "bucket")
    write(f"{url}/set", RECORDS, shard_size=500, compression=compression)
    write_foreign(tmp_path / "bucket" / "theirs" / "a.tfrecord", RECORDS, compression)
    for path in ("set", "set/*.tfrecord*", "theirs", "theirs/a.tfrecord"):
        opened = pickle.loads(pickle.dumps(Records(f"{url}/{path}")))
        assert list(opened) == opened[:] == [opened[i] for i in range(50)] == RECORDS
        assert list(Records(opened.files)) == RECORDS
    assert fastrec.repair(f"{url}/theirs", f"{url}/copy").count == 50


def test_a_set_of_paths_has_the_same_order_in_every_process(tmp_path):
    paths = [str(tmp_path / f"{number:02}.tfrecord") for number in range(12)]
    for path in paths:
        open(path, "wb").close()
    assert fastrec.Records(set(paths)).files == paths


def test_a_batch_read_in_parts_keeps_its_order(records, monkeypatch):
    monkeypatch.setattr("fastrec._records._BATCH", 3)
    assert records[::-1] == list(records)[::-1]
