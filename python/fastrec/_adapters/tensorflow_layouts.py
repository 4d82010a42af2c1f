"""The fields that give a dataset's samples, learnt from its declarations or a few records."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from .._dataset.base import BaseDataset
from .._dataset.selection import Selection
from .._errors import MismatchError
from .._example import decode_sequence_example
from .._text import quoted
from ..features import Image, Mask
from .tensorflow_parsing import Field, Parser, declared_field, decode_image, mask_field

_NESTED_KEYS = {
    "label": "image/class/label",
    "path": "image/filename",
    "mask": "image/segmentation/class/encoded",
}
_NESTED_CORNERS = [f"image/object/bbox/{corner}" for corner in ("xmin", "ymin", "xmax", "ymax")]
_NESTED_BOX_LABELS = ("image/object/class/label", "image/object/bbox/label")
_NESTED_CLASS_NAMES = ("image/class/text", "image/class/synset")


@dataclasses.dataclass(frozen=True)
class _Probe:
    """One record, as `Dataset` reads it and as it is stored."""

    sample: dict[str, Any]
    features: dict[str, Any]
    lists: dict[str, Any]

    @property
    def image_key(self) -> str | None:
        """The key of its layout's image; None if it is in no layout."""
        if getattr(self.sample.get("image"), "ndim", 0) != 3:
            return None
        # A sample lacks the keys that its layout has taken.
        taken = (key for key in ("image/encoded", "img_raw") if key not in self.sample)
        return next((key for key in taken if key in self.features), "image")


def fields_of(dataset: BaseDataset, probed: list[int], parser: Parser) -> dict[str, Field]:
    """A field for each name in the samples. `probed` are the numbers of the records to look at."""
    selection = dataset._selection
    if selection.features is None:
        probes = list(_probes(dataset, probed))
        names = selection.names
        if names is None:
            names = tuple(dict.fromkeys(name for probe in probes for name in probe.sample))
        layout = _Layout(parser, probes, dataset._records._set.image_shape)
        implied = selection.implied
        return {
            name: declared_field(parser, name, implied[name])
            if name in implied
            else layout.field(name)
            for name in names
        }
    fields = {}
    for name in selection.selected():
        feature = selection.features[name]
        if isinstance(feature, Mask):
            reader = Selection({name: feature}).reader(dataset._records)
            is_wide = any(reader.sample(record)[name].dtype == np.uint16 for record in probed)
            fields[name] = mask_field(parser, feature.key or name, is_wide)
            continue
        fields[name] = declared_field(parser, name, feature)
        if isinstance(feature, Image) and selection.stacks(name):
            fields[name] = _sized(fields[name], dataset._records._set.image_shape)
    return fields


def _probes(dataset: BaseDataset, probed: list[int]) -> Iterator[_Probe]:
    reader = Selection(None).reader(dataset._records)
    for record in probed:
        sample = reader.sample(record)
        for name in ("image", "mask"):  # Only types and channels are needed, not whole photographs.
            if getattr(sample.get(name), "ndim", 0) > 1:
                sample[name] = sample[name][:1, :1].copy()
        yield _Probe(sample, *decode_sequence_example(dataset._records[record]))


def _sized(field: Field, image_shape: tuple[int, int, int] | None) -> Field:
    def sized(record: dict[str, Any]) -> Any:
        pixels = field(record)
        return (
            tf.ensure_shape(pixels, [*image_shape[:2], *pixels.shape[2:]])
            if image_shape
            else pixels
        )

    return sized


