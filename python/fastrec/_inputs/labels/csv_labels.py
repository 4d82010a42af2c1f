"""Labels and extra features from a CSV file."""

import os
from collections.abc import Sequence
from itertools import chain, compress
from operator import itemgetter
from typing import Any

import numpy as np

from ..matching import Entries, Matcher, pair
from ..problems import InputError
from ..sources.images import Images
from .cells import parse_label_sets, parse_labels, parse_values, refuse_captions
from .label_file import Column, FileLabels, LabelFile, extra_columns
from .sheet import LABEL_HEADER, Sheet, header_key
from .spread import read_spread


def read_csv(
    images: Images, choice: LabelFile, path: str, text: str, given: list[str] | None
) -> FileLabels:
    wanted = extra_columns(choice)
    named = [name for name in (choice.label, *wanted.values()) if isinstance(name, str)]
    matcher = Matcher(images, by_number=True)
    sheet = Sheet(path, text, matcher, choice.image, named)
    extra = {key: sheet.find("extra", column) for key, column in wanted.items()}
    spread = None if choice.label is not None else read_spread(sheet, {*extra.values()}, choice)
    label = None if spread else _choose_label(sheet, choice.label, set(extra.values()))
    columns = {at: sheet.column(at) for at in (label, *extra.values()) if at is not None}
    picks = _pair_rows(images, sheet, matcher, [*columns.values(), *(spread or ())[:1]])
    values = {}
    for key, at in extra.items():
        where = f"{path}: the column {sheet.name_of(at)!r}"
        meanings = parse_values(where, _distinct(sheet, columns[at], picks), sheet.delimiter)
        values[key] = [None if pick < 0 else meanings[columns[at][pick]] for pick in picks]
    if spread:
        known = None if spread.classes else given
        labels = _labels(images, sheet, spread.cells, picks, known, choice.multi_label)
        return FileLabels(labels, values, spread.classes)
    if label is None:
        return FileLabels(None, values)
    is_named = choice.label is not None or LABEL_HEADER.fullmatch(
        header_key(str(sheet.name_of(label)))
    )
    if not (is_named or given or choice.multi_label):
        refuse_captions(path, sheet.name_of(label), columns[label])
    labels = _labels(images, sheet, columns[label], picks, given, choice.multi_label)
    return FileLabels(labels, values)


def _choose_label(sheet: Sheet, label: Column | None, extra: set[int]) -> int | None:
    if label is not None:
        return sheet.find("label", label)
    others = [at for at in range(sheet.width) if at != sheet.image]
    keys = dict(enumerate(map(header_key, sheet.header)))
    free = [at for at in others if at not in extra]
    candidates = [at for at in free if LABEL_HEADER.fullmatch(keys.get(at, ""))]
    if not candidates and not extra:
        free = [at for at in free if any(sheet.column(at))]
        candidates = [at for at in free if not sheet.numbers_rows(at)]
    if len(candidates) > 1:
        raise sheet.ambiguous("label", candidates)
    if not candidates and not extra:
        raise InputError(
            f"{sheet.path}: line {sheet.lines[0]} names an image, but no column holds labels; "
            "the delimiter must be a comma, a semicolon, a tab, a bar or a space"
        )
    return candidates[0] if candidates else None


def _pair_rows(
    images: Images, sheet: Sheet, matcher: Matcher, columns: list[list[str]]
) -> list[int]:
    """The row of the sheet that describes each image; -1 for a rejected image."""
    names = sheet.column(sheet.image)
    entries = Entries(
        path=lambda at: os.path.join(images.root or "", names[at]) if names[at] else sheet.path,
        describe=lambda at: f"line {sheet.lines[at]} of {sheet.path} ({names[at]!r})",
        missing=f"it has no row in {sheet.path}",
        agree=lambda one, other: all(column[one] == column[other] for column in columns),
    )
    picks = pair(images, matcher.match(names), entries)
    overlong = set(sheet.overlong())
    for row, pick in enumerate(picks if overlong else ()):
        if pick in overlong:
            images.reject(
                row,
                f"line {sheet.lines[pick]} of {sheet.path} has {len(sheet.rows[pick])} values, not "
                f"{sheet.width}; put a value that holds the delimiter in quotation marks",
            )
            picks[row] = -1
    return picks


def _distinct(sheet: Sheet, column: list[str], picks: list[int]) -> dict[str, int]:
    """Each text in the rows that are used, with its first line, in the order of the file."""
    is_used = np.zeros(len(column) + 1, bool)
    is_used[np.array(picks, np.intp)] = True  # The last place takes the picks of -1.
    flags = is_used.tolist()
    texts, lines = list(compress(column, flags)), list(compress(sheet.lines, flags))
    first_lines = dict(zip(reversed(texts), reversed(lines), strict=True))
    return dict(sorted(first_lines.items(), key=itemgetter(1)))


def _labels(
    images: Images,
    sheet: Sheet,
    column: list[str],
    picks: list[int],
    given: Sequence[str] | None,
    several: bool,
) -> list[Any]:
    cells = _distinct(sheet, column, picks)
    for text, line in cells.items():
        if "\n" in text or "\r" in text:
            raise InputError(
                f"{sheet.path}: line {line}: a quotation mark in the label is unclosed"
            )
    meanings = (parse_label_sets if several else parse_labels)(sheet.path, cells, given)
    by_row = np.fromiter(chain(map(meanings.get, column), [None]), object)
    labels: list[Any] = by_row[np.array(picks, np.intp)].tolist()
    for row, pick in enumerate(picks if len(meanings) < len(cells) else ()):
        if pick >= 0 and labels[row] is None:
            found = f", only {column[pick]!r}" if column[pick] else ""
            images.reject(row, f"line {sheet.lines[pick]} of {sheet.path} has no label{found}")
    return labels
