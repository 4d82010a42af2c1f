"""`fastrec events`: list the tags of TensorBoard logs, or export their scalars."""

import argparse
import csv
import fnmatch
import json
import math
import sys
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

from .._errors import Error
from .._text import aligned, printable
from ..summary._read import find_runs, read_run
from ..summary._run import Run, Series

_COLUMNS = ("run", "kind", "tag", "count", "first_step", "last_step", "last_value")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logdir", metavar="LOGDIR", help="a folder of runs, or one event file")
    form = parser.add_mutually_exclusive_group()
    form.add_argument(
        "--csv",
        nargs="?",
        const="-",
        metavar="FILE",
        help="export every scalar as CSV, to standard output or to a new file",
    )
    form.add_argument("--json", action="store_true", help="list the tags as JSON")
    parser.add_argument(
        "--tag",
        action="append",
        dest="tags",
        metavar="PATTERN",
        help="only the tags that match, such as 'loss*'; repeat it for several",
    )
    parser.add_argument(
        "--purge", action="store_true", help="drop the points that a restarted run wrote over"
    )


def run(arguments: argparse.Namespace) -> int:
    found = find_runs(arguments.logdir)
    if not found:
        raise Error(f"{arguments.logdir}: no event files; their names contain 'tfevents'")
    exports = arguments.csv is not None
    runs = ((name, read_run(files, arguments.purge, exports)) for name, files in found.items())
    if arguments.csv == "-":
        _export(runs, arguments.tags, sys.stdout)
    elif exports:
        with open(arguments.csv, "x", encoding="utf-8", newline="") as file:
            _export(runs, arguments.tags, file)
    else:
        rows = [row for name, one in runs for row in _describe(name, one)]
        rows = [row for row in rows if _matches(row["tag"], arguments.tags)]
        print(json.dumps(rows, indent=2) if arguments.json else _table(rows))
    return 0


def _matches(tag: str, patterns: list[str] | None) -> bool:
    return not patterns or tag in patterns or any(fnmatch.fnmatchcase(tag, p) for p in patterns)


def _export(runs: Iterable[tuple[str, Run]], patterns: list[str] | None, file: Any) -> None:
    file.write("run,tag,step,wall_time,value\n")
    rows = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    for name, one in runs:
        for tag, series in one.scalars.items():
            if _matches(tag, patterns):
                columns = (series.step.tolist(), series.wall_time.tolist(), series.value.tolist())
                rows.writerows(zip(repeat(_inert(name)), repeat(_inert(tag)), *columns))


def _inert(name: str) -> str:
    """A name that a spreadsheet will not run as a formula, nor a terminal as a command."""
    text = printable(name)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _describe(name: str, one: Run) -> Iterator[dict[str, Any]]:
    def row(*cells: object) -> dict[str, Any]:
        return dict.fromkeys(_COLUMNS) | dict(zip(_COLUMNS, (name, *cells), strict=False))

    def extent(series: Series[Any]) -> tuple[int, int, int]:
        return len(series), int(series.step[0]), int(series.step[-1])

    for tag, series in one.scalars.items():
        last = float(series.value[-1])
        # JSON has no number for NaN or infinity.
        yield row("scalar", tag, *extent(series), last if math.isfinite(last) else str(last))
    others: dict[str, dict[str, Series[Any]]]
    others = {"image": one.images, "histogram": one.histograms, "text": one.texts}
    for kind, tags in others.items():
        yield from (row(kind, tag, *extent(series)) for tag, series in tags.items())
    if one.graph is not None and one.graph not in one.traces.values():
        yield row("graph", "", len(one.graph.nodes))
    yield from (row("trace", tag, len(graph.nodes)) for tag, graph in one.traces.items())
    yield from (row(plugin or "tensor", tag) for tag, plugin in one.unread.items())


def _table(rows: list[dict[str, Any]]) -> str:
    lines = [[column.replace("_", " ") for column in _COLUMNS]]
    lines += [[_cell(value) for value in row.values()] for row in rows]
    return "\n".join(aligned(lines, "<<<>>>>"))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return "" if value is None else printable(str(value))
