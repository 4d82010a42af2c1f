"""Telling the user what is wrong with the inputs."""

from collections.abc import Sequence

from .. import _warnings
from .._errors import Error
from .._text import abridged, printable


class InputError(Error, ValueError):
    """A folder or an annotation file that cannot be used at all, so skipping does not help."""

    def __str__(self) -> str:
        return abridged(printable(super().__str__()))


class NoImages(InputError):
    """The source holds nothing that could be converted."""


class NoSplits(InputError):
    """The source is not divided into splits."""


def warn(*lines: str) -> None:
    """One warning of several lines, each made short and safe to print."""
    _warnings.warn("\n".join(abridged(printable(line)) for line in lines))


def some_of(names: Sequence[object], limit: int = 5) -> str:
    """The first few names, quoted, and how many more there are."""
    listed = ", ".join(abridged(repr(name), 120) for name in names[:limit])
    return listed if len(names) <= limit else f"{listed} and {len(names) - limit:,} more"
