"""The text of label and annotation files."""

import codecs
import unicodedata

from .._storage import Location
from .._text import quoted
from .problems import InputError

#: The mark of UTF-32 comes first, because it starts with that of UTF-16.
_MARKS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
_INVISIBLE = "\ufeff\u200b\u200e\u200f\u202a\u202c\u2060"
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive; save it as CSV, or name the file inside it",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save it as CSV",
    b"\x1f\x8b": "compressed with gzip; unpack it",
    b"PAR1": "a Parquet file; save it as CSV",
    b"version https://git-lfs": "a Git LFS pointer; run `git lfs pull`",
}


class TextDecoder:
    """Decodes the files of one call, with its `text_encoding`."""

    def __init__(self, text_encoding: str | None = None) -> None:
        if not isinstance(text_encoding, str | None):
            raise TypeError(
                f"text_encoding must be a name such as 'gbk', not {quoted(text_encoding)}"
            )
        if text_encoding is not None and not codec_name(text_encoding):
            raise ValueError(
                f"text_encoding={quoted(text_encoding)} is not the name of an encoding"
            )
        self.given = text_encoding

    def read(self, file: Location) -> str:
        return self.decode(file.read_bytes(), file.path)

    def decode(self, content: bytes, path: str, declared: str | None = None) -> str:
        """`declared` is the encoding that an XML file claims."""
        for start, what in _NOT_TEXT.items():
            if content.startswith(start):
                raise InputError(f"{path}: this is {what}")
        marked = (name for name in _MARKS if content.startswith("\ufeff".encode(name)))
        encoding = next(marked, self.given or declared or "UTF-8")
        try:
            # DOS tools end a file with Ctrl-Z, and some exports pad it with zero bytes.
            text = content.decode(encoding).lstrip("\ufeff").rstrip("\0\x1a")
        except UnicodeError:
            raise _not_in(path, encoding, "'cp1252' for Excel in western Europe") from None
        if "\0" in text:
            raise _not_in(path, encoding, "'utf-16-le', since it has zero bytes")
        return text


def _not_in(path: str, encoding: str, example: str) -> InputError:
    return InputError(
        f"{path}: the text is not in {encoding}; name its text_encoding, such as {example}"
    )


def codec_name(encoding: str) -> str | None:
    """Python's name for an encoding of text, if there is one."""
    try:
        "".encode(encoding)  # This refuses the codecs that are not for text.
    except (LookupError, ValueError):
        return None
    return codecs.lookup(encoding).name


def compose(text: str) -> str:
    """One spelling for text that looks the same: accents composed, no-break spaces plain."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u202f", " ")


def clean(text: str) -> str:
    """A value without the spaces and invisible marks around it, composed."""
    if text.isascii():
        return text.strip()
    return compose(text).strip().strip(_INVISIBLE).strip()
