"""Which columns of a table hold the labels, the captions, the masks and the boxes."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal

import numpy as np

from ..._layouts import CROWD
from ..._text import quoted
from ..classes import class_list
from ..labels.cells import refuse_captions, refuse_doubtful_names
from ..labels.multi_label import KEY, split_cell
from ..labels.sheet import LABEL_HEADER, header_key
from ..problems import InputError, some_of
from ..sources.images import Images, OwnLabels
from ..sources.request import Request
from .objects import BOX_KEYS, CATEGORY_KEYS, attach_objects, class_names

#: What a column holds. "names" and "integers" are lists, "boxes" is a list of lists of numbers,
#: and "objects" has boxes among other things.
Kind = Literal["picture", "text", "integer", "names", "integers", "boxes", "objects", "other"]

#: The columns of captions, the preferred ones first.
_CAPTIONS = (
    r"(image/)?captions",
    r"(image/)?caption_?\d*",
    r"texts?|txt",
    r"sentences?|prompts?|transcriptions?",
)
MASK = re.compile(
    r"(masks?|annotations?|labels?|seg|segmentation(_?(mask|map))?|label_?(mask|map))(_file_name)?",
    re.IGNORECASE,
)


class Roles:
    """`features` are Hugging Face's descriptions of the columns. `where` names the table."""

    def __init__(
        self,
        kinds: Mapping[str, Kind],
        features: Mapping[str, Any],
        request: Request,
        where: str,
        image: str,
    ) -> None:
        self._kinds, self._features, self._request, self._where = kinds, features, request, where
        self.extra = dict(request.extra_columns)
        self.splits_cells, self.given_classes = request.multi_label, request.classes
        for name in filter(None, [request.label_column, *self.extra.values()]):
            if name not in kinds:
                raise ValueError(
                    f"{where} has no column {quoted(name)}, only {some_of(list(kinds), 20)}"
                )
        free = {it: kind for it, kind in kinds.items() if it not in (image, *self.extra.values())}
        found = free if request.reads_annotations else {}
        objects = object_columns(free)
        masks = [it for it, kind in found.items() if kind == "picture" and MASK.fullmatch(it)]
        self.objects = objects if found and not request.boxes else []
        self.mask = masks[0] if len(masks) == 1 and not request.masks else None
        self.captions = [] if request.has_caption_feature else _caption_columns(found)
        self.label = request.label_column
        if self.label is None and request.wants_labels:
            self.label = self._choose_label({it: free[it] for it in free if it not in objects})
        self.classes = class_names(features.get(self.label or ""))
        #: What is noted of the columns of boxes, such as the names of their classes.
        self.box_names = [features.get(name) for name in self.objects]
        is_named = kinds.get(self.label or "") == "integer" and kinds.get("class_name") == "text"
        self._names = "class_name" if is_named and not self.classes and found else None
        own = [self.label, self._names, *self.extra.values(), *self.captions, *self.objects]
        #: The columns whose values are read, without repeats.
        self.values = list(dict.fromkeys(filter(None, own)))
        self.used = [*self.values, *filter(None, [self.mask])]
        self._ignored = [name for name in kinds if name not in (image, *self.used)]

    def _choose_label(self, free: Mapping[str, Kind]) -> str | None:
        if free.get("label", "picture") != "picture":
            return "label"
        takes_any = self._request.reads_annotations or self._request.multi_label
        kinds = ("text", "integer", "names", "integers") if takes_any else ("text", "integer")
        usable = [name for name, kind in free.items() if kind in kinds]
        found = [name for name in usable if class_names(self._features.get(name))]
        if not found and takes_any:
            # Where nobody has said that a table has labels, `y` is as likely a coordinate.
            named = (it for it in usable if it == "cls" or LABEL_HEADER.fullmatch(header_key(it)))
            found = [name for name in named if name.lower() != "y"]
        if len(found) > 1:
            raise InputError(
                f"{self._where}: the labels could be in any of the columns {some_of(found)}; "
                f"choose one, as in labels={found[0]!r}"
            )
        return found[0] if found else None

    def attach(self, images: Images, column: Callable[[str], Any]) -> None:
        """`column` gives a column's value for each image."""
        images.own_labels = self._labels(column) if self.label else None
        if not self.label and images.root is None:
            images.own_labels = OwnLabels(np.full(len(images), -1), [])
        images.columns = {key: column(name) for key, name in self.extra.items()}
        if self.captions:
            images.own_captions = _joined([column(name) for name in self.captions])
        if self.objects:
            columns = {name: column(name) for name in self.objects}
            box_format = self._request.box_format or self._features.get("box_format")
            images.read_boxes = partial(
                attach_objects, images, self._where, columns, self._features, box_format
            )
        has_more = self.captions or self.objects or self.mask or self._names
        is_new_label = self.label not in (None, "label", self._request.label_column)
        images.has_own_annotations = bool(has_more or (is_new_label and not self.classes))
        images.ignored += (f"{self._where}#{name}" for name in self._ignored)

    def _labels(self, column: Callable[[str], Any]) -> OwnLabels:
        request, name = self._request, self.label or ""
        values, kind = column(name), self._kinds[name]
        if request.multi_label or kind in ("names", "integers"):
            if KEY in self.extra:
                raise ValueError(
                    f"extra: several labels are stored as {KEY!r}; choose another name"
                )
            values = values.tolist() if isinstance(values, np.ndarray) else values
            sets = [_label_set(value, request) for value in values]
            return OwnLabels(sets, self.classes, are_sets=True)
        kinds = set() if isinstance(values, np.ndarray) else set(map(type, values)) - {type(None)}
        if kinds & {list, dict} or (str in kinds and len(kinds) > 1):
            raise InputError(
                f"{self._where}: the column {name!r} must hold only names or only integers to be "
                "the labels; name another in labels, or give labels=None"
            )
        if self._names:
            return _named_labels(values, column(self._names), self._where)
        if kind == "text" and not self.classes and not request.classes:
            names = [value for value in dict.fromkeys(values) if value and type(value) is str]
            refuse_doubtful_names(f"{self._where}: the column {name!r}", names, None)
            if not request.label_column:
                refuse_captions(self._where, name, values, is_table=True)
        return OwnLabels(values, self.classes)


