"""Labels and extra features from JSON Lines, such as Hugging Face's metadata.jsonl."""

import json
import math
import os
from collections.abc import Iterable
from typing import Any

from ..matching import Entries, Matcher, pair
from ..problems import InputError, some_of
from ..sources.images import Images
from ..text import clean
from .cells import refuse_captions, refuse_doubtful_names
from .label_file import Column, FileLabels, LabelFile, extra_columns
from .multi_label import split_cell
from .sheet import IMAGE_HEADER, LABEL_HEADER, header_key

Row = dict[str, Any]


def is_json_lines(path: str) -> bool:
    return path.lower().endswith((".jsonl", ".ndjson"))


def read_json_lines(
    images: Images, choice: LabelFile, path: str, text: str, given: list[str] | None
) -> FileLabels:
    lines, rows = parse_json_lines(path, text)
    keys = list(dict.fromkeys(key for row in rows for key in row))
    extra = {name: _find(path, keys, "extra", key) for name, key in extra_columns(choice).items()}
    image = _choose_image(path, keys, choice.image)
    label = _choose_label(path, [key for key in keys if key != image], choice.label, extra)
    names = [clean(str(row.get(image) or "")) for row in rows]
    used = [key for key in (label, *extra.values()) if key is not None]
    entries = Entries(
        path=lambda at: os.path.join(images.root or "", names[at]) if names[at] else path,
        describe=lambda at: f"line {lines[at]} of {path} ({names[at]!r})",
        missing=f"it has no line in {path}",
        agree=lambda one, other: all(rows[one].get(key) == rows[other].get(key) for key in used),
    )
    picks = pair(images, Matcher(images, by_number=True).match(names), entries)

    def column(key: str) -> list[Any]:
        values = [None if pick < 0 else rows[pick].get(key) for pick in picks]
        for row, value in enumerate(values):
            if value is None and picks[row] >= 0:
                images.reject(row, f"line {lines[picks[row]]} of {path} has no {key!r}")
            elif isinstance(value, dict):
                raise InputError(
                    f"{path}: line {lines[picks[row]]}: {key!r} is an object, not a value or a list"
                )
        return values

    values = {name: column(key) for name, key in extra.items()}
    for name, key in extra.items():
        used_lines = (lines[pick] for pick in picks)
        _check_extra(f"{path}: {key!r}", zip(used_lines, values[name], strict=True))
    if label is None:
        return FileLabels(None, values)
    is_named = choice.label is not None or LABEL_HEADER.fullmatch(header_key(label))
    if not (is_named or given or choice.multi_label):
        refuse_captions(path, label, [row.get(label) for row in rows])
    read = _several_labels if choice.multi_label else _one_label
    known, first_lines, labels = set(given or ()), dict[Any, int](), column(label)
    for row, value in enumerate(labels):
        if value is not None:
            line = lines[picks[row]]
            labels[row] = read(f"{path}: line {line}", value, known)
            if labels[row] == "":
                images.reject(row, f"line {line} of {path} has no label")
                labels[row] = None
            else:
                first_lines.setdefault(labels[row], line)
    _check_kinds(path, first_lines, known)
    return FileLabels(labels, values)


def parse_json_lines(path: str, text: str) -> tuple[list[int], list[Row]]:
    lines, rows = [], []
    # `splitlines` would also split at separators that JSON allows inside a string.
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if not (line := clean(line)):
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise InputError(
                f"{path}: line {number} is not one whole JSON object: {cause}"
            ) from None
        if not isinstance(row, dict):
            raise InputError(f"{path}: line {number} is not a JSON object; give one a line")
        lines.append(number)
        rows.append(row)
    if not rows:
        raise InputError(f"{path}: the file has no rows")
    return lines, rows


def _find(path: str, keys: list[str], argument: str, key: Column) -> str:
    if isinstance(key, str):
        if key in keys:
            return key
        if len(found := [one for one in keys if header_key(one) == header_key(key)]) == 1:
            return found[0]
    raise InputError(f"{path}: {argument}={key!r}, but its keys are {some_of(keys, 20)}")


def _choose_image(path: str, keys: list[str], chosen: Column | None) -> str:
    if chosen is not None or "file_name" in keys:
        return _find(path, keys, "image", "file_name" if chosen is None else chosen)
    found = [key for key in keys if IMAGE_HEADER.fullmatch(header_key(key))]
    if len(found) != 1:
        raise _ambiguous(path, "image", found or keys)
    return found[0]


def _choose_label(
    path: str, keys: list[str], chosen: Column | None, extra: dict[str, str]
) -> str | None:
    if chosen is not None:
        return _find(path, keys, "label", chosen)
    free = [key for key in keys if key not in extra.values()]
    found = [key for key in free if LABEL_HEADER.fullmatch(header_key(key))]
    found = found if found or extra else free
    if len(found) > 1:
        raise _ambiguous(path, "label", found)
    if not found and not extra:
        raise InputError(f"{path}: its lines name the images, but no key holds labels")
    return found[0] if found else None


def _ambiguous(path: str, argument: str, keys: list[str]) -> InputError:
    return InputError(
        f"{path}: the {argument} could be under any of the keys {some_of(keys, 10)}; choose one "
        f"with fastrec.LabelFile(path, {argument}=...)"
    )


def _check_extra(where: str, values: Iterable[tuple[int, Any]]) -> None:
    """`values` come with their lines. A feature has one type, and a number in quotes is text."""
    texts: dict[str, int] = {}
    number_line = 0
    for line, value in values:
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, str):
                texts.setdefault(item, line)
            elif isinstance(item, int | float):
                number_line = number_line or line
    if texts and number_line:
        text, line = next(iter(texts.items()))
        raise InputError(f"{where} is {text!r} on line {line}, but a number on line {number_line}")


def _one_label(where: str, value: Any, known: set[str]) -> int | str:
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, list):
        raise InputError(f"{where} has a list of labels; give LabelFile(path, multi_label=True)")
    if isinstance(value, float) and math.isnan(value):
        return ""
    if isinstance(value, int | float) and abs(value) < 2**63 and value == int(value):
        return int(value)
    raise InputError(f"{where}: the label {value!r} is neither a name nor an integer")


def _several_labels(where: str, value: Any, known: set[str]) -> tuple[int | str, ...]:
    if isinstance(value, str):
        return tuple(split_cell(clean(value), known))
    values = value if isinstance(value, list) else [value]
    return tuple(label for one in values if (label := _one_label(where, one, known)) != "")


def _check_kinds(path: str, first_lines: dict[Any, int], known: set[str]) -> None:
    names = [label for label in first_lines if isinstance(label, str)]
    number = next((label for label in first_lines if isinstance(label, int)), None)
    if names and number is not None:
        raise InputError(
            f"{path}: line {first_lines[names[0]]}: the label {names[0]!r} is a name, but line "
            f"{first_lines[number]} has the integer {number}"
        )
    if not known:
        refuse_doubtful_names(path, names, first_lines)
