"""torchvision's transforms, v1 and v2, as ours. They are read, never called or imported."""

from typing import Any

from ...transforms import Transform
from ...transforms._base import CLASSES, not_native
from ...transforms._output import Form
from .conversions import CONVERSIONS
from .settings import PRESETS, as_ours

_HOOKS = ("_forward_hooks", "_forward_pre_hooks")


def translate(theirs: Any, form: Form, doubts: list[str]) -> Transform | Form:
    """Our transform for one that is given images in `form`; or, for a conversion, the new form.

    Args:
        doubts: Gains a message for each setting that torchvision itself would pass over.
    """
    name = type(theirs).__name__
    is_patched = any(hasattr(type(theirs), attribute) for attribute in vars(theirs))
    if is_patched or any(map(vars(theirs).get, _HOOKS)):
        raise TypeError(
            not_native(f"this {name}, which has a hook, a method or a table of its own,")
        )
    if not (name in CLASSES or name in CONVERSIONS or name in PRESETS):
        raise TypeError(not_native(f"{type(theirs).__module__.partition('.')[0]}'s {name}"))
    try:
        if name in CONVERSIONS:
            return CONVERSIONS[name](theirs, form, doubts)
        return as_ours(theirs, form, doubts)
    except (TypeError, ValueError) as error:
        raise type(error)(f"torchvision's {name}: {error}") from None
