"""`repair`, and the commands `verify`, `repair` and `index`."""

import gzip
import json
import pickle
import shutil
import subprocess
import sys

import pytest
from PIL import Image

import fastrec
from fastrec import Records
from support.tfrecord import boundaries, flip, framed, some_records, write_foreign

RECORDS = some_records(30)
STARTS = boundaries(RECORDS)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def damaged(tmp_path):
    """A folder of another tool's files, in which record 4 of the first is damaged."""
    flip(write_foreign(tmp_path / "src" / "train.rec", RECORDS), STARTS[4] + 2)
    write_foreign(tmp_path / "src" / "validation.gz", RECORDS, "gzip")
    return tmp_path / "src"


@pytest.fixture
def photos(tmp_path):
    for number in range(8):
        path = tmp_path / "photos" / ("cat", "dog")[number % 2] / f"{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8), (number, 0, 0)).save(path)
    return tmp_path / "photos"


def test_repair_keeps_names_compression_and_order_and_leaves_the_source(tmp_path, damaged):
    before, dst = contents(damaged), tmp_path / "dst"
    report = fastrec.repair(damaged, dst)
    assert (report.count, bool(report)) == (59, False)
    assert [(p.path, p.offset) for p in report.problems] == [
        (str(damaged / "train.rec"), STARTS[4])
    ]
    assert report.files == [str(dst / "train.rec"), str(dst / "validation.gz")]
    assert (dst / "train.rec").read_bytes() == framed(RECORDS[:4] + RECORDS[5:])
    assert gzip.decompress((dst / "validation.gz").read_bytes()) == framed(RECORDS)
    assert fastrec.verify(dst) and contents(damaged) == before
    assert pickle.loads(pickle.dumps(report)) == report


def test_repair_searches_a_file_that_starts_as_something_else(tmp_path):
    path = tmp_path / "download"
    path.write_bytes(b"<html>a proxy's banner</html>" + framed(RECORDS))
    assert fastrec.repair(path, tmp_path / "a.tfrecord").count == 30
    assert (tmp_path / "a.tfrecord").read_bytes() == framed(RECORDS)


def test_repair_never_replaces_its_source_or_anything_unasked(tmp_path, write):
    folder, other = write(tmp_path / "set", RECORDS), write(tmp_path / "other", [b"other"])
    before = contents(tmp_path)
    for dst in (folder, folder / "part-00000.tfrecord"):
        with pytest.raises((ValueError, FileExistsError)):
            fastrec.repair(folder, dst, if_exists="overwrite")
    with pytest.raises(FileExistsError):
        fastrec.repair(folder, other)
    with pytest.raises(ValueError, match="two source files"):
        fastrec.repair([folder, other], tmp_path / "both")
    assert contents(tmp_path) == before
    assert fastrec.repair(folder, other, if_exists="overwrite").count == 30


def test_a_repaired_dataset_keeps_its_classes_and_appending_restores_it(tmp_path, photos):
    src, dst = tmp_path / "src", tmp_path / "dst"
    first, second, _ = fastrec.write_dir(photos, src, size=8, shards=3).shards
    flip(first, 20)
    (src / second).unlink()
    count = fastrec.repair(src, dst).count
    repaired = fastrec.Dataset(dst)
    assert 0 < count < 8 and repaired.classes == ["cat", "dog"]
    assert repaired.labels.tolist() == [repaired[i]["label"] for i in range(count)]
    fastrec.write_dir(photos, dst, size=8, if_exists="append")
    expected = sorted(path.relative_to(photos).as_posix() for path in photos.rglob("*.png"))
    assert sorted(fastrec.Dataset(dst).column("path")) == expected


@pytest.mark.parametrize("kind", ["columns", "sources"])
def test_verify_sees_any_harm_to_a_sidecar(tmp_path, photos, kind, place):
    fastrec.write_dir(photos, tmp_path / "set", size=8, shards=3)
    file, *others = sorted(
        tmp_path.glob(f"set/_fastrec/*.{kind}"), key=lambda it: it.stat().st_size
    )
    whole = file.read_bytes()
    flipped = [
        whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(0, len(whole), 23)
    ]
    for content in [*flipped, whole[:-1], whole + b"\0", b"", others[-1].read_bytes(), None]:
        file.unlink() if content is None else file.write_bytes(content)
        report = fastrec.verify(place(tmp_path / "set"))
        assert (report.count, [it.path for it in report.problems]) == (8, [place(file)])
    assert "missing" in report.problems[0].reason
    file.write_bytes(whole)
    assert fastrec.verify(place(tmp_path / "set"))


