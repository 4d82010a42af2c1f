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
from .._layouts import RECOGNISED, Row, keys_of, rows
from .._text import quoted
from ..features import Image, Mask
from .tensorflow_parsing import Field, Parser, declared_field, in_color, mask_field
from .tensorflow_pictures import file_field, format_of, own_field

_DETAILS = ("image_id", "box_areas", "box_masks", "box_keypoints")


@dataclasses.dataclass(frozen=True)
class _Probe:
    """One record: as `Dataset` reads it, the rows of its layout, and as it is stored."""

    sample: dict[str, Any]
    rows: list[Row]
    features: dict[str, Any]
    lists: dict[str, Any]

    @property
    def further(self) -> list[str]:
        """The names of its further pictures."""
        keys = (row.key for row in self.rows if row.content == "picture_names" and row.is_taken)
        return [name.decode() for key in keys for name in self.features[key]]

    @property
    def has_own_bands(self) -> bool:
        """Whether it is a record of fastrec's own that is not plain 8-bit colour."""
        is_deep = any(row.content == "dtype_name" and row.is_taken for row in self.rows)
        return is_deep or self.features.get("color") == [b"keep"]

    @property
    def image_key(self) -> str | None:
        """The key of its layout's image; None if it is in no layout."""
        return next((row.key for row in self.rows if row.name == "image" and row.is_taken), None)


def fields_of(dataset: BaseDataset, probed: list[int], parser: Parser) -> dict[str, Field]:
    """A field for each name in the samples. `probed` are the numbers of the records to look at."""
    selection = dataset._selection
    if selection.features is None:
        probes = list(_probes(dataset, probed))
        names = selection.names
        if names is None:
            names = tuple(dict.fromkeys(name for probe in probes for name in probe.sample))
            # TensorFlow cannot draw the shapes, so it gets them as they are stored.
            taken = {row.name: row.key for probe in probes for row in probe.rows if row.is_taken}
            names = tuple(taken.get(it, it) if it == "box_masks" else it for it in names)
            keys = {feature.key for feature in selection.declared.values()}
            names = tuple(
                dict.fromkeys([*(it for it in names if it not in keys), *selection.declared])
            )
        layout = _Layout(
            parser,
            probes,
            dataset._records._set.image_shape,
            dataset._records._stored_options.get("color") == "keep",
        )
        return {
            name: _declared(dataset, probed, parser, name)
            if name in selection.declared
            else layout.field(name)
            for name in names
        }
    return {name: _declared(dataset, probed, parser, name) for name in selection.selected()}


def _declared(dataset: BaseDataset, probed: list[int], parser: Parser, name: str) -> Field:
    feature = dataset._selection.declared[name]
    key, reader = feature.key or name, Selection({name: feature}).reader(dataset._records)
    if isinstance(feature, Mask):
        is_wide = any(reader.sample(record)[name].dtype == np.uint16 for record in probed)
        return mask_field(parser, key, is_wide)
    if not isinstance(feature, Image):
        return declared_field(parser, name, feature)
    stored = decode_sequence_example(dataset._records[probed[0]])[0]
    is_further = key.encode() in stored.get("further_images", ())
    is_own = stored.get("color") == [b"keep"] or not {"img_raw", "pixel_dtype"}.isdisjoint(stored)
    if is_further or (is_own and key in ("image", "img_raw") and "channels" in stored):
        as_stored = Selection({name: Image(key, color="keep")}).reader(dataset._records)
        dtype, channels = format_of(
            name, [as_stored.sample(it)[name][:1, :1].copy() for it in probed]
        )
        field = own = own_field(parser, key if is_further else "image", dtype, channels)
        if dtype == tf.uint8 and channels in (1, 3) and feature.color != "keep":
            field = lambda record: in_color(own(record), feature.color)  # noqa: E731
    elif feature.color == "keep":
        pictures = [reader.sample(record)[name][:1, :1].copy() for record in probed]
        field = file_field(parser, key, *format_of(name, pictures))
    else:
        field = declared_field(parser, name, feature)
    is_fixed = dataset._selection.stacks(name) and not is_further
    return _sized(field, dataset._records._set.image_shape) if is_fixed else field


