"""One object on its way to a store."""

from collections.abc import Callable
from typing import Any

import obstore

#: S3 allows 10,000 parts, so an object can reach 83 GB.
PART_SIZE = 8 << 20
PARTS_IN_FLIGHT = 4
#: An object up to this size is sent in moments on any link, so a long wait means silence.
_SMALL = 256 << 10


class Upload:
    """`patient_store` gives a connection whose time limits leave room for slow parts."""

    def __init__(self, store: Any, key: str, patient_store: Callable[[], Any]) -> None:
        self._store, self._key, self._patient_store = store, key, patient_store
        self._start = bytearray()
        self._writer: Any = None

    def write(self, content: bytes) -> None:
        if self._writer is None:
            if len(self._start) + len(content) <= _SMALL:
                self._start += content
                return
            self._writer = obstore.open_writer(
                self._patient_store(),
                self._key,
                buffer_size=PART_SIZE,
                max_concurrency=PARTS_IN_FLIGHT,
            )
            self._writer.write(bytes(self._start))
        self._writer.write(content)

    def commit(self) -> None:
        if self._writer is None:
            self._store.put(self._key, bytes(self._start))
        else:
            self._writer.close()

    def abort(self) -> None:
        if self._writer is not None:
            # Leaving its `with` block by an exception is obstore's only way to discard the parts.
            self._writer.__exit__(OSError, OSError(), None)
