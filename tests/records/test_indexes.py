"""Sidecars and the cache: used when they hold, rebuilt when they do not."""

import json
import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import fastrec
from fastrec import Records
from support.tfrecord import flip, framed, some_records, write_foreign

FIXTURES = Path(__file__).parents[1] / "fixtures" / "dataset-v1"
RECORDS = some_records(20)


def states(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_a_foreign_file_is_indexed_once_and_only_in_the_cache(tmp_path, cache):
    path = write_foreign(tmp_path / "a.tfrecord", RECORDS)
    Records(path)
    before = states(cache)
    assert list(Records(path)) == RECORDS
    assert len(before) == 1 and states(cache) == before
    assert list(tmp_path.iterdir()) == [path]


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, monkeypatch):
    path = write_foreign(tmp_path / "a.tfrecord", RECORDS, "gzip")
    monkeypatch.setenv("FASTREC_CACHE", str(path / "under a file"))
    assert Records(path)[::-1] == RECORDS[::-1]


@pytest.mark.parametrize("dst", ["set", "one/a.tfrecord"])
def test_a_copy_opens_without_a_scan(tmp_path, write, cache, dst):
    write(tmp_path / "here" / dst, RECORDS)
    shutil.copytree(tmp_path / "here", tmp_path / "there", copy_function=shutil.copyfile)
    assert list(Records(tmp_path / "there" / dst)) == RECORDS
    assert not states(cache)


@pytest.mark.parametrize("beside", [False, True])
def test_a_change_that_no_sample_sees_is_noticed(tmp_path, cli, beside):
    records = [b"%0100d" % i for i in range(1000)]
    path = write_foreign(tmp_path / "a.tfrecord", records)
    cli("index", path) if beside else Records(path)
    before = path.stat()
    records[400:402] = [b"one in the place of two".ljust(216)]
    write_foreign(path, records)
    if not beside:
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert list(Records(path)) == records


def test_a_record_replaced_while_open_is_refused(tmp_path):
    path = write_foreign(tmp_path / "a", [b"old"])
    opened = Records(path, check=False)
    write_foreign(path, [b"new"])
    with pytest.raises(fastrec.CorruptRecordError, match="changed"):
        opened[0]


def test_a_single_file_may_be_renamed_or_replaced_by_another_tool(tmp_path, write):
    path = write(tmp_path / "a.tfrecord", RECORDS).rename(tmp_path / "b.tfrecord")
    assert list(Records(path)) == RECORDS
    with pytest.warns(UserWarning, match="no longer holds"):
        assert list(Records(write_foreign(tmp_path / "a.tfrecord", [b"theirs"]))) == [b"theirs"]


@pytest.mark.parametrize("records", [RECORDS + RECORDS, RECORDS[::-1], [b"theirs"]], ids=len)
def test_a_single_file_with_other_records_than_were_written_gets_a_warning(
    tmp_path, write, records
):
    path = write_foreign(write(tmp_path / "a.tfrecord", RECORDS), records)
    with pytest.warns(UserWarning, match=r"a\.tfrecord no longer holds.*delete (.*)") as caught:
        assert list(Records(path)) == records
    os.remove(str(caught[0].message).partition("delete ")[2])
    with warnings.catch_warnings(action="error"):
        Records(path)


