"""Where an input lies."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from ..._storage import Location
from ..._storage import locate as locate_input

__all__ = ["locate_input"]


def is_file(place: Location) -> bool:
    if place.store is None:
        return os.path.isfile(place.path)
    entry = place.store.call("stat", place.path)
    return entry is not None and not entry[1]


def is_folder(place: Location) -> bool:
    if place.store is None:
        return os.path.isdir(place.path)
    entry = place.store.call("stat", place.path)
    return entry is not None and bool(entry[1])


@contextmanager
def archives_kept_open(dst: object) -> Iterator[None]:
    yield
