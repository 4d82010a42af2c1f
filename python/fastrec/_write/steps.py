"""One conversion, step by step: checking its arguments, gathering its inputs, and writing them."""

import json
import os
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from .._arguments import StrPath
from .._dataset.dataset import Dataset
from .._errors import NeedsConsensus
from .._inputs.gathering import Gathered, Gathering, Source
from .._inputs.problems import warn
from .._inputs.sharing import SharedBySplits
from .._inputs.sources.places import archives_kept_open
from .._inputs.sources.records import options_of
from .._inputs.text import compose
from .._native import write as native
from .._progress import is_watched, progress_bar
from .._report import WriteReport
from .._storage import Location, locate
from .delegation import Setting, delegate
from .options import WriteOptions
from .report import make_report


class Writing:
    """Holds the lock on `dst` until it is written or closed.

    `split` names the shards. `is_repeat` says that a call was interrupted after it committed `dst`,
    which is then no error if it equals the result.
    """

    def __init__(
        self,
        src: Source,
        dst: StrPath,
        options: WriteOptions,
        split: str | None = None,
        is_repeat: bool = False,
    ) -> None:
        self._start = time.perf_counter()
        options = options.following(options_of(src))
        self._src, self._options, self._is_repeat = src, options, is_repeat
        self._target = target = locate(dst, options.storage_options)
        for_rust = json.dumps(options.for_conversion(target.path, split))
        self.shows_progress = is_watched() if options.progress is None else options.progress
        given = [src, options.masks, options.boxes]
        paths = [locate(path).path for path in given if isinstance(path, str | os.PathLike)]
        _refuse_inputs_within(target, paths)
        if_exists = "repeat" if is_repeat and options.if_exists == "error" else options.if_exists
        self.conversion = native.Conversion(*target, if_exists, for_rust, options.threads)

    def own_paths(self) -> list[str]:
        return self.conversion.own_paths()

    def list_images(self, shared: SharedBySplits, leave_out: Sequence[str] = ()) -> Gathering:
        """Must be called, and its result finished, within `archives_kept_open`."""
        if known := self.conversion.known_classes():
            shared.known_classes.update(map(compose, known))
            shared.known_depths = self._class_depths
        earlier = self.conversion.known_options() if self._options.if_exists == "append" else None
        with progress_bar(self.shows_progress, "listing", "files") as on_progress:
            return Gathering(
                self._src,
                self._options,
                layout=self._options.layout,
                leave_out=[*self.own_paths(), *leave_out],
                shared=shared,
                earlier=json.loads(earlier or "null"),
                on_progress=on_progress,
            )

    def _class_depths(self) -> tuple[int, int] | None:
        """Where the dataset's first labelled record has its class among the folders of its path."""
        ds = Dataset(self._target.path, storage_options=self._options.storage_options)
        table = ds.subset(np.flatnonzero(ds.labels >= 0)[:1]).columns("path", "label")
        for path, label in zip(table["path"], table["label"], strict=True):
            if ds.classes[label] in (folders := path.split("/")[:-1]):
                above = folders.index(ds.classes[label])
                return above, len(folders) - above - 1
        return None

    def gather(self) -> Gathered:
        options = self._options
        with archives_kept_open(self._target.path, options.threads, options.text_encoding):
            return self.list_images(SharedBySplits()).finish()

    def mask_fill(self, splits: Iterable[Gathered]) -> int:
        if self._options.mask_fill is not None:
            return self._options.mask_fill
        return self.conversion.default_mask_fill([split.table for split in splits])

    def pixel_types(self, splits: Iterable[Gathered]) -> str:
        """The types and the colours of the pictures, as JSON."""
        return self.conversion.pixel_types([split.table for split in splits])

    def convert(self, inputs: Gathered, mask_fill: int, pixel_types: str) -> None:
        """Write the shards, which no reader sees until they are published."""
        conversion, target, executor = self.conversion, self._target, self._options.executor
        _refuse_inputs_within(target, inputs.sources)
        is_append = self._options.if_exists == "append"
        if is_append and inputs.has_numbered_rows and native.Written.open(*target):
            raise ValueError(
                f"cannot append to {target.path}: rows of the Parquet files have no path, so the "
                "new ones cannot be told from those that it holds; convert all the files with "
                "if_exists='overwrite', or write a new dataset and open the two as a list"
            )
        # The shards that a committed run has left behind are published already.
        if conversion.plan(inputs.table, mask_fill, pixel_types) and not self._is_repeat:
            warn(
                f"starting {target.path} afresh: the inputs or options have changed since the "
                "interrupted run, so its finished shards cannot be kept"
            )
        with progress_bar(
            self.shows_progress, "writing", "images", *conversion.progress()
        ) as on_progress:
            if executor is not None and (shards := conversion.delegable()) is not None:
                setting = Setting(inputs.store, target.store, self._options.threads or 1)
                delegate(conversion, shards, inputs.whole, executor, setting, on_progress)
                return
            try:
                conversion.write(on_progress)
            except NeedsConsensus:
                conversion.find_consensus(inputs.whole, recover=True)
            else:
                return
            conversion.write(on_progress)

    def finish(self, inputs: Gathered) -> Callable[[], WriteReport]:
        """Leave only the commit to be made. The result makes the report, once that is done."""
        outcome = self.conversion.finish()
        return lambda: make_report(outcome, inputs, time.perf_counter() - self._start)

    def publish(self, inputs: Gathered) -> WriteReport:
        report = self.finish(inputs)
        self.conversion.commit()
        return report()

    def close(self) -> None:
        self.conversion.close()


def _refuse_inputs_within(dst: Location, paths: Iterable[str]) -> None:
    spell = os.path.realpath if dst.store is None else str
    for path in paths:
        exists = dst.store is not None or os.path.exists(path)
        if exists and Path(spell(path)).is_relative_to(spell(dst.path)):
            raise ValueError(f"dst {dst.path} is or contains the input {path}; choose another dst")