class _Layout:
    """The fields of undeclared features. It mirrors how the engine recognises the layouts."""

    def __init__(
        self, parser: Parser, probes: list[_Probe], image_shape: tuple[int, int, int] | None
    ) -> None:
        self._parser, self._probes, self._image_shape = parser, probes, image_shape
        self._image_key, *others = {probe.image_key for probe in probes}
        if others:
            raise MismatchError(
                "the records store their images in different ways, and native=True reads one; "
                "convert them with write_dir, or declare what they share with features="
            )
        self._is_nested = self._image_key == "image/encoded"

    def field(self, name: str) -> Field:
        values = [probe.sample[name] for probe in self._probes if name in probe.sample]
        if not values:
            raise KeyError(f"there is no feature {quoted(name)}")
        key = _NESTED_KEYS.get(name, name) if self._is_nested else name
        if self._image_key is None:
            return self._stored(name)
        if name == "image":
            return _sized(self._image(), self._image_shape)
        if name == "mask" and getattr(values[0], "ndim", 0) == 2:
            if len(values) < len(self._probes):
                raise MismatchError(
                    "only some records have a mask, and tf.data needs the same features in all; "
                    "choose them with to_tuple, or take a subset"
                )
            is_wide = any(mask.dtype == np.uint16 for mask in values)
            return _sized(mask_field(self._parser, key, is_wide), self._image_shape)
        if name == "label" and isinstance(values[0], int):
            return self._parser.exactly(key, tf.int64, default=[-1])
        if name in ("path", "class_name") and isinstance(values[0], str):
            is_either = self._is_nested and name == "class_name"
            keys = _NESTED_CLASS_NAMES if is_either else [key]
            return self._first_text([self._parser.exactly(it, tf.string, (), [b""]) for it in keys])
        if any(getattr(probe.sample.get("boxes"), "ndim", 0) == 2 for probe in self._probes):
            if name == "boxes":
                return self._boxes()
            if name == "box_labels":
                return self._box_labels()
        return self._stored(name)

    def _stored(self, key: str) -> Field:
        """A feature or a feature list, as `decode_sequence_example` gives it."""
        values = [probe.features[key] for probe in self._probes if key in probe.features]
        steps = [step for probe in self._probes for step in probe.lists.get(key, ())]
        # An empty list is a feature with no kind, which fits any.
        kinds = {
            getattr(it, "dtype", bytes) for it in values + steps if len(it) or hasattr(it, "dtype")
        }
        if len(kinds) > 1:
            raise MismatchError(f"the records differ in the type of {key!r}, and tf.data needs one")
        kind = next(iter(kinds), bytes)
        dtype = tf.string if kind is bytes else tf.as_dtype(kind)
        return self._parser.values(key, dtype) if values else self._parser.steps(key, dtype)

    def _image(self) -> Field:
        channels, *others = {probe.sample["image"].shape[2] for probe in self._probes}
        if others:
            raise MismatchError(
                "some images are grey and some are in colour; declare them as "
                f"fastrec.features.Image(key={self._image_key!r}) to get one kind"
            )
        assert self._image_key is not None
        read = self._parser.exactly(self._image_key, tf.string)
        if self._image_key != "img_raw":
            # A BGR file holds its channels in that order already.
            return lambda record: decode_image(read(record), "gray" if channels == 1 else "rgb")
        height, width = (self._parser.exactly(side, tf.int64) for side in ("height", "width"))
        return lambda record: tf.reshape(
            tf.io.decode_raw(read(record), tf.uint8), [height(record), width(record), channels]
        )

    def _boxes(self) -> Field:
        if not self._is_nested and not self._has("objects/bbox"):
            in_pixels = self._parser.values("boxes", tf.float32)
            return lambda record: tf.reshape(in_pixels(record), [-1, 4])
        keys = _NESTED_CORNERS if self._is_nested else ["objects/bbox"]
        lists, size = [self._parser.values(key, tf.float32) for key in keys], self._image_size()

        def field(record: dict[str, Any]) -> Any:
            if self._is_nested:
                fractions = tf.stack([read(record) for read in lists], axis=1)
            else:
                fractions = tf.gather(tf.reshape(lists[0](record), [-1, 4]), [1, 0, 3, 2], axis=1)
            return fractions * tf.cast(tf.gather(size(record), [1, 0, 1, 0]), tf.float32)

        return field

    def _image_size(self) -> Field:
        """The height and width in the image's header, which outrank what the record states."""
        image = self._image()
        if self._image_key in (None, "img_raw"):
            return lambda record: tf.shape(image(record))
        read = self._parser.exactly(self._image_key, tf.string)
        return lambda record: tf.cond(
            tf.io.is_jpeg(read(record)),
            lambda: tf.io.extract_jpeg_shape(read(record)),
            lambda: tf.shape(image(record)),
        )

    def _box_labels(self) -> Field:
        plain = "objects/label" if self._has("objects/bbox") else "box_labels"
        keys = _NESTED_BOX_LABELS if self._is_nested else (plain, plain)
        first, second = (self._parser.values(key, tf.int64) for key in keys)
        return lambda record: tf.cond(
            tf.size(first(record)) > 0, lambda: first(record), lambda: second(record)
        )

    def _has(self, key: str) -> bool:
        """Whether the layout has taken a stored feature of this name."""
        return any(key in probe.features and key not in probe.sample for probe in self._probes)

    @staticmethod
    def _first_text(fields: list[Field]) -> Field:
        first, last = fields[0], fields[-1]
        return lambda record: tf.where(first(record) == b"", last(record), first(record))
