"""Requests that run apart from their caller, since nothing interrupts a thread inside obstore.

`concurrent.futures` refuses work once the main thread has ended. It and `threading` also take locks
that all threads share, under which the collector may close a loader and so join its threads.
"""

import _thread
import collections
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

#: A healthy store answers within this, so cleaning up after an interruption still gets done.
PATIENCE = 0.2

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

running: "set[Job[Any]]" = set()
_this_thread = threading.local()


class Job(Generic[_Result]):
    def __init__(self) -> None:
        self.is_abandoned = False
        self._result: _Result
        self._failures: list[BaseException] = []
        self._done = _thread.allocate_lock()
        self._done.acquire()

    def result(self, should_give_up: Callable[[], bool] = lambda: False) -> _Result:
        """Wait for the job. Giving up, or a signal's exception, abandons it."""
        try:
            while not self._done.acquire(timeout=PATIENCE):
                if should_give_up():
                    raise RuntimeError("the request to the object store was abandoned")
        except BaseException:
            self._abandon()
            raise
        if self._failures:
            raise self._failures.pop()
        return self._result

    def _abandon(self) -> None:
        self.is_abandoned = True


class OnThread(Job[_Result]):
    """An action on a thread of its own. If it is abandoned, it ends unobserved."""

    def __init__(self, action: Callable[[], _Result]) -> None:
        super().__init__()
        try:
            _thread.start_new_thread(self._run, (action,))
        except RuntimeError:  # The system has no thread to spare, or Python is exiting.
            self._run(action)

    def _run(self, action: Callable[[], _Result]) -> None:
        running.add(self)
        _this_thread.job = self
        try:
            self._result = action()
        except BaseException as error:
            self._failures.append(error)
        finally:
            _this_thread.job = None
            running.discard(self)
            self._done.release()


def each(action: Callable[[_Item], _Result], items: Sequence[_Item], threads: int) -> list[_Result]:
    """The results in order. None is started after a failure, or once the caller has left."""
    caller = getattr(_this_thread, "job", None)
    waiting = collections.deque(enumerate(items))
    results: list[Any] = [None] * len(items)
    failures: dict[int, Exception] = {}

    def work() -> None:
        while not failures and not (caller and caller.is_abandoned):
            try:
                number, item = waiting.popleft()
            except IndexError:
                return
            try:
                results[number] = action(item)
            except Exception as error:
                failures[number] = error

    helpers: list[Job[None]] = []
    try:
        while waiting and len(helpers) < min(threads, len(items)) - 1:
            helpers.append(OnThread(work))
        work()
    finally:
        waiting.clear()
        for helper in helpers:
            helper.result()
    if failures:
        raise failures[min(failures)]
    return results


def wait_until(condition: Callable[[], bool], seconds: float = float("inf")) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.005)
