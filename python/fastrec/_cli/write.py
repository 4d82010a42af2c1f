"""fastrec write SRC DST"""

import argparse
import dataclasses
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .._arguments import choices_in
from .._inputs import Extra, LabelFile, Labels
from .._inputs.options import FurtherImages, MaskValues, columns_named_in
from .._options import FILES, LABELS, PIXELS, RUNNING, about
from .._report import WriteReport
from .._splits import write_splits
from .._text import printable
from .._write import write_dir
from .._write.options import WriteOptions
from ._flags import add_storage_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # A flag that is not given is left out, so that the defaults are write_dir's own.
    parser.argument_default = argparse.SUPPRESS
    parser.add_argument(
        "src", metavar="SRC", help="a folder of images, a glob, an archive or Parquet"
    )
    parser.add_argument("dst", metavar="DST", help="a folder, or one file ending in .tfrecord")
    adders = {
        heading: parser.add_argument_group(heading).add_argument
        for heading in (PIXELS, LABELS, FILES, RUNNING)
    }
    options = {it.name: it for it in dataclasses.fields(WriteOptions)}
    for name in write_dir.__kwdefaults__ or {}:  # The signature has the order that reads best.
        if heading := about(options[name]).heading:
            adders[heading]("--" + name.replace("_", "-"), **_flag_for(options[name]))
    add = adders[LABELS]
    add("--image-column", metavar="NAME", help="the column of --labels that names the images")
    add("--label-column", metavar="NAME", help="the column of --labels that holds the labels")
    add("--multi-label", action="store_true", help="a cell of that column lists several labels")
    add = adders[FILES]
    add("--splits", action="store_true", help="write each split of SRC to its own folder in DST")
    add(
        "--fractions",
        type=_fractions,
        metavar="NAME=SHARE,...",
        help="divide SRC into splits, such as train=0.8,val=0.2",
    )
    add = adders[RUNNING]
    add("--scheduler", metavar="ADDRESS", help="have this Dask cluster write the shards")
    add("--json", action="store_true", help="print the whole report as JSON")
    add_storage_options(parser)


def _flag_for(option: dataclasses.Field[Any]) -> dict[str, Any]:
    """The arguments of `add_argument`. The option's type says how its text is read."""
    text, default = about(option).help, option.default
    if default is not None:
        text += f" (default: {('off', 'on')[default] if isinstance(default, bool) else default})"
    if option.type in (bool, bool | None):
        return {"help": text, "action": argparse.BooleanOptionalAction}
    if choices := choices_in(option.type):
        return {"help": text, "choices": list(filter(None, choices))}
    read = next((read for kind, read in _READERS if option.type in (kind, kind | None)), str)
    flag = {"help": text, "metavar": about(option).metavar, "type": read}
    if read in (_names, _mask_values, _named_path):
        flag |= {"help": f"{text}; may be repeated", "action": "extend"}
    return flag


def run(arguments: argparse.Namespace) -> int:
    keywords = {name: value for name, value in vars(arguments).items() if name != "run"}
    as_json = keywords.pop("json", False)
    _choose_columns(keywords)
    keywords |= {
        name: dict(keywords[name]) for name in ("mask_values", "images") if name in keywords
    }
    if "," in keywords.get("classes", "") and not os.path.exists(keywords["classes"]):
        keywords["classes"] = _names(keywords["classes"])
    has_splits = keywords.pop("splits", False) or "fractions" in keywords
    with _cluster(keywords.pop("scheduler", None)) as executor:
        if has_splits:
            _print_splits(arguments.dst, write_splits(**keywords, executor=executor), as_json)
            return 0
        report = write_dir(**keywords, executor=executor)
    if as_json:
        print(json.dumps(dataclasses.asdict(report), indent=2))
    else:
        print(printable(f"{arguments.dst}: {report}"))
    return 0


def _print_splits(dst: str, reports: dict[str, WriteReport], as_json: bool) -> None:
    if as_json:
        print(
            json.dumps({name: dataclasses.asdict(one) for name, one in reports.items()}, indent=2)
        )
        return
    for name, report in reports.items():
        print(printable(f"{dst.rstrip('/')}/{name}: {report}"))


def _choose_columns(keywords: dict[str, Any]) -> None:
    flags = {
        "image": "image_column",
        "label": "label_column",
        "extra": "extra",
        "multi_label": "multi_label",
    }
    columns = {name: keywords.pop(flag) for name, flag in flags.items() if flag in keywords}
    if not columns:
        return
    labels = keywords.get("labels")
    is_file = labels not in ("auto", "index", None) and not columns_named_in(labels, None)[0]
    if not is_file and list(columns) == ["extra"]:  # These are columns of SRC itself.
        keywords["extra"] = columns["extra"]
        return
    if not is_file:
        raise ValueError(
            "--image-column, --label-column and --multi-label need a CSV file in --labels"
        )
    keywords["labels"] = LabelFile(keywords["labels"], **columns)


@contextmanager
def _cluster(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise ImportError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
    with Client(address, set_as_default=False) as client:
        yield client


def _numbers(text: str) -> int | tuple[int, ...]:
    try:
        numbers = tuple(int(part) for part in re.split("[xX,]", text))
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not one number, or several joined by x or commas"
        ) from None
    return numbers[0] if len(numbers) == 1 else numbers


def _range(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not two numbers joined by a comma") from None
    return low, high


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _fractions(text: str) -> dict[str, float]:
    try:
        pairs = (pair.split("=") for pair in text.replace(",", " ").split())
        return {name: float(share) for name, share in pairs}
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like train=0.8,val=0.2") from None


def _mask_values(text: str) -> list[tuple[int | tuple[int, ...], int]]:
    pairs = [re.fullmatch(r"([\d,]+)[=:](\d+)", pair) for pair in text.split()]
    if not all(pairs):
        raise argparse.ArgumentTypeError(f"{text!r} is not VALUE=ID or R,G,B=ID")
    return [(_numbers(pair[1]), int(pair[2])) for pair in pairs if pair]


def _named_path(text: str) -> list[tuple[str, str]]:
    name, _, path = text.partition("=")
    if not (name and path):
        raise argparse.ArgumentTypeError(f"{text!r} is not like target=B/")
    return [(name, path)]


_READERS: list[tuple[Any, Callable[[str], Any]]] = [
    (int, int),
    (tuple[int, ...], _numbers),
    (tuple[float, float], _range),
    (Labels, lambda text: None if text == "none" else text),
    (Extra, _names),
    (FurtherImages, _named_path),
    (MaskValues, _mask_values),
]
