"""How `Dataset(path, features=...)` reads each feature of an Example.

Example:
    ```python
    features = {
        "image": Raw("uint8", (227, 227, 3), key="img_raw"),
        "label": Fixed("int64"),
        "tokens": Ragged("int64"),
    }
    ```

A feature is looked up under its name in the mapping, unless it has a `key`.
"""

import abc
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ._arguments import flag, integer, one_of
from ._example import encode_example
from ._text import quoted

__all__ = ["Boxes", "Feature", "Fixed", "Image", "Mask", "Ragged", "Raw", "Sequence", "Tensor"]

_Shape = int | Iterable[int]
_Sides = int | Iterable[int | str | None]
_PIXELS, _MOST_BANDS = ("uint8", "uint16", "float32"), 64
_INTEGERS = ("int64", "int32", "int16", "int8", "uint64", "uint32", "uint16", "uint8", "bool")
_NUMBERS = ("float32", "float64", *_INTEGERS)
_STRINGS = ("bytes", "str")
_ALIASES = {"string": "bytes", "float": "float32", "int": "int64"}


class Feature(abc.ABC):
    """The base of the classes in this module."""

    def __init__(self, key: str | None) -> None:
        if not isinstance(key, str | None):
            raise TypeError(f"key must be a string, not {quoted(key)}")
        self.key = key

    def __repr__(self) -> str:
        public = {name: it for name, it in vars(self).items() if not name.startswith("_")}
        given = (f"{name}={value!r}" for name, value in public.items() if value is not None)
        return f"{type(self).__name__}({', '.join(given)})"

    @abc.abstractmethod
    def _spec(self) -> dict[str, Any]:
        """The declaration in the form that the Rust reader takes as JSON."""

    def _stacks(self) -> bool:
        """Whether a batch always holds it as one array."""
        return False

    def _is_picture(self) -> bool:
        """Whether transforms apply to it."""
        return False


class Fixed(Feature):
    """Values of one `shape` in every record. A batch of numbers is one array.

    Args:
        dtype: "int64", "float32", "bytes", or "str" for UTF-8 text. Other integer types, "bool" and
            "float64" convert the stored values; one that does not fit is an error.
        shape: () for a single value. Strings come as nested lists.
        default: For a record where the feature is missing or empty; broadcast to `shape`.
    """

    def __init__(
        self, dtype: Any, shape: _Shape = (), default: Any = None, *, key: str | None = None
    ) -> None:
        self.dtype = _dtype_name(dtype, _NUMBERS + _STRINGS)
        self.shape = _shape(shape)
        self.default = default
        super().__init__(key)
        self._encoded_default()

    def _default_values(self) -> np.ndarray[Any, Any]:
        values = _convert(self.default, self.dtype)
        if values.size == math.prod(self.shape):
            values = values.reshape(self.shape)
        return np.broadcast_to(values, self.shape).ravel()

    def _encoded_default(self) -> list[int] | None:
        if self.default is None:
            return None
        try:
            values = self._default_values()
            return list(encode_example({"": values.tolist() if values.dtype == object else values}))
        except (TypeError, ValueError, OverflowError) as error:
            wanted = f"{self.dtype} of shape {self.shape}"
            raise ValueError(f"default {quoted(self.default)} is not {wanted}: {error}") from None

    def _spec(self) -> dict[str, Any]:
        default = self._encoded_default()
        if self.dtype in _STRINGS:
            return {
                "strings": {"text": self.dtype == "str", "shape": self.shape, "default": default}
            }
        return {"fixed": {"form": {"dtype": self.dtype, "shape": self.shape}, "default": default}}

    def _stacks(self) -> bool:
        return self.dtype not in _STRINGS


class Ragged(Feature):
    """Any number of values of `dtype`, as for `Fixed`; none where missing. A batch is a list."""

    def __init__(self, dtype: Any, *, key: str | None = None) -> None:
        self.dtype = _dtype_name(dtype, _NUMBERS + _STRINGS)
        super().__init__(key)

    def _spec(self) -> dict[str, Any]:
        if self.dtype in _STRINGS:
            return {"strings": {"text": self.dtype == "str"}}
        return {"ragged": {"dtype": self.dtype}}