def _probes(dataset: BaseDataset, probed: list[int]) -> Iterator[_Probe]:
    reader = Selection(None).reader(dataset._records)
    for record in probed:
        sample = reader.sample(record)
        stored = dataset._records[record]
        probe = _Probe(sample, rows(stored), *decode_sequence_example(stored))
        # Only types and channels are needed, not whole photographs.
        for name in ("image", "mask", *probe.further):
            if getattr(sample.get(name), "ndim", 0) > 1:
                sample[name] = sample[name][:1, :1].copy()
        yield probe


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
    """The fields of undeclared features. The engine's table says what each key holds."""

    def __init__(
        self,
        parser: Parser,
        probes: list[_Probe],
        image_shape: tuple[int, int, int] | None,
        keeps_bands: bool,
    ) -> None:
        self._parser, self._probes, self._image_shape = parser, probes, image_shape
        self._has_own_bands = keeps_bands or any(probe.has_own_bands for probe in probes)
        self._image_key, *others = {probe.image_key for probe in probes}
        if others and not (
            self._has_own_bands and {self._image_key, *others} == {"image", "img_raw"}
        ):
            raise MismatchError(
                "the records store their images in different ways, and native=True reads one; "
                "convert them with write_dir, or declare what they share with features="
            )
        self._taken = {row.key for probe in probes for row in probe.rows if row.is_taken}

    def field(self, name: str) -> Field:
        values = [probe.sample[name] for probe in self._probes if name in probe.sample]
        is_stored = any(name in probe.features for probe in self._probes)
        if not (values or is_stored):
            raise KeyError(f"there is no feature {quoted(name)}")
        if name in self._probes[0].further:
            return own_field(self._parser, name, *format_of(name, values))
        if name in _DETAILS and (name in self._taken or not is_stored):
            return self._detail(name, values)
        known = [row for row in self._probes[0].rows if row.name == name and name in RECOGNISED]
        taken = [row for row in known if row.key in self._taken]
        if name == "box_labels" and known and self._taken.intersection(keys_of("boxes")):
            return self._first_filled(taken or known[:1])
        if not taken:
            return self._stored(name)
        row = taken[0]
        if name == "image":
            return _sized(self._image(), self._image_shape)
        if row.content == "mask_file":
            if len(values) < len(self._probes):
                raise MismatchError(
                    "only some records have a mask, and tf.data needs the same features in all; "
                    "choose them with to_tuple, or take a subset"
                )
            is_wide = any(mask.dtype == np.uint16 for mask in values)
            return _sized(mask_field(self._parser, row.key, is_wide), self._image_shape)
        if name == "boxes":
            return self._boxes([it for it in known if it.content == row.content])
        if row.arguments[1] == "int64":
            return self._parser.exactly(row.key, tf.int64, default=[-1])
        return self._first_text(
            [self._parser.exactly(it.key, tf.string, (), [b""]) for it in known]
        )

    def _detail(self, name: str, values: list[Any]) -> Field:
        if name == "box_masks":
            raise ValueError("native=True cannot draw box_masks; leave out one of the two")
        stored = {key for probe in self._probes for key in probe.features}
        keys = [key for key in keys_of(name) if key in stored]
        if name == "box_areas":
            return self._parser.values(keys[0], tf.float32)
        if name == "box_keypoints":
            return self._keypoints(max(it.shape[1] for it in values), stored)
        if keys:
            is_text = isinstance(values[0], str)
            return self._parser.exactly(keys[0], tf.string if is_text else tf.int64)
        read = self._parser.exactly(keys_of("source_id")[0], tf.string)
        return lambda record: tf.strings.to_number(read(record), tf.int64)

    def _keypoints(self, count: int, stored: set[str]) -> Field:
        rows = self._probes[0].rows
        keys = {
            row.arguments: row.key for row in rows if row.content == "points" and row.key in stored
        }
        if "all" in keys:
            read = self._parser.values(keys["all"], tf.float32)
            return lambda record: tf.reshape(read(record), [-1, count, 3])
        x, y = (self._parser.values(keys[it], tf.float32) for it in "xy")
        flags = self._parser.values(keys["visibility"], tf.int64) if "visibility" in keys else None
        size = self._image_size()

        def field(record: dict[str, Any]) -> Any:
            sides = tf.cast(tf.gather(size(record), [1, 0]), tf.float32)
            places = tf.stack([x(record), y(record)], axis=1) * sides
            seen = tf.cast(flags(record), tf.float32) if flags else tf.ones_like(x(record)) * 2
            is_known = (seen > 0) & tf.reduce_all(tf.math.is_finite(places), axis=1)
            points = tf.where(is_known[:, None], tf.concat([places, seen[:, None]], axis=1), 0.0)
            return tf.reshape(points, [-1, count, 3])

        return field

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
        dtype, channels = format_of("image", [probe.sample["image"] for probe in self._probes])
        if self._has_own_bands:
            return own_field(self._parser, "image", dtype, channels)
        if channels is None:
            raise MismatchError(
                "some images are grey and some are in colour; declare them as "
                f"fastrec.features.Image(key={self._image_key!r}) to get one kind"
            )
        assert self._image_key is not None
        if not self._is_raw():
            return file_field(self._parser, self._image_key, dtype, channels)
        read = self._parser.exactly(self._image_key, tf.string)
        sides = (self._key_of("height"), self._key_of("width"))
        height, width = (self._parser.exactly(side, tf.int64) for side in sides)
        return lambda record: tf.reshape(
            tf.io.decode_raw(read(record), tf.uint8), [height(record), width(record), channels]
        )

    def _key_of(self, content: str) -> str:
        return next((row.key for row in self._probes[0].rows if row.content == content), "")

    def _is_raw(self) -> bool:
        return self._image_key == self._key_of("raw_pixels")

    def _boxes(self, lists: list[Row]) -> Field:
        """Each row's arguments say which of a box's four numbers it lists."""
        reads = [(self._parser.values(row.key, tf.float32), len(row.arguments)) for row in lists]
        order = np.argsort([at for row in lists for at in row.arguments])
        size = self._image_size() if lists[0].content == "relative_corners" else None

        def field(record: dict[str, Any]) -> Any:
            columns = tf.concat([tf.reshape(read(record), [-1, n]) for read, n in reads], axis=1)
            boxes = tf.gather(columns, order, axis=1)
            if size is None:
                return boxes
            return boxes * tf.cast(tf.gather(size(record), [1, 0, 1, 0]), tf.float32)

        return field

    def _image_size(self) -> Field:
        """The height and width in the image's header, which outrank what the record states."""
        image = self._image()
        if self._image_key is None or self._is_raw() or self._has_own_bands:
            return lambda record: tf.shape(image(record))
        read = self._parser.exactly(self._image_key, tf.string)
        return lambda record: tf.cond(
            tf.io.is_jpeg(read(record)),
            lambda: tf.io.extract_jpeg_shape(read(record)),
            lambda: tf.shape(image(record)),
        )

    def _first_filled(self, lists: list[Row]) -> Field:
        first, last = (self._parser.values(lists[at].key, tf.int64) for at in (0, -1))
        return lambda record: tf.cond(
            tf.size(first(record)) > 0, lambda: first(record), lambda: last(record)
        )

    @staticmethod
    def _first_text(fields: list[Field]) -> Field:
        first, last = fields[0], fields[-1]
        return lambda record: tf.where(first(record) == b"", last(record), first(record))
