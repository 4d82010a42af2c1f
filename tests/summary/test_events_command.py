import csv
import io
import json
import math
import os

import numpy as np
import pytest

from fastrec import summary
from support.event_logs import scalar_event, value_event, write_log


@pytest.fixture
def logs(tmp_path):
    points = [(1, 0.5), (2, 0.25), (2, 0.125)]
    write_log(tmp_path / "train", [scalar_event("loss", *point, 1e9 + 0.125) for point in points])
    write_log(
        tmp_path / "sound", [value_event(tag="song", audio={}), scalar_event("x", 3, math.nan)]
    )
    with summary.create_file_writer(tmp_path / "eval") as writer:
        writer.image("inputs", np.zeros((1, 2, 2, 3)), 4)
        writer.histogram("weights", [1, 2], 5)
        writer.text("notes", "hello", 6)
        writer.graph(b"\n\x03\n\x01x")
    return tmp_path


def test_tags_are_listed(cli, logs):
    result = cli("events", logs)
    assert result.returncode == 0
    assert [line.split() for line in result.stdout.splitlines()[1:]] == [
        ["eval", "image", "inputs", "1", "4", "4"],
        ["eval", "histogram", "weights", "1", "5", "5"],
        ["eval", "text", "notes", "1", "6", "6"],
        ["eval", "graph", "1"],
        ["sound", "scalar", "x", "1", "3", "3", "nan"],
        ["sound", "audio", "song"],
        ["train", "scalar", "loss", "3", "1", "2", "0.125"],
    ]


def test_the_list_as_strict_json(cli, logs):
    output = cli("events", logs, "--json", "--purge", "--tag", "l*", "--tag", "x").stdout
    nan, loss = json.loads(output, parse_constant=pytest.fail)
    assert nan["last_value"] == "nan"
    assert loss == dict(
        run="train", kind="scalar", tag="loss", count=2, first_step=1, last_step=2, last_value=0.125
    )


def test_scalars_are_exported(cli, logs):
    assert list(csv.reader(io.StringIO(cli("events", logs, "--csv").stdout))) == [
        ["run", "tag", "step", "wall_time", "value"],
        ["sound", "x", "3", "1.0", "nan"],
        ["train", "loss", "1", "1000000000.125", "0.5"],
        ["train", "loss", "2", "1000000000.125", "0.25"],
        ["train", "loss", "2", "1000000000.125", "0.125"],
    ]


def test_an_export_never_replaces_a_file(cli, logs):
    assert cli("events", logs, "--csv", logs / "out.csv", "--tag", "x").returncode == 0
    assert cli("events", logs, "--csv", logs / "out.csv").returncode == 2
    assert len((logs / "out.csv").read_text().splitlines()) == 2


def test_a_tag_stays_text(cli, tmp_path):
    exported = {
        "=1+1": "'=1+1",
        "+a": "'+a",
        "-a": "'-a",
        " @a": "' @a",
        "\t=a": "\\t=a",
        'a,"b"\n\x1b': 'a,"b"\\n\\x1b',
        "007": "007",
        "größe": "größe",
    }
    write_log(tmp_path / "=run", [scalar_event(tag, -1, -2) for tag in exported])
    lines = cli("events", tmp_path, "--csv").stdout.splitlines()[1:]
    rows = list(csv.reader(lines, quoting=csv.QUOTE_NONNUMERIC))
    assert rows == [["'=run", tag, -1, 1, -2] for tag in exported.values()]
    assert "\x1b" not in cli("events", tmp_path).stdout


def test_damage_is_a_warning_and_no_log_an_error(cli, tmp_path):
    absent = "No such file" if os.name == "posix" else "absent: "
    for folder, complaint in ((tmp_path, "no event files"), (tmp_path / "absent", absent)):
        result = cli("events", folder)
        assert (result.returncode, result.stdout) == (1, "")
        assert complaint in result.stderr
    write_log(tmp_path, [b"\xff", scalar_event("after", 1)])
    result = cli("events", tmp_path)
    assert (result.returncode, "after" in result.stdout) == (0, True)
    assert "warning" in result.stderr