class _Array(Feature):
    """An array in one string."""

    spatial = False
    #: Whether it is an image though its type and shape alone do not say so.
    _stands_for_image = False

    def __init__(
        self,
        dtype: Any,
        shape: _Sides | None = None,
        *,
        key: str | None = None,
        spatial: bool = False,
    ) -> None:
        self.dtype = _dtype_name(dtype, (*_NUMBERS, "float16", "bfloat16"))
        self.shape = None if shape is None else _sides(shape, isinstance(self, Tensor))
        if not isinstance(spatial, bool | np.bool_):
            raise TypeError(f"spatial must be True or False, not {quoted(spatial)}")
        if spatial:
            sides = (None, None) if self.shape is None and isinstance(self, Tensor) else self.shape
            if sides is None or len(sides) < 2 or 0 in sides:
                raise ValueError(
                    f"spatial=True needs a shape that starts with (height, width), not {self.shape}"
                )
            self.spatial = True
        super().__init__(key)

    def _spec(self) -> dict[str, Any]:
        is_tensor = isinstance(self, Tensor)
        if self.shape is None and not is_tensor:
            return {"ragged_raw": {"dtype": self.dtype}}
        role = "spatial" if self.spatial else "image" if self._is_picture() else "plain"
        form = {"dtype": self.dtype, "shape": self.shape}
        return {"array": {**form, "is_tensor": is_tensor, "role": role}}

    def _stacks(self) -> bool:
        return self.shape is not None and all(isinstance(side, int) for side in self.shape)

    def _is_picture(self) -> bool:
        is_color = self.dtype == "uint8" and (self.shape or ())[2:] in ((1,), (3,))
        return self.spatial or self._stands_for_image or (is_color and self._may_be_image())

    def _may_be_image(self) -> bool:
        if self.dtype not in _PIXELS or self.spatial or self.shape is None:
            return False
        is_few = not isinstance(bands := (*self.shape, 0, 0, 0)[2], int) or bands <= _MOST_BANDS
        return len(self.shape) == 3 and 0 not in self.shape and is_few


class Raw(_Array):
    """An array stored as one string of little-endian bytes, as `tf.io.decode_raw` reads it.

    A uint8 array of shape (height, width, 1 or 3) is an image, to which transforms apply. So is one
    of uint8, uint16 or float32 with up to 64 bands, if it is called "image" or no other feature is
    an image.

    Args:
        shape: A side may be the key of the feature that holds it, as in ("height", "width", 3).
            With no shape the array is flat and of any length. Unless all sides are numbers, a batch
            is a list.
        spatial: The array starts with (height, width), like a depth map, and is cropped and flipped
            with the image, by nearest neighbour. It is padded with 0, and its values never change.
    """


class Tensor(_Array):
    """An array as `tf.io.serialize_tensor` writes it, which states its own shape.

    The arguments are those of `Raw`, and so is what makes it an image. A side of `shape` may also
    be None. With no shape, it is an image if it is called "image".
    """


class Image(Feature):
    """An image file, decoded to uint8 (height, width, channels) in `color`: "rgb", "bgr" or "gray".

    With "keep", it has the file's own type and bands. It also reads the raw pixels that `write_dir`
    stores, and leaves its deep ones as they are. Pixels come as stored: like TensorFlow, this
    applies no EXIF orientation.
    """

    def __init__(self, key: str | None = None, *, color: str = "rgb") -> None:
        super().__init__(key)
        self.color = one_of("color", color, ("rgb", "bgr", "gray", "keep"))

    def _spec(self) -> dict[str, Any]:
        return {"image": {"color": None if self.color == "keep" else self.color}}

    def _is_picture(self) -> bool:
        return True


class Mask(Feature):
    """An image file of class ids, as (height, width). Transforms move it and never blend it."""

    def __init__(self, key: str | None = None) -> None:
        super().__init__(key)

    def _spec(self) -> dict[str, Any]:
        return {"mask": {}}

    def _is_picture(self) -> bool:
        return True


