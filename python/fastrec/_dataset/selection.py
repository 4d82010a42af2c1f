"""Which features a view of a dataset reads, and in what form."""

import copy
import dataclasses
import json
from collections.abc import Mapping
from typing import Any, Literal

from .._layouts import RECOGNISED, keys_of
from .._native import batch as _native
from .._native import layouts
from .._tensors import no_bfloat16
from .._text import quoted
from ..features import Boxes, Feature, Fixed, Image, Mask, Ragged, Raw, Sequence, Tensor
from .listed import Source

PICTURES = ("image", "mask")
#: Says whether the image is BGR. The zero byte keeps it apart from stored names.
IS_BGR = "\0is_bgr"
#: The image's size before any transform, and its id even where an extra feature hides that.
IMAGE_SIZE, IMAGE_ID = "\0image_size", "\0image_id"
#: What transforms move with the boxes.
SHAPES = ("box_masks", "box_keypoints")
_IMAGE_KEYS = keys_of("image")
_CLASS_NAMES = ("labels", "classes")


@dataclasses.dataclass(frozen=True)
class Selection:
    #: None recognises the image layouts, and returns other features as they are stored.
    features: Mapping[str, Feature] | None
    #: The features to read; None reads all.
    names: tuple[str, ...] | None = None
    container: Literal["dict", "tuple", "value"] = "dict"
    #: Whether a batch's images and masks are stacked because the dataset fixes their size.
    fixed_size: bool = False
    #: Whether they are stacked in any case, as a loader does.
    stack_pictures: bool = False
    #: What the dataset itself or `declare` declares beside the layout, where `features` is None.
    implied: Mapping[str, Feature] = dataclasses.field(default_factory=dict)
    #: The names of the layout's further pictures.
    pictures: tuple[str, ...] = ()

    @property
    def declared(self) -> Mapping[str, Feature]:
        return self.implied if self.features is None else self.features

    def selected(self) -> tuple[str, ...]:
        """The names that are known before any record is read."""
        if self.names is not None:
            return self.names
        if self.features is not None:
            return tuple(self.features)
        return tuple(dict.fromkeys((*RECOGNISED, *self.pictures, *self.implied)))

    def whole(self) -> "Selection":
        """That of the view before `to_tuple`."""
        return dataclasses.replace(self, names=None, container="dict")

    def stacks(self, name: str) -> bool:
        """Whether a batch holds the arrays of `name` as one."""
        if (feature := self.declared.get(name)) is None:
            return name in (*PICTURES, *self.pictures) and (self.fixed_size or self.stack_pictures)
        if not isinstance(feature, Image | Mask):
            is_picture = isinstance(feature, Raw | Tensor) and feature._is_picture()
            return feature._stacks() or (is_picture and self.stack_pictures)
        return self.stack_pictures or (self.fixed_size and (feature.key or name) in _IMAGE_KEYS)

    def lists(self, name: str, value: Any) -> bool:
        """Whether a batch holds `name` as a list, given its `value` in a sample."""
        if not self.is_declared(name, value):
            return True
        return not (self.stacks(name) or (name == "label" and name not in self.declared))

    def is_declared(self, name: str, value: Any) -> bool:
        """Whether `features` or a layout says what `name` is, given its `value` in a sample."""
        if self.features is not None or name in self.declared:
            return name in self.declared
        # Outside a layout, these are names like any other, of flat arrays or lists of bytes.
        if name in PICTURES:
            return getattr(value, "ndim", 0) > 1
        if name == "label":
            return isinstance(value, int)
        return name in (*RECOGNISED, *SHAPES, "box_areas", *self.pictures)

    def boxes_name(self) -> str | None:
        """The name that the samples' boxes would have."""
        if self.features is None:
            return "boxes"
        return next((name for name, it in self.features.items() if isinstance(it, Boxes)), None)

    def is_per_box(self, name: str) -> bool:
        """Whether a box that is dropped takes its value of this feature along."""
        if self.features is None:
            return name == "box_labels" or _native.is_per_box(name)
        feature = self.features.get(name)
        is_named = name.startswith("box_") or name in _CLASS_NAMES
        return isinstance(feature, Ragged) and (is_named or _native.is_per_box(feature.key or name))

    def has_pictures(self) -> bool:
        """Whether transforms have anything to apply to."""
        moved = (*PICTURES, *SHAPES, *self.pictures)
        return any(
            it == self.boxes_name()
            or (self.declared[it]._is_picture() if it in self.declared else it in moved)
            for it in self.selected()
        )

    def images(self) -> list[str]:
        """The names of the selected pictures that are no masks."""
        return [
            name
            for name in self.selected()
            if (
                name in ("image", *self.pictures)
                if (feature := self.declared.get(name)) is None
                else feature._is_picture() and not isinstance(feature, Mask)
            )
        ]

    def reader(self, records: Source, takes_bfloat16: bool = False) -> _native.Reader:
        for name in () if takes_bfloat16 else self.selected():
            feature = self.declared.get(name)
            if getattr(getattr(feature, "spec", feature), "dtype", None) == "bfloat16":
                raise no_bfloat16(quoted(name))
        fields = [
            {"name": name, "source": self._source(name), "stack": self.stacks(name)}
            | {"per_box": self.is_per_box(name)}
            for name in self.selected()
        ]
        rest = self.features is None and self.names is None
        return _reader(records, fields, rest, self.container, self._boxes())

    def _boxes(self) -> dict[str, Any] | None:
        declared = self.features or {}
        if not isinstance(boxes := declared.get(name := self.boxes_name() or ""), Boxes):
            return None
        images = (
            (it.key or own, it._spec())
            for own, it in declared.items()
            if isinstance(it, Image | Raw | Tensor) and it._is_picture()
        )
        settings = {"format": boxes.format, "relative": boxes.relative, "image": next(images, None)}
        return {"keys": boxes.keys or [boxes.key or name], **settings}

    def _source(self, name: str) -> Any:
        if name in self.pictures and name not in self.declared:
            return "picture"
        if name not in self.declared:
            return name[1:] if name in (IS_BGR, IMAGE_SIZE, IMAGE_ID) else "named"
        feature = self.declared[name]
        kind = "feature_list" if isinstance(feature, Sequence) else "feature"
        return {
            kind: {"key": name if feature.key is None else feature.key, "spec": feature._spec()}
        }


