"""Listings of an object store, in which some objects only stand for folders."""

import collections
import itertools
import posixpath
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from .failures import Retry, status_of

PAGE = 1000
#: A folder's object is empty, or holds a word such as "placeholder".
_LARGEST_MARKER = 16
#: After this many small objects with one suffix have proved to be files, the rest are taken for
#: files too. A dataset may hold a million empty label files, which must not cost a request each.
_CHECKS_PER_SUFFIX = 8


class Entry(NamedTuple):
    url: str
    is_folder: bool
    size: int = 0
    modified_ns: int = 0
    identity: int = 0


def file_entry(url: str, meta: Any) -> Entry:
    # Only whole seconds count, because listings give milliseconds and a HEAD request does not.
    modified = int(meta["last_modified"].timestamp()) * 10**9
    tag = (meta["e_tag"] or "").strip('"').encode()
    return Entry(url, False, meta["size"], modified, zlib.crc32(tag) << 32 | zlib.adler32(tag))


def children(store: Any, key: str, root: str, retry: Retry) -> Iterator[Entry]:
    try:
        listing = retry(store.list_with_delimiter, key)
    except Exception as error:
        if root.startswith("http") and status_of(error) in (400, 403, 405, 501):
            raise PermissionError("this web server does not list its folders") from None
        raise
    folders = dict.fromkeys(listing["common_prefixes"])
    yield from (Entry(root + prefix, True) for prefix in folders)
    for meta in listing["objects"]:
        if meta["path"] != key and not (meta["size"] == 0 and meta["path"] in folders):
            yield file_entry(root + meta["path"], meta)


def descendants(store: Any, key: str, root: str, retry: Retry) -> Iterator[Entry]:
    objects: Iterator[Any] = itertools.chain(_objects_under(store, key, retry), [{"path": ""}])
    files_by_suffix = collections.Counter[str]()
    for meta, following in itertools.pairwise(objects):
        path, size = meta["path"], meta["size"]
        has_children = following["path"].startswith(path + "/")
        if path == key or (has_children and size == 0):
            continue
        suffix = posixpath.splitext(path)[1]
        is_doubtful = size <= _LARGEST_MARKER and files_by_suffix[suffix] < _CHECKS_PER_SUFFIX
        if (has_children or is_doubtful) and _ends_in_a_slash(store, path):
            yield Entry(f"{root}{path}/", True)
        else:
            files_by_suffix[suffix] += bool(suffix and is_doubtful)
            yield file_entry(root + path, meta)


def _objects_under(store: Any, key: str, retry: Retry) -> Iterator[Any]:
    """Every object once. A listing that breaks goes on after the greatest key that it gave."""
    pages: Iterator[list[Any]] | None = None
    greatest = last = None

    def next_page() -> list[Any]:
        nonlocal pages
        unbroken, pages = pages or store.list(key, offset=greatest, chunk_size=PAGE), None
        page = next(unbroken, [])
        pages = unbroken
        return page

    while page := retry(next_page):
        # A folder's object is listed without its slash, so a resumed listing gives it again.
        yield from (meta for meta in page if meta["path"] != last or meta is not page[0])
        last = page[-1]["path"]
        greatest = max(greatest or "", *(meta["path"] for meta in page))


def _ends_in_a_slash(store: Any, key: str) -> bool:
    """A listing drops the slash that ends a folder's key, so no object has the listed name."""
    try:
        store.head(key)
    except FileNotFoundError:
        return True
    return False
