"""Making the batch of each step, with the engine's threads."""

import collections
import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np

from .._dataset.base import BaseDataset
from .._dataset.cached import cached
from .._dataset.collating import Collator, ListForms
from .._dataset.finishing import Finisher
from .._dataset.listed import Source
from .._dataset.mapping import Functions, Origins
from .._dataset.selection import Selection, bytes_reader
from .._dataset.stacking import PLAIN, Stacking
from .._indices import Indices
from .._native import loader as _native
from .._recipe import Recipe
from .._records import Records
from .device import PageLocked, to_device
from .output import holds_tensor, to_torch, with_channels_last
from .parts import Concatenation
from .skipping import NothingLeft, SkipLog
from .steps import Step


class Workers(Protocol):
    """Threads that make the batches of one pass, and deliver them in the order submitted."""

    @property
    def has_room(self) -> bool:
        """Whether another step should be submitted now."""

    def submit(self, step: Step) -> None: ...

    def wait(self, seconds: float) -> bool:
        """Whether the earliest batch is done in time. Ctrl-C leaves that batch in its place."""

    def take(self) -> Callable[[], Any]:
        """Takes the earliest batch out. What it returns does the caller's share of the work.

        That gives the batch, or `NothingLeft`.
        """

    def close(self) -> None: ...


@dataclasses.dataclass(frozen=True)
class BatchMaker:
    """How a loader makes its batches in one epoch."""

    dataset: BaseDataset | Records
    seed_and_epoch: tuple[int, int]
    recipe: Recipe
    is_batched: bool
    collate_fn: Callable[[Any], Any] | None
    #: None makes tensors of a batch that holds any.
    as_torch: bool | None
    #: None leaves batches in ordinary memory.
    page_locked: PageLocked | None
    #: A `torch.device`, or None.
    device: Any
    #: Whether the caller's functions are given tensors, where the recipe makes them.
    gives_tensors: bool
    threads: int
    prefetch: int
    timeout: float
    pool: _native.Pool
    #: None where a record that cannot be decoded is an error.
    skip_log: SkipLog | None
    #: As for `Collator`.
    stacks_lists: bool = True
    list_forms: ListForms = dataclasses.field(default_factory=dict)
    #: A concatenation, whose first part is `dataset`, and the recipe of each of its parts.
    whole: Concatenation | None = None
    recipes: tuple[Recipe, ...] = ()

    @cached
    def finisher(self) -> Finisher | None:
        if isinstance(self.dataset, Records):
            return None
        gives_pillow = self.dataset._gives_pillow and bool(self.functions or not self.collates)
        settings = self.gives_tensors, gives_pillow, self._ends_in_tensors
        return Finisher(self.dataset, self.recipe, *settings)

    @property
    def _ends_in_tensors(self) -> bool:
        """Whether the samples' arrays become tensors before the program's functions see them."""
        return bool(self.as_torch) and not self.functions and self.collate_fn in (None, list)

    @cached
    def _parts(self) -> list["BatchMaker"]:
        pairs = zip(self.whole.parts if self.whole else (), self.recipes, strict=True)
        return [dataclasses.replace(self, dataset=it, recipe=own, whole=None) for it, own in pairs]

    @property
    def needs_python(self) -> bool:
        """Whether it takes Python to make each sample, before any `map`."""
        return self.whole is not None or bool(self.finisher and self.finisher.calls_python)

    def runs(self, indices: Indices) -> Iterator[tuple[int, "BatchMaker", Indices]]:
        """Each stretch of `indices` that is of one dataset: its start, its maker, its indices."""
        if self.whole is None:
            return iter([(0, self, indices)])
        return ((at, self._parts[part], own) for at, part, own in self.whole.runs(indices))

    @property
    def functions(self) -> Functions:
        return Functions() if isinstance(self.dataset, Records) else self.dataset._functions

    @property
    def selection(self) -> Selection | None:
        if isinstance(self.dataset, Records):
            return None
        return dataclasses.replace(self.dataset._selection, stack_pictures=True)

    @property
    def records(self) -> Source:
        return self.dataset if isinstance(self.dataset, Records) else self.dataset._source

    @property
    def collates(self) -> bool:
        """Whether the loader stacks the samples, as opposed to a `collate_fn` or nobody."""
        return self.is_batched and self.collate_fn is None

    def prefetcher(self, collates: bool, threads: int) -> _native.Prefetcher:
        if (selection := self.selection) is None:
            reader = bytes_reader(self.records)
        else:
            reader = selection.reader(self.records, self._ends_in_tensors)
        settings = (self.recipe.pipeline, self.seed_and_epoch, threads, self.prefetch, self.pool)
        allocate = self._stacking.allocate if self._delivers_engines_arrays(collates) else None
        return _native.Prefetcher(reader, collates, *settings, self.skip_log is not None, allocate)

    def _delivers_engines_arrays(self, collates: bool) -> bool:
        """Whether the engine's own arrays are the batch's tensors, and are not copied into them."""
        if not self._ends_in_tensors or self.needs_python or self.recipe.padding:
            return False
        return collates or not self.collates or bool(self.finisher and self.finisher.needs_samples)

    @property
    def _stacking(self) -> Stacking:
        allocate = self.page_locked.allocate if self.page_locked else None
        return Stacking(allocate, self.recipe.channels_last)

    def to_records(self, indices: Indices) -> Indices:
        return indices if isinstance(self.dataset, Records) else self.dataset._to_records(indices)

    def origins(self, step: Step, skipped_rows: list[int]) -> Origins:
        """Where the samples of `step` come from, without those that were skipped."""
        indices, positions = step.indices, step.position + np.arange(len(step.indices))
        if skipped_rows:
            indices, positions = np.delete([indices, positions], skipped_rows, axis=1)
        numbers = indices if isinstance(self.dataset, Records) else self.dataset._numbers(indices)
        return Origins(self.to_records(indices), numbers, self.seed_and_epoch, positions)

    def samples(self, read: list[Any] | None, origins: Origins) -> list[Any]:
        """The engine's samples as the caller's functions get them."""
        return self.finisher.samples(read or [], origins) if self.finisher else read or []

    def collator(self, samples: list[Any]) -> Collator | None:
        selection, list_forms = self.selection, self.list_forms if self.stacks_lists else None
        if self.finisher and selection and self.collates:
            return self.finisher.collator(samples, selection, list_forms)
        return None

    def collate(self, samples: list[Any], origins: Origins, collator: Collator | None) -> Any:
        if collator is not None:
            stacking = self._stacking if self._is_for_torch(samples[0]) else PLAIN
            return collator.collate(samples, origins.records, stacking)
        given = samples if self.is_batched else samples[0]
        try:
            return given if self.collate_fn is None else self.collate_fn(given)
        except StopIteration as error:  # It would end the epoch without a word.
            records = origins.records.tolist()
            raise RuntimeError(f"collate_fn stopped at records {records}") from error
        except Exception as error:
            error.add_note(f"raised by collate_fn, for records {origins.records.tolist()}")
            raise

    def _is_for_torch(self, batch: Any) -> bool:
        return holds_tensor(batch) if self.as_torch is None else self.as_torch

    def on_host(self, batch: Any) -> Any:
        """The batch in its final types and memory, but for the device. Any thread may do this."""
        if not self._is_for_torch(batch):
            return batch
        batch = to_torch(batch)
        if self.recipe.channels_last and self.collate_fn is not None:
            batch = with_channels_last(batch)
        return self.page_locked.pinned(batch) if self.page_locked else batch

    def on_device(self, batch: Any) -> Any:
        """Only the caller's thread does this, since each thread has its own current stream."""
        is_pinned = self.page_locked is not None
        return batch if self.device is None else to_device(batch, self.device, is_pinned)

    def output(self, batch: Any) -> Any:
        return self.on_device(self.on_host(batch))


