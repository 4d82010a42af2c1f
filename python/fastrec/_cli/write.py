"""fastrec write SRC DST"""

import argparse
import dataclasses
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, get_args

from .._arguments import IfExists
from .._inputs import LabelFile
from .._inputs.sources.request import columns_named_in
from .._report import WriteReport
from .._splits import write_splits
from .._text import printable
from .._write import options, write_dir
from ._flags import add_storage_options

_SWITCH = argparse.BooleanOptionalAction


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # A flag that is not given is left out, so that the defaults are write_dir's own.
    parser.argument_default = argparse.SUPPRESS
    parser.add_argument(
        "src", metavar="SRC", help="a folder of images, a glob, an archive or Parquet"
    )
    parser.add_argument("dst", metavar="DST", help="a folder, or one file ending in .tfrecord")
    _add_pixels(_adder(parser, "pixels"))
    _add_annotations(_adder(parser, "labels, masks and boxes"))
    _add_files(_adder(parser, "files"))
    _add_running(_adder(parser, "running"))
    add_storage_options(parser)


def _adder(parser: argparse.ArgumentParser, title: str) -> Any:
    """Adds flags to a new group, and ends the help of each with `write_dir`'s default."""
    group, defaults = parser.add_argument_group(title), write_dir.__kwdefaults__ or {}

    def add(flag: str, **settings: Any) -> None:
        action = group.add_argument(flag, **settings)
        if (default := defaults.get(action.dest)) is not None:
            shown = ("off", "on")[default] if isinstance(default, bool) else default
            action.help = f"{action.help} (default: {shown})"

    return add


def _add_pixels(add: Any) -> None:
    add("--size", type=_numbers, help="227, or HEIGHTxWIDTH (default: keep each image's size)")
    add("--fit", choices=get_args(options.Fit), help="how to reach that size")
    add("--filter", choices=get_args(options.Filter), help="how to resample")
    add("--antialias", action=_SWITCH, help="on matches Pillow, off matches OpenCV")
    add("--exact", action=_SWITCH, help="decode every pixel before resizing")
    add(
        "--encoding",
        choices=get_args(options.Encoding),
        help="by default keep without --size, raw for one size in the default layout, else jpeg",
    )
    add("--quality", type=int, metavar="N", help="of JPEGs, from 1 to 100")
    add("--color", choices=get_args(options.Color), help="the channels to store")
    add(
        "--background",
        type=_numbers,
        metavar="R,G,B",
        help="behind transparency and padding",
    )
    add("--orient", action=_SWITCH, help="apply EXIF orientation")
    add(
        "--value-range",
        type=_range,
        metavar="LOW,HIGH",
        help="the stored samples that become 0 and 255; if LOW is negative, join it on with =",
    )


def _add_annotations(add: Any) -> None:
    add(
        "--labels",
        type=lambda text: None if text == "none" else text,
        metavar="auto|index|none|FILE",
        help="auto takes the first folder for the class",
    )
    add("--image-column", metavar="NAME", help="the column of that file that names the images")
    add("--label-column", metavar="NAME", help="the column of that file that holds the labels")
    add("--multi-label", action="store_true", help="a cell of that column lists several labels")
    add("--extra", type=_names, action="extend", metavar="NAME,...", help="more columns to store")
    add(
        "--classes",
        metavar="NAME,...|PATH",
        help="names in id order, a text file of them, or a dataset",
    )
    add("--masks", metavar="FOLDER|TEMPLATE", help="a template is a name such as '{stem}_gt.png'")
    add(
        "--mask-values",
        type=_mask_values,
        action="extend",
        metavar="VALUE=ID",
        help="such as '0=0 255=1' or 128,0,0=1; may be repeated",
    )
    add("--mask-fill", type=int, metavar="ID", help="the class id of padding")
    add("--boxes", metavar="PATH", help="a VOC or YOLO folder, a COCO file or a data.yaml")
    add(
        "--drawn-on",
        choices=get_args(options.DrawnOn),
        help="the pixels that masks and boxes were drawn on, where EXIF turns them",
    )
    add("--text-encoding", metavar="NAME", help="of label and annotation files, such as gbk")
    add("--layout", choices=get_args(options.Layout), help="whose feature names to use")


def _add_files(add: Any) -> None:
    add("--splits", action="store_true", help="write each split of SRC to its own folder in DST")
    add(
        "--fractions",
        type=_fractions,
        metavar="NAME=SHARE,...",
        help="divide SRC into splits, such as train=0.8,val=0.2",
    )
    add("--shuffle", action=_SWITCH, help="off sorts by path")
    add("--seed", type=int, metavar="N", help="chooses the shuffled order")
    add("--shards", type=int, metavar="N", help="the exact number of shards")
    add("--shard-size", metavar="SIZE", help="or else a target size")
    add(
        "--compression",
        choices=get_args(options.Compression),
        help="of whole files (default: none)",
    )
    add("--if-exists", choices=get_args(IfExists), help="when DST is there already")


def _add_running(add: Any) -> None:
    add("--on-error", choices=get_args(options.OnError), help="at a bad image")
    add("--threads", type=int, metavar="N", help="(default: every core; one per task on a cluster)")
    add("--progress", action=_SWITCH, help="show a bar (default: on a terminal)")
    add("--scheduler", metavar="ADDRESS", help="have this Dask cluster write the shards")
    add("--json", action="store_true", help="print the whole report as JSON")


def run(arguments: argparse.Namespace) -> int:
    keywords = {name: value for name, value in vars(arguments).items() if name != "run"}
    as_json = keywords.pop("json", False)
    _choose_columns(keywords)
    if "mask_values" in keywords:
        keywords["mask_values"] = dict(keywords["mask_values"])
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
    is_file = labels not in ("auto", "index", None) and not columns_named_in(keywords)[0]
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
