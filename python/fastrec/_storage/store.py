"""The handle that the native module calls for every request to an object store."""

import atexit
import importlib.util
import os
import sys
import threading
from typing import Any


class Store:
    """Object stores under one set of options. It pickles, and works on both sides of a fork."""

    def __init__(self, options: dict[str, Any]) -> None:
        if importlib.util.find_spec("obstore") is None:
            raise ImportError("object stores need the obstore package: pip install obstore")
        self._options = options
        self._clients: dict[int, Any] = {}

    def call(self, method: str, *arguments: Any) -> Any:
        """Call a method of `client.Client`."""
        with _process:
            return self._client().call(method, *arguments)

    def _client(self) -> Any:
        # A parent's client stays in the dict: dropping it here would wait on threads that are gone.
        if client := self._clients.get(os.getpid()):
            return client
        from .client import Client
        from .relay import Relay

        kind = Relay if _process.inherited_obstore else Client
        return self._clients.setdefault(os.getpid(), kind(self._options))

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self._options,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Store) and self._options == other._options

    def __hash__(self) -> int:
        return hash(frozenset(self._options))

    def __repr__(self) -> str:
        return "Store(...)"


class _Process:
    """Counts the calls under way, so that exit can wait for them.

    A thread that returns to Python during shutdown is stopped there for ever, and so would be the
    loader that joins it.
    """

    def __init__(self, inherited_obstore: bool = False) -> None:
        self.inherited_obstore = inherited_obstore
        self._changed = threading.Condition()
        self._calls = 0
        self._exiting = False

    def __enter__(self) -> None:
        with self._changed:
            if self._exiting and threading.current_thread() is not threading.main_thread():
                raise RuntimeError("Python is exiting")
            self._calls += 1

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._calls -= 1
            self._changed.notify_all()

    def drain(self) -> None:
        with self._changed:
            self._exiting = True
            self._changed.wait_for(lambda: self._calls == 0)


def _after_fork() -> None:
    global _process
    _process = _Process(inherited_obstore="obstore" in sys.modules)


_process = _Process()
os.register_at_fork(after_in_child=_after_fork)
atexit.register(lambda: _process.drain())
