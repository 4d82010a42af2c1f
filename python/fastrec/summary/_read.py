"""Reads logs that TensorFlow 1, TensorFlow 2, PyTorch or fastrec wrote."""

import os
import stat
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arguments import StrPath
from .._native import events
from .._text import count_of, printable
from ._files import local_path
from ._run import Graph, Images, Node, Run, Series


def read(logdir: StrPath, *, purge: bool = False, scalars_only: bool = False) -> dict[str, Run]:
    """Read every run under `logdir`, with every point, oldest file first.

    A file that is still being written, or was cut short, is read up to its last whole record.
    Damage elsewhere gives a warning, and reading goes on after it.

    Args:
        logdir: A local folder, searched recursively, or one event file.
        purge: Drop the points that a restarted run wrote over: each point that is followed by
            one of the same tag at the same or an earlier step.
        scalars_only: Leave out everything else, which saves the memory that images take.

    Returns:
        The runs by their folder relative to `logdir`; that of `logdir` itself is ".".
    """
    runs = {}
    for name, files in find_runs(logdir).items():
        runs[name] = read_run(files, purge, scalars_only)
    return runs


def find_runs(logdir: StrPath) -> dict[str, list[str]]:
    """The event files of each run, sorted by the run's name."""
    root = local_path(logdir)
    if not stat.S_ISDIR(os.stat(root).st_mode):
        return {".": [root]}
    runs = ((os.path.relpath(folder, root), files) for folder, files in _walk(root))
    return dict(sorted((name.replace(os.sep, "/"), files) for name, files in runs))


def read_run(files: list[str], purge: bool, scalars_only: bool) -> Run:
    tags, nodes, damage = events.read_run(files, scalars_only)
    for path, offset, reason, places in damage:
        skipped = f"skipped {count_of(places, 'damaged place')} and read on"
        warnings.warn(printable(f"{path}: at byte {offset}: {reason}; {skipped}"), stacklevel=3)

    run = Run()
    for tag, description, scalars, images, histograms, texts, trace, unread in tags:
        if scalars:
            run.scalars[tag] = Series(*_kept(scalars, purge), description)
        if images:
            step, encoded, wall_time = _kept(images, purge)
            decoded = Images(encoded, f"{os.path.dirname(files[0]) or '.'}: {tag!r}")
            run.images[tag] = Series(step, decoded, wall_time, description)
        if histograms:
            run.histograms[tag] = Series(*_kept(histograms, purge), description)
        if texts:
            step, tables, wall_time = _kept(texts, purge)
            strings = [_shaped(*table) for table in tables]
            run.texts[tag] = Series(step, strings, wall_time, description)
        if trace is not None:
            run.traces[tag] = _graph(trace)
        if unread is not None:
            run.unread[tag] = unread
    run.graph = next(reversed(run.traces.values()), None) if nodes is None else _graph(nodes)
    return run


def _walk(
    folder: str, above: frozenset[tuple[int, int]] = frozenset()
) -> Iterator[tuple[str, list[str]]]:
    """Each folder that holds event files. Links are followed, except back into `above`."""
    status = os.stat(folder)
    if (identity := (status.st_dev, status.st_ino)) in above:
        return
    with os.scandir(folder) as listing:
        entries = list(listing)
    paths = [entry.path for entry in entries if "tfevents" in entry.name]
    if files := list(filter(os.path.isfile, paths)):
        yield folder, files
    for entry in entries:
        try:
            if entry.is_dir():
                yield from _walk(entry.path, above | {identity})
        except OSError as error:
            warnings.warn(printable(f"{entry.path}: {error.strerror}; skipped it"), stacklevel=1)


_Columns = tuple[NDArray[np.int64], Any, NDArray[np.float64]]


def _kept(columns: _Columns, purge: bool) -> _Columns:
    if not purge:
        return columns
    step, values, wall_time = columns
    least_later_step = np.minimum.accumulate(step[:0:-1])[::-1]
    kept = np.flatnonzero(np.append(step[:-1] < least_later_step, True))
    values = values[kept] if isinstance(values, np.ndarray) else [values[at] for at in kept]
    return step[kept], values, wall_time[kept]


def _shaped(shape: list[int], strings: list[str]) -> Any:
    # PyTorch stores each string as a list of one.
    return strings[0] if shape == [1] else np.array(strings, object).reshape(shape).tolist()


def _graph(nodes: list[Any]) -> Graph:
    return Graph({fields[0]: Node(*fields) for fields in nodes})
