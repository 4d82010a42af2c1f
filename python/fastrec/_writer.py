"""Any records into TFRecord files."""

import os
import sys
import warnings
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NoReturn, Self, cast

from ._arguments import IfExists, StrPath, byte_size, compression_for, one_of
from ._example import BytesLike, as_dict
from ._native import writer as _native
from ._native.example import check_record_len
from ._storage import StorageOptions, locate
from ._text import quoted
from ._values import is_tensor, of_one_kind, to_array, to_numbers

Record = BytesLike | Mapping[str, Any]

# Columns are converted this many values at a time, which bounds memory and lets Ctrl-C through.
_CHUNK_VALUES = 1 << 20
_CHUNK_ROWS = 1024


class Writer:
    """Writes indexed TFRecords. Nothing appears at `dst` until the writer is closed.

    Threads may share a writer. Left by an exception, a `with` block publishes nothing.

    Args:
        dst: One file if it ends in `.tfrecord` or `.tfrecords` (`.gz` may follow), else a folder.
        compression: `"gzip"` or `"zlib"`. A `dst` ending in `.gz` implies gzip.
        shard_size: For a folder, the size before compression at which to start the next shard, in
            bytes or as text such as `"256MB"`. By default there is one shard.
        if_exists: `"error"`, `"overwrite"`, or `"append"` to add shards to a folder.
        storage_options: Settings of the object store, where `dst` is a URL.

    Example:
        ```python
        with fastrec.Writer("points.tfrecord") as writer:
            writer.write({"x": [0.5, 1.5], "name": "first"})
        ```
    """

    __module__ = "fastrec"

    def __init__(
        self,
        dst: StrPath,
        *,
        compression: Literal["gzip", "zlib"] | None = None,
        shard_size: int | str | None = None,
        if_exists: IfExists = "error",
        storage_options: StorageOptions = None,
    ) -> None:
        self._dst, store = locate(dst, storage_options)
        self._session = _native.Session(
            self._dst,
            store,
            compression_for(self._dst, compression),
            None if shard_size is None else byte_size("shard_size", shard_size),
            one_of("if_exists", if_exists, IfExists),
        )
        self._files: list[str] = []
        self._if_forgotten = weakref.finalize(self, _forgotten, self._session, self._dst)
        _writers.add(self)

    @property
    def files(self) -> list[str]:
        """The dataset's record files, once the writer is closed."""
        return list(self._files)

    def write(self, record: Record) -> None:
        """Write bytes as they are, or a dict as an Example. A refused record changes nothing."""
        self._session.write(record)

    def write_many(self, records: Iterable[Record]) -> None:
        """Write each of `records`, as `write` does."""
        if isinstance(records, str | BytesLike | Mapping):
            raise TypeError(f"write_many takes many records, not one {type(records).__name__}")
        self._session.write_many(records)

    def write_columns(self, columns: Mapping[str, Any]) -> None:
        """Write one Example per row of equally long arrays or sequences.

        The rows of a sequence may differ in length. Integers in a column with floats become floats.
        """
        table = {key: _as_column(key, c) for key, c in as_dict("columns", columns).items()}
        lengths = {key: len(column) for key, column in table.items()}
        if len(set(lengths.values())) != 1:
            raise ValueError(f"write_columns needs columns of one length, not {quoted(lengths)}")
        (rows,) = set(lengths.values())
        row_values = sum(getattr(column[:1], "size", 1) for column in table.values())
        step = max(1, _CHUNK_VALUES // max(row_values, 1))
        if not all(map(_is_numeric, table.values())):
            step = min(step, _CHUNK_ROWS)
        for start in range(0, rows, step):
            chunk = [(key, _rows(key, c[start : start + step])) for key, c in table.items()]
            self._session.write_rows(chunk, min(step, rows - start))

    def close(self) -> None:
        """Publish the records. Closing again does nothing."""
        if self._if_forgotten.detach():
            self._files = self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None:
            self.close()
        elif self._if_forgotten.detach():
            self._session.abandon()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Writer cannot be pickled; open one per process, each with its own dst")

    def __repr__(self) -> str:
        state = "open" if self._if_forgotten.alive else "closed"
        return f"<fastrec.Writer {self._dst!r}, {state}>"


def as_record(record: object) -> bytes | dict[str, Any]:
    """One of the two types that the native writer takes."""
    if isinstance(record, BytesLike):
        check_record_len(memoryview(record).nbytes)
        return bytes(record)
    if isinstance(record, Mapping):
        return dict(record)
    advice = "; call its SerializeToString()" if hasattr(record, "SerializeToString") else ""
    raise TypeError(f"a record is bytes or a dict, not {type(record).__name__}{advice}")


def _as_column(key: str, column: Any) -> Any:
    if not isinstance(key, str):
        raise TypeError(f"a feature's key must be a str, not {quoted(key)}")
    if is_tensor(column) and (array := to_array(key, column)).ndim > 0:
        return of_one_kind(key, array.tolist()) if array.dtype == object else array
    if isinstance(column, Sequence) and not isinstance(column, str | BytesLike):
        return of_one_kind(key, list(column))
    raise TypeError(f"column {quoted(key)} must have a value for each row, not be {quoted(column)}")


def _is_numeric(column: Any) -> bool:
    return not isinstance(column, list) and column.dtype.kind in "biuf"


def _rows(key: str, chunk: Any) -> Any:
    if _is_numeric(chunk):
        return to_numbers(key, chunk).reshape(len(chunk), chunk[0].size)
    return chunk if isinstance(chunk, list) else chunk.tolist()


def _forgotten(session: _native.Session, dst: str) -> None:
    session.abandon()
    # Not a ResourceWarning, which Python hides by default: records have been lost.
    message = f"the Writer of {dst!r} was never closed, so nothing was published; call close()"
    warnings.warn(message, RuntimeWarning, stacklevel=1)


class _Inherited:
    """What a forked child has in place of its parent's session."""

    def __getattr__(self, name: str) -> NoReturn:
        raise ValueError("this Writer belongs to the parent process; open one per process")


def _disown_writers() -> None:
    for writer in _writers:
        if writer._if_forgotten.detach():
            writer._session.never_drop()
            writer._session = cast(_native.Session, _Inherited())


_writers: weakref.WeakSet[Writer] = weakref.WeakSet()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown_writers)
