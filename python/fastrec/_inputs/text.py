"""Text files in the encodings that editors and spreadsheets save."""

import codecs
import math
import unicodedata

from .._storage import Location
from .problems import InputError, warn

#: Tried when the user names none. Left to choose among all, the library misreads short names.
_USUAL_ENCODINGS = ["utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp1252"]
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

        for start, what in _NOT_TEXT.items():
            if content.startswith(start):
                raise InputError(f"{path}: this is {what}")
        preferred, allowed = self._candidates(declared)
        matches = from_bytes(
            content,
            steps=1,
            chunk_size=256,
            threshold=math.inf,  # Label files are not prose, so none is too odd to be text.
            cp_isolation=allowed,
            preemptive_behaviour=preferred[0] == declared,
        )
        # The library's own ranking takes valid UTF-8 such as "€uro" for Windows-1252.
        sound = [match for match in matches if _is_sound(match.encoding, str(match), content)]
        fits = {name: match for match in sound for name in match.could_be_from_charset}
        used = next((name for name in (*preferred, *fits) if name in fits), None)
        if used is None:
            tried = self._given or "UTF-8, UTF-16, UTF-32 or Windows-1252"
            raise InputError(f"{path}: the text is not in {tried}; name its text_encoding")
        text = str(fits[used])
        if not (self._given or self._has_warned or text.isascii()):
            self._warn_of_doubt(path, content, used, declared)
        # DOS tools end a file with Ctrl-Z, and fixed-width exports pad with zero bytes.
        return text.lstrip("\ufeff").replace("\0", "").rstrip("\x1a")

    def _candidates(self, declared: str | None) -> tuple[list[str], list[str]]:
        """The encodings that win if they fit, best first, and all that are allowed."""
        from charset_normalizer.utils import is_multi_byte_encoding

        preferred = [self._given] if self._given else ["utf_8", "cp1252"]
        allowed = _USUAL_ENCODINGS
        if self._given:
            # "utf-16" and "utf-32" stand for both byte orders too.
            allowed = [self._given, f"{self._given}_le", f"{self._given}_be"]
        # A declaration that could be read as ASCII is not in UTF-16 or 32, whatever it says.
        if declared and not declared.startswith(("utf_16", "utf_32")):
            # Any bytes fit a one-byte code page, so a stale declaration of one yields to UTF-8.
            is_weak = self._given == "utf_8" or not (
                self._given or is_multi_byte_encoding(declared)
            )
            preferred.insert(int(is_weak), declared)
        return preferred, [*preferred, *allowed]

    def _warn_of_doubt(self, path: str, content: bytes, used: str, declared: str | None) -> None:
        if used == "cp1252" != declared:
            doubt = "is not UTF-8, so it was read as Windows-1252"
        elif (
            declared
            and not declared.startswith("utf")
            and content.decode(errors="ignore").encode() == content
        ):
            doubt = f"declares {declared} but is valid UTF-8 too, and was read as {used}"
        else:
            return
        self._has_warned = True
        warn(f"{path} {doubt}; check the names, and give text_encoding to settle it")


def _is_sound(encoding: str, text: str, content: bytes) -> bool:
    """Most bytes decode both as UTF-16 and as a code page, but only UTF-16 has zero bytes."""
    start = text[:256].rstrip("\0")
    has_few_zeros = 4 * start.count("\0") <= len(start)
    return has_few_zeros and (not encoding.startswith("utf_16_") or b"\0" in content)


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
