"""The handle that the native module calls for every request to an object store."""

import atexit
import functools
import importlib.metadata
import os
import sys
import threading
from collections.abc import Callable
from typing import Any, Self

from . import jobs
from .cache import Cache
from .options import endpoints

# Left to go on alone, one of these could replace or delete what a later run has written.
_SEEN_BY_READERS = ("commit_upload", "delete")


class Store:
    """Object stores under one set of options. It pickles, and works on both sides of a fork."""

    def __init__(self, options: dict[str, Any], cache: Cache | None = None) -> None:
        _require_obstore()
        self._options, self._cache = options, cache
        #: The native module puts this in front of the store.
        self.cache = cache and cache.native
        self._clients: dict[int, Any] = {}
        self._has_stalled = False

    def call(self, method: str, *arguments: Any) -> Any:
        """Call a method of `client.Client`."""
        return self._call(lambda: False, method, *arguments)

    def caller(self, is_cancelled: Callable[[], bool]) -> Callable[..., Any]:
        """A `call` that stops waiting once the work that it serves is cancelled."""
        return functools.partial(self._call, is_cancelled)

    def service(self, url: str) -> str:
        """What tells apart the places that one URL can name."""
        return str(os.getpid()) if url.startswith("memory:") else " ".join(endpoints(self._options))

    def _call(self, is_cancelled: Callable[[], bool], method: str, *arguments: Any) -> Any:
        def should_give_up() -> bool:
            is_futile = self._has_stalled and method == "abort_upload"
            return is_cancelled() or process.is_shut_out() or is_futile

        with _process as process:
            client = self._client()
            if method in _SEEN_BY_READERS:
                return client.call(method, *arguments)
            job = client.start(method, *arguments)
            try:
                return job.result(should_give_up)
            finally:
                if job.is_abandoned:
                    self._has_stalled = True

    def _client(self) -> Any:
        # A parent's client stays in the dict: dropping it here would wait on threads that are gone.
        if client := self._clients.get(os.getpid()):
            return client
        from .client import Client
        from .relay import Relay

        kind = Relay if _process.inherited_obstore else Client
        return self._clients.setdefault(os.getpid(), kind(self._options))

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self._options, self._cache)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Store) and self._options == other._options

    def __hash__(self) -> int:
        return hash(frozenset(self._options))

    def __repr__(self) -> str:
        return "Store(...)"


@functools.cache
def _require_obstore() -> None:
    try:
        found = importlib.metadata.version("obstore")
    except importlib.metadata.PackageNotFoundError:
        raise ImportError("object stores need the obstore package: pip install obstore") from None
    # Older ones list a prefix such as "é" as empty, so a dataset there would be replaced.
    if tuple(map(int, found.split(".")[:2])) < (0, 11):
        raise ImportError(f"obstore {found} is too old: pip install 'obstore>=0.11'")


class _Process:
    """Counts the calls under way, so that exit can wait for them.

    A thread that returns to Python during shutdown is stopped there for ever, and so would be the
    loader that joins it.
    """

    def __init__(self, inherited_obstore: bool = False) -> None:
        self.inherited_obstore = inherited_obstore
        # A list, which needs no lock: see `jobs`.
        self._calls: list[None] = []
        self._exiting = False

    def is_shut_out(self) -> bool:
        """Whether Python is exiting, and this thread is not the one that runs its handlers."""
        return self._exiting and threading.get_ident() != threading.main_thread().ident

    def __enter__(self) -> Self:
        self._calls.append(None)
        if self.is_shut_out():
            self._calls.pop()
            raise RuntimeError("Python is exiting")
        return self

    def __exit__(self, *_: object) -> None:
        self._calls.pop()

    def drain(self) -> None:
        self._exiting = True
        jobs.wait_until(lambda: not self._calls)
        jobs.wait_until(lambda: not jobs.running, jobs.PATIENCE)


def _after_fork() -> None:
    global _process
    _process = _Process(inherited_obstore="obstore" in sys.modules)
    jobs.running.clear()


_process = _Process()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
atexit.register(lambda: _process.drain())
