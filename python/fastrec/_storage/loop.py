"""One thread for each process, whose event loop keeps any number of requests in flight."""

import _thread
import asyncio
import os
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from . import jobs

#: After this many seconds obstore's own threads have let go of the requests that were cancelled.
_SETTLING = 0.05

_Result = TypeVar("_Result")

#: By process id. A parent's loop stays here, since closing it in a child would disturb the parent.
_loops: dict[int, asyncio.AbstractEventLoop] = {}


def _loop() -> asyncio.AbstractEventLoop:
    if loop := _loops.get(os.getpid()):
        return loop
    # Windows' default loop would take over the main thread's signals.
    loop = asyncio.SelectorEventLoop()
    # Python's development mode would report each wait for the GIL as a slow task.
    loop.set_debug(False)
    if _loops.setdefault(os.getpid(), loop) is not loop:
        loop.close()
        return _loop()
    try:
        _thread.start_new_thread(loop.run_forever, ())
    except RuntimeError:
        _loops.pop(os.getpid()).close()
        raise
    return loop


class OnLoop(jobs.Job[_Result]):
    """A coroutine on the loop. If it is abandoned, its requests are cancelled."""

    def __init__(self, action: Callable[[], Coroutine[Any, Any, _Result]]) -> None:
        super().__init__()
        self._loop = _loop()
        jobs.running.add(self)
        self._loop.call_soon_threadsafe(self._start, action)

    def _start(self, action: Callable[[], Coroutine[Any, Any, _Result]]) -> None:
        self._task = self._loop.create_task(action())
        self._task.add_done_callback(self._finish)

    def _finish(self, task: "asyncio.Task[_Result]") -> None:
        try:
            self._result = task.result()
            jobs.running.discard(self)
        except BaseException as error:
            self._failures.append(error)
            self._loop.call_later(_SETTLING, jobs.running.discard, self)
        self._done.release()

    def _abandon(self) -> None:
        super()._abandon()
        self._loop.call_soon_threadsafe(lambda: self._task.cancel())
