"""Reads row groups on several threads."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from ...._native import inputs as native
from ..places import Progress
from ..tables import split_image_column
from .file import Damaged, File, opened

#: A batch is small enough to stay in the processor's cache until it has been copied.
_BATCH_BYTES = 1 << 20
#: A file stores a repeated image once, so its size may say little about that of a batch.
_MOST_BATCH_ROWS = 1024
_MOST_WAITING_BATCHES = 4
_REPORT_SECONDS = 0.1


class _Signals:
    """What the threads that read the groups of one listing are told."""

    def __init__(self) -> None:
        self.has_idle_core, self.stop = threading.Event(), threading.Event()

    def raise_if_stopped(self, *_progress: int) -> None:
        """Ctrl-C reaches only the main thread, so the others must ask."""
        if self.stop.is_set():
            raise CancelledError


class _Pictures:
    """One column of images or of masks."""

    def __init__(self, column: str) -> None:
        self.column = column
        #: Each row's path, if it has one.
        self.names: list[str | None] = []
        #: For each batch, its files' offsets in the spool, and their sizes or -1 for a null.
        self.extents = [np.empty((0, 2), np.int64)]


class RowGroup:
    def __init__(
        self, file: File, metadata: Any, number: int, pictures: list[str], others: list[str]
    ) -> None:
        self.file, self.number = file, number
        self._metadata, self._others = metadata, others
        self.pictures = list(map(_Pictures, pictures))
        self.names = self.pictures[0].names
        #: A table of the labels and extra features.
        self.others: Any = None
        self.damage: str | None = None

    def read(self, spool: native.Spool, signals: _Signals) -> None:
        try:
            with opened(self.file, self._metadata, signals.raise_if_stopped) as file:
                described = self._metadata.row_group(self.number)
                self.others = file.read_row_group(self.number, self._others, use_threads=False)
                self.others.validate(full=True)
                self._read_images(file, described, spool, signals)
            columns = [*(it.names for it in self.pictures), *self.others.columns]
            if set(map(len, columns)) != {described.num_rows}:
                raise Damaged(f"its columns do not all have its {described.num_rows} rows")
        except Damaged as error:
            self.damage = str(error)

    def _read_images(
        self, file: Any, described: Any, spool: native.Spool, signals: _Signals
    ) -> None:
        rows = _BATCH_BYTES * described.num_rows // max(described.total_byte_size, 1)
        rows, columns = min(max(rows, 1), _MOST_BATCH_ROWS), [it.column for it in self.pictures]
        batches = file.iter_batches(rows, [self.number], columns, use_threads=False)

        def copy(batch: Any) -> None:
            for pictures in self.pictures:
                contents, names = split_image_column(batch[pictures.column])
                pictures.extents.append(_copy_to_spool(contents, spool))
                pictures.names += names

        _in_order(copy, batches, signals)


def read_groups(
    groups: Sequence[RowGroup], spool: native.Spool, threads: int, on_progress: Progress
) -> None:
    signals = _Signals()
    with ThreadPoolExecutor(threads, "fastrec") as pool:
        try:
            futures = [_submit(pool, group.read, spool, signals) for group in groups]
            _submit(pool, signals.has_idle_core.set)
            next_report = time.monotonic() + _REPORT_SECONDS
            for future in futures:
                while not wait([future], max(next_report - time.monotonic(), 0)).done:
                    next_report = time.monotonic() + _REPORT_SECONDS
                    if on_progress:
                        on_progress(sum(len(group.names) for group in groups), 0)
                future.result()
        finally:
            signals.stop.set()
            pool.shutdown(cancel_futures=True)


def _in_order(copy: Callable[[Any], None], batches: Iterator[Any], signals: _Signals) -> None:
    """Once no group is left to start, a helper copies the batches while this thread decodes."""
    waiting = deque[Future[None]]()
    with ThreadPoolExecutor(1, "fastrec") as helper:
        for batch in batches:
            signals.raise_if_stopped()
            if signals.has_idle_core.is_set():
                waiting.append(_submit(helper, copy, batch))
            else:
                copy(batch)
            if len(waiting) > _MOST_WAITING_BATCHES:
                waiting.popleft().result()
    for copying in waiting:
        copying.result()


def _submit(pool: ThreadPoolExecutor, work: Callable[..., None], *arguments: Any) -> Future[None]:
    try:
        return pool.submit(work, *arguments)
    except RuntimeError as error:
        raise MemoryError(f"no thread can be started to read the Parquet files: {error}") from None


def _copy_to_spool(contents: Any, spool: native.Spool) -> Any:
    """Copy an Arrow array of images in one piece, and return each one's offset and size."""
    import pyarrow as pa

    _, offsets, data = contents.buffers()
    offset_type = np.int32 if pa.types.is_binary(contents.type) else np.int64
    edges = np.frombuffer(offsets, offset_type, contents.offset + len(contents) + 1)
    edges = edges[contents.offset :].astype(np.int64)
    start = spool.append(np.frombuffer(data or b"", np.uint8)[edges[0] : edges[-1]])
    sizes = np.where(contents.is_null().to_numpy(zero_copy_only=False), -1, np.diff(edges))
    return np.stack([start + edges[:-1] - edges[0], sizes], axis=1)
