"""Random access to the raw records of any TFRecord files."""

import itertools
import json
import operator
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import StrPath, one_of
from ._errors import Error
from ._formats import tfds
from ._indices import as_indices, is_one_index, out_of_range
from ._saving import Saveable, ToSave
from ._storage import StorageOptions, locate, with_cache
from ._text import count_of, printable, quoted

Paths = StrPath | Iterable[StrPath]
Indices = slice | Sequence[int] | NDArray[np.integer[Any]] | NDArray[np.bool_]

#: Finding and allocating more records than this in one call would keep Ctrl-C waiting.
_BATCH = 1 << 18


@dataclass(frozen=True)
class Problem:
    """Damage: the `length` bytes of `path` from `offset` on give no record, because of `reason`."""

    __module__ = "fastrec"

    path: str
    offset: int
    length: int
    reason: str

    def __str__(self) -> str:
        end = self.offset + self.length
        span = f"bytes {self.offset} to {end}: " if end else ""
        return printable(f"{self.path}: {span}{self.reason}")


class Records(_native.records.Subscript, Saveable):
    """The records of TFRecord files, as a sequence of `bytes`.

    An integer gives one record; a slice, a sequence of indices or a boolean mask gives a list.
    Files that another tool wrote are indexed on first use, and the index is cached. Instances
    pickle cheaply and are safe across threads and forks.

    Args:
        path: A file, a folder, a glob, or a list of these, which keeps its order. Compression is
            detected.
        mmap: Map local uncompressed files into memory, which makes small reads faster.
        check: Compute each record's checksum as it is read.
        on_error: "skip" checks every record on opening, leaves damage out and lists it in
            `problems`.
        storage_options: Settings for the object store, if `path` is a URL.
        cache: A folder that keeps what is read from an object store, for all of this user's
            processes on the machine. It has no effect on local files.
        cache_limit: The most that `cache` may hold, such as "500GB". By default it is 80% of the
            disk's free space.

    Raises:
        CorruptRecordError: A file is damaged, or is not what its dataset's manifest describes.

    Example:
        ```python
        records = fastrec.Records("train-*.tfrecord")
        len(records), records[-1], records[[3, 1, 4]]
        ```
    """

    __module__ = "fastrec"

    def __init__(
        self,
        path: Paths,
        *,
        mmap: bool = False,
        check: bool = True,
        on_error: Literal["raise", "skip"] = "raise",
        storage_options: StorageOptions = None,
        cache: StrPath | None = None,
        cache_limit: int | str | None = None,
    ) -> None:
        self._paths, self._store = locate_all(path, with_cache(storage_options, cache, cache_limit))
        self._options = {
            "mmap": bool(mmap),
            "check": bool(check),
            "skip_damage": one_of("on_error", on_error, ("raise", "skip")) == "skip",
        }
        relative = self._store is None and not all(map(os.path.isabs, self._paths))
        self._base = os.getcwd() if relative else None
        self._open(self._paths, None)
        for warning in self._set.warnings:
            warnings.warn(warning, stacklevel=2)
        if problems := self.problems:
            count = count_of(len(problems), "problem")
            warnings.warn(f"skipped {count}, listed in .problems: {problems[0]}", stacklevel=2)

    def _open(self, paths: list[str], max_files: int | None) -> None:
        self._set = _native.records.RecordSet(
            paths, self._store, max_files=max_files, **self._options
        )
        self._bind(self._set)

    @property
    def files(self) -> list[str]:
        """The record files, in the order of their records."""
        return [path for path, *_ in self._set.shards]

    @property
    def problems(self) -> list[Problem]:
        """The damage that `on_error="skip"` left out."""
        return [Problem(*problem) for problem in self._set.problems]

    @property
    def _stored_options(self) -> dict[str, Any]:
        """The options that the dataset was written with; empty if it records none."""
        return json.loads(self._set.options) or {}

    def _tfds_names(self, files: tuple[str, ...]) -> list[str]:
        """The class names beside the shards, if TFDS wrote those. Each list is read once."""
        known = vars(self).setdefault("_known_names", {})
        if files not in known:
            is_ours = bool(self._stored_options)
            known[files] = [] if is_ours else tfds.class_names(self.files, self._store, files)
        return list(known[files])

    def _to_save(self) -> ToSave:
        return ToSave(
            self._set, self._stored_options, rows=None, read_labels=self._set.labels, label_key=None
        )

    def __len__(self) -> int:
        return len(self._set)

    def _select(self, key: Any) -> bytes | list[bytes]:
        """`self[key]`, for the keys that the base class does not answer."""
        if not is_one_index(key):
            indices = as_indices(key, len(self))
            records = self._set.read_batch(indices[:_BATCH])
            for start in range(_BATCH, len(indices), _BATCH):
                records += self._set.read_batch(indices[start : start + _BATCH])
            return records
        index = operator.index(key)
        if not -len(self) <= index < len(self):
            raise out_of_range(index, len(self))
        return self[index]

    def __getitems__(self, indices: Indices) -> list[bytes]:
        """A batch in one call, under the name that PyTorch's DataLoader looks for."""
        return self[indices]

    def __iter__(self) -> Iterator[bytes]:
        return itertools.chain.from_iterable(self._runs())

    def _runs(self) -> Iterator[list[bytes]]:
        start = 0
        while run := self._set.read_run(start):
            start += len(run)
            yield run

    def __repr__(self) -> str:
        # Grain compares this across processes, so it holds no address and no path.
        records, files = count_of(len(self), "record"), count_of(len(self.files), "file")
        return f"<fastrec.Records: {records} in {files}, id {self._set.id[:16]}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unopened, (type(self),), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        state = {key: value for key, value in vars(self).items() if key != "_set"}
        return {**state, "_opened": (self._set.id, self._set.files_listed)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        content_id, files = vars(self).pop("_opened")
        paths = self._paths
        if self._base is not None and self._base != os.getcwd():
            paths = [os.path.join(self._base, path) for path in paths]
        self._open(paths, files)
        if self._set.id != content_id:
            raise Error(f"{paths[0]}: the records have changed since they were pickled")


def _unopened(kind: type[Records]) -> Records:
    return kind.__new__(kind)


def locate_all(path: Paths, storage_options: StorageOptions) -> tuple[list[str], Any]:
    """The paths that `path` names, and the one store that holds them."""
    named = [path] if isinstance(path, str | bytes | os.PathLike) else path
    if not isinstance(named, Iterable):
        raise TypeError(f"path must be a path, a glob or a list of them, not {quoted(path)}")
    located = [locate(each, storage_options) for each in named]
    if isinstance(named, set | frozenset):  # Their order differs from one process to the next.
        located.sort(key=lambda location: location.path)
    if not located:
        raise ValueError("path is an empty list; name at least one file")
    if len({location.store is None for location in located}) > 1:
        raise ValueError("path mixes local files and URLs; open them separately")
    return [location.path for location in located], located[0].store
