"""Parquet files and Arrow tables."""

import json
import os
import random
import re
import threading
import warnings
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastrec
from fastrec._inputs.sources import places
from fastrec._inputs.sources.parquet import row_groups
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


def test_the_only_column_of_classes_gives_the_labels(table):
    named = with_names(table.drop_columns("label"), "age", list("abcdefghijkl"))
    assert fastrec.write_dir(named, "out", shuffle=False).classes == list("abcdefghijkl")
    assert fastrec.Dataset("out").labels.tolist() == table["age"].to_pylist()


def test_two_columns_of_images_are_not_guessed_between(table):
    pair = pa.table({"left": table["image"], "right": table["image"]})
    with pytest.raises(fastrec.Error, match="any of the columns 'left', 'right'"):
        fastrec.write_dir(pair, "out")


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


@pytest.mark.parametrize("prefix", ["", "pets-"])
def test_files_of_several_splits_are_merged_only_on_purpose(table, prefix):
    files = [f"{prefix}{split}-00000-of-00001.parquet" for split in ("train", "test")]
    for file in files:
        pq.write_table(table, file)
    with pytest.raises(fastrec.Error, match="write_splits"):
        fastrec.write_dir(".", "out")
    assert fastrec.write_dir("*.parquet", "all", labels=None).count == 2 * len(table)
    assert fastrec.write_dir(files, "listed").count == 2 * len(table)


@pytest.mark.parametrize("seed", range(40))
def test_any_way_of_writing_gives_each_row_its_own_bytes(seed, files, monkeypatch):
    """Images that repeat, or that differ only in their last bytes, must not be mistaken."""
    rng = random.Random(seed)
    monkeypatch.setattr(row_groups, "_BATCH_BYTES", rng.choice([1, 5000, 1 << 20]))
    kinds = rng.sample(list(files.values()), 3)
    tails = rng.choice([2, 1000])
    images = [rng.choice(kinds) + str(rng.randrange(tails)).encode() for _ in range(40)]
    images = [None if rng.random() < 0.1 else image for image in images]
    binary = rng.choice([pa.binary(), pa.large_binary()])
    column = pa.array(images, binary)
    if rng.random() < 0.5:
        column = pa.StructArray.from_arrays([column], ["bytes"], mask=column.is_null())
    leaf = "image.bytes" if pa.types.is_struct(column.type) else "image"
    encoding = rng.choice([None, "PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"])
    pq.write_table(
        pa.table({"before": images[::-1], "image": column}),
        "a.parquet",
        row_group_size=rng.choice([7, 40]),
        compression=rng.choice(["none", "none", "none", "snappy"]),
        use_dictionary=encoding is None,
        column_encoding=encoding and {leaf: encoding},
        data_page_version=rng.choice(["1.0", "2.0"]),
        data_page_size=rng.choice([1, 1 << 20]),
        write_batch_size=rng.choice([3, 1024]),
        write_statistics=rng.random() < 0.5,
    )
    options = {"threads": rng.choice([1, 2, 8]), "executor": rng.choice([None, Inline()])}
    with warnings.catch_warnings(action="ignore"):
        fastrec.write_dir("a.parquet", "out", shuffle=False, on_error="skip", **options)
    found = [fastrec.decode_example(it)["image"][0] for it in fastrec.Records("out")]
    assert found == [image for image in images if image]


def test_a_scratch_file_that_cannot_be_made_is_no_damage(table, monkeypatch):
    monkeypatch.setattr(places, "_scratch_folder", lambda dst: "absent")
    pq.write_table(table, "a.parquet")
    with pytest.raises(OSError, match="scratch file"):
        converted("a.parquet", "out")


def test_a_file_that_is_replaced_during_the_run_gives_the_rows_that_were_listed(table, expected):
    class Replacing(Inline):
        def submit(self, *args, **kwargs):
            pq.write_table(table[2:], "a.parquet", compression="none")
            return super().submit(*args, **kwargs)

    pq.write_table(table, "a.parquet", compression="none")
    assert converted("a.parquet", "out", executor=Replacing()) == expected


