"""Text files in the encodings that editors and spreadsheets save."""

import codecs
import math
import unicodedata

from .._storage import Location
from .problems import InputError, warn

#: Left to choose among all encodings, the library misreads short names.
_UNICODE = ["utf_8", "utf_16", "utf_32"]
_WIDE_UNICODE = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"]
_INVISIBLE = "\ufeff\u200b\u200e\u200f\u202a\u202c\u2060"
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive; save it as CSV, or name the file inside it",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save it as CSV",
    b"\x1f\x8b": "compressed with gzip; unpack it",
    b"PAR1": "a Parquet file; save it as CSV",
    b"version https://git-lfs": "a Git LFS pointer; run `git lfs pull`",
}


class TextDecoder:
    """Decodes the label and annotation files of one call, and warns of a doubt only once."""

    def __init__(self, text_encoding: str | None = None) -> None:
        if not isinstance(text_encoding, str | None):
            raise TypeError(f"text_encoding must be a name such as 'gbk', not {text_encoding!r}")
        self._given = None if text_encoding is None else codec_name(text_encoding)
        if text_encoding is not None and not self._given:
            raise ValueError(f"text_encoding={text_encoding!r} is not the name of an encoding")
        self._has_warned = False

    def read(self, file: Location) -> str:
        return self.decode(file.read_bytes(), file.path)

    def decode(self, content: bytes, path: str, declared: str | None = None) -> str:
        """`declared` is the encoding that the file itself claims, from `codec_name`."""
        from charset_normalizer import from_bytes
        from charset_normalizer.utils import is_multi_byte_encoding

        for start, what in _NOT_TEXT.items():
            if content.startswith(start):
                raise InputError(f"{path}: this is {what}")
        page = declared if declared and not declared.startswith("utf") else None
        wide = self._wide_encodings(content, page)
        match = from_bytes(
            content,
            # Names are not prose, so the library may judge the text only to find a byte order.
            steps=1,
            chunk_size=256 if wide else 1,
            threshold=math.inf,
            cp_isolation=wide or self._allowed(declared, page),
            # Any bytes fit a one-byte code page, so a stale declaration of one yields to UTF-8.
            preemptive_behaviour=bool(page and is_multi_byte_encoding(page) and not self._given),
        ).best()
        if match is None:
            tried = self._given or page or "UTF-8, UTF-16, UTF-32 or Windows-1252"
            raise InputError(f"{path}: the text is not in {tried}; name its text_encoding")
        text = str(match)
        if not (self._given or self._has_warned or text.isascii()):
            self._warn_of_doubt(path, content, match.encoding, page)
        # DOS tools end a file with Ctrl-Z, and fixed-width exports pad with zero bytes.
        return text.lstrip("\ufeff").replace("\0", "").rstrip("\x1a")

    def _wide_encodings(self, content: bytes, page: str | None) -> list[str]:
        """The forms of UTF-16 or UTF-32 that the text may be in, if it is in one of them."""
        if self._given and self._given.startswith(("utf_16", "utf_32")) and not page:
            # The library takes the name without a byte order only for a file that has a mark.
            family, order = self._given[:6], self._given[6:]
            return [family, self._given] if order else [family, f"{family}_le", f"{family}_be"]
        # Allowed UTF-16 with no mark, the library takes short Windows-1252 files for Chinese.
        head = content[:256].rstrip(b"\0")
        return _WIDE_UNICODE if 4 * head.count(0) > len(head) else []

    def _allowed(self, declared: str | None, page: str | None) -> list[str]:
        """One code page at most, since the library cannot tell two apart by a few names."""
        if self._given is None:
            return [*_UNICODE, page or "cp1252"]
        if "utf_8" in (self._given, declared):
            return ["utf_8", page or self._given]
        return [page or self._given]

    def _warn_of_doubt(self, path: str, content: bytes, used: str, page: str | None) -> None:
        if used == "cp1252" != page:
            doubt = "is not UTF-8, so it was read as Windows-1252"
        elif page and content.decode(errors="ignore").encode() == content:
            doubt = f"declares {page} but is valid UTF-8 too, and was read as {used}"
        else:
            return
        self._has_warned = True
        warn(f"{path} {doubt}; check the names, and give text_encoding to settle it")


def codec_name(encoding: str) -> str | None:
    """The library's name for an encoding of text, if there is one."""
    from charset_normalizer.utils import iana_name

    try:
        "".encode(encoding)  # This refuses the codecs that are not for text.
    except (LookupError, ValueError):
        return None
    name = iana_name(codecs.lookup(encoding).name, strict=False)
    return "utf_8" if name in ("utf_8_sig", "ascii") else name


def compose(text: str) -> str:
    """One spelling for text that looks the same: accents composed, no-break spaces plain."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u202f", " ")


def clean(text: str) -> str:
    """A value without the spaces and invisible marks around it, composed."""
    if text.isascii():
        return text.strip()
    return compose(text).strip().strip(_INVISIBLE).strip()
