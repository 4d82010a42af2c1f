"""Several labels for each image."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from ..classes import Numbering, storable
from ..problems import InputError
from ..sources.images import Images

KEY = "labels"
#: Every record stores a value for each class, so a larger integer is surely an id of another kind.
_MOST_CLASSES = 1_000_000
_MARKS = re.compile(r"[,;|]")

LabelSet = tuple[int | str, ...]


def split_cell(text: str, known: Collection[str] = ()) -> list[str]:
    """The labels in a cell. A name that `known` lists keeps its spaces."""
    if text.startswith("[") and text.endswith("]"):  # A data frame saves a list like this.
        if "'" in text or '"' in text:
            return [
                single or double for single, double in re.findall(r"'([^']+)'|\"([^\"]+)\"", text)
            ]
        text = text[1:-1]
    parts = (part.strip() for part in _MARKS.split(text))
    return [label for part in parts for label in ([part] if part in known else part.split())]


def set_multi_labels(
    images: Images,
    path: str,
    rows: Sequence[LabelSet | None],
    numbering: Numbering,
    own_classes: Sequence[str] = (),
) -> None:
    """Store each row's class ids, which become a multi-hot feature as its record is written.

    `own_classes` names the integers among the labels, if the file does.
    """
    sets = set(rows) - {None}
    labels = {label for found in sets for label in found or ()}
    names = sorted(label for label in labels if isinstance(label, str))
    integers = sorted(label for label in labels if isinstance(label, int))
    if names and integers:
        raise InputError(
            f"{path} mixes names, such as {names[0]!r}, with the integer {integers[0]}"
        )
    id_of: dict[int | str, int]
    if len(names) + len(integers) < len(labels):
        raise InputError(f"{path}: a list of labels holds something other than names and integers")
    if integers or (own_classes and not names):
        classes = [*own_classes] or ([] if numbering.names_only else numbering.given or [])
        limit = len(classes) or _MOST_CLASSES
        if outside := [label for label in integers if not 0 <= label < limit]:
            raise InputError(f"{path}: the label {outside[0]} is not from 0 to {limit - 1:,}")
        id_of = {label: label for label in integers}
        if own_classes:
            ids, classes = numbering.assign(own_classes, integers)
            id_of = {label: ids[label] for label in integers}
    else:
        ids, classes = numbering.assign(list(map(storable, names)), range(len(names)))
        id_of = dict(zip(names, ids, strict=True))
    ids_of = {found: sorted({id_of[label] for label in found or ()}) for found in {*sets, None}}
    images.table.set_labels(np.full(len(images), -1), classes)
    images.table.add_extra(KEY, map(ids_of.__getitem__, rows))
    images.table.set_multi_label(len(classes) or max(integers, default=-1) + 1, bool(classes))
