"""Where an input lies: on this machine, in an object store, or inside an archive in either."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..._arguments import StrPath
from ..._native import inputs as native
from ..._storage import Location, StorageOptions, locate, slashed
from ..problems import InputError
from .zip_names import ZipNames

Progress = Callable[[int, int], object] | None

_EXTENSION = r"\.(?:zip|tar(?:\.(?:gz|bz2|xz|zstd?))?|tgz|tbz2?|txz|tzst)"
#: The end of an archive's name, at the end of a path.
ARCHIVE = re.compile(rf"{_EXTENSION}\Z", re.IGNORECASE)
_ARCHIVE_ON_THE_WAY = re.compile(rf"{_EXTENSION}(?=/|\Z)", re.IGNORECASE)


@dataclass
class Scope:
    """What the listings of one call share."""

    spool: native.Spool
    threads: int | None = None
    #: What the names in a zip are in, where they are not UTF-8.
    text_encoding: str | None = None
    opened: dict[object, "Archives"] = field(default_factory=dict)
    #: The archives that are the parts of one folder, by the path of the first.
    parts: dict[str, list[str]] = field(default_factory=dict)
    #: The listings of the folders that several splits share.
    listings: dict[object, Any] = field(default_factory=dict)


_scope: ContextVar[Scope | None] = ContextVar("scope", default=None)


def current_scope() -> Scope:
    return _scope.get() or Scope(native.Spool(tempfile.gettempdir()))


@contextmanager
def archives_kept_open(
    dst: StrPath | None, threads: int | None = None, text_encoding: str | None = None
) -> Iterator[None]:
    """Within this, each archive is opened once, and scratch space is taken near `dst`.

    With no `dst`, a source that would need scratch space is refused.
    """
    folder = None if dst is None else _scratch_folder(dst)
    scope = _scope.get() or Scope(native.Spool(folder), threads, text_encoding)
    token = _scope.set(scope)
    try:
        yield
    finally:
        _scope.reset(token)


def _scratch_folder(dst: StrPath) -> str:
    """The disk of `dst` has room for a dataset, whereas the temporary folder may be memory."""
    if "://" not in os.fsdecode(dst):
        path = Path(os.fsdecode(dst)).absolute()
        nearest = next(folder for folder in (path, *path.parents) if os.path.isdir(folder))
        # Where an open file keeps its name, as on NFS and Windows, `dst` would seem occupied.
        beside = [path.parent] if nearest == path and not os.path.ismount(path) else []
        for folder in (*beside, nearest):
            if os.access(folder, os.W_OK) and folder.stat().st_dev == nearest.stat().st_dev:
                return str(folder)
    return tempfile.gettempdir()


class Archives(native.Archives):
    """Opened archives. They are the `store` of every path under their root."""

    #: The store of the archives themselves, and their paths.
    outer: Any
    paths: list[str]
    names: ZipNames

    def is_guessed(self, path: str) -> bool:
        """Whether a name, or any name in a path, is one of a zip's whose encoding is unknown."""
        return self.names.is_guessed(path)

    def call(self, method: str, paths: Sequence[str]) -> list[bytes | None]:
        """Stands in for an object store's `read_files`, which `Location.read_bytes` calls."""
        (path,) = paths
        if is_folder(Location(path, self)):  # type: ignore[arg-type]
            raise InputError(f"{path}: this is an archive or a folder in one; name a file in it")
        if not is_file(Location(path, self)):  # type: ignore[arg-type]
            return [None]
        (content,) = native.read_files([path], self)
        if isinstance(content, str):
            raise InputError(f"{path}: {content}")
        return [content]


def open_archives(
    root: str, files: Sequence[tuple[str, str, str]], store: Any, on_progress: Progress = None
) -> Location:
    """`files` has each archive's path, its spelling in messages, and its folder under `root`."""
    scope = current_scope()
    key = (root, *((path, folder) for path, _, folder in files))
    if key not in scope.opened:
        named = [(path, shown, os.fsencode(folder)) for path, shown, folder in files]
        names = ZipNames(scope.text_encoding)
        archives = Archives(
            root, named, store, scope.spool, names.decode, scope.threads, on_progress
        )
        archives.names = names
        archives.outer, archives.paths = store, [path for path, _, _ in files]
        scope.opened[key] = archives
    return Location(root, scope.opened[key])  # type: ignore[arg-type]


def locate_input(path: StrPath, options: StorageOptions, on_progress: Progress = None) -> Location:
    """As `locate`, but an archive is opened and taken for a folder."""
    place = given = locate(path, options)
    for match in _ARCHIVE_ON_THE_WAY.finditer(given.path):
        shown, inside = given.path[: match.end()], given.path[match.end() :]
        archive = pinned(Location(place.path.removesuffix(inside), place.store))
        if is_file(archive):
            parts = [(path, path, "") for path in current_scope().parts.get(archive.path, ())]
            files = parts or [(archive.path, shown, "")]
            opened = open_archives(archive.path, files, archive.store, on_progress)
            place = Location(opened.path + inside, opened.store)
    return place


def join_parts(paths: Sequence[str], store: Any) -> Location:
    """From now on, the first of these archives stands for the content of them all."""
    paths = [pinned(Location(path, store)).path for path in paths]
    current_scope().parts[paths[0]] = paths
    return open_archives(paths[0], [(path, path, "") for path in paths], store)


def pinned(place: Location) -> Location:
    """The same place, whatever the working directory becomes."""
    if place.store is not None or not place.path:
        return place
    return Location(slashed(str(Path(place.path).absolute())), None)


def object_store_of(store: Any) -> Any:
    """The object store that `store` is or lies in; None on this machine."""
    return object_store_of(store.outer) if isinstance(store, Archives) else store


def is_file(place: Location) -> bool:
    if place.store is None:
        return os.path.isfile(place.path)
    found = native.stat(*place)
    return found is not None and not found[0]


def is_folder(place: Location) -> bool:
    if place.store is None:
        return os.path.isdir(place.path)
    found = native.stat(*place)
    return found is not None and found[0]
