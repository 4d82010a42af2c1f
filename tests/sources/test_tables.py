"""Parquet files and Arrow tables."""

import json
import os
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastrec
from support.archives import converted, make_table, make_zip
from support.writing import Inline, Interrupted, stored


def with_names(table, column, names):
    features = {column: {"names": names, "_type": "ClassLabel"}}
    return table.replace_schema_metadata(
        {"huggingface": json.dumps({"info": {"features": features}})}
    )


@pytest.fixture
def table(files):
    labels = [int(name.startswith("dog")) for name in files]
    columns = {"label": labels, "age": range(12), "site": list("abcabcabcabc")}
    return with_names(make_table(files, **columns), "label", ["cat", "dog"])


def test_every_form_gives_the_folders_records(table, expected):
    os.mkdir("data")
    pq.write_table(table, "all.parquet", row_group_size=5)
    pq.write_table(table[:5], "data/train-0.parquet", compression="zstd")
    pq.write_table(table[5:], "data/train-1.parquet", row_group_size=2)
    parts = ["data/train-0.parquet", "data/train-1.parquet"]
    zipped = make_zip("a.zip", {path: Path(path).read_bytes() for path in parts})
    chunked = pa.concat_tables([table[:3], table[3:3], table[3:]])
    sources = [table, chunked, "all.parquet", "data", "data/train-*.parquet", parts, zipped]
    for number, src in enumerate(sources):
        assert converted(src, f"out{number}") == expected
    assert converted("data", "tasks", executor=Inline()) == expected
    assert converted(table, "more tasks", executor=Inline()) == expected


@pytest.mark.parametrize("as_file", [False, True])
def test_columns_for_labels_and_extra(table, as_file):
    pq.write_table(table, "a.parquet")
    src = "a.parquet" if as_file else table
    report = fastrec.write_dir(src, "out", labels="site", extra=["age"], shuffle=False)
    assert report.classes == ["a", "b", "c"] and stored(report.shards, "label") == [0, 1, 2] * 4
    assert stored(report.shards, "age") == list(range(12))
    with pytest.raises(ValueError, match=r"no column 'breed'.*'site'"):
        fastrec.write_dir(src, "other", labels="breed")
    report = fastrec.write_dir(src, "turned", classes=["dog", "cat"], shuffle=False)
    assert stored(report.shards, "label") == [1] * 6 + [0] * 6


def test_the_command_names_columns(table, cli):
    pq.write_table(table, "a.parquet")
    assert cli("write", "a.parquet", "out", "--labels", "site", "--extra", "age").returncode == 0
    assert sorted(fastrec.Dataset("out").column("age")) == list(range(12))


def test_rows_without_paths_are_numbered_across_files(files):
    for number in range(2):
        pq.write_table(pa.table({"jpg": list(files.values())}), f"{number}.parquet")
    report = fastrec.write_dir("*.parquet", "out", shuffle=False)
    assert stored(report.shards) == list(map(str, range(24)))


def test_rows_that_only_name_their_files(files, folder):
    rows = [(str(folder / name), None) for name in files]
    for number, members in enumerate([rows, [("x", files["cat/000.png"]), *rows[1:]]]):
        pq.write_table(make_table(members), "a.parquet")
        for src in (make_table(members), "a.parquet"):
            fastrec.write_dir(src, "out", shuffle=False, if_exists="overwrite")
            images = [fastrec.decode_example(it)["image"][0] for it in fastrec.Records("out")]
            assert images == list(files.values()), number


def test_an_unused_column_of_classes_is_named(table):
    with pytest.warns(UserWarning, match="labels='age'"):
        fastrec.write_dir(
            with_names(table.drop_columns("label"), "age", list("abcdefghijkl")), "out"
        )


@pytest.mark.parametrize("null", [None, {"bytes": None, "path": None}])
def test_a_null_image_and_a_null_label(null, files):
    image = {"bytes": files["cat/002.jpg"], "path": None}
    table = pa.table({"image": [image, null, image], "label": [0, 1, None]})
    pq.write_table(table, "a.parquet")
    for src, lead in ((table, ""), ("a.parquet", "a.parquet" + os.sep)):
        with pytest.raises(fastrec.ImageError):
            fastrec.write_dir(src, "out")
        with pytest.warns(UserWarning, match=re.escape(f"{lead}1: the image is null")):
            report = fastrec.write_dir(src, f"out{len(lead)}", on_error="skip")
        assert sorted(path for path, _ in report.skipped) == [f"{lead}1", f"{lead}2"]


def test_a_cut_file_and_a_damaged_page(table, files):
    pq.write_table(
        table,
        "a.parquet",
        row_group_size=4,
        compression="none",
        write_page_checksum=True,
        write_statistics=False,
    )
    sound, image = Path("a.parquet").read_bytes(), files["cat/002.jpg"]
    Path("a.parquet").write_bytes(sound.replace(image, image[:-9] + b"\1" + image[-8:]))
    Path("b.parquet").write_bytes(sound[:-50])
    with pytest.raises(fastrec.ImageError, match=r"a\.parquet: row group 0"):
        fastrec.write_dir("*.parquet", "out")
    with pytest.warns(UserWarning, match=r"b\.parquet: the file is cut"):
        assert fastrec.write_dir("*.parquet", "out", on_error="skip").count == 8


def test_resuming_and_appending(table):
    pq.write_table(table[:9], "0.parquet")
    with pytest.raises(Interrupted):
        converted("*.parquet", "out", executor=Inline(1))
    assert fastrec.write_dir("*.parquet", "out", size=16, shards=3).resumed == 3
    pq.write_table(table[9:], "1.parquet")
    os.utime("0.parquet", (1, 1))
    assert fastrec.write_dir("*.parquet", "out", size=16, if_exists="append").added == 3


def test_files_of_several_splits_get_a_warning(table):
    for split in ("train", "test"):
        pq.write_table(table, f"{split}-00000-of-00001.parquet")
    with pytest.warns(UserWarning, match="write_splits"):
        fastrec.write_dir(".", "out")
