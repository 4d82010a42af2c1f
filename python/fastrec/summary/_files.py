"""Opens event files, and flushes them when the process ends."""

import atexit
import os
import platform
import re
import sys
import weakref

from .._arguments import StrPath, integer
from .._native import events
from .._text import quoted

_open_files: "weakref.WeakSet[OpenFile]" = weakref.WeakSet()


class OpenFile:
    """Keeps an event file open until it is closed or nothing refers to it."""

    def __init__(self, logdir: str, max_queue: int, flush_millis: int, suffix: str) -> None:
        max_queue = max(0, integer("max_queue", max_queue, high=2**63 - 1))
        flush_millis = max(0, integer("flush_millis", flush_millis, high=2**63 - 1))
        if not isinstance(suffix, str):
            raise TypeError(f"filename_suffix must be a string, not {quoted(suffix)}")
        if "/" in suffix or os.sep in suffix:
            raise ValueError(f"filename_suffix cannot hold a slash, as {quoted(suffix)} does")
        self.events = events.EventFile(logdir, max_queue, flush_millis, _host(), suffix)
        _open_files.add(self)
        # A process that `multiprocessing` forked ends without running the `atexit` handlers.
        if (util := sys.modules.get("multiprocessing.util")) is not None:
            util.Finalize(self, self.events.stop_queueing, exitpriority=0)

    def __del__(self) -> None:
        # Python prints what this raises, so a failure of the last flush is not silent.
        if hasattr(self, "events"):
            self.events.close()


def local_path(logdir: StrPath) -> str:
    path = os.fsdecode(logdir)
    if scheme := re.match(r"[a-zA-Z][a-zA-Z0-9+]+://", path):
        raise ValueError(f"event logs must be local files, not {scheme[0]} objects")
    if not path:
        raise ValueError("logdir is empty; use '.' for the working directory")
    return path


def _host() -> str:
    return re.sub(r"[^\w.-]", "_", platform.node(), flags=re.ASCII)


@atexit.register
def _flush_at_exit() -> None:
    """The files stay open, since a later exit handler may still log."""
    failures = []
    for file in list(_open_files):
        try:
            file.events.stop_queueing()
        except OSError as error:
            failures.append(error)
    if failures:
        raise failures[0]