def test_progress_is_reported_while_many_quick_row_groups_are_read():
    class Quick:
        names = ("a",)

        def read(self, spool, signals):
            reported.wait(0.02)

    reported = threading.Event()
    row_groups.read_groups([Quick()] * 200, None, 2, lambda done, total: reported.set())
    assert reported.is_set()


def test_a_damaged_footer_gives_every_row_or_names_the_file(files):
    """Each byte of the footer is damaged in turn."""
    few = dict(list(files.items())[:4])
    table = make_table(few, label=["a", "b"] * 2)
    options = {"compression": "none", "store_schema": False, "write_statistics": False}
    pq.write_table(table, "a.parquet", **options)
    sound, rng = Path("a.parquet").read_bytes(), random.Random(0)
    footer_len = int.from_bytes(sound[-8:-4], "little")
    for at in range(-8 - footer_len, -8):
        damaged = bytearray(sound)
        damaged[at] ^= 1 << rng.randrange(8)
        Path("a.parquet").write_bytes(damaged)
        try:
            with warnings.catch_warnings(action="ignore"):
                fastrec.write_dir("a.parquet", "out", shuffle=False, if_exists="overwrite")
        except (fastrec.Error, ValueError) as error:
            assert "a.parquet" in str(error), at
        else:
            found = [fastrec.decode_example(it)["image"][0] for it in fastrec.Records("out")]
            assert found == list(few.values()), at


@pytest.mark.parametrize("text", [b"cat/002.jpg", b"third"])
def test_text_that_is_not_utf8_is_damage(text, table):
    table = table.set_column(1, "label", pa.array(["first", "second", "third"] + ["rest"] * 9))
    options = {"compression": "none", "row_group_size": 4, "write_statistics": False}
    pq.write_table(table.replace_schema_metadata(), "a.parquet", **options)
    Path("a.parquet").write_bytes(Path("a.parquet").read_bytes().replace(text, b"\xff" + text[1:]))
    with pytest.warns(UserWarning, match=r"a\.parquet: row group 0 is damaged"):
        assert fastrec.write_dir("a.parquet", "out", on_error="skip").count == 8


@pytest.mark.parametrize("as_file", [False, True])
def test_images_in_a_dictionary_and_paths_as_bytes(as_file, files):
    images = list(files.values())
    in_dictionary = pa.table({"image": pa.array(images).dictionary_encode(), "thumb": images[::-1]})
    with_bytes = make_table([(name.encode(), content) for name, content in files.items()])
    for table, paths in ((in_dictionary, map(str, range(12))), (with_bytes, files)):
        pq.write_table(table, "a.parquet")
        src = "a.parquet" if as_file else table
        report = fastrec.write_dir(src, "out", shuffle=False, if_exists="overwrite")
        assert stored(report.shards) == list(paths)
        assert [fastrec.decode_example(it)["image"][0] for it in fastrec.Records("out")] == images


def test_files_whose_labels_differ_in_type(files):
    names = pa.array(["cat"] * 6 + ["dog"] * 6)
    pq.write_table(make_table(files, label=names)[:6], "a.parquet")
    pq.write_table(make_table(files, label=names.dictionary_encode())[6:], "b.parquet")
    assert fastrec.write_dir("*.parquet", "out").classes == ["cat", "dog"]
    pq.write_table(make_table(files, label=range(12))[6:], "b.parquet")
    with pytest.raises(fastrec.Error, match=r"b\.parquet has a column of another type"):
        fastrec.write_dir("*.parquet", "other")


def test_a_file_without_rows_is_named(table):
    pq.write_table(table[:0], "a.parquet")
    with pytest.raises(fastrec.Error, match=r"a\.parquet: there are no rows"):
        fastrec.write_dir("a.parquet", "out")
