import json
import os
import re

import pytest

import fastrec
from fastrec._cli import main
from support.inputs import make_folder


@pytest.fixture
def info(capsys):
    def run(*arguments):
        assert main(["info", *map(str, arguments)]) == 0
        output = capsys.readouterr().out
        return json.loads(output) if "--json" in arguments else output

    return run


def write(tf, path, records, options=None):
    with tf.io.TFRecordWriter(str(path), options) as writer:
        for record in records:
            writer.write(record if isinstance(record, bytes) else fastrec.encode_example(record))
    return path


@pytest.mark.posix
def test_a_dataset_with_its_classes(info, src, tmp_path):
    make_folder(src, [*(f"cat/{n}.jpg" for n in range(4)), "empty/", "z\x1b[2J/a.jpg"])
    report = fastrec.write_dir(src, tmp_path / "out", size=(6, 8), shards=2)
    text = info(tmp_path / "out")
    assert text.startswith("5 records in 2 files")
    assert re.search(r"img_raw +bytes +1 +144 bytes\n", text)
    chart = [line.split() for line in text.splitlines()[-3:]]
    assert chart == [
        ["0", "cat", "4", "█" * 40],
        ["1", "empty", "0"],
        ["2", r"z\x1b[2J", "1", "█" * 10],
    ]
    facts = info(tmp_path / "out", "--json")
    assert (facts["count"], facts["image_shape"]) == (5, [6, 8, 3])
    assert facts["size"] == sum(map(os.path.getsize, report.shards))
    assert [one["count"] for one in facts["classes"]] == [4, 0, 1]


def test_each_feature_of_a_foreign_file(info, tf, tmp_path):
    records = [{"x": [1.0] * n, "label": n % 2, "s": [b"a" * n]} for n in (1, 2, 3)]
    facts = info(write(tf, tmp_path / "a", [*records, {"x": 7}], "GZIP"), "--json")
    one, up_to_three = {"min": 1, "max": 1}, {"min": 1, "max": 3}
    assert facts["features"] == {
        "label": {"type": "int64", "count": 3, "length": one},
        "s": {"type": "bytes", "count": 3, "length": one, "bytes": up_to_three},
        "x": {"type": "float32 or int64", "count": 4, "length": up_to_three},
    }
    assert {one["label"]: one["count"] for one in facts["classes"]} == {-1: 1, 0: 1, 1: 2}
    assert facts["files"][0]["compression"] == "gzip"


def test_a_sample_says_that_it_is_one_and_counts_stay_exact(info, tf, tmp_path):
    path = write(tf, tmp_path / "a", [{"label": n} for n in range(50)])
    text = info(path, "--sample", 10)
    assert "in a sample of 10 records" in text
    assert "(50 classes)" in text
    assert "and 10 more" in text
    assert info(path, "--all-classes").count("█\n") == 50


def test_feature_lists(info, tf, tmp_path):
    record = fastrec.encode_sequence_example({"id": 1}, {"steps": [[1.0, 2.0]] * 3})
    text = info(write(tf, tmp_path / "a", [record]))
    assert "SequenceExample" in text
    assert re.search(r"steps +float32 +2 +a list of 3 steps", text)


@pytest.mark.parametrize("records", [[], [b"plain text", b"\x1a\x01x", b""]])
def test_records_that_are_no_examples(info, tf, tmp_path, records):
    path = write(tf, tmp_path / "a", records)
    assert info(path).startswith(f"{len(records)} records in 1 file")
    facts = info(path, "--json")
    assert (facts["features"], facts["record_kinds"].get("other", 0)) == ({}, len(records))


def test_a_terminal_without_unicode(cli, src, tmp_path):
    fastrec.write_dir(make_folder(src, ["café/a.jpg"]), tmp_path / "out")
    result = cli("info", tmp_path / "out", env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert result.stdout.split()[-3:] == [r"caf\xe9", "1", "#" * 40]


def test_a_file_that_is_no_tfrecord_is_bad_data(cli, tmp_path):
    result = cli("info", make_folder(tmp_path, ["a.jpg"]) / "a.jpg")
    assert (result.returncode, result.stdout) == (1, "")
    assert "a.jpg" in result.stderr
