"""Columns follow their records, and are never read stale or damaged."""

import json
import os
import shutil
from pathlib import Path

import pytest

import fastrec
from support.tables import as_lists, foreign, source_sizes, upright_sizes
from support.tfrecord import flip
from support.writing import Inline, Interrupted, add_images, snapshot

FIXTURES = Path(__file__).parents[1] / "fixtures"


def assert_true_columns(path, photos, count, **options):
    ds = fastrec.Dataset(path, **options)
    assert len(ds) == count and ds.columns("path")["path"].tolist() == ds.column("path")
    assert source_sizes(ds) == upright_sizes(photos, ds.column("path"))


def test_columns_follow_a_resumed_executor_and_an_append(photos, tmp_path, place):
    dst, options = place(tmp_path / "out"), {"size": 8, "shards": 4}
    with pytest.raises(Interrupted):
        fastrec.write_dir(photos, dst, executor=Inline(limit=2), **options)
    assert fastrec.write_dir(photos, dst, **options).resumed == 12
    add_images(photos, ["ant/1.jpg", "dog/new.png"], seed=1)
    fastrec.write_dir(photos, dst, size=8, if_exists="append")
    assert_true_columns(dst, photos, 26)
    fastrec.write_dir(photos, dst, size=9, shards=1, if_exists="overwrite")
    assert len(list(tmp_path.glob("out/_fastrec/*.columns"))) == 1


@pytest.mark.parametrize("name", ["a.tfrecord", "a.tfrecord.gz"])
def test_a_single_file_keeps_its_columns_when_renamed(photos, tmp_path, name):
    (photos / "cat" / "000.png").write_bytes(b"\x89PNG\r\n\x1a\nbroken")
    with pytest.warns(UserWarning):
        fastrec.write_dir(photos, tmp_path / name, size=8, on_error="skip")
    assert_true_columns((tmp_path / name).rename(tmp_path / f"b{name}"), photos, 23)


@pytest.mark.parametrize("dst", ["repaired", "repaired.tfrecord"])
def test_columns_leave_out_what_damage_took(photos, tmp_path, dst):
    report = fastrec.write_dir(photos, tmp_path / "out", size=8, shards=2)
    flip(Path(report.shards[1]), 1000)
    with pytest.warns(UserWarning, match="skipped"):
        assert_true_columns(tmp_path / "out", photos, 23, on_error="skip")
    fastrec.repair(tmp_path / "out", tmp_path / dst)
    assert_true_columns(tmp_path / dst, photos, 23)


def test_a_format_1_dataset_gets_columns_and_takes_new_shards(tmp_path):
    root = shutil.copytree(FIXTURES / "appendable-v1", tmp_path / "v1")
    ds, before = fastrec.Dataset(root / "records"), snapshot(root)
    table, old = as_lists(ds.columns()), ds.column("path")
    assert table["path"] == old and table["label"] == ds.labels.tolist()
    assert set(table["source_height"]) == set(table["source_width"]) == {-1}
    assert snapshot(root) == before
    add_images(root / "photos", ["zebra/1.png"])
    size = json.loads(before["records/_fastrec/manifest.json"])["options"]["size"]
    fastrec.write_dir(root / "photos", root / "records", size=size, if_exists="append")
    expected = dict.fromkeys(old, (-1, -1)) | upright_sizes(root / "photos", ["zebra/1.png"])
    assert source_sizes(fastrec.Dataset(root / "records")) == expected


def test_columns_of_version_1_still_open():
    ds = fastrec.Dataset(FIXTURES / "columns-v1")
    assert as_lists(ds.columns()) == {
        "path": ["a/1.png", "a/2.png", "b/é.png"],
        "label": [0, 0, 1],
        "source_height": [3, 300, 5],
        "source_width": [4, 2, 70_000],
        "score": [0.5, -1.0, 2.25],
    }


def test_a_pass_is_made_once_and_a_changed_file_is_read_again(tmp_path):
    rows = [{"n": n % 100, "pad": "x" * 500} for n in range(100)]
    path = foreign(tmp_path / "a.tfrecord", rows)
    assert fastrec.Dataset(path).columns() == {}
    fastrec.Dataset(path).columns("n")
    fastrec.Dataset(path).columns("n", "pad")
    ds, state = fastrec.Dataset(path), path.stat()
    path.write_bytes(bytes(state.st_size))
    assert as_lists(ds.columns()) == {"n": list(range(100)), "pad": ["x" * 500] * 100}
    # The same size and date, and a change that no sample of the file sees.
    rows[40]["n"] = 7
    os.utime(foreign(path, rows), ns=(state.st_atime_ns, state.st_mtime_ns))
    assert fastrec.Dataset(path).columns("n")["n"][40] == 7


def test_unchecked_records_stay_out_of_the_cache_and_no_cache_is_needed(
    tmp_path, cache, monkeypatch
):
    path = foreign(tmp_path / "a.tfrecord", [{"n": 5}])
    assert fastrec.Dataset(path, check=False).columns("n")["n"].tolist() == [5]
    assert not list(cache.glob("*.columns"))
    monkeypatch.setenv("FASTREC_CACHE", str(path / "under a file"))
    assert fastrec.Dataset(path).columns("n")["n"].tolist() == [5]


def damaged_copies(content):
    for at in range(0, len(content), 3):
        yield content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :]
    yield from (content[:-1], content + b"\0", b"")


def test_a_damaged_cache_is_never_misread(tmp_path, cache):
    path = foreign(tmp_path / "a.tfrecord", [{"n": n, "s": str(n)} for n in range(9)])
    true = as_lists(fastrec.Dataset(path).columns("n", "s"))
    (file,) = cache.glob("*.columns")
    for content in damaged_copies(file.read_bytes()):
        file.write_bytes(content)
        assert as_lists(fastrec.Dataset(path).columns("n", "s")) == true


def test_damaged_or_swapped_columns_are_never_misread(photos, tmp_path):
    fastrec.write_dir(photos, tmp_path / "out", size=4, shards=2)
    true, refusals = as_lists(fastrec.Dataset(tmp_path / "out").columns()), 0
    file, other = tmp_path.glob("out/_fastrec/*.columns")
    for content in [*damaged_copies(file.read_bytes()), other.read_bytes()]:
        file.write_bytes(content)
        ds = fastrec.Dataset(tmp_path / "out")
        assert as_lists(ds.columns("path", "label")).items() <= true.items()
        try:
            assert as_lists(ds.columns()) == true
        except fastrec.CorruptRecordError as error:
            assert error.path == str(file) and "source sizes" in str(error)
            refusals += 1
    assert refusals
    fastrec.repair(tmp_path / "out", tmp_path / "repaired")
    assert fastrec.Dataset(tmp_path / "repaired").columns()["path"].tolist() == true["path"]
    file.unlink()
    assert (fastrec.Dataset(tmp_path / "out").columns()["source_width"] == -1).sum() == 12
