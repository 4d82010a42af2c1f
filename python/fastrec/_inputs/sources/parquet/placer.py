"""Gives the images of a row group places from which they can be read again, in any order."""

import itertools
from typing import Any

import numpy as np

from ...._native import inputs as native
from .file import File

#: Room for the page headers that lie among a batch's images, and for what lies before each image.
_SLACK, _SLACK_FOR_EACH = 32 << 10, 8
#: An image is looked for by this many of its first bytes, and then compared whole.
_HEAD = 64
#: A page's header may hold its least and greatest image twice each, and those may start alike.
_TRIES = 5


class Placer:
    """An uncompressed local file holds its images as they are, so they need no copy in the spool.

    pyarrow does not say where a value lay. Each is looked for after the one before it, and the
    first that is missing sends the rest of the group to the spool.
    """

    def __init__(self, file: File, column_start: int, spool: native.Spool) -> None:
        self._file, self._spool = file, spool
        # A file in a store would have to be fetched twice more.
        self._may_be_in_file = file.store is None and 0 <= column_start < file.size
        self._position = column_start

    def place(self, contents: Any) -> Any:
        """A row for each image of an Arrow array: its offset, its size or -1, and 1 if spooled."""
        data, edges = _buffers_of(contents)
        rows = np.empty((len(contents), 3), np.int64)
        offsets = self._find_in_file(data, edges.tolist()) if self._may_be_in_file else None
        self._may_be_in_file = offsets is not None
        rows[:, 0] = self._spool.append(data) + edges[:-1] if offsets is None else offsets
        rows[:, 1], rows[:, 2] = edges[1:] - edges[:-1], offsets is None
        if contents.null_count:
            rows[contents.is_null().to_numpy(zero_copy_only=False), 1] = -1
        return rows

    def _find_in_file(self, data: Any, edges: list[int]) -> list[int] | None:
        with open(self._file.path, "rb", buffering=0) as file:
            file.seek(self._position)
            window = file.read(len(data) + _SLACK + _SLACK_FOR_EACH * len(edges))
        images, offsets, at = memoryview(data), [], 0
        for start, end in itertools.pairwise(edges):
            if (at := _find(images[start:end], window, at)) < 0:
                return None
            offsets.append(self._position + at)
            at += end - start
        self._position += at
        return offsets


def _find(image: memoryview, window: bytes, start: int) -> int:
    """Like `window.find`, but it gives up early, and does not prepare a search for a long text."""
    for _ in range(_TRIES):
        at = window.find(image[:_HEAD], start)
        if at < 0 or window.startswith(image, at):
            return at
        start = at + 1
    return -1


def _buffers_of(contents: Any) -> tuple[Any, Any]:
    """The bytes of all the images, and the positions in them at which images start or end."""
    import pyarrow as pa

    _, offsets, data = contents.buffers()
    offset_type = np.int32 if pa.types.is_binary(contents.type) else np.int64
    edges = np.frombuffer(offsets, offset_type, contents.offset + len(contents) + 1)
    edges = edges[contents.offset :].astype(np.int64)
    return np.frombuffer(data or b"", np.uint8)[edges[0] : edges[-1]], edges - edges[0]
