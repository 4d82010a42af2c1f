"""Finding damage in record files, and saving what it left."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal

from . import _native
from ._arguments import StrPath, one_of
from ._progress import OnProgress, is_watched, progress_bar
from ._records import Paths, Problem, locate_all
from ._storage import StorageOptions, locate
from ._text import count_of

_PROBLEMS_SHOWN = 5


@dataclass(frozen=True, repr=False)
class VerifyReport:
    """What `verify` or `repair` found. It is true if nothing is damaged.

    Attributes:
        count: The number of intact records.
        problems: Each stretch of damage, in the order of the files.
        files: The files that `verify` checked, or that `repair` wrote.
    """

    __module__ = "fastrec"

    count: int
    problems: list[Problem]
    files: list[str]

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        records, files = count_of(self.count, "intact record"), count_of(len(self.files), "file")
        found = count_of(len(self.problems), "problem") if self.problems else "no damage"
        return f"{records} in {files}, {found}"

    def __repr__(self) -> str:
        lines = [str(self), *map(str, self.problems[:_PROBLEMS_SHOWN])]
        if len(self.problems) > _PROBLEMS_SHOWN:
            lines.append("...")
        return "<fastrec.VerifyReport: " + "\n  ".join(lines) + ">"


def verify(
    path: Paths, *, progress: bool | None = None, storage_options: StorageOptions = None
) -> VerifyReport:
    """Read and check every record, and hold each file against its dataset's manifest.

    The columns and the tables of sources that the manifest lists are checked too.

    Args:
        path: A file, a folder, a glob, or a list of these.
        progress: Count the bytes read, if that takes long. Default: on terminals and in notebooks.
        storage_options: Settings for the object store, if `path` is a URL.

    Example:
        ```python
        for problem in fastrec.verify("records/").problems:
            print(problem.path, problem.offset, problem.reason)
        ```
    """
    return report_of(checked(path, progress, storage_options))


def repair(
    path: Paths,
    dst: StrPath,
    *,
    if_exists: Literal["error", "overwrite"] = "error",
    progress: bool | None = None,
    storage_options: StorageOptions = None,
) -> VerifyReport:
    """Copy every intact record to `dst`, in order. The source is never changed.

    Args:
        path: A file, a folder, a glob, or a list of these.
        dst: A folder, which gets files of the same names and compression, or one file whose name
            ends in `.tfrecord`. It appears whole or not at all.
        if_exists: "overwrite" replaces that file, or a dataset that fastrec wrote.
        progress: Count the bytes read, if that takes long. Default: on terminals and in notebooks.
        storage_options: Settings for the object store, if `path` or `dst` is a URL.

    Returns:
        The number of records copied, and the problems of the source.
    """
    overwrite = one_of("if_exists", if_exists, ("error", "overwrite")) == "overwrite"
    paths, store = locate_all(path, storage_options)
    target = locate(dst, storage_options)
    with _byte_counter(progress) as on_progress:
        count, problems, files = _native.records.repair(
            paths, store, target.path, target.store, overwrite, on_progress
        )
    return VerifyReport(count, [Problem(*problem) for problem in problems], files)


def checked(
    path: Paths, progress: bool | None, storage_options: StorageOptions
) -> "_native.records.RecordSet":
    with _byte_counter(progress) as on_progress:
        return _native.records.verify(*locate_all(path, storage_options), on_progress)


def report_of(records: "_native.records.RecordSet") -> VerifyReport:
    problems = [Problem(*problem) for problem in records.problems]
    return VerifyReport(len(records), problems, [path for path, *_ in records.shards])


def _byte_counter(progress: bool | None) -> AbstractContextManager[OnProgress | None]:
    return progress_bar(is_watched() if progress is None else progress, "checking", "bytes")
