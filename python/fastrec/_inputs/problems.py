"""Telling the user what is wrong with the inputs."""

import inspect
import warnings
from collections.abc import Sequence

from .._errors import Error
from .._text import abridged, printable


class InputError(Error, ValueError):
    """A folder or an annotation file that cannot be used at all, so skipping does not help."""

    def __str__(self) -> str:
        return abridged(printable(super().__str__()))


def warn(*lines: str) -> None:
    """Warn from the user's own line."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "fastrec":
        frame, level = frame.f_back, level + 1
    warnings.warn("\n".join(abridged(printable(line)) for line in lines), stacklevel=level)


def some_of(names: Sequence[object], limit: int = 5) -> str:
    """The first few names, quoted, and how many more there are."""
    listed = ", ".join(abridged(repr(name), 120) for name in names[:limit])
    return listed if len(names) <= limit else f"{listed} and {len(names) - limit:,} more"
