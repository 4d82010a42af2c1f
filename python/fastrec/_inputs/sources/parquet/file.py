"""Opens a Parquet file with pyarrow, on this machine, in an object store or in an archive."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ...._native import inputs as native
from ..places import Progress

PARQUET = re.compile(r"\.parquet\Z", re.IGNORECASE)


class File(NamedTuple):
    path: str
    shown: str
    store: Any
    size: int
    modified: int


class Damaged(Exception):
    pass


def find_file(path: str, shown: str, store: Any) -> File:
    try:
        import pyarrow  # noqa: F401
    except ImportError:
        raise ImportError("Parquet files need pyarrow: pip install pyarrow") from None
    found = native.stat(path, store)
    if found is None:
        raise FileNotFoundError(2, "No such file", shown)
    return File(path, shown, store, *found[1:])


@contextmanager
def opened(source: File, metadata: Any = None, on_wait: Progress = None) -> Iterator[Any]:
    """Raises `Damaged` for what is the file's fault, and not that of its disk or store.

    `on_wait` is called while a store is waited for, and may end the wait by raising.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    reader = None if source.store is None else _RangeReader(source, on_wait)
    try:
        with reader or pa.OSFile(source.path) as stream:
            yield pq.ParquetFile(
                stream,
                metadata=metadata,
                buffer_size=8 << 20 if reader else 64 << 10,
                pre_buffer=False,
                page_checksum_verification=True,
            )
    except (pa.ArrowException, OSError, UnicodeDecodeError, json.JSONDecodeError) as error:
        if reader and reader.failure:
            raise reader.failure from None
        if getattr(error, "errno", None) or isinstance(error, MemoryError):
            raise
        raise Damaged(str(error).partition("\n")[0][:200]) from None


class _RangeReader(io.RawIOBase):
    """A file in an object store or an archive, as pyarrow wants it."""

    def __init__(self, source: File, on_wait: Progress) -> None:
        self._source, self._on_wait, self._position = source, on_wait, 0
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
        path, store = self._source.path, self._source.store
        try:
            return native.read_range(path, store, start, size, self._on_wait) if size else b""
        except Exception as error:
            self.failure = error
            raise
