"""The options of each split, from those of `write_splits`."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from .._inputs.annotations.yolo_config import is_config
from .._inputs.problems import some_of
from .._inputs.sources.images import is_path
from .._text import quoted
from .._write.options import WriteOptions

_FOR_INPUTS = ("labels", "extra", "masks", "boxes", "images")
#: The options that may be a dict with a value for each split.
MAY_DIFFER = (*_FOR_INPUTS, "shards")
#: These names are safe as a folder on every system, and at the start of a shard's name.
_NAME = re.compile(r"\w(?:[\w .+-]*\w)?")


def check_names(names: Collection[Any], layout: str) -> None:
    if not names:
        raise ValueError("there are no splits: the dict is empty")
    for name in names:
        if not isinstance(name, str) or not _NAME.fullmatch(name) or ".tfrecord" in name.lower():
            raise ValueError(
                f"a split's name must be a plain word such as 'train', not {quoted(name)}"
            )
        if layout == "tfds" and (name.lower() == "all" or not re.fullmatch(r"[\w-]+", name)):
            raise ValueError(
                f"TFDS cannot load a split called {quoted(name)}; give a dict with other names"
            )
    if len({name.casefold() for name in names}) < len(names):
        raise ValueError(f"the splits {some_of(list(names))} differ only in letter case")


def options_by_split(
    names: list[str], options: WriteOptions, differing: Mapping[str, Any], has_one_source: bool
) -> tuple[dict[str, WriteOptions], list[str]]:
    """Each split's options, and the names of the annotations that serve several splits.

    `differing` has what was given for `MAY_DIFFER`, which `options` has at their defaults.
    """
    own = {name: dict(differing) for name in names}
    common = list(_FOR_INPUTS)
    # A data.yaml leads each split to labels of its own.
    if is_path(differing["boxes"]) and is_config(os.fsdecode(differing["boxes"])):
        common.remove("boxes")
    for argument, value in differing.items():
        if not _is_by_split(argument, value, names):
            continue
        if has_one_source and argument in _FOR_INPUTS:
            raise ValueError(
                f"with fractions there is one source, so {argument} cannot be by split"
            )
        if unknown := [key for key in value if key not in names]:
            raise ValueError(
                f"{argument} names {some_of(unknown)}, but the splits are {some_of(names)}"
            )
        for name in names:
            own[name][argument] = value.get(name, getattr(options, argument))
        if argument in common:
            common.remove(argument)
    return {name: replace(options, **own[name]) for name in names}, common


def _is_by_split(argument: str, value: Any, names: list[str]) -> bool:
    """`labels`, `extra` and `images` are mappings in `write_dir` too, from paths and from names."""
    if not isinstance(value, Mapping):
        return False
    if argument not in ("labels", "extra", "images"):
        return True
    named = [value[name] for name in names if name in value]
    return bool(named) and (
        argument == "labels" or all(isinstance(one, Mapping | None) for one in named)
    )