@pytest.mark.parametrize("compression", [None, "gzip"])
@pytest.mark.parametrize("ours", [False, True])
def test_an_index_damaged_anywhere_is_rebuilt(tmp_path, write, cache, compression, ours):
    path = tmp_path / "a.tfrecord"
    records = RECORDS[:3]
    (write if ours else write_foreign)(path, records, compression=compression)
    Records(path)
    [index] = (tmp_path / "_fastrec" if ours else cache).glob("*.index")
    whole = index.read_bytes()
    for offset in range(0, len(whole), 4):
        flip(index, offset, offset // 4 % 8)
        assert list(Records(path)) == records
        index.write_bytes(whole)
    for size in (0, 50, len(whole) - 1):
        index.write_bytes(whole[:size])
        assert list(Records(path)) == records


def test_an_index_may_vanish_while_in_use(tmp_path, write, cache):
    records = [b"%d" % i for i in range(1 << 15)]
    folder = write(tmp_path / "set", records)
    opened = Records(folder)
    assert opened[0] == records[0]
    for index in folder.glob("_fastrec/*.index"):
        index.unlink()
    assert opened[-1] == records[-1]
    assert list(Records(folder)) == records


def test_labels_of_foreign_records_are_read_once(tmp_path):
    examples = [fastrec.encode_example({"label": i % 3}) for i in range(9)]
    path = write_foreign(tmp_path / "a", [*examples, b"\xff no Example"])
    expected = [0, 1, 2] * 3 + [-1]
    assert Records(path)._set.labels().tolist() == expected
    again = Records(path)
    path.write_bytes(b"")
    assert again._set.labels().tolist() == expected


def test_labels_that_were_not_checked_are_not_cached(tmp_path):
    path = write_foreign(tmp_path / "a", [fastrec.encode_example({"label": 77})])
    path.write_bytes(path.read_bytes().replace(bytes([1, 77]), bytes([1, 78])))
    assert fastrec.Dataset(path, check=False).labels.tolist() == [78]
    with pytest.raises(fastrec.CorruptRecordError):
        _ = fastrec.Dataset(path).labels


def test_several_processes_index_the_same_files_at_once(tmp_path, cache):
    content = framed(RECORDS) * 200
    for number in range(20):
        (tmp_path / f"{number}.tfrecord").write_bytes(content)
    script = f"import fastrec; print(sum(1 for _ in fastrec.Records({str(tmp_path)!r})))"
    command = [sys.executable, "-c", script]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert [int(run.communicate()[0]) for run in runs] == [80_000] * 3
    assert len(states(cache)) == 20


def test_newer_formats_are_refused_by_name(tmp_path, write):
    folder = write(tmp_path / "set", RECORDS)
    [index], manifest = folder.glob("_fastrec/*.index"), folder / "_fastrec" / "manifest.json"
    index.write_bytes(b"FRECIDX\0" + (2).to_bytes(4, "little") + b"anything at all")
    with pytest.raises(fastrec.Error, match=f"{index.name} has format version 2"):
        Records(folder)
    manifest.write_text('{"format_version": 7, "shards": "of another shape"}')
    with pytest.raises(fastrec.Error, match=r"manifest\.json has format version 7"):
        Records(folder)


@pytest.mark.parametrize(
    ("harm", "reason"),
    [
        ("cut", "EOF"),
        ("shard dropped", "id is not that of its shards"),
        ("name outside", "not inside the dataset"),
        ("other classes", "has changed"),
    ],
)
def test_a_damaged_manifest_is_an_error(tmp_path, write, harm, reason):
    folder = write(tmp_path / "set", RECORDS, shard_size=300)
    path = folder / "_fastrec" / "manifest.json"
    manifest = json.loads(path.read_text())
    if harm == "shard dropped":
        manifest["shards"].pop()
    elif harm == "name outside":
        manifest["shards"][0]["name"] = "../other.tfrecord"
    elif harm == "other classes":
        manifest["classes"] = ["cat"]
    path.write_text(json.dumps(manifest)[: 50 if harm == "cut" else None])
    with pytest.raises(fastrec.CorruptRecordError, match=f"manifest is damaged .*{reason}"):
        Records(folder)
    report = fastrec.verify(folder)
    assert (report.count, [p.path for p in report.problems]) == (20, [str(path)])


def test_a_reformatted_manifest_still_opens(tmp_path, write):
    folder = write(tmp_path / "set", RECORDS)
    path = folder / "_fastrec" / "manifest.json"
    text = json.dumps(json.loads(path.read_text()), indent=8, sort_keys=True)
    path.write_text(text, newline="\r\n")
    assert list(Records(folder)) == RECORDS


@pytest.mark.parametrize("name", ["folder", "single.tfrecord.gz", "foreign.gz"])
def test_version_1_still_opens_without_a_scan(cache, name):
    records = Records(FIXTURES / name)
    if name == "foreign.gz":
        assert (len(records), records[-1]) == (25, b"24" * 50_000)
    else:
        assert [fastrec.decode_example(r)["label"].tolist() for r in records] == [[0], [1], [2]]
    assert not states(cache)
