"""A contender in a process of its own.

There it can neither print to the screen, nor end the bench by crashing, nor meet another
contender's libraries or what an earlier run has learnt.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable
from typing import IO, Any, Self

from .._errors import Error

_SECONDS_TO_EXIT = 10


class ContenderError(Error):
    """Its message says in one line what went wrong in the other process."""


class Process:
    """Calls `prepare()` in a new process, and then what that returned, as often as it is told to.
    `prepare` must pickle, and so must the results. The process starts with the `with` block or
    the first run, and `__exit__` ends it."""

    def __init__(self, prepare: Callable[[], Callable[[], Any]]) -> None:
        self._prepare = prepare
        self._child: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        try:
            self._start()
        except BaseException:
            self._end(0)
            raise
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._end(0 if kind is KeyboardInterrupt else _SECONDS_TO_EXIT)

    @property
    def pid(self) -> int:
        assert self._child
        return self._child.pid

    def _start(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._child = subprocess.Popen(
            **python_running(f"from {__name__} import serve; serve()"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )
        self._ask(self._prepare)

    def run(self) -> Any:
        if self._child is None:
            self._start()
        return self._ask(None)

    def _end(self, seconds: float) -> None:
        child, self._child = self._child, None
        if child is None:
            return
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.communicate(timeout=seconds)
        finally:
            child.kill()
            child.wait()
            self._log.close()

    def _ask(self, request: object) -> Any:
        assert self._child and self._child.stdin and self._child.stdout
        try:
            _send(request, self._child.stdin)
            answer = pickle.load(self._child.stdout)
        except (EOFError, OSError):
            status = self._child.wait()
            self._log.seek(0)
            raise ContenderError(last_words(status, self._log.read())) from None
        if isinstance(answer, ContenderError):
            raise answer
        return answer


def python_running(program: str) -> dict[str, Any]:
    """`Popen`'s arguments for an interpreter that finds the modules that this one finds."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return {"args": [sys.executable, "-P", "-c", program], "env": environment}


def last_words(status: int, output: bytes) -> str:
    """Why a process ended, from its exit status and the last line that it printed."""
    lines = output.decode(errors="replace").strip().splitlines()
    how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return f"{how}: {lines[-1].strip()}" if lines else str(how)


def cause_of(error: Exception) -> str:
    """One line that names the fault."""
    if isinstance(error, ContenderError):
        return str(error)
    # DALI says first where the operator was defined, and then what it encountered.
    lines = str(error).rpartition("encountered:\n")[2].strip().splitlines() or [""]
    if lines[0].startswith("Caught "):  # A DataLoader quotes its worker's whole traceback.
        return lines[-1]
    return f"{type(error).__name__}: {lines[0]}"


def serve() -> None:
    # Whatever a library prints must not get among the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # A forked worker closes `sys.stdin`, so the requests have a file of their own.
    requests = os.fdopen(os.dup(0), "rb")
    while requests.peek(1):
        answer = None
        try:
            if (prepare := pickle.load(requests)) is not None:
                run = prepare()
            else:
                answer = run()
        except Exception as error:
            answer = ContenderError(cause_of(error))
            answer.add_note(traceback.format_exc())
        _send(answer, answers)


def _send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()
