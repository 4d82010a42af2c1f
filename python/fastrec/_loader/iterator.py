"""One pass over a loader."""

import collections
import os
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

from .._indices import Indices
from .._native import loader as _native
from .cursor import Cursor
from .steps import Step


class Work(NamedTuple):
    """What a pass needs of its loader."""

    steps: Iterator[Step]
    to_records: Callable[[Indices], Indices]
    start_threads: Callable[[], _native.Prefetcher]
    #: Makes the batch of what the threads read for these records.
    finish: Callable[[Any, Indices], Any]


class Pass:
    """Delivers batches in order. After an error, the next call goes on with the next batch."""

    def __init__(self, work: Work, cursor: Cursor, token: object) -> None:
        self._work = work
        self._cursor = cursor
        self._token = token
        self._in_flight: collections.deque[tuple[Step, Indices]] = collections.deque()
        #: The sampler's error, held back until the batches before it are delivered.
        self._failure: Exception | None = None
        self._start()
        self._fill()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if not self._in_flight:
            self._close()
            if self._failure is not None:
                raise self._failure
            self._cursor.exhausted(self._token)
            raise StopIteration
        if self._process != os.getpid():
            self._start()
        self._threads.wait()
        try:
            return self._deliver()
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
        step, records = self._in_flight.popleft()
        has_room = True
        try:
            read, has_room = self._threads.take(len(records))
        finally:
            if has_room:
                self._fill()
            if not self._in_flight:
                self._close()
        batch = self._work.finish(read, records)
        self._cursor.delivered(self._token, step.end, not self._in_flight and not self._failure)
        return batch

    def _start(self) -> None:
        """Starts the threads; after a fork, which leaves them behind, again."""
        self._process = os.getpid()
        self._threads = self._work.start_threads()
        # Runs when the pass is dropped, and at the latest before the interpreter shuts down.
        self._close = weakref.finalize(self, self._threads.close)
        for step, records in self._in_flight:
            self._threads.submit(records, step.position)

    def _fill(self) -> None:
        try:
            for step in self._work.steps:
                records = self._work.to_records(step.indices)
                self._in_flight.append((step, records))
                if not self._threads.submit(records, step.position):
                    return
        except Exception as error:
            self._failure = error
