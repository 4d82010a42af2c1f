"""The exceptions that Python has no class for."""

from ._text import abridged, printable, spelled


class Error(Exception):
    """Data that fastrec cannot use."""

    __module__ = "fastrec"


class ImageError(Error):
    """The image, mask or annotation at `path` cannot be used, because of `reason`."""

    __module__ = "fastrec"

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(path, reason)
        self.path = spelled(path)
        self.reason = reason

    def __str__(self) -> str:
        return abridged(printable(f"{self.path}: {self.reason}"))


class CorruptRecordError(Error):
    """The record file at `path` is damaged at byte `offset`."""

    __module__ = "fastrec"

    def __init__(self, path: str, offset: int, reason: str) -> None:
        super().__init__(path, offset, reason)
        self.path = path
        self.offset = offset
        self.reason = reason

    def __str__(self) -> str:
        return printable(f"{self.path}: at byte {self.offset}: {self.reason}")


class NeedsConsensus(Exception):
    """An image cannot tell which way its annotations lie. The conversion asks the others."""


class MismatchError(Error, ValueError):
    """Data that is not what the arguments say it is. Either may be at fault, hence both bases."""
