"""Turning transforms into the engine's steps, while following the form of the image."""

from collections.abc import Sequence
from typing import Any

from ..._adapters.torchvision import translate
from ..._text import quoted
from ...transforms import Compose, RandomApply, RandomChoice, RandomErasing, Transform, Views
from ...transforms._base import check_is_transform
from ...transforms._output import Conversion, Form, after_normalize
from ...transforms._steps import Spec, behavior_of
from ...transforms._structure import RandomOrder

_Random = RandomApply | RandomChoice | RandomOrder


def flattened(transforms: Sequence[Any]) -> list[Any]:
    """The transforms in order, out of the lists and each library's `Compose` that hold them."""
    flat = []
    for given in transforms:
        if isinstance(given, list | tuple):
            flat += flattened(given)
            continue
        check_is_transform(given)
        if type(given).__name__ == "Compose" and not isinstance(given, Transform):
            given = translate(given, Form(), [])
        flat += flattened(given.transforms) if isinstance(given, Compose) else [given]
    return flat


def read(transforms: Sequence[Any], form: Form, doubts: list[str]) -> tuple[list[Spec], Form]:
    """The steps of `transforms`, which are given images in `form`, and the form that they give."""
    steps = []
    for given in flattened(transforms):
        more, form = _read_one(given, form, doubts)
        steps += more
    return steps, form


def _read_one(given: Any, form: Form, doubts: list[str]) -> tuple[list[Spec], Form]:
    ours = given if isinstance(given, Transform) else translate(given, form, doubts)
    if isinstance(ours, Form):
        return [], ours
    if isinstance(ours, Conversion):
        return [], ours._convert(form)
    if isinstance(ours, Compose):
        return read(ours.transforms, form, doubts)
    if isinstance(ours, _Random):
        return _read_random(ours, form, doubts)
    if isinstance(ours, Views):
        raise ValueError("a recipe can have one Views, and it can be inside nothing but a Compose")
    step = ours._spec()
    _check_order(given, step, form)
    return [step | ({"form": form} if isinstance(ours, RandomErasing) else {})], form


def _read_random(container: _Random, form: Form, doubts: list[str]) -> tuple[list[Spec], Form]:
    step = container._spec()
    if isinstance(container, RandomApply):
        step["transforms"], end = read(container.transforms, form, doubts)
        ends = {end}
    else:
        branches = [read([branch], form, doubts) for branch in container.transforms]
        step["transforms"] = [{"kind": "Compose", "transforms": steps} for steps, _ in branches]
        ends = {end for _, end in branches}
    if not isinstance(container, RandomChoice):
        ends.add(form)
    if len(ends) > 1 or behavior_of(step).changes_channels:
        raise ValueError(
            f"this {step['kind']} would give images that differ in type, range, layout or "
            "channels; move its conversions, Normalize or Grayscale(1) out of it"
        )
    return [step], ends.pop()


def _check_order(given: Any, step: Spec, form: Form) -> None:
    """Refuses a transform whose result would change when conversions are moved after it."""
    is_theirs, values = not isinstance(given, Transform), behavior_of(step).values
    # The adapter has turned the fill of torchvision's transforms into levels.
    pads_rightly = is_theirs and form.normalized_by == "torchvision"
    if form.normalized_by and (values == "recolored" or (values == "padded" and not pads_rightly)):
        raise ValueError(after_normalize(given))
    if is_theirs and values == "recolored" and form.dtype != "uint8" and form.divisor == 1:
        raise ValueError(
            f"{quoted(given)} takes floats from 0 to 1, but these go up to 255; give ToDtype "
            "scale=True"
        )
