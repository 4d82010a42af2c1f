"""`fastrec info`"""

import argparse
import json
import sys
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .._arguments import integer
from .._describe import describe
from .._describe_source import describe_source
from .._records import Records
from .._text import count_of, format_size, printable
from ._flags import add_source

Facts = dict[str, Any]

_MOST_CLASSES = 40
_MOST_LINES = 10
_BAR_WIDTH = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, with every file and class")
    parser.add_argument(
        "--sample",
        type=int,
        default=1000,
        metavar="N",
        help="how many records to read the features of (default: %(default)s)",
    )
    parser.add_argument("--all-classes", action="store_true", help="chart any number of classes")


def run(arguments: argparse.Namespace) -> int:
    sample, options = integer("--sample", arguments.sample, 1), arguments.storage_options
    paths, on_error = arguments.paths, arguments.on_error
    source = describe_source(paths[0], options) if len(paths) == 1 else None
    facts = source or describe(Records(paths, on_error=on_error, storage_options=options), sample)
    if arguments.json:
        print(json.dumps(facts, indent=2))
        return 0
    if source:
        sections = [_source(source), _splits(source), _left_out(source)]
    else:
        sections = [_overview(facts), _features(facts), _columns(facts), _source_sizes(facts)]
    sections.append(_chart(facts, arguments.all_classes, "images" if source else "records"))
    text = "\n\n".join(filter(None, map("\n".join, sections)))
    print(text.encode(_encoding(), "backslashreplace").decode(_encoding()))
    return 0


def _encoding() -> str:
    return sys.stdout.encoding or "utf-8"


def _source(facts: Facts) -> Iterator[str]:
    yield f"{count_of(facts['count'], 'image')}, not yet converted"
    rows = [["format", facts["format"]], ["convert with", facts["command"]]]
    for heading, key in (("classes", "multi_label_classes"), ("box classes", "box_classes")):
        rows += [[heading, _first_few(facts[key])]] * bool(facts[key])
    yield from _table(rows)


def _splits(facts: Facts) -> Iterator[str]:
    rows = [
        [split["name"] or "all", f"{split['count']:,}", ", ".join(split["annotations"]) or "none"]
        for split in facts["splits"]
    ]
    yield "splits"
    yield from _table([["name", "images", "annotations"], *rows])


def _left_out(facts: Facts) -> Iterator[str]:
    skipped = [f"{path}: {reason}" for path, reason in facts["skipped"]]
    for what, lines in (("would be ignored", facts["ignored"]), ("cannot be used", skipped)):
        if lines:
            yield f"{len(lines):,} {what}" + "; --json lists all" * (len(lines) > _MOST_LINES)
            yield from _table([[line] for line in lines[:_MOST_LINES]])


def _first_few(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LINES:,} more" if len(names) > _MOST_LINES else ""
    return ", ".join(names[:_MOST_LINES]) + more


def _overview(facts: Facts) -> Iterator[str]:
    files, kinds = facts["files"], facts["record_kinds"]
    compressions = sorted({file["compression"] or "uncompressed" for file in files})
    stored = ", ".join([format_size(facts["size"]), *compressions])
    yield f"{count_of(facts['count'], 'record')} in {count_of(len(files), 'file')} ({stored})"
    rows = []
    if kinds:
        rows.append(["kind", ", ".join(kind.replace("other", "not Example") for kind in kinds)])
        rows.append(["record size", _span(facts["record_size"], format_size)])
    if facts["image_shape"]:
        rows.append(["image shape", " x ".join(map(str, facts["image_shape"]))])
    options = facts["options"] or {}
    shown = ("encoding", "color", "dtype", "layout")
    rows += [[key, str(options[key])] for key in shown if key in options]
    rows += [
        [f"picture {name}", f"{it['dtype']}, {it['color']}"]
        for name, it in options.get("images", {}).items()
    ]
    for title, key in (("box classes", "box_classes"), ("key points", "keypoint_names")):
        if names := facts[key]:
            rows.append([title, _first_few(names)])
    rows += [["box masks", "one for each object"]] if facts["box_masks"] else []
    yield from _table(rows)