class EngineWorkers:
    """The engine's threads read and transform; functions of the caller's run in the caller's."""

    def __init__(self, maker: BatchMaker) -> None:
        self._maker = maker
        needs_samples = maker.functions or (maker.finisher and maker.finisher.needs_samples)
        self._collates = maker.collates and not needs_samples
        self._prefetcher = maker.prefetcher(self._collates, maker.threads)
        self._steps: collections.deque[Step] = collections.deque()
        self.has_room = True
        self.wait, self.close = self._prefetcher.wait, self._prefetcher.close

    def submit(self, step: Step) -> None:
        records = self._maker.to_records(step.indices)
        self.has_room = self._prefetcher.submit(records, step.position, step.fetched)
        self._steps.append(step)

    def take(self) -> Callable[[], Any]:
        step, log = self._steps.popleft(), self._maker.skip_log
        self.has_room = True
        try:
            read, self.has_room = self._prefetcher.take(len(step.indices))
        finally:
            errors = [] if log is None else self._prefetcher.skipped()
            skipped_rows = [] if log is None else log.add(step.indices, errors)
        if len(skipped_rows) == len(step.indices):
            return functools.partial(NothingLeft, errors[0][1])
        return functools.partial(self._finish, read, step, skipped_rows)

    def _finish(self, read: Any, step: Step, skipped_rows: list[int]) -> Any:
        maker = self._maker
        read = maker.finisher.batch(read) if self._collates and maker.finisher else read
        if self._collates and maker.functions.index is None:
            return maker.output(read)
        origins = maker.origins(step, skipped_rows)
        if self._collates:
            return maker.output(maker.functions.add_index_to_batch(read, origins))
        read = maker.samples(read, origins)
        collator = maker.collator(read)
        samples = maker.functions.apply_all(read, origins)
        return maker.output(maker.collate(samples, origins, collator))
