"""From the text in a CSV column to labels or numbers."""

import math
import re
from collections.abc import Mapping, Sequence

from .problems import InputError, warn

#: Each distinct text of a column, with the first line that has it.
Cells = Mapping[str, int]

_INTEGER = re.compile(r"([-+]?[0-9]{1,18})(?:[.,]0{1,2})?")
_FLOAT = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[-+]?inf")
_WITH_COMMA = re.compile(
    r"[-+]?(?:[0-9]{1,3}(?:\.[0-9]{3})+|[0-9]+)(?:,[0-9]+(?:[eE][-+]?[0-9]+)?)?"
)
_WITH_THOUSANDS = re.compile(r"[-+]?(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]+)?")
_PADDED = re.compile(r"0[0-9]+")
_MISSING = re.compile(r"|n/a|nan|null|<na>|#[a-z/0]+[!?]|#n/a", re.IGNORECASE)
#: These could be names too, so they mean "missing" only among numbers.
_MISSING_NUMBER = re.compile(rf"{_MISSING.pattern}|na|none|[-?\u2013\u2014]", re.IGNORECASE)


def parse_labels(path: str, cells: Cells, given: Sequence[str] | None) -> Mapping[str, int | str]:
    """The label that each text means. A text that means "no label" is left out."""
    known = set(given or ())
    names = [text for text in cells if text in known or not _MISSING.fullmatch(text)]
    if known.issuperset(names):
        return {name: name for name in names}
    present = [text for text in names if not _MISSING_NUMBER.fullmatch(text)]
    integers = {text: int(match[1]) for text in present if (match := _INTEGER.fullmatch(text))}
    others = [text for text in present if text not in integers]
    if integers and not others:
        return integers
    if others and all(_FLOAT.fullmatch(text) or _WITH_COMMA.fullmatch(text) for text in others):
        raise InputError(
            f"{path}: line {cells[others[0]]}: the label {others[0]!r} is not an integer; store "
            "such a column with LabelFile(path, extra=...), or list its values in classes"
        )
    if integers and len(integers) >= len(others) and not known:
        number = next(iter(integers))
        raise InputError(
            f"{path}: line {cells[others[0]]}: the label {others[0]!r} is a name, but line "
            f"{cells[number]} has the integer {number}; if all are names, list them in classes"
        )
    if not known:
        _warn_of_spellings(path, names, cells)
    return {name: name for name in names}


def _warn_of_spellings(path: str, names: list[str], cells: Cells) -> None:
    first: dict[str, str] = {}
    for name in names:
        if (other := first.setdefault(" ".join(name.casefold().split()), name)) != name:
            warn(
                f"{path}: {other!r} on line {cells[other]} and {name!r} on line {cells[name]} "
                "are taken for different classes"
            )
            return


def parse_values(where: str, cells: Cells) -> Mapping[str, int | float | str]:
    """The value of each text: integers, floats or strings, whichever fits the whole column."""
    present = [text for text in cells if not _MISSING_NUMBER.fullmatch(text)]
    gaps = [text for text in cells if _MISSING_NUMBER.fullmatch(text)]
    # Leading zeros mark a code, which a number would not keep.
    numbers = None if any(map(_PADDED.fullmatch, present)) else _numbers(where, present, cells)
    if not numbers:
        return {text: text for text in cells}
    if gaps:
        warn(f"{where} has no number on line {cells[gaps[0]]}; it is stored as floats, with NaN")
    return {**numbers, **dict.fromkeys(gaps, math.nan)}


def _numbers(where: str, texts: list[str], cells: Cells) -> dict[str, int | float] | None:
    if all(map(_FLOAT.fullmatch, texts)):
        plain = texts
    else:
        commas, thousands = (
            all(map(form.fullmatch, texts)) for form in (_WITH_COMMA, _WITH_THOUSANDS)
        )
        if commas and thousands:
            text = next(text for text in texts if "," in text)
            raise InputError(
                f"{where}: line {cells[text]}: the comma in {text!r} could mark decimals or "
                "thousands; save the numbers with a decimal point and no grouping"
            )
        if not commas and not thousands:
            _warn_of_stray_text(where, texts, cells)
            return None
        marks = {ord("."): "", ord(","): "."} if commas else {ord(","): ""}
        plain = [text.translate(marks) for text in texts]
    if not all(text.lstrip("+-").isdigit() for text in plain):
        return dict(zip(texts, map(float, plain), strict=True))
    if any(len(text) > 20 or not -(2**63) <= int(text) < 2**63 for text in plain):
        return None
    return dict(zip(texts, map(int, plain), strict=True))


def _warn_of_stray_text(where: str, texts: list[str], cells: Cells) -> None:
    stray = [text for text in texts if not _FLOAT.fullmatch(text)]
    if 2 * len(stray) <= len(texts):
        warn(f"{where} is stored as text, because line {cells[stray[0]]} has {stray[0]!r}")
