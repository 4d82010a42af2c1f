"""A client for forked children, such as a DataLoader's workers.

obstore's I/O threads do not survive a fork and cannot be restarted, so its first request in a child
would hang. The child passes its calls to a fresh process instead, which ends when its pipe closes.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import weakref
from typing import Any

from .client import Client


class Relay:
    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._turn = threading.Lock()
        self._server: subprocess.Popen[bytes] | None = None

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
        server = subprocess.Popen(
            [sys.executable, "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        )
        weakref.finalize(self, _stop, server, os.getpid())
        _send(server.stdin, self._options)
        return server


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