def _features(facts: Facts) -> Iterator[str]:
    found = [*facts["features"].items(), *facts["feature_lists"].items()]
    if not found:
        return
    sampled = facts["sampled"]
    yield "features" + (
        f" (in a sample of {sampled:,} records)" if sampled < facts["count"] else ""
    )
    rows = [["name", "type", "length", ""]]
    for name, feature in found:
        notes = [f"a list of {_span(feature['steps'])} steps"] if "steps" in feature else []
        notes += [feature["content"]] if "content" in feature else []
        if "bytes" in feature:
            notes.append(f"{_span(feature['bytes'])} byte{'s' * (feature['bytes']['max'] != 1)}")
        if feature["count"] < sampled:
            notes.append(f"in {feature['count']:,} of {sampled:,} records")
        length = _span(feature["length"]) if "length" in feature else "0"
        rows.append([name, feature["type"], length, ", ".join(notes)])
    yield from _table(rows)
    # A dataset that write_dir has made is read with no declaration.
    if facts["declarations"] and "layout" not in (facts["options"] or {}):
        yield "\nto read them, with the classes of fastrec.features"
        yield "  features={"
        yield from (f"      {json.dumps(key)}: {it}," for key, it in facts["declarations"].items())
        yield "  }"


def _columns(facts: Facts) -> Iterator[str]:
    if not facts["columns"]:
        return
    yield "columns"
    rows = [["name", "type", "values", ""]]
    for name, column in facts["columns"].items():
        form = "{:g}".format if column["type"] == "float32" else "{:,}".format
        values = _span(column, form) if "min" in column else ""
        missing = f"missing in {count_of(column['missing'], 'record')}" if column["missing"] else ""
        rows.append([name, column["type"], values, missing])
    yield from _table(rows)


def _source_sizes(facts: Facts) -> Iterator[str]:
    sizes = facts["source_sizes"]
    if not sizes:
        return
    common = sizes["most_common"]
    yield (
        f"source sizes (most common: {common['height']} x {common['width']}, in "
        f"{count_of(common['count'], 'record')})"
    )
    bars = _bars([one["count"] for one in sizes["shorter_side"]])
    rows = [[_span(one), *bar] for one, bar in zip(sizes["shorter_side"], bars, strict=True)]
    yield from _table([["shorter side", "records", ""], *rows])


def _bars(counts: list[int]) -> list[tuple[str, str]]:
    """Each count as text and as a bar. Bars are rounded up, so that only zero has none."""
    largest, block = max(*counts, 1), "\u2588" if _encoding().lower().startswith("utf") else "#"
    width = max(len("records"), len(f"{largest:,}"))
    return [(f"{it:,}".rjust(width), block * -(-it * _BAR_WIDTH // largest)) for it in counts]


def _chart(facts: Facts, whole: bool, unit: str) -> Iterator[str]:
    classes = facts["classes"]
    if not classes:
        return
    counts = [one["count"] for one in classes]
    shown = classes if whole else classes[:_MOST_CLASSES]
    yield f"{unit} per class ({count_of(len(classes), 'class', 'classes')})"
    rows = [["label", "name" if any(one["name"] for one in shown) else "", unit, ""]]
    for one, bar in zip(shown, _bars(counts), strict=False):
        label = "none" if one["label"] == -1 else str(one["label"])
        rows.append([label, one["name"] or "", *bar])
    yield from _table(rows)
    if rest := counts[len(shown) :]:
        sizes = _span({"min": min(rest), "max": max(rest)})
        yield f"  and {len(rest):,} more, with {sizes} each; --all-classes shows them"


def _span(span: dict[str, int], form: Callable[[int], str] = "{:,}".format) -> str:
    low, high = form(span["min"]), form(span["max"])
    return low if low == high else f"{low} to {high}"


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (c + " " * (w - _width(c)) for c, w in zip(row, widths, strict=True) if w)
        yield f"  {'  '.join(padded)}".rstrip()


def _width(text: str) -> int:
    """The columns that a terminal gives to `text`."""
    letters = (char for char in text if not unicodedata.combining(char))
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in letters)
