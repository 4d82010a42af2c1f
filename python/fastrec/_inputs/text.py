"""Text files in the encodings that editors and spreadsheets save."""

import codecs
import unicodedata

from .problems import InputError

# UTF-32's little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_INVISIBLE = "\ufeff\u200b\u200e\u200f\u202a\u202c\u2060"
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive; save it as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save it as CSV",
    b"\x1f\x8b": "compressed with gzip; unpack it",
    b"PAR1": "a Parquet file; save it as CSV",
    b"version https://git-lfs": "a Git LFS pointer; run `git lfs pull`",
}


def decode_text(content: bytes, path: str, fallback: str = "cp1252") -> str:
    """UTF-8, 16 or 32, with or without a byte order mark, or else the `fallback` encoding."""
    for start, what in _NOT_TEXT.items():
        if content.startswith(start):
            raise InputError(f"{path}: this is {what}")
    wide = _wide_encoding(content)
    for encoding in [wide] if wide else ["utf-8", fallback]:
        try:
            # DOS tools end a file with Ctrl-Z, and fixed-width exports pad with zero bytes.
            return content.decode(encoding).lstrip("\ufeff").rstrip("\x1a").replace("\0", "")
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            if content.startswith(codecs.BOM_UTF8):
                break
    raise InputError(f"{path}: line {line} is in an unknown encoding; save the file as UTF-8")


def _wide_encoding(content: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    head = content[:256]
    if head.count(0) * 4 > len(head):
        return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    return None


def compose(text: str) -> str:
    """One spelling for text that looks the same: accents composed, no-break spaces plain."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u202f", " ")


def clean(text: str) -> str:
    """A value without the spaces and invisible marks around it, composed."""
    if text.isascii():
        return text.strip()
    return compose(text).strip().strip(_INVISIBLE).strip()
