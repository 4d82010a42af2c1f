"""Parquet files. A row group can only be read in order, so its images go to the spool."""

import io
import re
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from ..._native import inputs as native
from ..problems import InputError
from .images import Images
from .places import current_scope
from .request import Request
from .split_names import warn_of_splits
from .tables import (
    Columns,
    list_named_files,
    read_named_file,
    sizes_of,
    split_image_column,
    stored_paths,
)

PARQUET = re.compile(r"\.parquet\Z", re.IGNORECASE)

#: A batch is small enough to stay in the processor's cache between reading and spooling.
_BATCH_BYTES = 1 << 20


class _File(NamedTuple):
    path: str
    shown: str
    store: Any
    size: int
    modified: int


class _Group(NamedTuple):
    """What was read of one row group."""

    names: list[str | None]
    #: Each image's offset in the spool, and its size or -1.
    places: Any
    #: A table of the labels and extra features.
    others: Any


class _Damaged(Exception):
    pass


def list_parquet(paths: Sequence[tuple[str, str]], store: Any, request: Request) -> Images:
    """`paths` has each file's path, and its spelling in messages."""
    try:
        import pyarrow as pa
    except ImportError:
        raise ImportError("Parquet files need pyarrow: pip install pyarrow") from None
    warn_of_splits("Parquet files", [shown for _, shown in paths])
    scope, files = current_scope(), [_stat(path, shown, store) for path, shown in paths]
    problems: list[tuple[str, str]] = []
    columns, groups = _plan(files, request, problems)
    stop, progress = threading.Event(), list[int]()

    def read(number: int, metadata: Any, group: int) -> _Group | None:
        try:
            with _opened(files[number], metadata) as file:
                return _spool_group(file, group, columns, scope.spool, stop, progress)
        except _Damaged as error:
            problems.append((files[number].shown, f"row group {group} is damaged: {error}"))
            return None

    with ThreadPoolExecutor(scope.threads or pa.cpu_count(), "fastrec") as pool:
        try:
            futures = [pool.submit(read, *group[:3]) for group in groups]
            for future in futures:
                while not wait([future], 0.1).done:
                    if request.on_progress:
                        request.on_progress(sum(progress), 0)
                future.result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
    found = [
        (plan, group)
        for plan, future in zip(groups, futures, strict=True)
        if (group := future.result())
    ]
    names = [name for _, group in found for name in group.names]
    rows, numbers = [np.empty((0, 3), np.int64)], list[int]()
    for (number, _, _, first_row), group in found:
        rows.append(np.insert(group.places, 0, number, axis=1))
        numbers += range(first_row, first_row + len(group.names))
    images = _list(files, names, numbers, np.concatenate(rows), scope.spool)
    images.problems += sorted(problems)
    images.files, images.columns = [file.path for file in files], {}
    if columns and found:
        others = pa.concat_tables(
            [group.others for _, group in found], promote_options="permissive"
        )
        columns.attach(images, lambda name: others[name])
    return images


def _stat(path: str, shown: str, store: Any) -> _File:
    found = native.stat(path, store)
    if found is None:
        raise FileNotFoundError(2, "No such file", shown)
    return _File(path, shown, store, *found[1:])


def _plan(
    files: Sequence[_File], request: Request, problems: list[tuple[str, str]]
) -> tuple[Any, list[tuple[int, Any, int, int]]]:
    """The columns, and for each row group its file, the metadata, its number and its first row."""
    columns, groups, row = None, [], 0
    for number, source in enumerate(files):
        try:
            with _opened(source) as file:
                metadata, own = file.metadata, Columns(file.schema_arrow, request, source.shown)
        except _Damaged as error:
            problems.append((source.shown, f"the file is cut short or damaged: {error}"))
            continue
        columns = columns or own
        if (own.image, own.label, own.classes) != (columns.image, columns.label, columns.classes):
            raise InputError(
                f"{source.shown} has other columns or class names than the files before it; "
                "convert them apart"
            )
        for group in range(metadata.num_row_groups):
            groups.append((number, metadata, group, row))
            row += metadata.row_group(group).num_rows
    return columns, groups


def _spool_group(
    file: Any,
    group: int,
    columns: Columns,
    spool: native.Spool,
    stop: threading.Event,
    progress: list[int],
) -> _Group:
    described = file.metadata.row_group(group)
    batch_size = max(1, _BATCH_BYTES * described.num_rows // max(described.total_byte_size, 1))
    names, places = list[str | None](), [np.empty((0, 2), np.int64)]
    for batch in file.iter_batches(batch_size, [group], [columns.image], use_threads=False):
        if stop.is_set():
            break
        contents, batch_names = split_image_column(batch[0])
        _, offsets, data = contents.buffers()
        starts = np.frombuffer(offsets, np.int64)[contents.offset :][: len(contents) + 1]
        offset = spool.append(np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]])
        places.append(np.stack([starts[:-1] - starts[0] + offset, sizes_of(contents)], axis=1))
        names += batch_names
    progress.append(len(names))
    others = file.read_row_group(group, columns.others, use_threads=False)
    return _Group(names, np.concatenate(places), others)


def _list(
    files: Sequence[_File],
    names: list[str | None],
    numbers: list[int],
    rows: Any,
    spool: native.Spool,
) -> Images:
    nulls = np.flatnonzero(rows[:, 2] < 0).tolist()
    if files[0].store is None and (images := list_named_files(len(nulls), names)) is not None:
        return images
    reasons = {}
    # A file in a store has no business naming the files of this machine.
    for row in nulls if files[0].store is None else []:
        content = read_named_file(names[row])
        if isinstance(content, str):
            reasons[row] = content
        else:
            rows[row, 1:] = spool.append(np.frombuffer(content, np.uint8)), len(content)
    described = [(file.path, file.shown, file.modified) for file in files]
    images = Images(None, None, spool.list(described, stored_paths(names, numbers), rows))
    images.rejected |= reasons
    images.has_numbered_rows = not all(compress(names, rows[:, 2] >= 0))
    return images


@contextmanager
def _opened(source: _File, metadata: Any = None) -> Iterator[Any]:
    """Raises `_Damaged` for what is the file's fault, and not that of its disk or store."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    reader = None if source.store is None else _RangeReader(source)
    try:
        with pq.ParquetFile(
            reader or pa.OSFile(source.path),
            metadata=metadata,
            buffer_size=8 << 20 if reader else 64 << 10,
            pre_buffer=False,
            page_checksum_verification=True,
        ) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        if reader and reader.failure:
            raise reader.failure from None
        if getattr(error, "errno", None) or isinstance(error, MemoryError):
            raise
        raise _Damaged(str(error).partition("\n")[0][:200]) from None


class _RangeReader(io.RawIOBase):
    """A file in an object store or an archive, as pyarrow wants it."""

    def __init__(self, source: _File) -> None:
        self._source, self._position = source, 0
        self.failure: Exception | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._source.size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = max(self._source.size - self._position, 0)
        size, start = left if size < 0 else min(size, left), self._position
        self._position += size
        try:
            return (
                native.read_range(self._source.path, self._source.store, start, size)
                if size
                else b""
            )
        except Exception as error:
            self.failure = error
            raise
