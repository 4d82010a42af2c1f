"""The summary writer."""

import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

from .._arguments import StrPath, integer
from .._native import events
from .._text import count_of, quoted
from .._warnings import warn
from . import _values
from ._context import context, is_recording, set_step, step_for, tag_for
from ._files import OpenFile, local_path

DEFAULT_MAX_QUEUE = 10
DEFAULT_FLUSH_MILLIS = 120_000
_DEFAULT_BUCKETS = 30
_MAX_BUCKETS = 1_000_000


class SummaryWriter:
    """Writes summaries to an event file. Make one with `create_file_writer`.

    Threads may share a writer, and a forked child may go on using it. The summary methods return
    whether they wrote; the functions of the same names in `fastrec.summary` describe them.
    """

    def __init__(self, file: OpenFile | None = None, name: str | None = None) -> None:
        self._file = file
        self._name = name

    @contextmanager
    def as_default(self, step: Any = None) -> Iterator[Self]:
        """Be this thread's default writer within a `with` block, and flush at its end."""
        outer_writer, outer_step = default.writer, context.step
        self.set_as_default(step)
        try:
            yield self
        finally:
            default.writer = outer_writer
            if step is not None:
                context.step = outer_step
            self.flush()

    def set_as_default(self, step: Any = None) -> None:
        """Be this thread's default writer from now on, with `step` as the default step."""
        self.init()
        if step is not None:
            set_step(step)
        default.writer = self

    def scalar(
        self, name: str, data: Any, step: Any = None, description: str | None = None
    ) -> bool:
        """Write one number."""
        if (file := self._destination()) is None:
            return False
        tag = tag_for(name or "scalar_summary")
        # For plain numbers, the calls that convert them would cost as much as the writing.
        if type(step) is not int or not 0 <= step < 2**30:
            step = step_for(step)
        if type(data) is not float:
            data = _values.as_scalar(tag, data)
        file.scalar(step, tag, description or "", data)
        return True

    def scalars(self, values: Mapping[str, Any], step: Any = None) -> bool:
        """Write several numbers, by name, as one event."""
        if not isinstance(values, Mapping):
            raise TypeError(f"scalars takes a dict of names and numbers, not {quoted(values)}")
        if (file := self._destination()) is None:
            return False
        numbers = [(tag_for(name), _values.as_scalar(name, data)) for name, data in values.items()]
        file.scalars(step_for(step), numbers)
        return True

    def image(
        self,
        name: str,
        data: Any,
        step: Any = None,
        max_outputs: int = 3,
        description: str | None = None,
    ) -> bool:
        """Write the first `max_outputs` images of a batch."""
        if (file := self._destination()) is None:
            return False
        tag = tag_for(name or "image_summary")
        images = _values.as_images(tag, data, integer("max_outputs", max_outputs, 0))
        file.images(step_for(step), tag, description or "", images)
        return True

    def histogram(
        self,
        name: str,
        data: Any,
        step: Any = None,
        buckets: int | None = None,
        description: str | None = None,
    ) -> bool:
        """Write the distribution of an array's finite values."""
        if (file := self._destination()) is None:
            return False
        tag = tag_for(name or "histogram_summary")
        values = _values.as_floats(tag, data)
        count = _DEFAULT_BUCKETS if buckets is None else buckets
        count = max(0, integer("buckets", count, high=_MAX_BUCKETS))
        if left_out := file.histogram(step_for(step), tag, description or "", values, count):
            what = count_of(left_out, "NaN or infinite value")
            warn(f"{tag!r}: the histogram leaves out {what}")
        return True

    def text(self, name: str, data: Any, step: Any = None, description: str | None = None) -> bool:
        """Write a string, or an array of strings."""
        if (file := self._destination()) is None:
            return False
        tag = tag_for(name or "text_summary")
        file.text(step_for(step), tag, description or "", *_values.as_strings(tag, data))
        return True

    def graph(self, graph_data: Any) -> bool:
        """Write the run's graph."""
        if (file := self._destination()) is None:
            return False
        file.message(0, "GraphDef", _values.serialized_graph(graph_data))
        return True

    def init(self) -> None:
        """Raise `RuntimeError` if the writer is closed; a writer needs no initialising."""
        if self._file is not None and self._file.events.closed:
            raise RuntimeError(f"{self!r} is closed")

    def flush(self) -> None:
        """Hand the queued events to the operating system, where they outlive this process.

        Raises:
            OSError: The disk is full, say. The events stay queued for the next flush.
        """
        if self._file is not None:
            self._file.events.flush()

    def close(self) -> None:
        """Flush, and close the file. Writing afterwards raises `RuntimeError`."""
        if self._file is not None:
            self._file.events.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._name!r}>"

    def __reduce__(self) -> str:
        raise TypeError("a summary writer cannot be pickled; create one in each process")

    def _destination(self) -> events.EventFile | None:
        """Where a summary goes now, if anywhere."""
        if self._file is None:
            return None
        # The first test spares a call, which would add a tenth to the time of a scalar.
        if "tensorflow" in sys.modules and _values.is_being_traced():
            warn(
                "a fastrec summary inside tf.function is written only while the function is "
                "traced, and not each time that it runs; log outside it, or use tf.summary"
            )
        return self._file.events if context.condition is True or is_recording() else None


class _Default(threading.local):
    writer: SummaryWriter | None = None


#: Holds each thread's default writer.
default = _Default()


def create_file_writer(
    logdir: StrPath,
    max_queue: int | None = None,
    flush_millis: int | None = None,
    filename_suffix: str | None = None,
    name: str | None = None,
) -> SummaryWriter:
    """Start a new event file in `logdir`, which is created if need be.

    Args:
        logdir: A local folder. TensorBoard shows each folder as one run.
        max_queue: How many events may wait in memory; 10 by default.
        flush_millis: How long they may wait; two minutes by default.
        filename_suffix: The end of the file's name; ".v2" by default.
        name: What the writer is called in its `repr`.
    """
    if logdir is None:
        raise ValueError("logdir cannot be None; create_noop_writer() makes a writer of nothing")
    folder = local_path(logdir)
    file = OpenFile(
        folder,
        DEFAULT_MAX_QUEUE if max_queue is None else max_queue,
        DEFAULT_FLUSH_MILLIS if flush_millis is None else flush_millis,
        ".v2" if filename_suffix is None else filename_suffix,
    )
    return SummaryWriter(file, name or folder)


def create_noop_writer() -> SummaryWriter:
    """Return a writer that discards everything, for the ranks that do not log."""
    return SummaryWriter()
