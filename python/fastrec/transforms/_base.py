"""What all transforms have in common."""

import functools
import inspect
from typing import Any

from .._text import quoted
from . import _checks as check
from ._steps import Spec

#: Each of fastrec's own subclasses of `Transform`, public or not, by its name.
CLASSES: dict[str, type["Transform"]] = {}


class Transform:
    """The base of the classes in this module. A step of your own is any callable."""

    #: In a translation: why it would treat boxes otherwise than its library does.
    _unless_boxes: str | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith("fastrec."):
            CLASSES[cls.__name__] = cls

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({arguments})"

    def _spec(self) -> Spec:
        """What the engine takes: the name of the class, and its settings."""
        own = _own_class(type(self))
        spec = {name: getattr(self, name) for name in parameters(own) if hasattr(self, name)}
        if "fill" in spec:
            spec["fill"] = check.fill_spec(spec["fill"])
        return {"kind": own.__name__, **spec}


class Chance(Transform):
    """A transform whose only setting is its probability."""

    def __init__(self, p: float = 0.5) -> None:
        self.p = check.probability(p)


def _own_class(cls: type) -> type:
    """A program may derive a class from one of ours, to give it other defaults."""
    return next(it for it in cls.__mro__ if it.__module__.startswith("fastrec."))


@functools.cache
def parameters(cls: type) -> dict[str, Any]:
    """The named arguments that make an instance of `cls`, with their defaults."""
    _, *named = inspect.signature(cls.__init__).parameters.values()  # type: ignore[misc]
    return {
        it.name: it.default for it in named if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)
    }


def is_ours(step: Any) -> bool:
    """Ours cannot be called, so a subclass that can is a step of the program's own."""
    return isinstance(step, Transform) and not callable(step)


def check_is_transform(candidate: Any) -> None:
    if isinstance(candidate, type) and (
        issubclass(candidate, Transform) or any("__call__" in vars(it) for it in candidate.__mro__)
    ):
        raise TypeError(f"transform takes instances, not the class {candidate.__name__}; call it")
    is_known = isinstance(candidate, Transform) and _own_class(type(candidate)) is not Transform
    if not (is_known or callable(candidate)):
        raise TypeError(
            "transform takes the classes of fastrec.transforms and callables, not "
            f"{quoted(candidate)}"
        )
