"""Making batches in Python, for Python steps, `map(parallel=True)` and concatenations."""

import collections
import functools
import math
import os
import threading
import time
from collections.abc import Callable, Iterable
from concurrent import futures
from typing import Any, NamedTuple

from .._dataset.collating import Collator
from .._dataset.joined_records import parts_of
from .._dataset.mapping import Functions, Origins
from .reading import BatchMaker
from .skipping import NothingLeft
from .steps import Step

#: A thread takes at most this many records at a time, so that all finish a batch together.
_LONGEST_SLICE = 8
#: Seconds between looks for Ctrl-C, which does not end a wait for a lock on Windows.
_TICK = 0.1


class _Samples(NamedTuple):
    """Some rows of a batch, after the functions that need not wait for the caller's thread."""

    samples: list[Any]
    origins: Origins
    collator: Collator | None
    skipped: list[tuple[int, BaseException]]

    @staticmethod
    def joined(parts: list["_Samples"]) -> "_Samples":
        whole, *others = parts
        for other in others:
            whole.samples.extend(other.samples)
            whole.skipped.extend(other.skipped)
            if whole.collator and other.collator:
                whole.collator.update(other.collator)
        return whole._replace(origins=Origins.joined([part.origins for part in parts]))


class CallersWorkers:
    """The caller's thread makes each batch, when that is asked for."""

    def __init__(self, maker: BatchMaker) -> None:
        self._maker = maker
        self._ahead, self._later = maker.functions.split(parallel=True)
        if maker.recipe.mixes_later:
            self._ahead, self._later = Functions(), maker.functions
        self._local = threading.local()
        self._steps: collections.deque[Step] = collections.deque()
        self._is_closed = False

    @property
    def has_room(self) -> bool:
        return not self._steps

    def submit(self, step: Step) -> None:
        self._steps.append(step)

    def wait(self, seconds: float) -> bool:
        return True

    def take(self) -> Callable[[], Any]:
        step = self._steps.popleft()
        return lambda: self._finish(
            step, *self._join(step, [self._map(step, 0, len(step.indices))])
        )

    def close(self) -> None:
        self._is_closed = True

    def _each(self, function: Callable[..., Any], *arguments: Iterable[Any]) -> list[Any]:
        return list(map(function, *arguments))

    def _map(self, step: Step, start: int, stop: int) -> _Samples:
        made = []
        for at, maker, indices in self._maker.runs(step.indices[start:stop]):
            part = step._replace(indices=indices, position=step.position + start + at)
            read, skipped = self._read(maker, part)
            origins = maker.origins(part, [row for row, _ in skipped])
            samples = maker.samples(read, origins)
            collator, mapped = maker.collator(samples), []
            for sample, origin in zip(samples, origins.each(), strict=True):
                if self._is_closed:
                    raise futures.CancelledError
                mapped.append(self._ahead.apply(sample, origin))
            skipped = [(start + at + row, error) for row, error in skipped]
            made.append(_Samples(mapped, origins, collator, skipped))
        return _Samples.joined(made)

    def _read(self, maker: BatchMaker, part: Step) -> tuple[Any, list[tuple[int, BaseException]]]:
        prefetchers = vars(self._local)
        if (key := str(id(maker))) not in prefetchers:
            # For a store, the engine adds threads of its own to keep requests in flight.
            has_store = any(part._store is not None for part in parts_of(maker.records))
            prefetchers[key] = maker.prefetcher(False, int(has_store and maker.threads > 0))
        prefetcher = prefetchers[key]
        prefetcher.submit(maker.to_records(part.indices), part.position, part.fetched)
        prefetcher.wait(math.inf)
        read = prefetcher.take(len(part.indices))[0]
        return read, [] if maker.skip_log is None else prefetcher.skipped()

    def _join(self, step: Step, slices: list[_Samples]) -> tuple[_Samples, Any]:
        """The samples of all slices, and their batch if the caller's thread has nothing to add."""
        maker, whole = self._maker, _Samples.joined(slices)
        if maker.finisher and maker.recipe.mixes_later and whole.samples:
            draw = (*maker.seed_and_epoch, step.position)
            whole = whole._replace(samples=maker.finisher.mixed(whole.samples, draw))
        if self._later or self._later.index or whole.collator is None or not whole.samples:
            return whole, None
        batch = maker.collate(whole.samples, whole.origins, whole.collator)
        return whole._replace(samples=[]), maker.on_host(batch)

    def _finish(self, step: Step, whole: _Samples, batch: Any) -> Any:
        maker, log = self._maker, self._maker.skip_log
        skipped_rows = [] if log is None else log.add(step.indices, whole.skipped)
        if len(skipped_rows) == len(step.indices):
            return NothingLeft(whole.skipped[0][1])
        if batch is None:
            samples, origins, later = whole.samples, whole.origins, self._later
            while later or later.index:
                serial, later = later.split(parallel=False)
                parallel, later = later.split(parallel=True)
                samples = serial.apply_all(samples, origins)
                if parallel:
                    samples = self._each(parallel.apply, samples, origins.each())
            batch = maker.on_host(maker.collate(samples, origins, whole.collator))
        return maker.on_device(batch)


class MappingWorkers(CallersWorkers):
    """Each thread reads and transforms a slice of a batch without the GIL, and then maps it."""

    def __init__(self, maker: BatchMaker) -> None:
        super().__init__(maker)
        # The engine's MixUp and CutMix need the whole batch.
        self._slices_batches = maker.recipe.mixes_later or not maker.recipe.mixes
        self._threads = maker.threads
        self._executor = futures.ThreadPoolExecutor(self._threads, "fastrec-map")
        #: Each step in flight, with its number of slices and its result.
        self._queue: collections.deque[tuple[Step, int, futures.Future[Any]]] = collections.deque()
        self._slices = 0
        self._process = os.getpid()

    @property
    def has_room(self) -> bool:
        depth = max(1, self._maker.prefetch)
        return len(self._queue) < depth or self._slices < depth * self._threads

    def submit(self, step: Step) -> None:
        count = length = len(step.indices)
        if self._slices_batches:
            length = min(_LONGEST_SLICE, -(-count // self._threads))
        starts = range(0, count, length)
        slices = [self._executor.submit(self._map, step, at, at + length) for at in starts]
        # Tasks start in order, so this one waits only for slices that are running.
        joined = self._executor.submit(lambda: self._join(step, [it.result() for it in slices]))
        self._queue.append((step, len(slices), joined))
        self._slices += len(slices)

    def wait(self, seconds: float) -> bool:
        end = time.monotonic() + seconds
        while futures.wait([self._queue[0][2]], _TICK).not_done:
            if time.monotonic() > end:
                return False
        return True

    def take(self) -> Callable[[], Any]:
        step, slices, future = self._queue.popleft()
        self._slices -= slices
        return functools.partial(self._finish, step, *future.result())

    def close(self) -> None:
        super().close()
        if self._process == os.getpid():
            self._executor.shutdown(wait=False, cancel_futures=True)

    def _each(self, function: Callable[..., Any], *arguments: Iterable[Any]) -> list[Any]:
        return list(self._executor.map(function, *arguments))
