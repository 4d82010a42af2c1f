"""What the translators of all libraries have in common."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from ..transforms import _checks as check
from ..transforms._base import Transform
from ..transforms._output import Form
from ..transforms._steps import Spec


class Refused(ValueError):
    """The step cannot run in Python either. After any other `ValueError`, it runs there."""


class Native(Transform):
    """Steps of the engine that have no class of ours, and the form that they leave."""

    def __init__(self, form: Form, *steps: Spec) -> None:
        self.form, self.steps = form, list(steps)


#: Takes the form of the image and then, by name, each public attribute of the library's object.
Translator = Callable[..., Transform]


def path_of(kind: Any) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def derives_from(step: Any, *paths: str) -> bool:
    return any(path_of(base) in paths for base in type(step).__mro__)


def by_attributes(
    table: Mapping[str, Translator], theirs: Any, form: Form, passed_over: Collection[str] = ()
) -> Transform | None:
    """Calls the translator of the object's exact class, if `table` has one.

    An attribute that the translator does not take may be a setting of a later version of the
    library, and so keeps the step in Python.
    """
    translator = table.get(path_of(type(theirs)))
    if translator is None:
        return None
    settings = {
        name: value
        for name, value in vars(theirs).items()
        if not (name.startswith("_") or name == "training" or name in passed_over)
    }
    try:
        inspect.signature(translator).bind(form, **settings)
    except TypeError as error:
        raise ValueError(f"its attributes are not those that fastrec knows ({error})") from None
    return translator(form, **settings)


def require_levels(form: Form) -> None:
    """For a step that works on a Pillow image, or on an array of bytes with its channels last."""
    if form.is_tensor or form.channels_first or form.dtype != "uint8":
        raise ValueError("it comes after the image has become a tensor or floats")


def with_chance(p: Any, *steps: Spec) -> Spec:
    return {"kind": "RandomApply", "p": check.probability(p), "transforms": list(steps)}


def one_of(steps: Sequence[Spec]) -> Spec:
    """Each has the same chance."""
    if not steps:
        raise ValueError("it has nothing to choose from")
    choice = {"kind": "RandomChoice", "p": [1] * len(steps), "transforms": list(steps)}
    return steps[0] if len(steps) == 1 else choice


def fill_of(levels: Any, mask: Any = None) -> dict[str, Any]:
    return check.fill_spec(check.fill_value({"image": levels, "mask": mask}))
