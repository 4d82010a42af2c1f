"""Attributes that are made on first use and left out of pickles."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

_Value = TypeVar("_Value")


class cached(Generic[_Value]):
    """`functools.cached_property` without Python 3.11's lock, which a fork can leave held."""

    def __init__(self, make: Callable[[Any], _Value]) -> None:
        self._make = make

    def __get__(self, instance: Any, owner: type) -> _Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value = vars(instance)[self._make.__name__] = self._make(instance)
        return value


class deferred(Generic[_Value]):
    """An attribute that is usually assigned. Where it is not, the instance's `_settle` does so."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type) -> _Value:
        if instance is None:
            return self  # type: ignore[return-value]
        instance._settle()
        value: _Value = vars(instance)[self._name]
        return value


def without_cached(instance: Any) -> dict[str, Any]:
    """The state to pickle."""
    kind, state = type(instance), vars(instance).copy()
    return {
        name: state[name] for name in state if not isinstance(getattr(kind, name, None), cached)
    }
