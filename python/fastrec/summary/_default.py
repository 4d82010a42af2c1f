"""Summaries that go to the default writer.

Each function returns whether it wrote. `step` falls back on the default step, and `description`
is Markdown that TensorBoard shows beside the chart.
"""

import warnings
from collections.abc import Mapping
from typing import Any

from ._context import is_recording, step_for
from ._values import serialized
from ._writer import SummaryWriter, default

_NOWHERE = SummaryWriter()
_has_warned = False


def scalar(name: str, data: Any, step: Any = None, description: str | None = None) -> bool:
    """Write one number, stored as float32. An array must have shape `()`."""
    return (default.writer or no_writer()).scalar(name, data, step, description)


def scalars(values: Mapping[str, Any], step: Any = None) -> bool:
    """Write several numbers as one event, such as `{"loss": 0.3, "accuracy": 0.9}`."""
    return (default.writer or no_writer()).scalars(values, step)


def image(
    name: str, data: Any, step: Any = None, max_outputs: int = 3, description: str | None = None
) -> bool:
    """Write the first `max_outputs` images of a `(count, height, width, channels)` batch as PNG.

    The channels are grey, grey and alpha, RGB or RGBA. Floats are clipped to the range 0 to 1.
    """
    return (default.writer or no_writer()).image(name, data, step, max_outputs, description)


def histogram(
    name: str,
    data: Any,
    step: Any = None,
    buckets: int | None = None,
    description: str | None = None,
) -> bool:
    """Count an array's values in `buckets` (30) of equal width, from the least to the greatest.

    NaN and infinite values are left out, with a warning.
    """
    return (default.writer or no_writer()).histogram(name, data, step, buckets, description)


def text(name: str, data: Any, step: Any = None, description: str | None = None) -> bool:
    """Write a string of Markdown, or an array of them, which TensorBoard shows as a table."""
    return (default.writer or no_writer()).text(name, data, step, description)


def graph(graph_data: Any) -> bool:
    """Write the run's graph: a `GraphDef`, its bytes, or anything with `as_graph_def()`."""
    return (default.writer or no_writer()).graph(graph_data)


def write_raw_pb(tensor: Any, step: Any = None, name: str | None = None) -> bool:
    """Write a `Summary` message or its bytes, for any plugin. `name` is ignored."""
    if (file := (default.writer or no_writer())._destination()) is None:
        return False
    file.message(step_for(step), "Summary", serialized(tensor, "Summary"))
    return True


def flush(writer: SummaryWriter | None = None, name: str | None = None) -> None:
    """Flush `writer`, or else the default writer. `name` is ignored."""
    (writer or default.writer or _NOWHERE).flush()


def should_record_summaries() -> bool:
    """Return whether there is a default writer, and `record_if` lets it write."""
    return default.writer is not None and is_recording()


def no_writer() -> SummaryWriter:
    """Stands in for a missing default writer, and says so the first time."""
    global _has_warned
    if not _has_warned:
        _has_warned = True
        warnings.warn(
            "summaries are being dropped, because this thread has no default writer; "
            "log inside `with summary.create_file_writer(logdir).as_default():`",
            stacklevel=3,
        )
    return _NOWHERE