def test_the_columns_of_a_single_file_are_verified(tmp_path, photos):
    fastrec.write_dir(photos, tmp_path / "a.tfrecord", size=8)
    assert fastrec.verify(tmp_path / "a.tfrecord")
    next(tmp_path.glob("_fastrec/*.columns")).unlink()
    assert not fastrec.verify(tmp_path / "a.tfrecord")


def test_damaged_columns_cost_a_repair_only_their_own_source_sizes(tmp_path, photos):
    fastrec.write_dir(photos, tmp_path / "src", size=4, shards=2)
    flip(next(tmp_path.glob("src/_fastrec/*.columns")), 30)
    assert not fastrec.repair(tmp_path / "src", tmp_path / "dst")
    assert fastrec.verify(tmp_path / "dst")
    widths = fastrec.Dataset(tmp_path / "dst").columns()["source_width"]
    assert sorted(widths) == [-1] * 4 + [8] * 4


@pytest.mark.parametrize("lost", ["sources", "index"])
def test_a_repair_that_cannot_tell_its_images_takes_no_append(tmp_path, photos, lost):
    shards = fastrec.write_dir(photos, tmp_path / "src", size=4, shards=2).shards
    for shard in shards:
        flip(shard, 20)
    next(tmp_path.glob(f"src/_fastrec/*.{lost}")).unlink()
    assert fastrec.repair(tmp_path / "src", tmp_path / "dst").count == 6
    assert fastrec.verify(tmp_path / "dst")
    with pytest.raises(ValueError, match="which images it holds"):
        fastrec.write_dir(photos, tmp_path / "dst", size=4, if_exists="append")


def test_repair_corrects_the_shard_lengths_of_tfds(tmp_path, photos):
    [shard] = fastrec.write_dir(photos, tmp_path / "src", layout="tfds").shards
    flip(shard, 20)
    fastrec.repair(tmp_path / "src", tmp_path / "dst")
    info = json.loads((tmp_path / "dst" / "dataset_info.json").read_text())
    assert info["splits"][0]["shardLengths"] == ["7"]


def test_the_commands_report_damage_in_their_status(tmp_path, cli, damaged):
    found = cli("verify", damaged)
    assert found.returncode == 1
    assert f"train.rec: bytes {STARTS[4]} to {STARTS[5]}" in found.stdout
    assert cli("index", damaged).returncode == 1
    assert cli("repair", damaged, tmp_path / "dst").returncode == 0
    after = cli("verify", tmp_path / "dst", "--json")
    report = json.loads(after.stdout)
    assert (after.returncode, report["ok"], report["count"]) == (0, True, 59)


def test_index_writes_beside_the_files_without_making_them_ours(tmp_path, cli, cache):
    path = write_foreign(tmp_path / "a.tfrecord", RECORDS[:5])
    assert cli("index", tmp_path).returncode == 0
    assert cli("index", write_foreign(path, RECORDS)).returncode == 0
    assert len(list(tmp_path.glob("_fastrec/*"))) == 1
    shutil.rmtree(cache)
    assert list(Records(tmp_path)) == RECORDS and not cache.exists()
    with pytest.raises(FileExistsError):
        fastrec.Writer(tmp_path, if_exists="overwrite")


def test_index_restores_a_dataset_s_own_index(tmp_path, cli, photos):
    fastrec.write_dir(photos, tmp_path / "set", size=8)
    [index] = tmp_path.glob("set/_fastrec/*.index")
    whole = index.read_bytes()
    flip(index, 150)
    assert cli("index", tmp_path / "set").returncode == 0
    assert index.read_bytes() == whole


def test_the_text_index_is_that_of_the_tfrecord_package(tmp_path, cli, pytestconfig):
    if pytestconfig.option.emulated:
        pytest.skip("the tfrecord package has no wheel to install there")
    path = write_foreign(tmp_path / "a.tfrecord", RECORDS)
    script = "import sys, tfrecord.tools.tfrecord2idx as t; t.create_index(*sys.argv[1:])"
    subprocess.run([sys.executable, "-c", script, path, tmp_path / "theirs"], check=True)
    assert cli("index", path, "--text").returncode == 0
    assert (tmp_path / "a.tfindex").read_text() == (tmp_path / "theirs").read_text()
    refused = cli("index", write_foreign(tmp_path / "b.gz", RECORDS, "gzip"), "--text")
    assert refused.returncode == 2 and "compressed" in refused.stderr
