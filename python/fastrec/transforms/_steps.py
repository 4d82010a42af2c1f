"""Transforms in the form that the engine takes, and what the engine says that they do."""

import dataclasses
import json
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from .._native import batch as native

#: A transform's class name under "kind", and its settings. A container has "transforms".
Spec = dict[str, Any]


class Behavior(NamedTuple):
    """See `Behavior` in `transform/seam.rs`."""

    size: Literal["unchanged", "from_input", "fixed", "random"]
    values: Literal["moved", "padded", "recolored"]
    uses_fill: bool
    changes_channels: bool
    mixes: bool
    needs_boxes: bool


def behavior_of(*steps: Spec) -> Behavior:
    """What the steps do, one after another."""
    return Behavior(**json.loads(native.behavior_of(json.dumps(steps, default=_leave_out))))


def _leave_out(value: object) -> None:
    """A step may still carry the `Form` that it was written for, which only Python needs."""
    if not dataclasses.is_dataclass(value):
        raise TypeError(f"a transform's setting cannot be a {type(value).__name__}")


def leaves(steps: list[Spec]) -> Iterator[Spec]:
    """The steps that are no containers, at any depth."""
    for step in steps:
        if "transforms" in step:
            yield from leaves(step["transforms"])
        else:
            yield step
