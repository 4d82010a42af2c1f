"""fastrec write"""

import dataclasses
import inspect
import json
import os
import subprocess
import sys

import pytest

import fastrec
from fastrec._write.options import WriteOptions
from support.writing import snapshot


def test_every_keyword_is_a_flag(cli):
    usage = cli("write", "--help").stdout
    keywords = set(inspect.signature(fastrec.write_dir).parameters) - {"src", "dst", "executor"}
    assert [
        name for name in keywords if f"--{name.replace('_', '-')} " not in usage.replace(",", " ")
    ] == []


def test_the_options_have_the_signatures_keywords_and_defaults():
    defaults = {it.name: it.default for it in dataclasses.fields(WriteOptions)}
    assert defaults == fastrec.write_dir.__kwdefaults__


def test_flags_give_what_the_keywords_give(cli, photos, out):
    flags = (
        "--size 12x20 --fit pad --background 0,9,0 --no-antialias --exact --encoding jpeg "
        "--quality 70 --color bgr --seed 3 --shard-size 3kB --compression zlib --classes dog,cat"
    )
    result = cli("write", photos, out / "flags", *flags.split())
    options = {"size": (12, 20), "fit": "pad", "background": (0, 9, 0), "antialias": False}
    options |= {"exact": True, "encoding": "jpeg", "quality": 70, "color": "bgr", "seed": 3}
    options |= {"shard_size": 3000, "compression": "zlib", "classes": ["dog", "cat"]}
    fastrec.write_dir(photos, out / "keywords", **options)
    assert snapshot(out / "flags") == snapshot(out / "keywords")
    assert (result.returncode, result.stderr, result.stdout.count("\n")) == (0, "", 1)
    assert "24 records of 2 classes" in result.stdout


def test_columns_of_a_label_file_are_chosen_by_flags(cli, photos, tmp_path, out):
    rows = [f"{path.name},{path.parent.name},other,{len(path.name)}" for path in photos.glob("*/*")]
    (tmp_path / "labels.csv").write_text("\n".join(["file,kind,breed,age", *rows]))
    flags = ["--labels", tmp_path / "labels.csv", "--label-column", "kind", "--extra", "age"]
    assert cli("write", photos, out, *flags).returncode == 0
    dataset = fastrec.Dataset(out)
    assert (dataset.classes, list(dataset[0]["age"])) == (["cat", "dog"], [7])


def test_json_holds_the_whole_report_and_warnings_stay_out_of_it(cli, photos, out):
    (photos / "cat" / "bad.jpg").write_bytes(b"\xff\xd8\xff nonsense")
    result = cli("write", photos, out, "--on-error", "skip", "--json")
    report = json.loads(result.stdout)
    assert (report["count"], report["shards"]) == (24, [str(out / "part-00000.tfrecord")])
    assert report["skipped"][0][0] == str(photos / "cat" / "bad.jpg")
    assert "skipped 1 file" in result.stderr


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("", 1, "bad.jpg"),
        ("--size big", 2, "--size"),
        ("--quality 0", 2, "quality"),
        ("--mask-values 255", 2, "VALUE=ID"),
        ("--extra age", 2, "--labels"),
    ],
)
def test_the_status_tells_bad_data_from_bad_usage(cli, photos, out, flags, status, message):
    (photos / "cat" / "bad.jpg").write_bytes(b"\xff\xd8\xff nonsense")
    result = cli("write", photos, out, *flags.split())
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr


@pytest.mark.posix
def test_a_terminal_gets_a_bar(photos, out):
    import termios

    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    command = [sys.executable, "-m", "fastrec", "write", photos, out]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    drawn = os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    assert b"/24 [" in drawn and b"images/s" in drawn