def object_columns(kinds: Mapping[str, Kind]) -> list[str]:
    """One column of objects, or one of boxes with that of their classes."""
    if objects := [name for name, kind in kinds.items() if kind == "objects"]:
        return ["objects"] if "objects" in objects else objects[:1]
    boxes = [name for name in BOX_KEYS if kinds.get(name) == "boxes"]
    labels = [name for name in CATEGORY_KEYS if kinds.get(name) in ("names", "integers")]
    crowds = [name for name in (CROWD, "iscrowd") if name in kinds]
    return boxes and [boxes[0], *labels[:1], *crowds[:1]]


def _caption_columns(kinds: Mapping[str, Kind]) -> list[str]:
    texts = [name for name, kind in kinds.items() if kind in ("text", "names")]
    found = ([name for name in texts if re.fullmatch(it, name.lower())] for it in _CAPTIONS)
    return next(filter(None, found), [])


def _joined(columns: list[Any]) -> Any:
    """Each row's captions, from columns that hold one or several."""
    if len(columns) == 1:
        return columns[0]
    rows = zip(*columns, strict=True)
    return [[it for cell in row for it in (cell if type(cell) is list else [cell])] for row in rows]


def _label_set(value: Any, request: Request) -> tuple[Any, ...] | None:
    if isinstance(value, str):
        return tuple(split_cell(value, request.known_classes))
    return None if value is None else tuple(value) if isinstance(value, list) else (value,)


def _named_labels(labels: Any, names: Any, where: str) -> OwnLabels:
    """A column of ids beside one of their names, as `export` writes them."""
    pairs = {it for it in zip(list(labels), names, strict=True) if it[1] and it[0] is not None}
    by_id = {int(label): name for label, name in pairs if label >= 0}
    if not len(pairs) == len(by_id) == len(set(by_id.values())) or max(by_id, default=0) > 1 << 20:
        raise InputError(
            f"{where}: the columns 'label' and 'class_name' disagree; choose one, as in "
            "labels='class_name'"
        )
    return OwnLabels(labels, class_list(by_id))
