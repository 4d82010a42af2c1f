"""torchvision's transforms, v1 and v2, as ours. They are read, never called or imported."""

from typing import Any

from ...transforms import Transform
from ...transforms._base import no_twin
from ...transforms._output import Form
from .conversions import CONVERSIONS
from .twins import PRESETS, TWINS, twin_of

_HOOKS = ("_forward_hooks", "_forward_pre_hooks")


def translate(theirs: Any, form: Form, doubts: list[str]) -> Transform | Form:
    """The twin of a transform that is given images in `form`; or, of a conversion, the new form.

    Args:
        doubts: Gains a message for each setting that torchvision itself would pass over.
    """
    name = type(theirs).__name__
    is_patched = any(hasattr(type(theirs), attribute) for attribute in vars(theirs))
    if is_patched or any(map(vars(theirs).get, _HOOKS)):
        raise TypeError(no_twin(f"this {name}, which has a hook, a method or a table of its own,"))
    if not (name in TWINS or name in CONVERSIONS or name in PRESETS):
        raise TypeError(no_twin(f"{type(theirs).__module__.partition('.')[0]}'s {name}"))
    try:
        if name in CONVERSIONS:
            return CONVERSIONS[name](theirs, form, doubts)
        return twin_of(theirs, form, doubts)
    except (TypeError, ValueError) as error:
        raise type(error)(f"torchvision's {name}: {error}") from None
