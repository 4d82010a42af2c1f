"""From the text in a CSV column to labels or numbers."""

import math
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ..problems import InputError, warn
from .multi_label import LabelSet, split_cell

#: Each distinct text of a column, with the first line that has it.
Cells = Mapping[str, int]

#: An integer may end in decimal zeros, but not in three, since 1.000 could be a thousand.
_INTEGER = re.compile(r"([-+]?[0-9]{1,18})(?:[.,](?:0{1,2}|0{4,}))?")
_SCIENTIFIC = re.compile(r"[-+]?[0-9](?:\.[0-9]+)?[eE]\+0[0-9]")
_GROUP_GAP = re.compile(r"(?<=[0-9])[ '\u2019](?=[0-9]{3}(?![0-9]))")
_WITH_POINTS = re.compile(r"[-+]?(?:[0-9]{1,3}|[1-9][0-9]{0,2}\.[0-9]{3})")
_FLOAT = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[-+]?inf")
_WITH_COMMA = re.compile(
    r"[-+]?(?:[0-9]{1,3}(?:\.[0-9]{3})+|[0-9]+)(?:,[0-9]+(?:[eE][-+]?[0-9]+)?)?"
)
_WITH_THOUSANDS = re.compile(r"[-+]?(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]+)?")
_SEVERAL_INTEGERS = re.compile(r"\[?[0-9]+(?:[\s,;|]+[0-9]+)+\]?")
_MULTI_LABEL_HINT = "if it lists several labels, give fastrec.LabelFile(path, multi_label=True)"
_CAPTION_HEADER = re.compile(r"(caption|text|prompt|sentence|transcription)s?", re.IGNORECASE)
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
    for text in present:
        if text not in known and _SEVERAL_INTEGERS.fullmatch(text) and not _INTEGER.fullmatch(text):
            raise InputError(
                f"{path}: line {cells[text]}: the label {text!r} is not an integer; "
                f"{_MULTI_LABEL_HINT}, and otherwise store the column with extra=..., or list its "
                "values in classes"
            )
    integers = {text: value for text in present if (value := _integer(text)) is not None}
    others = [text for text in present if text not in integers]
    if integers and not others:
        codes = [value for text, value in integers.items() if text.isdigit()]
        # As integers, codes such as 01 and 1 would become one class.
        return integers if len(set(codes)) == len(codes) else {text: text for text in integers}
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
        refuse_doubtful_names(path, names, cells)
    return {name: name for name in names}


def parse_label_sets(
    path: str, cells: Cells, given: Sequence[str] | None
) -> Mapping[str, LabelSet]:
    """The labels that each text lists. An empty text lists none, and "N/A" is left out."""
    known = set(given or ())
    lists = {
        text: split_cell(text, known)
        for text in cells
        if not text or text in known or not _MISSING.fullmatch(text)
    }
    lines: dict[str, int] = {}
    for text, parts in lists.items():
        for part in parts:
            lines.setdefault(part, cells[text])
    meanings = parse_labels(path, lines, given)
    return {
        text: tuple(map(meanings.__getitem__, parts))
        for text, parts in lists.items()
        if all(part in meanings for part in parts)
    }


def refuse_doubtful_names(path: str, names: list[str], cells: Cells | None) -> None:
    """Raise if two names may be one class, or one name may be a list of classes.

    A table has no `cells`, since it has no lines.
    """

    def at(name: str) -> str:
        return f"{name!r} on line {cells[name]}" if cells else repr(name)

    distinct, first = set(names), dict[str, str]()
    for name in names:
        letters = re.sub(r"[\s_.,;:*'\"-]+", "", unicodedata.normalize("NFKC", name).casefold())
        if (other := first.setdefault(letters, name)) != name:
            raise InputError(
                f"{path}: {at(other)} and {at(name)} "
                "could be one class; spell them alike, or list both in classes"
            )
        parts = split_cell(name)
        if len(parts) > 1 and (
            distinct.issuperset(parts) or "|" in name or ";" in name or name[0] + name[-1] == "[]"
        ):
            line = f" line {cells[name]}:" if cells else ""
            raise InputError(
                f"{path}:{line} {name!r} could be one class or several; "
                f"{_MULTI_LABEL_HINT}, and otherwise list it in classes"
            )


