"""Requests to object stores, through obstore. Arguments and results are plain, picklable values."""

import functools
import itertools
import re
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import obstore
from obstore.store import MemoryStore, from_url

from .failures import explain, is_missing_object, status_of
from .jobs import each
from .options import obstore_arguments

#: Requests wait on the network, so their number has nothing to do with the cores.
IN_FLIGHT = 128
#: S3 allows 10,000 parts, so an object can reach 83 GB.
PART_SIZE = 8 << 20
PARTS_IN_FLIGHT = 4
PAGE = 1000

_Result = TypeVar("_Result")


class Entry(NamedTuple):
    url: str
    is_folder: bool
    size: int = 0
    modified_ns: int = 0
    identity: int = 0


class Client:
    """None stands for a missing object; any other failure raises."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._stores: dict[str, Any] = {}
        self._connecting = threading.Lock()
        self._slots = threading.Semaphore(IN_FLIGHT)
        self._handles = itertools.count()
        self._listings: dict[int, Iterator[Entry]] = {}
        self._uploads: dict[int, Any] = {}

    def call(self, method: str, *arguments: Any) -> Any:
        return getattr(self, method)(*arguments)

    def stat(self, url: str) -> Entry | None:
        def head(store: Any, key: str) -> Entry | None:
            return _file_entry(url, store.head(key)) if key else None

        def look_under(store: Any, key: str) -> Entry | None:
            occupied = any(store.list(key, chunk_size=1))
            return Entry(url, True) if occupied or not key else None

        found = self._read(url, head)
        # A web server has no listing: there, what does not answer is missing.
        return found if found or url.startswith("http") else self._read(url, look_under)

    def open_listing(self, url: str, recursive: bool) -> int:
        handle = next(self._handles)
        self._listings[handle] = self._request(url, _walk if recursive else _children, url)
        return handle

    def next_entries(self, url: str, handle: int) -> list[Entry]:
        """The next page, which is empty at the end."""
        return self._request(url, lambda *_: list(itertools.islice(self._listings[handle], PAGE)))

    def close_listing(self, handle: int) -> None:
        del self._listings[handle]

    def read_ranges(self, ranges: Sequence[tuple[str, int, int]]) -> list[bytes | None]:
        """Each `(url, start, length)`, cut short where its object ends."""
        return each(lambda part: self._read(part[0], _get_range, *part[1:]), ranges, IN_FLIGHT)

    def read_files(self, urls: Sequence[str]) -> list[bytes | None]:
        return each(lambda url: self._read(url, _get), urls, IN_FLIGHT)

    def open_upload(self, url: str) -> int:
        start = functools.partial(
            obstore.open_writer, buffer_size=PART_SIZE, max_concurrency=PARTS_IN_FLIGHT
        )
        handle = next(self._handles)
        self._uploads[handle] = self._request(url, start)
        return handle

    def upload(self, url: str, handle: int, content: bytes) -> None:
        self._request(url, lambda *_: self._uploads[handle].write(content))

    def commit_upload(self, url: str, handle: int) -> None:
        upload = self._uploads.pop(handle)
        self._request(url, lambda *_: upload.close())

    def abort_upload(self, url: str, handle: int) -> None:
        # Leaving its `with` block by an exception is obstore's only way to discard the parts.
        upload = self._uploads.pop(handle)
        self._request(url, lambda *_: upload.__exit__(OSError, OSError(), None))

    def delete(self, urls: Sequence[str]) -> None:
        each(lambda url: self._read(url, obstore.delete), urls, IN_FLIGHT)

    def _read(self, url: str, action: Callable[..., _Result], *arguments: Any) -> _Result | None:
        def unless_missing(store: Any, key: str) -> _Result | None:
            try:
                return action(store, key, *arguments)
            except FileNotFoundError as error:
                if is_missing_object(error):
                    return None
                raise

        return self._request(url, unless_missing)

    def _request(self, url: str, action: Callable[..., _Result], *arguments: Any) -> _Result:
        """`action(store, key, *arguments)`, with its failure explained."""
        root, key = _split(url)
        try:
            with self._slots:
                return action(self._store(root), key, *arguments)
        except Exception as error:
            failure = explain(error, url, self._options)
        # Raised out here, so that the original, which may hold a secret, is not its context.
        raise failure

    def _store(self, root: str) -> Any:
        with self._connecting:
            if root not in self._stores:
                self._stores[root] = _connect(root, self._options)
            return self._stores[root]


_memory = functools.cache(MemoryStore)


def _connect(root: str, options: dict[str, Any]) -> Any:
    if root == "memory:///":
        return _memory()
    return (
        from_url(root) if root == "file:///" else from_url(root, **obstore_arguments(root, options))
    )


def _split(url: str) -> tuple[str, str]:
    """`s3://bucket/a/b` as `s3://bucket/` and `a/b`."""
    scheme, _, rest = url.partition("://")
    host, _, key = rest.partition("/")
    return f"{scheme}://{host}/", key.rstrip("/")


def _get(store: Any, key: str) -> bytes:
    return bytes(store.get(key).bytes())


def _get_range(store: Any, key: str, start: int, length: int) -> bytes:
    try:
        return bytes(store.get_range(key, start=start, length=length)) if length else b""
    except obstore.exceptions.GenericError as error:
        if status_of(error) == 416 or "Wanted range starting at" in str(error):
            return b""
        raise


def _file_entry(url: str, meta: Any) -> Entry:
    # Whole seconds: listings give milliseconds, and a HEAD request does not.
    modified = int(meta["last_modified"].timestamp()) * 10**9
    tag = (meta["e_tag"] or "").strip('"').encode()
    return Entry(url, False, meta["size"], modified, zlib.crc32(tag) << 32 | zlib.adler32(tag))


def _children(store: Any, key: str, url: str) -> Iterator[Entry]:
    root, _ = _split(url)
    try:
        listing = store.list_with_delimiter(key)
    except obstore.exceptions.BaseError as error:
        # A plain web server refuses listings, yet its files open by name.
        if url.startswith("http") and status_of(error) in (400, 403, 405, 501):
            return
        raise
    yield from (Entry(root + prefix, True) for prefix in listing["common_prefixes"])
    for meta in listing["objects"]:
        if meta["path"] != key:
            yield _file_entry(root + meta["path"], meta)


def _walk(store: Any, key: str, url: str) -> Iterator[Entry]:
    root, _ = _split(url)
    objects = itertools.chain.from_iterable(store.list(key, chunk_size=PAGE))
    for meta, following in itertools.pairwise(itertools.chain(objects, [{"path": ""}])):
        # Consoles store a folder as an empty object, listed just before the folder's content.
        path, is_empty = meta["path"], meta["size"] == 0
        if path == key or (is_empty and following["path"].startswith(path + "/")):
            continue
        if is_empty and _is_empty_folder(store, path):
            yield Entry(f"{root}{path}/", True)
        else:
            yield _file_entry(root + path, meta)


def _is_empty_folder(store: Any, key: str) -> bool:
    """A listing drops the slash that ends a folder's key, so no object has the listed name."""
    # A dataset may hold a million empty label files, which must not cost a request each.
    if re.search(r"\.[a-z]{1,4}$", key):
        return False
    try:
        store.head(key)
    except FileNotFoundError:
        return True
    return False
