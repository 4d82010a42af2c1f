"""One pass over a loader."""

import collections
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

from .cursor import Cursor
from .reading import BatchMaker
from .skipping import NothingLeft
from .steps import Step
from .workers import read_spare, start_workers


class Work(NamedTuple):
    """What a pass gets from its loader when its first batch is asked for."""

    steps: Iterator[Step]
    maker: BatchMaker
    cursor: Cursor
    #: Identifies this pass to the cursor, which ignores all but the latest pass.
    token: object


class Pass:
    """Delivers batches in order. After an error, the next call goes on with the next batch.

    It begins at its first batch, because frameworks call `iter` only to see that they can, and
    set the epoch or form their process group after calling it. Threads may share it.
    """

    _work: Work

    def __init__(self, begin: Callable[[], Work]) -> None:
        self._begin: Callable[[], Work] | None = begin
        self._in_flight: collections.deque[Step] = collections.deque()
        #: The sampler's error, held back until the batches before it are delivered.
        self._failure: Exception | None = None
        #: Whether no batch of the epoch has had a sound record so far.
        self._is_all_skipped = False
        #: By process id, because a fork can copy a lock while another thread holds it.
        self._locks: dict[int, threading.Lock] = {}
        #: The process that has the workers.
        self._process: int | None = None
        self._close: Callable[[], object] = lambda: None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            if self._begin is not None:
                self._work, self._begin = self._begin(), None
                self._is_all_skipped = not self._work.cursor.start.position
                self._guarded(self._start)
            while self._in_flight:
                if self._process != os.getpid():
                    self._guarded(self._start)
                if not self._workers.wait(timeout := self._work.maker.timeout):
                    raise RuntimeError(f"the loader timed out: no batch came in {timeout} seconds")
                if not isinstance(batch := self._guarded(self._deliver), NothingLeft):
                    self._is_all_skipped = False
                    return batch
                if self._is_all_skipped and not self._in_flight:
                    # An empty epoch would look like success.
                    raise batch.error
            self._close()
            if self._failure is not None:
                raise self._failure
            self._work.cursor.exhausted(self._work.token)
            raise StopIteration

    def _guarded(self, action: Callable[[], Any]) -> Any:
        try:
            return action()
        except Exception:
            raise
        except BaseException:
            # Ctrl-C can strike anywhere, and going on could then skip records without a word.
            self._in_flight.clear()
            self._failure = RuntimeError(
                "this pass was interrupted; to go on from its last batch, call "
                "loader.load_state_dict(loader.state_dict()) and iterate again"
            )
            raise

    def _deliver(self) -> Any:
        step = self._in_flight.popleft()
        try:
            try:
                finish = self._workers.take()
            finally:
                self._fill()
            batch = finish()
            if isinstance(batch, NothingLeft) and step.spares is not None:
                batch, _ = read_spare(self._work.maker, step, batch)
        finally:
            if not self._in_flight:
                self._close()
        is_last = not self._in_flight and not self._failure
        self._work.cursor.delivered(self._work.token, step.end, is_last)
        return batch

    def _start(self) -> None:
        """Starts the workers. A forked child, which has none of their threads, does so again."""
        try:
            self._workers = start_workers(self._work.maker)
        except Exception as error:  # The next call must not take the empty queue for the end.
            self._in_flight.clear()
            self._failure = error
            raise
        self._process = os.getpid()
        # Runs when the pass is dropped, and at the latest before the interpreter shuts down.
        self._close = weakref.finalize(self, self._workers.close)
        for step in self._in_flight:
            self._workers.submit(step)
        self._fill()

    def _fill(self) -> None:
        try:
            while self._workers.has_room and (step := next(self._work.steps, None)) is not None:
                self._workers.submit(step)
                self._in_flight.append(step)
        except Exception as error:
            self._failure = error
            self._work = self._work._replace(steps=iter(()))
