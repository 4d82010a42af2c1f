"""The engine's table of the keys that each layout has."""

import json
from typing import Any, NamedTuple

from ._native import layouts as _native

#: What a record in any layout is read back as, in the order of a sample's keys.
RECOGNISED = tuple(_native.recognised())
#: The names of a first class that stands for no object.
BACKGROUNDS = ("background", "__background__", "_background_")
#: The attribute that flags a box as a crowd region.
CROWD = "box_crowd"


class Row(NamedTuple):
    key: str
    #: The field or attribute that the feature holds. None if it only describes one.
    name: str | None
    #: The kind of feature, such as "image_file" or "relative_corners".
    content: str
    #: Whether the record that was asked about has the feature, and is read through this row.
    is_taken: bool
    arguments: Any = None


def rows(record: bytes | None = None) -> list[Row]:
    """The whole table, or the rows of the layouts that `record` may be in."""
    return [Row(**row) for row in json.loads(_native.rows(record))]


def keys_of(name: str | None) -> list[str]:
    """The keys that any layout has for a field or an attribute, the preferred one first."""
    return [row.key for row in rows() if row.name == name]
