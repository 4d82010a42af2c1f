"""Copies the images of row groups to the spool, on several threads."""

import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from ...._native import inputs as native
from ..tables import Columns, split_image_column
from .file import Damaged, File, opened

#: A batch is small enough to stay in the processor's cache between reading and spooling.
_BATCH_BYTES = 1 << 20
#: A file stores a repeated image once, so its size may say little about that of a batch.
_MOST_BATCH_ROWS = 1024


class RowGroup:
    """Threads take turns to decode its next batch, and each then spools the batch that it got."""

    def __init__(self, file: File, metadata: Any, number: int, columns: Columns) -> None:
        self.file, self.number = file, number
        #: Each row's path, if it has one.
        self.names: list[str | None] = []
        #: A table of the labels and extra features.
        self.others: Any = None
        self.damage: str | None = None
        self._spooled: dict[int, tuple[int, Any, Any]] = {}
        self._batches, self._turn = self._decode(metadata, columns), threading.Lock()

    def spool_next_batch(self, spool: native.Spool) -> bool:
        """Returns whether there was one."""
        with self._turn:
            first_row, contents = next(self._batches, (0, None))
        if contents is None:
            return False
        data, starts, sizes = _buffers_of(contents)
        self._spooled[first_row] = spool.append(data), starts, sizes
        return True

    def places(self) -> Any:
        """Each image's offset in the spool, and its size or -1."""
        batches = [self._spooled[first_row] for first_row in sorted(self._spooled)]
        none = np.empty(0, np.int64)
        offsets = np.concatenate([none, *(offset + starts for offset, starts, _ in batches)])
        return np.stack([offsets, np.concatenate([none, *(it[2] for it in batches)])], axis=1)

    def close(self) -> None:
        self._batches.close()

    def _decode(self, metadata: Any, columns: Columns) -> Generator[tuple[int, Any], None, None]:
        described = metadata.row_group(self.number)
        rows = _BATCH_BYTES * described.num_rows // max(described.total_byte_size, 1)
        rows = min(max(rows, 1), _MOST_BATCH_ROWS)
        try:
            with opened(self.file, metadata) as file:
                self.others = file.read_row_group(self.number, columns.others, use_threads=False)
                for batch in file.iter_batches(rows, [self.number], [columns.image], False):
                    contents, names = split_image_column(batch[0])
                    self.names += names
                    yield len(self.names) - len(names), contents
        except Damaged as error:
            self.damage = str(error)


def spool_groups(
    groups: Sequence[RowGroup],
    spool: native.Spool,
    threads: int,
    on_progress: Callable[[int, int], object] | None,
) -> None:
    stop = threading.Event()

    def drain(group: RowGroup) -> None:
        while not stop.is_set() and group.spool_next_batch(spool):
            pass

    # A thread that finds no group left to start helps with one that is still being read.
    with ThreadPoolExecutor(threads, "fastrec") as pool:
        try:
            for future in [pool.submit(drain, group) for group in [*groups, *groups]]:
                while not wait([future], 0.1).done:
                    if on_progress:
                        on_progress(sum(len(group.names) for group in groups), 0)
                future.result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
            for group in groups:
                group.close()


def _buffers_of(contents: Any) -> tuple[Any, Any, Any]:
    """For one array of files: all their bytes, where each starts in those, and its size or -1."""
    import pyarrow as pa

    _, offsets, data = contents.buffers()
    offset_type = np.int32 if pa.types.is_binary(contents.type) else np.int64
    edges = np.frombuffer(offsets, offset_type, contents.offset + len(contents) + 1)
    edges = edges[contents.offset :].astype(np.int64)
    sizes = edges[1:] - edges[:-1]
    if contents.null_count:
        sizes[contents.is_null().to_numpy(zero_copy_only=False)] = -1
    return np.frombuffer(data or b"", np.uint8)[edges[0] : edges[-1]], edges[:-1] - edges[0], sizes
