"""The `features=` that would read other people's records, from a sample of them."""

import re
from collections.abc import Mapping
from typing import Any

from ._native import image as _native
from ._values import FeatureValue

_MASK_KEY = re.compile("mask|segmentation|annotation|trimap", re.IGNORECASE)
_SIDES = (("height", "width"), ("image/height", "image/width"), ("rows", "cols"))
_CHANNELS = ("channels", "depth", "image/channels")


class Contents:
    """What the strings of one feature hold, over all the records seen."""

    def __init__(self) -> None:
        #: Such as "PNG", "tensor", "text" or "pixels", each with a type where it has one.
        self._kinds: set[tuple[str, str]] = set()
        self._shapes: set[tuple[Any, ...]] = set()

    def add(self, value: bytes, record: Mapping[str, FeatureValue]) -> None:
        kind, dtype, shape = _native.identify(value) or _plain(value, record)
        self._kinds.add((kind, dtype))
        self._shapes.add(tuple(shape))

    def describe(self) -> str | None:
        """None unless they are image files or serialised tensors."""
        kinds, dtypes = (sorted(set(it)) for it in zip(*self._kinds, strict=True))
        if kinds == ["tensor"]:
            return f"serialised tensor of {' or '.join(dtypes)}"
        if self._are_images():
            deep = "" if dtypes == ["uint8"] else f" of {' or '.join(dtypes)}"
            return f"{' or '.join(kinds)} image{deep}"
        return None

    def declaration(self, key: str, length: int | None) -> str:
        """`length` is the number of strings in every record, if they all have as many."""
        (kind, dtype), *others = self._kinds
        dtypes, shapes = {dtype for _, dtype in self._kinds}, list(self._shapes)
        if length == 1 and self._are_images():
            if _MASK_KEY.search(key) and {kind for kind, _ in self._kinds} == {"PNG"}:
                return "Mask()"
            is_plain = dtypes == {"uint8"} and max(shape[2] for shape in shapes) <= 4
            return "Image()" if is_plain else 'Image(color="keep")'
        if length == 1 and kind == "tensor" and not others:
            if len(set(map(len, shapes))) > 1:
                return f'Tensor("{dtype}")'
            sides = (it[0] if len(set(it)) == 1 else None for it in zip(*shapes, strict=True))
            return f'Tensor("{dtype}", {tuple(sides)})'
        if length == 1 and kind == "pixels" and not others and len(shapes) == 1:
            return f'Raw("{dtype}", {shapes[0]})'.replace("'", '"')
        return plain_declaration("str" if kind == "text" and not others else "bytes", length)

    def _are_images(self) -> bool:
        return all(kind.isupper() or kind == "WebP" for kind, _ in self._kinds)


def plain_declaration(dtype: str, length: int | None) -> str:
    if length is None:
        return f'Ragged("{dtype}")'
    return f'Fixed("{dtype}")' if length == 1 else f'Fixed("{dtype}", {length})'


def _plain(value: bytes, record: Mapping[str, FeatureValue]) -> tuple[str, str, tuple[Any, ...]]:
    def number(key: str) -> int:
        values: Any = record.get(key, ())
        return int(values[0]) if len(values) == 1 and getattr(values, "dtype", "") == "int64" else 0

    for sides in _SIDES:
        pixels = number(sides[0]) * number(sides[1])
        if pixels > 1 and value and len(value) % pixels == 0:
            # Only with the channels stated does a longer pixel tell its type.
            each = len(value) // pixels
            if stated := next((it for it in _CHANNELS if number(it) in (each, each / 2)), None):
                return "pixels", "uint8" if number(stated) == each else "uint16", (*sides, stated)
            if each in (1, 3):
                return "pixels", "uint8", (*sides, each)
    try:
        return "bytes" if "\0" in value.decode() else "text", "", ()
    except UnicodeDecodeError:
        return "bytes", "", ()
