"""Order, shards, compression, and the same bytes every time."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastrec
from support.writing import add_images, make_photos, names_in, snapshot, stored


def sorted_paths(photos):
    return sorted(path.relative_to(photos).as_posix() for path in photos.glob("*/*"))


@pytest.mark.parametrize("compression", [None, "gzip", "zlib"])
@pytest.mark.parametrize(("name", "shards"), [("a.tfrecord", None), ("b", 1), ("c", 5), ("d", 30)])
def test_tensorflow_reads_each_image_once_with_its_label(
    tf, photos, out, compression, name, shards
):
    report = fastrec.write_dir(photos, out / name, shards=shards, compression=compression)
    files = tf.io.gfile.glob(str(out / (name if shards is None else f"{name}/*.tfrecord*")))
    assert sorted(files) == report.shards
    assert len(files) == (shards or 1)
    found = []
    for record in tf.data.TFRecordDataset(files, (compression or "").upper()).as_numpy_iterator():
        features = tf.train.Example.FromString(record).features.feature
        path = features["path"].bytes_list.value[0].decode()
        assert features["image"].bytes_list.value[0] == (photos / path).read_bytes()
        assert report.classes[features["label"].int64_list.value[0]] == path.split("/")[0]
        found.append(path)
    assert sorted(found) == sorted_paths(photos)


@pytest.mark.parametrize("name", ["a.tfrecord", "a.TFRecords", "test.tfRecord", "a.tfrecord.gz"])
def test_a_record_suffix_gives_one_file(photos, out, name):
    report = fastrec.write_dir(photos, out / name, size=8, shard_size=100)
    assert report.shards == [str(out / name)]
    assert names_in(out) == sorted(["_fastrec", name])
    assert (out / name).read_bytes().startswith(b"\x1f\x8b") == name.endswith(".gz")
    assert not [name for name in names_in(out / "_fastrec") if ".tfrecord" in name.lower()]


def test_without_shuffling_the_order_is_that_of_the_paths_or_the_sequence(photos, out):
    report = fastrec.write_dir(photos, out / "a", size=8, shuffle=False, shards=5)
    assert stored(report.shards) == sorted_paths(photos)
    sequence = [(photos / path).as_posix() for path in sorted_paths(photos)[::-1]] * 2
    assert stored(fastrec.write_dir(sequence, out / "b", size=8, shuffle=False).shards) == sequence


def test_the_seed_alone_chooses_the_order_across_shards(photos, out):
    def order(name, **options):
        return stored(fastrec.write_dir(photos, out / name, size=8, **options).shards)

    assert order("a", shards=1) == order("b", shards=7) != order("c", seed=1)
    assert {path[:3] for path in stored([out / "b" / "part-00000.tfrecord"])} == {"cat", "dog"}


def test_shards_come_close_to_their_target_size(photos, out):
    report = fastrec.write_dir(photos, out / "a", size=64, shard_size="50kB")
    sizes = [os.path.getsize(shard) for shard in report.shards]
    assert all(35_000 < size <= 50_000 for size in sizes)
    assert report.size == sum(sizes)


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    folder = make_photos(tmp_path_factory.mktemp("many"), 100)
    (folder / "cat" / "bad.jpg").write_bytes(b"\xff\xd8\xff nonsense")
    return folder


@pytest.mark.filterwarnings("ignore:skipped")
@settings(max_examples=8)
@given(
    encoding=st.sampled_from(["raw", "jpeg", "png"]),
    compression=st.sampled_from([None, "gzip"]),
    size=st.sampled_from([9, 90]),
    shards=st.integers(1, 9),
    threads=st.sampled_from([2, 3, 8]),
)
def test_bytes_do_not_depend_on_threads(many, tmp_path_factory, threads, **options):
    out = tmp_path_factory.mktemp("threads")
    for count in (1, threads):
        fastrec.write_dir(many, out / str(count), threads=count, on_error="skip", **options)
    assert snapshot(out / "1") == snapshot(out / str(threads))
    shutil.rmtree(out)


def test_only_the_table_of_sources_depends_on_dates_and_nothing_on_places(photos, out, tmp_path):
    copy = shutil.copytree(photos, tmp_path / "elsewhere")
    for path in copy.glob("*/*"):
        os.utime(path, (1e9, 1e9))
    fastrec.write_dir(photos, out / "a", size=8, shards=2)
    fastrec.write_dir(copy, out / "b", size=8, shards=2)
    first, second = snapshot(out / "a"), snapshot(out / "b")
    assert first.keys() == second.keys()
    assert {Path(name).suffix for name in first if first[name] != second[name]} == {".sources"}
    assert not any(bytes(tmp_path) in content for content in first.values())


def test_the_report_describes_the_dataset(photos, out):
    (photos / "README.txt").write_text("about")
    report = fastrec.write_dir(photos, out / "a", size=(8, 10), shards=2)
    assert (report.count, report.added, report.resumed) == (24, 24, 0)
    assert (report.classes, report.skipped) == (["cat", "dog"], [])
    assert report.ignored == [str(photos / "README.txt")]
    assert report.seconds > 0
    assert "24 records of 2 classes in 2 shards" in repr(report)
    dataset = fastrec.Dataset(out / "a")
    assert (len(dataset), dataset.classes) == (24, report.classes)
    assert dataset[:]["image"].shape == (24, 8, 10, 3)


@pytest.mark.skipif(sys.platform == "darwin", reason="its file system takes only UTF-8")
@pytest.mark.posix
def test_names_that_are_not_utf8_work_on_both_sides(tmp_path, out):
    odd = os.fsdecode(b"caf\xe9")
    add_images(tmp_path / odd, [f"cat/{odd}.png"])
    for name in (odd, f"{odd}.tfrecord"):
        assert stored(fastrec.write_dir(tmp_path / odd, out / name).shards) == [f"cat/{odd}.png"]
        assert len(fastrec.Records(out / name)) == 1


@pytest.mark.parametrize("name", ["records", "out/train", "all.tfrecord", "cat/records"])
def test_a_dst_inside_src_is_not_an_input(photos, name):
    for _ in range(2):
        report = fastrec.write_dir(photos, photos / name, size=8, if_exists="overwrite")
        assert (report.count, report.classes, report.ignored) == (24, ["cat", "dog"], [])


@pytest.mark.parametrize(("progress", "shown"), [(None, False), (False, False), (True, True)])
def test_a_bar_goes_to_standard_error_only_when_wanted(photos, out, capfd, progress, shown):
    fastrec.write_dir(photos, out / "a", size=8, progress=progress)
    printed = capfd.readouterr()
    assert printed.out == ""
    assert ("24/24" in printed.err and "images/s" in printed.err) if shown else printed.err == ""