def implied_features(records: Source) -> dict[str, Feature]:
    """Multi-hot labels have one width, so a batch holds them as one array."""
    width = records._stored_options.get("multi_label")
    labels: dict[str, Feature] = {"labels": Fixed("int64", (width,))} if width else {}
    return labels | caption_features(records)


def caption_features(records: Source) -> dict[str, Feature]:
    """An extra feature may have a caption's key, so the manifest says whether these are such."""
    options = records._stored_options
    if not options.get("captions") or "layout" not in options:
        return {}
    first, several = (layouts.key_of(options["layout"], it) for it in ("caption", "captions"))
    features: dict[str, Feature] = {"caption": Fixed("str", default="", key=first)}
    has_several = several in options.get("extra", ())
    return features | ({"captions": Ragged("str", key=several)} if has_several else {})


def bytes_reader(records: Source) -> _native.Reader:
    """Reads each record as it is stored."""
    return _reader(
        records, [{"name": "record", "source": "record", "stack": False}], False, "value"
    )


def _reader(
    records: Source,
    fields: list[Any],
    rest: bool,
    container: Literal["dict", "tuple", "value"],
    boxes: dict[str, Any] | None = None,
) -> _native.Reader:
    selection = {"fields": fields, "rest": rest, "required": container == "tuple", "boxes": boxes}
    return _native.Reader(records._set, json.dumps(selection), container)


def checked_features(features: Any, has_image: bool = False) -> dict[str, Feature] | None:
    if features is None:
        return None
    if not isinstance(features, Mapping):
        raise TypeError(f"features must map names to fastrec.features, not {quoted(features)}")
    if not features:
        raise ValueError("features is empty; leave it out to read every feature")
    for name, feature in features.items():
        if not isinstance(name, str) or not isinstance(feature, Feature):
            raise TypeError(
                f"features[{quoted(name)}] is {quoted(feature)}; it must be a Fixed, Ragged, Raw, "
                "Tensor, Image, Mask, Boxes or Sequence from fastrec.features, under a string"
            )
    if sum(isinstance(feature, Boxes) for feature in features.values()) > 1:
        raise ValueError("features can have only one Boxes")
    return _with_images_marked(features, has_image)


def _with_images_marked(features: Mapping[str, Feature], has_image: bool) -> dict[str, Feature]:
    """An array of three sides may be a grid of targets, so beside an image it is not one."""
    marked = dict(features)
    for is_named in (True, False):
        pictures = [getattr(it, "spec", it) for it in marked.values() if it._is_picture()]
        has_image |= any(
            not (isinstance(it, Mask) or getattr(it, "spatial", False)) for it in pictures
        )
        for name, it in features.items():
            if not isinstance(it, Raw | Tensor) or (name != "image" if is_named else has_image):
                continue
            is_open = is_named and isinstance(it, Tensor) and it.shape is None
            if it._may_be_image() or (is_open and it.dtype in ("uint8", "uint16", "float32")):
                marked[name] = image = copy.copy(it)
                image._stands_for_image = True
    return marked
