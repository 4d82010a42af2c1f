"""Text for people to read."""

import os
from collections.abc import Sequence


def printable(text: str) -> str:
    """Escape control characters and undecodable bytes, so a name cannot act on a terminal."""
    return "".join(char if char.isprintable() else _escape(char) for char in text)


def abridged(text: str, limit: int = 800) -> str:
    """Cut the middle out of a long message: its start names the file, and its end the cause."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}[... {len(text) - limit:,} characters ...]{text[-limit // 2 :]}"


def quoted(value: object) -> str:
    """The `repr` of a value for a message, however large the value is."""
    try:
        return abridged(repr(value), 300)
    except (ValueError, RecursionError):  # Python refuses a huge integer and a very deep nest.
        return f"a very large {type(value).__name__}"


def _escape(char: str) -> str:
    if "\udc80" <= char <= "\udcff":  # A byte that os.fsdecode could not decode.
        return f"\\x{ord(char) - 0xDC00:02x}"
    return char.encode("unicode_escape").decode()


def format_size(size: float) -> str:
    """A number of bytes in decimal units, such as "38.7 MB"."""
    if size < 1000:
        return f"{size:.0f} B"
    for unit in ("kB", "MB", "GB"):
        size /= 1000
        if size < 999.95:
            return f"{size:.1f} {unit}"
    return f"{size / 1000:.1f} TB"


def count_of(number: int, noun: str, plural: str | None = None) -> str:
    """A number with its noun, such as "1 shard" or "1,200 shards"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def aligned(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """The lines of a table. `sides` has "<" or ">" for each column, to align it left or right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in rows]


def spelled(path: str) -> str:
    """A path as users get it: with this platform's separator throughout, or a URL with slashes."""
    if os.sep == "/":
        return path
    return path.replace(os.sep, "/") if "://" in path else path.replace("/", os.sep)
