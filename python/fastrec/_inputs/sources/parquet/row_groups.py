"""Reads row groups on several threads."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from ...._native import inputs as native
from ..tables import Columns, split_image_column
from .file import Damaged, File, opened
from .placer import Placer

#: A batch is small enough to stay in the processor's cache until it has been placed.
_BATCH_BYTES = 1 << 20
#: A file stores a repeated image once, so its size may say little about that of a batch.
_MOST_BATCH_ROWS = 1024


class _Crew:
    """The threads that read the groups of one listing."""

    def __init__(self, pool: ThreadPoolExecutor) -> None:
        self.pool = pool
        self.has_idle_thread, self.stop = threading.Event(), threading.Event()


class RowGroup:
    def __init__(self, file: File, metadata: Any, number: int, columns: Columns) -> None:
        self.file, self.number = file, number
        self._metadata, self._columns = metadata, columns
        #: Each row's path, if it has one.
        self.names: list[str | None] = []
        #: What the placer said of each batch.
        self.places: list[Any] = []
        #: A table of the labels and extra features.
        self.others: Any = None
        self.damage: str | None = None

    def read(self, spool: native.Spool, crew: _Crew) -> None:
        described, image = self._metadata.row_group(self.number), self._columns.image
        placer = Placer(self.file, _start_of(described, image), spool)
        rows = _BATCH_BYTES * described.num_rows // max(described.total_byte_size, 1)
        rows = min(max(rows, 1), _MOST_BATCH_ROWS)

        def place(batch: Any) -> None:
            contents, names = split_image_column(batch[0])
            self.places.append(placer.place(contents))
            self.names += names

        try:
            with opened(self.file, self._metadata) as file:
                others = self._columns.others
                self.others = file.read_row_group(self.number, others, use_threads=False)
                batches = file.iter_batches(rows, [self.number], [image], use_threads=False)
                _in_order(place, batches, crew)
        except Damaged as error:
            self.damage = str(error)


def read_groups(
    groups: Sequence[RowGroup],
    spool: native.Spool,
    threads: int,
    on_progress: Callable[[int, int], object] | None,
) -> None:
    with ThreadPoolExecutor(threads, "fastrec") as pool:
        crew = _Crew(pool)
        futures: list[Future[None]] = []
        try:
            futures += (pool.submit(group.read, spool, crew) for group in groups)
            pool.submit(crew.has_idle_thread.set)
            for future in futures:
                while not wait([future], 0.1).done:
                    if on_progress:
                        on_progress(sum(len(group.names) for group in groups), 0)
                future.result()
        finally:
            crew.stop.set()
            for future in futures:
                future.cancel()
            # A group that is still being read may yet hand a batch to the pool.
            wait(futures)


def _in_order(place: Callable[[Any], None], batches: Iterator[Any], crew: _Crew) -> None:
    """Once no group is left to start, an idle thread places a batch while the next is decoded."""
    batch = next(batches, None)
    while batch is not None and not crew.stop.is_set():
        if not crew.has_idle_thread.is_set():
            place(batch)
            batch = next(batches, None)
            continue
        offer, following = crew.pool.submit(place, batch), next(batches, None)
        # Other groups may have kept the idle threads busy.
        if offer.cancel():
            place(batch)
        else:
            offer.result()
        batch = following


def _start_of(described: Any, image_column: str) -> int:
    """Where a row group's images begin in its file, or -1 if they are compressed."""
    for chunk in map(described.column, range(described.num_columns)):
        is_images = chunk.path_in_schema in (image_column, f"{image_column}.bytes")
        if is_images and chunk.compression == "UNCOMPRESSED":
            return int(chunk.dictionary_page_offset or chunk.data_page_offset)
    return -1
