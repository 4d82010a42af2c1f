"""The cache of blocks, which travels to each store with its options."""

import errno
from typing import Any

from .._native import records as _native
from .._warnings import warn


class Cache:
    """One dataset's use of a cache folder. It pickles with what it knows of the objects."""

    def __init__(self, folder: str, limit: int | None) -> None:
        self.native = _native.Cache(folder, limit)
        self._is_prepared = False

    def prepare(self) -> None:
        """Is called when a URL is met, so that local data leaves the folder alone."""
        if self._is_prepared:
            return
        self._is_prepared = True
        try:
            self.native.prepare()
        except (FileExistsError, NotADirectoryError) as error:
            why = "cache must be a folder, but a file is in its way"
            raise NotADirectoryError(errno.ENOTDIR, why, error.filename) from None
        except OSError as error:
            warn(f"nothing can be added to the cache, so each epoch downloads its data: {error}")

    def __getstate__(self) -> bytes:
        return self.native.to_bytes()

    def __setstate__(self, state: bytes) -> None:
        self.native, self._is_prepared = _native.Cache.from_bytes(state), True


class CachedOptions(dict[str, Any]):
    """`storage_options` whose stores all read through one cache."""

    cache: Cache
