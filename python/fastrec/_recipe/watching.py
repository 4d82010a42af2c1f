"""Noticing cheaply that a program has changed a recipe since it was read."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._adapters.libraries import TRANSLATORS, package_of
from ..transforms._base import Transform
from ..transforms._scene import is_tensor

#: An array or a tensor with more values than this is no setting, such as a mean.
_LARGEST_SETTING = 64


class Watch:
    def __init__(self) -> None:
        #: Each is a way to read something, and what that gave.
        self._reads: list[tuple[Callable[[], Any], Any]] = []
        #: By their ids, which stay taken while they are held.
        self._added: dict[int, Any] = {}

    def read(self, get: Callable[[], Any]) -> Any:
        self._reads.append((get, value := get()))
        return value

    def add(self, value: Any, is_step: bool = False) -> None:
        """Watches a value with all that it holds, down to the objects that fastrec only calls."""
        if id(value) in self._added:
            return
        if isinstance(value, tuple):
            held = value
        elif isinstance(value, list):
            held = self.read(value.copy)
        elif isinstance(value, dict):
            held = self.read(partial(dict.copy, value)).values()
        elif isinstance(value, np.ndarray) or is_tensor(value):
            held = ()
            if math.prod(value.shape) <= _LARGEST_SETTING:
                self.read(value.tolist)
        elif is_step or isinstance(value, Transform) or package_of(type(value)) in TRANSLATORS:
            held = (getattr(value, "__dict__", None),)
        else:
            return
        self._added[id(value)] = value
        for item in held:
            self.add(item)

    @property
    def has_changed(self) -> bool:
        # Lists compare their items by identity first, so this seldom calls anyone's `__eq__`.
        try:
            return [get() for get, _ in self._reads] != [value for _, value in self._reads]
        except Exception:  # An attribute is gone, or is now an array, which gives no one answer.
            return True
