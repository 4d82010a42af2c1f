"""Traces of fastrec's own work in `write_dir` and `Loader`."""

import itertools
import os
import re
import warnings
from typing import Any, NamedTuple

from .._arguments import StrPath
from .._native import events
from ._context import step_for, tag_for
from ._default import no_writer
from ._files import local_path
from ._writer import default


class _Request(NamedTuple):
    profiled: bool = False
    outdir: str | None = None


_request = _Request()


def trace_on(
    graph: bool = True, profiler: bool = False, profiler_outdir: StrPath | None = None
) -> None:
    """Start timing the stages of every `write_dir` and `Loader` in this process.

    Args:
        graph: False has the effect of `profiler=True`, as in TensorFlow.
        profiler: Let TensorBoard colour the stages by their time.
        profiler_outdir: The default for the argument of `trace_export`.
    """
    global _request
    if events.is_tracing():
        warnings.warn("a trace is already on, and goes on", stacklevel=2)
        return
    outdir = None if profiler_outdir is None else local_path(profiler_outdir)
    _request = _Request(bool(profiler or not graph), outdir)
    events.start_trace()


def trace_off() -> None:
    """Stop the trace, and discard it."""
    events.stop_trace()


def trace_export(name: str, step: Any = None, profiler_outdir: StrPath | None = None) -> bool:
    """Stop the trace, and write its stages to the default writer as a graph tagged `name`.

    Args:
        profiler_outdir: A folder for the spans of each thread, as a Chrome trace named
            `NAME.N.trace.json`, where N is the first number not yet taken.

    Returns:
        Whether the graph was written.

    Raises:
        ValueError: No trace is on.
    """
    # Whatever can be refused is refused while the trace is still on.
    not_on = ValueError("no trace is on: call summary.trace_on() before trace_export")
    if not events.is_tracing():
        raise not_on
    writer = default.writer or no_writer()
    writer.init()
    file, tag = writer._destination(), tag_for(name or "trace")
    step = 0 if file is None else step_for(step)
    outdir = _request.outdir if profiler_outdir is None else local_path(profiler_outdir)
    if outdir is not None:
        os.makedirs(outdir, exist_ok=True)

    if (trace := events.stop_trace()) is None:
        raise not_on
    if file is not None:
        file.trace(step, tag, trace.run_metadata(), _request.profiled)
    if outdir is not None:
        _save_spans(trace, os.path.join(outdir, re.sub(r"[^\w-]", "_", tag)[:60]))
    return file is not None


def _save_spans(trace: events.Trace, stem: str) -> None:
    for number in itertools.count():
        path = f"{stem}.{number}.trace.json"
        try:
            with open(path, "x") as file:
                file.write(trace.chrome_trace())
        except FileExistsError:
            continue
        break
    if trace.dropped_spans:
        warnings.warn(
            f"{path} lacks the last {trace.dropped_spans:,} spans, since a trace's memory is "
            "bounded; the times in the graph include them",
            stacklevel=3,
        )
