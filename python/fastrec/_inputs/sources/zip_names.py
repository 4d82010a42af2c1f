"""The names in a zip that does not say what encoding they are in."""

import re

_SEPARATOR = re.compile(r"[/\\]")


class ZipNames:
    """Windows writes such names in its own code page, whereas macOS and Linux write UTF-8."""

    def __init__(self, text_encoding: str | None) -> None:
        # An encoding such as UTF-16 is meant for the label files, as no zip has names in it.
        is_for_names = text_encoding is not None and _decoded(b"a/", text_encoding) == "a/"
        self._encoding = text_encoding if is_for_names else None
        #: The names of the files and folders that may be garbled.
        self.guessed: set[str] = set()

    def decode(self, names: bytes, are_from_unix: bool) -> bytes:
        """The names of one zip in UTF-8. Zero bytes separate them.

        They are judged together, since a short name in a code page may be valid UTF-8 by chance.
        """
        is_utf8 = _decoded(names, "utf-8") is not None
        encoding = None if is_utf8 and are_from_unix else self._encoding
        if encoding and (text := _decoded(names, encoding)) is not None:
            return text.encode(errors="backslashreplace")
        if is_utf8:
            return names
        guesses = [_decoded(name, "utf-8") or name.decode("cp437") for name in names.split(b"\0")]
        parts = _SEPARATOR.split("/".join(guesses))
        self.guessed.update(part for part in parts if not part.isascii())
        return "\0".join(guesses).encode()

    def is_guessed(self, path: str) -> bool:
        return bool(self.guessed) and not self.guessed.isdisjoint(_SEPARATOR.split(path))


def _decoded(content: bytes, encoding: str) -> str | None:
    try:
        return content.decode(encoding)
    except UnicodeError:
        return None
