"""Running a copy of a program's code that can reach nothing but plain data.

The copy has its own lists and dicts. Every other object, module and function that it finds is
sealed: its attributes are copied in turn, and the sandbox decides what calling it does. So the code
cannot draw a number, read a clock or change anything, and what it does depends only on what it has
read, which a `Watch` notes.
"""

import builtins
import dis
import inspect
import types
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NoReturn

from ..transforms._structure import MOST_TRANSFORMS
from .watching import Watch

_PLAIN = (type(None), bool, int, float, str, bytes, range)
_HARMLESS = (
    *("abs", "all", "any", "bool", "dict", "enumerate", "float", "int", "iter", "len", "list"),
    *("map", "max", "min", "next", "range", "reversed", "round", "sorted", "str", "sum", "tuple"),
    "zip",
)
#: These descriptors run no code of the program's.
_SIMPLE = (types.FunctionType, types.MemberDescriptorType, staticmethod, classmethod)
_MISSING = object()


class Opaque(Exception):
    """The code does something that keeps it in Python. The message says what."""


class Sealed:
    """Stands for an object. `get` gives its attributes, and `call` calls it."""

    __slots__ = ("call", "get")

    def __init__(self, get: Callable[[str], Any], call: Callable[..., Any]) -> None:
        object.__setattr__(self, "get", get)
        object.__setattr__(self, "call", call)

    def __getattribute__(self, name: str) -> Any:
        return object.__getattribute__(self, "get")(name)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return object.__getattribute__(self, "call")(*args, **kwargs)

    def __bool__(self) -> bool:
        return bool(object.__getattribute__(self, "get")("__bool__"))

    def __setattr__(self, name: str, value: Any = None) -> NoReturn:
        raise Opaque(f"it changes {name}")

    def _examine(self, *others: Any) -> NoReturn:
        raise Opaque("it looks at the image, or at an object that is no plain setting")

    __delattr__ = __setattr__
    __eq__ = __repr__ = __iter__ = __len__ = __getitem__ = _examine


class Sandbox:
    """`call(function, args, kwargs)` is what happens where the code calls a sealed object."""

    def __init__(self, watch: Watch, call: Callable[[Any, Any, Any], Any]) -> None:
        self._watch, self._call = watch, call
        #: By the original's id, with the original, which keeps that id taken.
        self._copies: dict[int, tuple[Any, Any]] = {}
        self._own = Watch()

    def run(self, function: Any, args: Any, kwargs: Any) -> Any:
        """Calls a copy of a function or a method. The arguments are the sandbox's already."""
        if isinstance(function, types.MethodType):
            function, args = function.__func__, (self._copy(function.__self__), *args)
        if not isinstance(function, types.FunctionType):
            raise Opaque("fastrec cannot see what it does")
        result = self._function(function)(*args, **kwargs)
        if self._own.has_changed:
            raise Opaque("it changes its own state")
        return result

    def _function(self, function: types.FunctionType) -> types.FunctionType:
        codes = list(_with_inner(function.__code__))
        # It could catch what the sandbox raises, and what a step raises for some images.
        if any(dis.opmap["PUSH_EXC_INFO"] in code.co_code[::2] for code in codes):
            raise Opaque("it handles exceptions")
        scope: dict[str, Any] = {"__builtins__": {}}
        for name in {name for code in codes for name in code.co_names}:
            if name in function.__globals__:
                scope[name] = self._read(partial(function.__globals__.get, name))
            elif hasattr(builtins, name):
                value = getattr(builtins, name)
                scope[name] = value if name in _HARMLESS else self._copy(value)
        self._own.read(scope.copy)
        cells = []
        for cell in function.__closure__ or ():
            cells.append(types.CellType(self._read(partial(getattr, cell, "cell_contents"))))
            self._own.read(partial(getattr, cells[-1], "cell_contents"))
        defaults = self._copy(function.__defaults__)
        copy = types.FunctionType(function.__code__, scope, None, defaults, tuple(cells))
        copy.__kwdefaults__ = self._copy(function.__kwdefaults__)
        return copy

    def _read(self, get: Callable[[], Any]) -> Any:
        return self._copy(self._watch.read(get))

    def _copy(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return value
        if id(value) not in self._copies:
            self._copies[id(value)] = value, self._new_copy(value)
        return self._copies[id(value)][1]

    def _new_copy(self, value: Any) -> Any:
        kind = type(value)
        if kind.__name__ == "ModuleList" and kind.__module__.startswith("torch.nn."):
            return tuple(map(self._copy, self._watch.read(partial(list, value))))
        if kind not in (tuple, list, dict) or len(value) > MOST_TRANSFORMS:
            return Sealed(
                partial(self._attribute, value),
                lambda *args, **kwargs: self._call(value, args, kwargs),
            )
        if kind is tuple:
            return tuple(map(self._copy, value))
        items = self._watch.read(value.copy)
        if kind is list:
            copy: Any = list(map(self._copy, items))
        else:
            copy = {self._copy(key): self._copy(item) for key, item in items.items()}
        self._own.read(copy.copy)
        return copy

    def _attribute(self, owner: Any, name: str) -> Any:
        kind = type(owner)
        if name == "__bool__":
            if hasattr(kind, "__bool__") or (hasattr(kind, "__len__") and not callable(owner)):
                raise Opaque(f"it asks whether a {kind.__name__} is true")
            return self._watch.read(partial(bool, owner))
        found = inspect.getattr_static(owner, name, _MISSING)
        if isinstance(found, property):
            return self.run(found.fget, (self._copy(owner),), {})
        if found is _MISSING:  # A module of PyTorch's keeps its members apart.
            is_stored = name in inspect.getattr_static(owner, "_modules", ())
        else:
            is_stored = isinstance(found, _SIMPLE) or not hasattr(type(found), "__get__")
        if not is_stored or isinstance(kind.__getattribute__, types.FunctionType):
            raise Opaque(f"it uses {name}")
        return self._read(partial(getattr, owner, name))


def _with_inner(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_inner(constant)
