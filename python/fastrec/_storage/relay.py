"""A client for forked children, such as a DataLoader's workers.

obstore's I/O threads do not survive a fork and cannot be restarted, so its first request in a child
would hang. The child passes its calls to a fresh process instead, which ends when its pipe closes.
A credential provider often cannot be pickled, so it stays in the child and is asked over a pipe.
"""

import asyncio
import inspect
import os
import pickle
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any

from .client import Client
from .jobs import Job, OnThread


class Relay:
    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._turn = threading.Lock()
        self._server: subprocess.Popen[bytes] | None = None

    def start(self, method: str, *arguments: Any) -> Job[Any]:
        return OnThread(lambda: self.call(method, *arguments))

    def call(self, method: str, *arguments: Any) -> Any:
        with self._turn:
            # Put back only after a whole exchange: half of one would pair up the wrong answers.
            server, self._server = self._server or self._start(), None
            assert server.stdin and server.stdout
            _send(server.stdin, (method, arguments))
            failed, answer = pickle.load(server.stdout)
            self._server = server
        if failed:
            raise answer
        return answer

    def _start(self) -> "subprocess.Popen[bytes]":
        ours, theirs = Pipe()
        with theirs:
            server = subprocess.Popen(
                [sys.executable, "-c", f"from {__name__} import serve; serve()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            )
            weakref.finalize(self, _stop, server, os.getpid())
            options = dict(self._options)
            if provider := options.get("credential_provider"):
                options["credential_provider"] = _ProviderInChild(provider, theirs.fileno())
                threading.Thread(target=_provide, args=(provider, ours), daemon=True).start()
        _send(server.stdin, options)
        return server


class _ProviderInChild:
    """Stands in the server for the child's credential provider."""

    _turn = threading.Lock()

    def __init__(self, provider: Callable[[], Any], descriptor: int) -> None:
        self._descriptor = descriptor
        # obstore reads these from a provider that has them.
        for name in ("config", "prefix", "refresh_threshold"):
            if hasattr(provider, name):
                setattr(self, name, getattr(provider, name))

    def __call__(self) -> Any:
        with self._turn, Connection(os.dup(self._descriptor)) as pipe:
            pipe.send(None)
            failure, credentials = pipe.recv()
        if failure:
            raise RuntimeError(f"the credential provider failed: {failure}")
        return credentials


def _provide(provider: Callable[[], Any], pipe: "Connection[Any, Any]") -> None:
    with pipe:
        while True:
            try:
                pipe.recv()
            except (EOFError, OSError):
                return
            try:
                answer = provider()
                pipe.send((None, asyncio.run(answer) if inspect.iscoroutine(answer) else answer))
            except Exception as error:
                pipe.send((repr(error), None))


def _stop(server: "subprocess.Popen[bytes]", owner: int) -> None:
    if os.getpid() == owner:
        with server:
            server.kill()


def _send(pipe: Any, message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    client = Client(pickle.load(sys.stdin.buffer))
    while True:
        try:
            method, arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        try:
            answer = (False, client.call(method, *arguments))
        except Exception as error:
            answer = (True, error)
        try:
            _send(sys.stdout.buffer, answer)
        except BrokenPipeError:
            os._exit(0)  # The caller is gone, and a normal exit would flush into the same pipe.