class Boxes(Feature):
    """Boxes in any format, given as float32 (boxes, 4): `xmin, ymin, xmax, ymax` in pixels.

    They move with the first declared image. A box that is dropped takes its value along from each
    `Ragged` feature that is called `box_...`, `labels` or `classes`, or whose key starts with
    `objects/` or `image/object/`.

    Args:
        key: The feature that lists the four numbers of each box in turn, or four features.
        format: The order of those numbers: "xyxy", "xywh", "cxcywh" or "yxyx".
        relative: Whether they are fractions of the image's sides.
    """

    def __init__(
        self, key: str | Iterable[str] | None = None, format: str = "xyxy", relative: bool = False
    ) -> None:
        is_several = isinstance(key, Iterable) and not isinstance(key, str)
        self.keys = tuple(key) if is_several else None  # type: ignore[arg-type]
        if self.keys is not None and list(map(type, self.keys)) != [str] * 4:
            raise ValueError(f"key must be one key or four, not {quoted(self.keys)}")
        super().__init__(None if is_several else key)  # type: ignore[arg-type]
        name = format.lower() if isinstance(format, str) else format
        self.format = one_of("format", name, ("xyxy", "xywh", "cxcywh", "yxyx"))
        self.relative = flag("relative", relative)

    def _spec(self) -> dict[str, Any]:
        return {"boxes": {}}


class Sequence(Feature):
    """A feature list of a SequenceExample, with each step read as `spec` says.

    Steps of `Fixed` numbers or `Raw` make one array, (steps, *shape); others make a list. A batch
    is a list of those.
    """

    def __init__(self, spec: Feature, *, key: str | None = None) -> None:
        if not isinstance(spec, Feature) or isinstance(spec, Sequence | Boxes):
            raise TypeError(
                f"a step must be a Fixed, Ragged, Raw, Tensor, Image or Mask, not {quoted(spec)}"
            )
        self.spec = spec
        super().__init__(spec.key if key is None else key)

    def _spec(self) -> dict[str, Any]:
        return self.spec._spec()

    def _is_picture(self) -> bool:
        return self.spec._is_picture()


def _dtype_name(dtype: Any, choices: tuple[str, ...]) -> str:
    """The name of a string, a Python or numpy type, or a TensorFlow or PyTorch dtype."""
    if isinstance(dtype, np.dtype) and not dtype.isnative:
        raise ValueError(f"dtype must be little-endian, not {quoted(dtype)}")
    name = getattr(dtype, "name", None) or getattr(dtype, "__name__", None) or str(dtype)
    name = name.removeprefix("torch.").removesuffix("_")
    return one_of("dtype", _ALIASES.get(name, name), choices)


def _shape(shape: _Shape) -> tuple[int, ...]:
    sides = tuple(shape) if isinstance(shape, Iterable) else (shape,)
    if any(side is None or side == -1 for side in sides):
        raise ValueError(
            f"shape {quoted(sides)} must be fully known; use Ragged, or Raw with no shape"
        )
    sides = tuple(integer("a side of shape", side, 0, 2**31) for side in sides)
    if len(sides) > 30 or math.prod(side or 1 for side in sides) > 2**31:
        raise ValueError(f"shape {quoted(sides)} is larger than a record can be")
    return sides


def _sides(shape: _Sides, may_be_unknown: bool) -> tuple[int | str | None, ...]:
    sides = tuple(shape) if isinstance(shape, Iterable) and not isinstance(shape, str) else (shape,)
    is_open = [isinstance(it, str) or (may_be_unknown and it is None) for it in sides]
    numbers = _shape([1 if is_open[at] else side for at, side in enumerate(sides)])  # type: ignore[misc]
    return tuple(side if is_open[at] else numbers[at] for at, side in enumerate(sides))


def _convert(default: Any, dtype: str) -> np.ndarray[Any, Any]:
    if dtype in _STRINGS:
        values = np.array(default, dtype=object)
        if not all(isinstance(value, str | bytes) for value in values.flat):
            raise TypeError("it holds something else than strings")
        return values
    given = np.asarray(default)
    if given.dtype.kind not in "biuf":
        raise TypeError("it holds something else than numbers")
    with np.errstate(invalid="ignore"):
        values = given.astype(dtype)
    if dtype in _INTEGERS and (values != given).any():
        raise ValueError("converting would change it")
    return values


def __dir__() -> list[str]:
    return __all__
