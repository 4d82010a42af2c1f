"""Moving `RandomErasing`'s value into the units of the place where the engine paints it.

Until then a step carries, under `form`, the form of the images that it was written for.
"""

import numpy as np

from .._text import quoted
from ..transforms._output import Form
from ..transforms._steps import Spec, leaves


def erases_floats(step: Spec) -> bool:
    return all("form" in leaf and leaf["form"].dtype != "uint8" for leaf in leaves([step]))


def needs_floats(steps: list[Spec]) -> bool:
    """Whether any of the steps erases with values that 8-bit levels cannot hold."""
    erasing = [leaf for leaf in leaves(steps) if "form" in leaf]
    return any(it["is_noise"] or not it["form"].is_within_levels(it["value"]) for it in erasing)


def ends_levels(before: list[Spec], steps: list[Spec]) -> bool:
    """Whether `steps` would have to be run on what only floats can hold."""
    return not all(map(erases_floats, steps)) and needs_floats(before)


def paint_in_levels(steps: list[Spec]) -> None:
    for step in leaves(steps):
        if "form" not in step:
            continue
        if needs_floats([step]):
            shown = quoted("random" if step["is_noise"] else step["value"])
            raise ValueError(
                f"RandomErasing's value {shown} is not between black and white, so it must "
                "come last, after Normalize or a conversion to floats"
            )
        step |= {"value": step.pop("form").to_levels(step["value"]), "noise": None}


def paint_in_output(steps: list[Spec], output: Form) -> None:
    for step in leaves(steps):
        form, value, is_noise = step.pop("form"), step["value"], step["is_noise"]
        one_more = [it + 1 for it in value]
        if not output.has_units_of(form):
            value, one_more = (output.from_levels(form.to_levels(it)) for it in (value, one_more))
        step |= {"value": value, "noise": list(np.subtract(one_more, value)) if is_noise else None}