def refuse_captions(
    path: str, column: str | int, values: Collection[object], is_table: bool = False
) -> None:
    """Raise if a column that is the labels' only for want of another seems to hold captions."""
    texts = {value for value in values if isinstance(value, str)}
    words = sum(len(text.split()) for text in texts)
    are_sentences = len(texts) > max(1, 0.9 * len(values)) and words >= 3 * len(texts)
    if are_sentences and is_table:
        raise InputError(
            f"{path}: the column {column!r} seems to hold captions; store them with "
            f"fastrec.LabelFile(src, extra={{'caption': {column!r}}}) as labels, or take them for "
            f"classes with labels={column!r}"
        )
    if are_sentences or _CAPTION_HEADER.fullmatch(str(column)):
        raise InputError(
            f"{path}: the column {column!r} seems to hold captions; store them with "
            f"fastrec.LabelFile(path, extra={{'caption': {column!r}}}), or take them for classes "
            f"with label={column!r}"
        )


def _integer(text: str) -> int | None:
    text = _to_ascii(text)
    if match := _INTEGER.fullmatch(text):
        return int(match[1])
    return int(float(text)) if _SCIENTIFIC.fullmatch(text) and float(text).is_integer() else None


def _to_ascii(number: str) -> str:
    """A number in ASCII, without the gaps that group its digits."""
    if not number.isascii():
        number = unicodedata.normalize("NFKC", number).replace("\u2212", "-")
    return _GROUP_GAP.sub("", number)


def parse_values(where: str, cells: Cells, delimiter: str) -> Mapping[str, int | float | str]:
    """The value of each text: integers, floats or strings, whichever fits the whole column."""
    present = [text for text in cells if not _MISSING_NUMBER.fullmatch(text)]
    gaps = [text for text in cells if _MISSING_NUMBER.fullmatch(text)]
    # Leading zeros mark a code, which a number would not keep.
    is_code = any(map(_PADDED.fullmatch, present))
    numbers = None if is_code else _numbers(where, present, cells, delimiter)
    if not numbers:
        return {text: text for text in cells}
    if gaps or any(isinstance(number, float) for number in numbers.values()):
        for text, number in numbers.items():
            is_large = 2**24 < abs(number) < 2**63 and "e" not in text.lower()
            if is_large and number == int(number) != int(np.float32(number)):
                raise InputError(
                    f"{where} has gaps or fractions, so it is stored as float32, which would "
                    f"change {text} on line {cells[text]}; make every value an integer, such as -1 "
                    "for a gap"
                )
    return {**numbers, **dict.fromkeys(gaps, math.nan)}


def _numbers(
    where: str, texts: list[str], cells: Cells, delimiter: str
) -> dict[str, int | float] | None:
    plain = list(map(_to_ascii, texts))
    points, commas, thousands = (
        all(map(form.fullmatch, plain)) for form in (_FLOAT, _WITH_COMMA, _WITH_THOUSANDS)
    )
    if not (points or commas or thousands):
        _warn_of_stray_text(where, texts, cells)
        return None
    marked = [text for text, number in zip(texts, plain, strict=True) if not _is_whole(number)]
    # Semicolons are how countries with a decimal comma save a sheet, and there 1.500 is 1500.
    grouped = (
        delimiter == ";" and len(marked) < len(texts) and all(map(_WITH_POINTS.fullmatch, plain))
    )
    if marked and (grouped or (commas and thousands and not points)):
        raise InputError(
            f"{where}: line {cells[marked[0]]}: the mark in {marked[0]!r} could be for decimals or "
            "for thousands; save the numbers with a decimal point and no grouping, between commas"
        )
    if not points:
        marks = {ord("."): "", ord(","): "."} if commas else {ord(","): ""}
        plain = [number.translate(marks) for number in plain]
    if not all(map(_is_whole, plain)):
        return dict(zip(texts, map(float, plain), strict=True))
    if any(len(number) > 20 or not -(2**63) <= int(number) < 2**63 for number in plain):
        return None
    return dict(zip(texts, map(int, plain), strict=True))


def _is_whole(number: str) -> bool:
    return number.lstrip("+-").isdigit()


def _warn_of_stray_text(where: str, texts: list[str], cells: Cells) -> None:
    stray = [text for text in texts if not _FLOAT.fullmatch(text)]
    if 2 * len(stray) <= len(texts):
        warn(f"{where} is stored as text, because line {cells[stray[0]]} has {stray[0]!r}")
