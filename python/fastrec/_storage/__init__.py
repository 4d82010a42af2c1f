"""From what a user names to a path and the storage that holds it."""

import errno
import os
import posixpath
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote, unquote_to_bytes

from .._arguments import StrPath, byte_size
from .._text import quoted
from .cache import Cache, CachedOptions

if TYPE_CHECKING:
    from .store import Store

StorageOptions = Mapping[str, Any] | None

_SCHEMES = ("s3", "s3a", "gs", "az", "azure", "abfs", "abfss", "adl", "http", "https")
# One slash is enough after a known scheme, because pathlib turns "s3://bucket" into "s3:/bucket".
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+]+):(/+)(.*)", re.DOTALL)


class Location(NamedTuple):
    path: str
    #: What the native module takes as `store`: None for local files. It pickles.
    store: "Store | None"

    def inside(self, name: str) -> "Location":
        """The file or folder `name` in this folder."""
        return self._replace(path=posixpath.join(self.path, name))

    def read_bytes(self) -> bytes:
        if self.store is None:
            with open(self.path, "rb") as file:
                return file.read()
        (content,) = self.store.call("read_files", [self.path])
        if content is None:
            raise FileNotFoundError(errno.ENOENT, "No such object", self.path)
        return bytes(content)


def locate(path: StrPath, storage_options: StorageOptions = None) -> Location:
    """Recognise a URL. `storage_options` are ignored for a local path, as one call may mix both."""
    _check_options(storage_options)
    text = slashed(os.fsdecode(path))
    if (match := _URL.fullmatch(text)) and match[1].lower() == "file":
        return Location(_named_path(match[2], match[3]), None)
    url = _as_url(text)
    if url is None:
        return Location(text, None)
    from .store import Store

    cache = storage_options.cache if isinstance(storage_options, CachedOptions) else None
    store = Store(dict(storage_options or {}), cache)
    if cache is not None:
        cache.prepare()
    return Location(url, store)


def with_cache(
    storage_options: StorageOptions, cache: StrPath | None, cache_limit: int | str | None
) -> StorageOptions:
    """Options under which `locate` gives stores that read through `cache`."""
    if cache is None:
        if cache_limit is not None:
            raise ValueError("cache_limit needs cache, the folder that it limits")
        return storage_options
    if not isinstance(cache, str | bytes | os.PathLike):
        raise TypeError(f"cache must be the path of a folder, not {quoted(cache)}")
    folder, store = locate(cache)
    if store is not None or not folder:
        raise ValueError(f"cache must be a folder on this machine, not {quoted(cache)}")
    limit = None if cache_limit is None else byte_size("cache_limit", cache_limit)
    _check_options(storage_options)
    options = CachedOptions(storage_options or {})
    options.cache = Cache(os.path.abspath(os.path.expanduser(folder)), limit)
    return options


def _check_options(storage_options: object) -> None:
    if not isinstance(storage_options, Mapping | None):
        raise TypeError(f"storage_options must be a dict, not {type(storage_options).__name__}")


def slashed(path: str) -> str:
    """Inside fastrec a path has `/` between its names, which Windows takes too."""
    if os.sep == "/":
        return path
    # The engine adds the prefix for long paths where one is needed.
    return re.sub(r"\A//\?/(UNC/|(?=.:))", lambda it: "//" * bool(it[1]), path.replace(os.sep, "/"))


def _named_path(slashes: str, rest: str) -> str:
    """The path of a `file` URL. Exactly two slashes are followed by a host's name."""
    if slashes == "//" and rest.lower().startswith("localhost/"):
        slashes, rest = "/", rest.partition("/")[2]
    rest = os.fsdecode(unquote_to_bytes(os.fsencode(rest)))
    host = rest.partition("/")[0]
    if os.name == "nt":
        return rest if host.endswith(":") else f"{'/' if len(slashes) in (1, 3) else '//'}{rest}"
    if slashes == "//":
        raise ValueError(
            f"a file URL names the host {quoted(host)}; a path of this machine is file:///..."
        )
    return f"/{rest}"


def _as_url(text: str) -> str | None:
    match = _URL.fullmatch(text)
    if not match:
        return None
    scheme, slashes, rest = match[1].lower(), match[2], match[3]
    if scheme == "memory":
        return f"memory:///{rest}"
    if scheme not in _SCHEMES:
        if slashes == "/":
            return None
        known = ", ".join((*_SCHEMES, "file", "memory"))
        raise ValueError(f"unknown URL scheme {quoted(scheme)}; the known ones are {known}")
    # These would be repeated in every message that names the file, so the URL is not shown.
    if re.match(r"[^/]*:.*@", rest) or (scheme.startswith("http") and "?" in rest):
        raise ValueError("a URL must not hold a password or a query; use storage_options")
    # A bucket's URL holds its key as it is, as every cloud's own tools write it.
    return f"{scheme}://{unquote(rest) if scheme.startswith('http') else rest}"
