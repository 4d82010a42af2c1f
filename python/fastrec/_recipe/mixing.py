"""`MixUp`, `CutMix` and `PadToLargest`, which act on the finished batch."""

import json
from typing import Any

import numpy as np

from .._adapters.libraries import package_of
from .._adapters.torchvision.conversions import CONVERSIONS
from .._errors import MismatchError
from .._native import batch as native
from .._tensors import narrowed, widened
from ..transforms._base import is_ours
from ..transforms._batching import PadToLargest
from ..transforms._mixing import Mixing
from ..transforms._output import Conversion, Form
from ..transforms._steps import Spec, behavior_of, leaves
from ..transforms._structure import Compose, Views, held_by
from .reading import Reader
from .wrappers import name_of


def without_padding(
    transforms: tuple[Any, ...], reader: Reader
) -> tuple[tuple[Any, ...], int | None]:
    """The transforms before a last `PadToLargest`, and its `multiple`."""
    *others, last = transforms or [None]
    if isinstance(last, PadToLargest):
        reader.watch.add(last)
        return tuple(others), last.multiple
    if _is_chain(last):
        inner, multiple = without_padding(tuple(held_by(last)), reader)
        if multiple:
            reader.watch.add(last)
            return (*others, *inner), multiple
    return transforms, None


def without_mixing(transforms: tuple[Any, ...], reader: Reader) -> tuple[list[Any], Spec | None]:
    """The transforms of each image, and what the engine takes for those of the batch."""
    own: list[Any] = []
    steps: list[Spec] = []
    waiting = list(reversed(transforms))
    while waiting:
        given = waiting.pop()
        if not _holds_mixing(given):
            if steps and not _is_conversion(given):
                raise _after_mixing(name_of(given))
            own.append(given)
        elif isinstance(given, Views):
            raise ValueError("MixUp and CutMix cannot be used with Views")
        elif _is_chain(given):
            reader.watch.add(given)
            waiting += reversed(list(held_by(given)))
        else:
            run = reader.run([given], Form(), has_levels=True, is_first=True)
            others = [it["kind"] for it in leaves(run.steps) if not behavior_of(it).mixes]
            if others or run.stop:
                raise _after_mixing(min(others, default="a Python step"))
            steps += run.steps
    return own, _settled(steps, reader) if steps else None


def _is_torchvisions(given: Any, *names: str) -> bool:
    return package_of(given) in ("torch", "torchvision") and type(given).__name__ in names


def _is_chain(given: Any) -> bool:
    is_own = isinstance(given, list | tuple | Compose)
    return is_own or _is_torchvisions(given, "Compose", "Sequential")


def _holds_mixing(given: Any) -> bool:
    if isinstance(given, Mixing) or _is_torchvisions(given, "MixUp", "CutMix"):
        return True
    is_container = isinstance(given, list | tuple) or is_ours(given)
    is_known = is_container or package_of(given) in ("torch", "torchvision")
    return is_known and any(map(_holds_mixing, held_by(given)))


def _is_conversion(given: Any) -> bool:
    """These commute with mixing."""
    if _is_chain(given):
        return all(map(_is_conversion, held_by(given)))
    return isinstance(given, Conversion) or _is_torchvisions(given, *CONVERSIONS)


def _after_mixing(name: str) -> ValueError:
    return ValueError(
        f"MixUp and CutMix act on the finished batch, so {name} must come before them, and outside "
        "any RandomApply or RandomChoice that holds them"
    )


def _settled(steps: list[Spec], reader: Reader) -> Spec:
    counts = {step.pop("num_classes") for step in leaves(steps)} - {None}
    if len(counts) > 1:
        raise ValueError(f"MixUp and CutMix must agree on num_classes, not {sorted(counts)}")
    if not counts and not reader.images.classes:
        raise ValueError("MixUp and CutMix need num_classes: the dataset names no classes")
    classes = max(counts, default=reader.images.classes)
    return {"steps": steps, "label": reader.images.label, "num_classes": classes}


def mix(
    mixing: Spec, images: Any, labels: list[Any], channels_first: bool, draw: tuple[int, int, int]
) -> tuple[Any, Any]:
    """Mixes stacked images as the engine does, where Python has had a part in making them.

    Args:
        draw: The loader's seed, the epoch and the batch's position.
    """
    weights = np.stack([_class_weights(label, mixing["num_classes"]) for label in labels])
    height, width = images.shape[2:] if channels_first else images.shape[1:3]
    for kept, patch in native.draw_mixes(json.dumps(mixing), height, width, draw):
        weights = kept * weights + (1 - kept) * np.roll(weights, 1, axis=0)
        if patch is None:
            values = widened(images)
            blend = np.roll(values, 1, axis=0) * np.float32(1 - kept)
            blend += values * np.float32(kept)
            images = narrowed(blend + 0.5 if images.dtype == np.uint8 else blend, images.dtype)
        else:
            x, y, across, down = patch
            planes = images if channels_first else images.transpose(0, 3, 1, 2)
            area = planes[..., y : y + down, x : x + across]
            area[:] = np.roll(area, 1, axis=0)
    return images, weights


def _class_weights(label: Any, classes: int) -> Any:
    given = np.asarray(label, np.float32).ravel()
    if len(given) == 1 and given[0] in range(classes):
        return (np.arange(classes) == given).astype(np.float32)
    if len(given) == classes > 1 and ((given >= 0) & (given <= 1)).all():
        return given
    raise MismatchError(
        f"MixUp and CutMix cannot mix the label {label!r:.60}: it is neither one of {classes} "
        "classes nor a weight for each"
    )
