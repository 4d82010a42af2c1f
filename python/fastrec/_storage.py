"""From what a user names to a path and the storage that holds it."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from ._arguments import StrPath

StorageOptions = Mapping[str, Any] | None


class Location(NamedTuple):
    path: str
    #: What the native module takes as `store`: None for local files. It pickles.
    store: Any

    def read_bytes(self) -> bytes:
        with open(self.path, "rb") as file:
            return file.read()


def locate(path: StrPath, storage_options: StorageOptions = None) -> Location:
    return Location(os.fsdecode(path), None)
