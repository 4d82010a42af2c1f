"""The options of `write_dir`."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self

from .._arguments import (
    Compression,
    IfExists,
    byte_size,
    compression_for,
    integer,
    integers,
    seed_value,
)
from .._inputs.options import SampleOptions, mask_id
from .._native import write as native
from .._options import FILES, LABELS, PIXELS, RUNNING, About, option
from .._text import quoted

Fit = Literal["stretch", "crop", "pad", "shorter", "longer"]
Filter = Literal["bilinear", "nearest", "bicubic", "lanczos", "area"]
Encoding = Literal["raw", "jpeg", "png", "keep"]
Layout = Literal["default", "imagenet", "detection", "deeplab", "tfds"]

_size = partial(integers, count=2, form="(height, width)", low=1, high=2**31 - 1)
_quality, _shards, _threads = (partial(integer, low=1, high=most) for most in (100, 2**32, 1024))


def _executor(name: str, executor: Any) -> Executor:
    if hasattr(executor, "get_executor"):  # A Dask client, whose own futures are of another kind.
        executor = executor.get_executor()
    if not isinstance(executor, Executor):
        raise TypeError(f"{name} must be a concurrent.futures.Executor, not {quoted(executor)}")
    return executor


@dataclass(frozen=True, kw_only=True)
class WriteOptions(SampleOptions):
    """One field for each keyword of `write_dir`, which describes them."""

    size: tuple[int, ...] | None = option(
        None, About(PIXELS, "227, or HEIGHTxWIDTH (default: as it is)", None, _size, "records")
    )
    fit: Fit = option("stretch", About(PIXELS, "how to reach that size", rust="records"))
    filter: Filter = option("bilinear", About(PIXELS, "how to resample", rust="records"))
    antialias: bool = option(True, About(PIXELS, "on is as Pillow, off as OpenCV", rust="records"))
    exact: bool = option(False, About(PIXELS, "decode every pixel before resizing", rust="records"))
    encoding: Encoding | None = option(
        None,
        About(
            PIXELS,
            "by default keep without --size, raw for one size in the default layout, else jpeg",
            rust="records",
        ),
    )
    quality: int = option(90, About(PIXELS, "of JPEGs, from 1 to 100", "N", _quality, "records"))
    mask_fill: int | None = option(None, About(LABELS, "the class id of padding", "ID", mask_id))
    layout: Layout = option("default", About(LABELS, "whose feature names to use", rust="records"))
    shuffle: bool = option(True, About(FILES, "off sorts by path", rust="files"))
    seed: int = option(
        0, About(FILES, "chooses the shuffled order", "N", lambda _, it: seed_value(it), "files")
    )
    shards: int | None = option(None, About(FILES, "the exact number of shards", "N", _shards))
    shard_size: int | str = option(
        "256MB", About(FILES, "or else a target size", "SIZE", byte_size, "files")
    )
    compression: Compression | None = option(None, About(FILES, "of whole files (default: none)"))
    if_exists: IfExists = option("error", About(FILES, "when DST is there already"))
    threads: int | None = option(
        None, About(RUNNING, "(default: every core; one per task on a cluster)", "N", _threads)
    )
    progress: bool | None = option(None, About(RUNNING, "show a bar (default: on a terminal)"))
    executor: Executor | None = option(None, About(check=_executor))

    def following(self, opened_with: Mapping[str, Any]) -> Self:
        """With the options that a source from `open_dir` was opened with, in place of defaults."""
        defaults, changes = WriteOptions(), {}
        for name, value in opened_with.items():
            # As for any dataset, the order of its channels does not decide that of the records.
            is_moot = value == "bgr" or (name == "mask_values" and self.masks is not None)
            is_moot |= value == "keep" and self.color != defaults.color
            if value != getattr(defaults, name) and not is_moot:
                if getattr(self, name) not in (value, getattr(defaults, name)):
                    raise ValueError(
                        f"src was opened with {name}={quoted(value)}; give {name} to open_dir or "
                        "to write_dir, and not to both"
                    )
                changes[name] = value
        return replace(self, **changes) if changes else self

    def for_conversion(self, dst: str, split: str | None) -> dict[str, Any]:
        """The engine's `convert::Options`. The name of `dst` has a say in the files."""
        compression, one_file = compression_for(dst, self.compression), native.names_one_file(dst)
        if one_file and self.shards not in (None, 1):
            raise ValueError(f"{dst} is one file, but shards is {self.shards}; write to a folder")
        if self.layout == "tfds" and (one_file or compression):
            raise ValueError(
                "layout='tfds' needs a folder as dst and no compression: TFDS reads no other"
            )
        return self.for_rust("files") | {
            # The default of `mask_fill` depends on the masks, and is put in once they are listed.
            "records": self.for_rust("records") | {"mask_fill": 0},
            "compression": compression,
            "shards": 1 if one_file else self.shards,
            "skip_errors": self.on_error == "skip",
            "labels_are_indices": self.labels_are("index"),
            "classes_given": self.classes is not None,
            "split": split,
        }
