"""Checking `write_dir`'s arguments, before any work."""

import math
import os
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any, Literal, get_args

from .._arguments import byte_size, compression_for, integer, one_of, seed_value
from .._dataset.base import BaseDataset
from .._native import write as native
from .._storage import Location
from .._text import quoted

Fit = Literal["stretch", "crop", "pad", "shorter", "longer"]
Filter = Literal["bilinear", "nearest", "bicubic", "lanczos", "area"]
Encoding = Literal["raw", "jpeg", "png", "keep"]
Color = Literal["rgb", "bgr", "gray"]
Layout = Literal["default", "imagenet", "detection", "deeplab", "tfds"]
Compression = Literal["gzip", "zlib"]
DrawnOn = Literal["stored", "upright"]
OnError = Literal["raise", "skip"]
MaskValues = Mapping[int, int] | Mapping[tuple[int, int, int], int]

LARGEST_MASK_ID = 2**16 - 1
_MOST_THREADS = 1024


def conversion_options(dst: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The engine's `Options`, from the keywords of `write_dir`."""
    labels, layout = given["labels"], given["layout"]
    # A dataset may bring masks of its own.
    masks = True if isinstance(given.get("src"), BaseDataset) else given["masks"]
    recipe = {
        "size": image_size(given["size"]),
        "fit": choice("fit", given["fit"], Fit),
        "filter": choice("filter", given["filter"], Filter),
        **{name: flag(name, given[name]) for name in ("antialias", "exact", "orient")},
        "encoding": choice("encoding", given["encoding"], Encoding, optional=True),
        "quality": integer("quality", given["quality"], 1, 100),
        "color": choice("color", given["color"], Color),
        "background": rgb("background", given["background"]),
        "value_range": value_range(given["value_range"]),
        "mask_values": mask_mapping(given["mask_values"], masks),
        # The default depends on the masks, and is put here once they are listed.
        "mask_fill": integer("mask_fill", given["mask_fill"] or 0, 0, LARGEST_MASK_ID),
        "drawn_on": choice("drawn_on", given["drawn_on"], DrawnOn, optional=True),
        "layout": choice("layout", layout, Layout),
    }
    return container(dst, given["compression"], given["shards"], given["shard_size"], layout) | {
        "recipe": recipe,
        "shuffle": flag("shuffle", given["shuffle"]),
        "seed": seed_value(given["seed"]),
        "skip_errors": choice("on_error", given["on_error"], OnError) == "skip",
        "labels_are_indices": isinstance(labels, str) and labels == "index",
        "classes_given": given["classes"] is not None,
    }


def choice(name: str, value: Any, kind: Any, *, optional: bool = False) -> Any:
    """`value`, if the Literal type `kind` allows it."""
    return one_of(name, value, (None,) * optional + get_args(kind))


def flag(name: str, value: Any) -> bool:
    # Text is refused because "false" is true.
    if isinstance(value, Iterable) or value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {quoted(value)}")
    return bool(value)


def thread_count(threads: Any) -> int | None:
    return None if threads is None else integer("threads", threads, 1, _MOST_THREADS)


def image_size(size: Any) -> list[int] | None:
    if size is None:
        return None
    return _integers("size", size, 2, "one integer or (height, width)", 1, 2**31 - 1)


def value_range(given: Any) -> list[float] | None:
    if given is None:
        return None
    is_ordered = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping | set)
    ends = list(given) if is_ordered else []
    if len(ends) != 2 or not all(isinstance(end, Real) for end in ends):
        raise TypeError(f"value_range must be two numbers, (low, high), not {quoted(given)}")
    # Twelve digits survive the manifest exactly, so that an append finds the same range.
    low, high = (float(f"{float(end):.12g}") for end in ends)
    if not 0 < high - low < math.inf:
        raise ValueError(f"value_range must rise from low to high, not be {quoted(given)}")
    return [low, high]


def rgb(name: str, value: Any) -> list[int]:
    return _integers(name, value, 3, "one integer or (red, green, blue)", 0, 255)


def _integers(name: str, value: Any, count: int, form: str, low: int, high: int) -> list[int]:
    """`count` integers, from as many or from one."""
    if isinstance(value, str | bytes | Mapping | set):
        raise TypeError(f"{name} must be {form}, not {quoted(value)}")
    several = isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0
    values = list(value) if several else [value] * count
    if len(values) != count:
        raise ValueError(f"{name} must be {form}, not {quoted(value)}")
    return [integer(name, one, low, high) for one in values]


def mask_mapping(mask_values: Any, masks: object) -> list[tuple[int | list[int], int]] | None:
    if mask_values is None:
        return None
    if not isinstance(mask_values, Mapping):
        raise TypeError(
            f"mask_values must be a mapping such as {{255: 1}}, not {quoted(mask_values)}"
        )
    if masks is None:
        raise ValueError("mask_values needs masks")
    name = "a key of mask_values"
    return [
        (
            rgb(name, key) if isinstance(key, tuple) else integer(name, key, 0, LARGEST_MASK_ID),
            integer("a class id in mask_values", class_id, 0, LARGEST_MASK_ID),
        )
        for key, class_id in mask_values.items()
    ]


def container(
    dst: str, compression: Any, shards: Any, shard_size: Any, layout: str
) -> dict[str, Any]:
    """The options that shape the files, which the name of `dst` has a say in."""
    compression = compression_for(dst, compression)
    shards = None if shards is None else integer("shards", shards, 1, 2**32)
    one_file = native.names_one_file(dst)
    if one_file and shards not in (None, 1):
        raise ValueError(f"{dst} is one file, but shards is {shards}; write to a folder")
    if layout == "tfds" and (one_file or compression):
        raise ValueError(
            "layout='tfds' needs a folder as dst and no compression: TFDS reads no other"
        )
    return {
        "compression": compression,
        "shards": 1 if one_file else shards,
        "shard_size": byte_size("shard_size", shard_size),
    }


def refuse_inputs_within(dst: Location, inputs: Iterable[object]) -> None:
    """Those of `inputs` that are paths may not be `dst` or lie in it."""
    spell = os.path.realpath if dst.store is None else str
    target = Path(spell(dst.path))
    for given in inputs:
        if isinstance(given, str | os.PathLike):
            path = os.fsdecode(given)
            exists = dst.store is not None or os.path.exists(path)
            if exists and Path(spell(path)).is_relative_to(target):
                raise ValueError(
                    f"dst {dst.path} is or contains the input {path}; choose another dst"
                )
