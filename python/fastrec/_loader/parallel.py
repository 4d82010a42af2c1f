"""Making batches in Python threads, for a dataset with `map(parallel=True)`."""

import collections
import functools
import os
import threading
from collections.abc import Callable
from concurrent import futures
from typing import Any, NamedTuple

from .._dataset.collating import Collator
from .._dataset.joined_records import parts_of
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
    collator: Collator | None
    skipped: list[tuple[int, BaseException]]


class MappingWorkers:
    """Each thread reads and transforms a slice of a batch without the GIL, and then maps it."""

    def __init__(self, maker: BatchMaker) -> None:
        self._maker = maker
        # MixUp and CutMix need the whole batch.
        self._slices_batches = not maker.recipe.mixes
        self._ahead, self._later = maker.functions.split(parallel=True)
        self._threads = maker.threads
        self._executor = futures.ThreadPoolExecutor(self._threads, "fastrec-map")
        self._local = threading.local()
        #: Each step in flight, with its number of slices and its result.
        self._queue: collections.deque[tuple[Step, int, futures.Future[Any]]] = collections.deque()
        self._slices = 0
        self._process = os.getpid()
        self._is_closed = False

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
        self._queue.append((step, len(slices), self._executor.submit(self._join, step, slices)))
        self._slices += len(slices)

    def wait(self) -> None:
        while futures.wait([self._queue[0][2]], _TICK).not_done:
            pass

    def take(self) -> Callable[[], Any]:
        step, slices, future = self._queue.popleft()
        self._slices -= slices
        return functools.partial(self._finish, step, *future.result())

    def close(self) -> None:
        self._is_closed = True
        if self._process == os.getpid():
            self._executor.shutdown(wait=False, cancel_futures=True)

    def _map(self, step: Step, start: int, stop: int) -> _Samples:
        maker = self._maker
        part = step._replace(indices=step.indices[start:stop], position=step.position + start)
        samples, skipped = self._read(part)
        collator, mapped = maker.collator(samples), []
        origins = maker.origins(part, [row for row, _ in skipped])
        for sample, origin in zip(samples, origins.each(), strict=True):
            if self._is_closed:
                raise futures.CancelledError
            mapped.append(self._ahead.apply(sample, origin))
        return _Samples(mapped, collator, [(start + row, error) for row, error in skipped])

    def _read(self, part: Step) -> tuple[list[Any], list[tuple[int, BaseException]]]:
        maker = self._maker
        if not hasattr(self._local, "prefetcher"):
            # For a store, the engine adds threads of its own to keep requests in flight.
            has_store = any(part._store is not None for part in parts_of(maker.records))
            self._local.prefetcher = maker.prefetcher(False, int(has_store))
        prefetcher = self._local.prefetcher
        prefetcher.submit(maker.to_records(part.indices), part.position)
        prefetcher.wait()
        samples = maker.samples(prefetcher.take(len(part.indices))[0])
        return samples, [] if maker.skip_log is None else prefetcher.skipped()

    def _join(self, step: Step, slices: list[futures.Future[_Samples]]) -> tuple[_Samples, Any]:
        """The samples of all slices, and their batch if the caller's thread has nothing to add."""
        whole, *others = (future.result() for future in slices)
        for other in others:
            whole.samples.extend(other.samples)
            whole.skipped.extend(other.skipped)
            if whole.collator and other.collator:
                whole.collator.update(other.collator)
        if self._later or whole.collator is None or not whole.samples:
            return whole, None
        origins = self._maker.origins(step, [row for row, _ in whole.skipped])
        batch = self._maker.collate(whole.samples, origins, whole.collator)
        return _Samples([], None, whole.skipped), batch

    def _finish(self, step: Step, whole: _Samples, batch: Any) -> Any:
        maker, log = self._maker, self._maker.skip_log
        skipped_rows = [] if log is None else log.add(step.indices, whole.skipped)
        if len(skipped_rows) == len(step.indices):
            return NothingLeft(whole.skipped[0][1])
        if batch is None:
            samples, origins, later = whole.samples, maker.origins(step, skipped_rows), self._later
            while later:
                serial, later = later.split(parallel=False)
                parallel, later = later.split(parallel=True)
                samples = serial.apply_all(samples, origins)
                if parallel:
                    samples = list(self._executor.map(parallel.apply, samples, origins.each()))
            batch = maker.collate(samples, origins, whole.collator)
        return maker.output(batch)
