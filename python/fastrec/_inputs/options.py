"""The options that say what the samples of a source are, whether or not they are written."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, Literal

from .._arguments import OnError, StrPath, integer, integers
from .._layouts import rows
from .._options import LABELS, PIXELS, RUNNING, About, Options, option
from .._storage import StorageOptions
from .._text import quoted
from .classes import Classes
from .labels.given import Extra, Labels

Color = Literal["rgb", "bgr", "gray", "keep"]
Dtype = Literal["uint8", "uint16", "float32"]
BoxFormat = Literal["xywh", "xyxy"]
DrawnOn = Literal["stored", "upright"]
Masks = StrPath | Callable[[str], StrPath | None] | None
FurtherImages = Mapping[str, StrPath | Callable[[str], StrPath | None]] | None
MaskValues = Mapping[int, int] | Mapping[tuple[int, int, int], int]

mask_id = partial(integer, low=0, high=2**16 - 1)
_rgb = partial(integers, count=3, form="(red, green, blue)", low=0, high=255)


def _value_range(name: str, given: Any) -> tuple[float, float]:
    is_ordered = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping | set)
    ends = list(given) if is_ordered else []
    if len(ends) != 2 or not all(isinstance(end, Real) for end in ends):
        raise TypeError(f"{name} must be two numbers, (low, high), not {quoted(given)}")
    # Twelve digits survive the manifest exactly, so that an append finds the same range.
    low, high = (float(f"{float(end):.12g}") for end in ends)
    if not 0 < high - low < math.inf:
        raise ValueError(f"{name} must rise from low to high, not be {quoted(given)}")
    return low, high


def _further_images(name: str, given: Any) -> dict[str, Any] | None:
    if not isinstance(given, Mapping):
        raise TypeError(f'{name} must be a mapping such as {{"target": "B/"}}, not {quoted(given)}')
    for key, way in given.items():
        if not (isinstance(key, str) and key and key.isprintable()):
            raise TypeError(f"a key of {name} must be a name, not {quoted(key)}")
        if key in ("index", "labels") or any(key in (row.key, row.name) for row in rows()):
            raise ValueError(f"{name}: records use the name {key!r} already; choose another")
        if not (callable(way) or isinstance(way, str | bytes | os.PathLike)):
            raise TypeError(f"{name}[{key!r}] must be a folder, a template or a function")
    return dict(given) or None


def _mask_values(name: str, given: Any) -> dict[int | tuple[int, ...], int]:
    if not isinstance(given, Mapping):
        raise TypeError(f"{name} must be a mapping such as {{255: 1}}, not {quoted(given)}")
    keys = [(_rgb if isinstance(key, tuple) else mask_id)(f"a key of {name}", key) for key in given]
    ids = [mask_id(f"a class id in {name}", class_id) for class_id in given.values()]
    return dict(zip(keys, ids, strict=True))


@dataclass(frozen=True, kw_only=True)
class SampleOptions(Options):
    """See `write_dir`. The fields that may name files are checked when those are looked for."""

    color: Color = option("rgb", About(PIXELS, "the channels to store", rust="records"))
    dtype: Dtype | None = option(
        None, About(PIXELS, "of the pixels (default: the images' own)", rust="records")
    )
    images: FurtherImages = option(
        None,
        About(PIXELS, "a further picture of each record", "NAME=FOLDER|TEMPLATE", _further_images),
    )
    background: tuple[int, ...] = option(
        (255, 255, 255), About(PIXELS, "behind transparency and padding", "R,G,B", _rgb, "records")
    )
    orient: bool = option(True, About(PIXELS, "apply EXIF orientation", rust="records"))
    value_range: tuple[float, float] | None = option(
        None,
        About(
            PIXELS,
            "the stored samples that become 0 and 255; if LOW is negative, join it on with =",
            "LOW,HIGH",
            _value_range,
            "records",
        ),
    )
    labels: Labels = option(
        "auto", About(LABELS, "auto reads the folders, or the format's own", "auto|index|none|FILE")
    )
    extra: Extra = option(None, About(LABELS, "more columns to store", "NAME,..."))
    classes: Classes = option(
        None, About(LABELS, "names in id order, a text file of them, or a dataset", "NAME,...|PATH")
    )
    masks: Masks = option(
        None, About(LABELS, "a template is a name such as '{stem}_gt.png'", "FOLDER|TEMPLATE")
    )
    mask_values: MaskValues | None = option(
        None,
        About(LABELS, "such as '0=0 255=1' or 128,0,0=1", "VALUE=ID", _mask_values, "records"),
    )
    boxes: StrPath | None = option(
        None, About(LABELS, "a VOC or YOLO folder, a COCO file or a data.yaml", "PATH")
    )
    box_format: BoxFormat | None = option(
        None, About(LABELS, "what the four numbers of a box in a table are")
    )
    drawn_on: DrawnOn | None = option(
        None, About(LABELS, "the pixels that masks and boxes were drawn on", rust="records")
    )
    text_encoding: str | None = option(
        None, About(LABELS, "of label and annotation files, such as gbk", "NAME")
    )
    on_error: OnError = option("raise", About(RUNNING, "at a bad image"))
    storage_options: StorageOptions = None

    def labels_are(self, word: Literal["auto", "index"]) -> bool:
        # `labels` may be an array, for which `==` gives another array.
        return isinstance(self.labels, str) and self.labels == word


def columns_named_in(labels: object, extra: object) -> tuple[str | None, list[str]]:
    """The label column and the extra columns, where `labels` and `extra` can only mean those."""
    is_column = (
        isinstance(labels, str)
        and labels not in ("auto", "index")
        and not re.search(r"/|\.(csv|tsv|txt|jsonl?)\Z", labels)
        and not os.path.isfile(labels)
    )
    names = list(extra) if isinstance(extra, list | tuple) else []
    are_names = all(isinstance(name, str) for name in names)
    return str(labels) if is_column else None, names if are_names else []
