"""Seeing through an object or a function that only passes the image on to other steps."""

import dataclasses
import inspect
import types
from functools import partial
from typing import Any

from .._adapters.albumentations import is_albumentations
from .._adapters.pillow import convert_to_rgb
from .._adapters.translating import derives_from
from .._dataset.collating import map_leaves
from .sandbox import Opaque, Sandbox, Sealed
from .watching import Watch

#: The numbers of the calls that have made an image, in order.
_Path = tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class Branches:
    """Several views of one image."""

    views: list[list[Any]]
    #: The list, tuple or dict that holds them, with each view's number in its place.
    shape: Any


def name_of(step: Any) -> str:
    """That of a function, or else of the class, whose own `__getattr__` must not be run."""
    kind = type(step)
    return (
        kind.__name__ if hasattr(kind, "__getattr__") else getattr(step, "__name__", kind.__name__)
    )


def steps_of(wrapper: Any, watch: Watch) -> list[Any]:
    """What the wrapper passes its image to. The last step may be `Branches`.

    Raises:
        Opaque: It does anything else.
    """
    try:
        return _Tracer(wrapper, watch).trace()
    except (Opaque, RecursionError):
        raise
    except Exception as error:
        raise Opaque("it does more than pass the image on") from error


class _Tracer:
    """Calls the wrapper on a stand-in image, and notes each step that is called on a stand-in."""

    def __init__(self, wrapper: Any, watch: Watch) -> None:
        self._code = wrapper
        if not isinstance(wrapper, types.FunctionType | types.MethodType):
            is_module = derives_from(wrapper, "torch.nn.modules.module.Module")
            is_plain = is_module and type(wrapper).__call__.__module__.startswith("torch.nn.")
            call = (
                wrapper.forward if is_plain else types.MethodType(type(wrapper).__call__, wrapper)
            )
            self._code = call
        self._owner = getattr(self._code, "__self__", self._code)
        self._sandbox = Sandbox(watch, self._call)
        self._steps: list[Any] = []
        #: By id: the stand-in, its path, and whether it stands for the target, not the image.
        self._stand_ins: dict[int, tuple[Sealed, _Path, bool]] = {}

    def trace(self) -> list[Any]:
        given = inspect.signature(self._code).parameters.values()
        needed = [it for it in given if it.default is it.empty and it.kind < it.VAR_POSITIONAL]
        # The presets for detection and segmentation take an image and its target.
        args = self._pair(()) if len(needed) == 2 else (self._stand_in(()),)
        result = self._sandbox.run(self._code, args, {})
        paths: dict[_Path, int] = {}
        if len(args) == 2:
            shape = paths.setdefault(self._path_of(*result), 0)
        else:
            shape = self._shape(result, paths)
        if len({call for path in paths for call in path}) < len(self._steps) or not paths:
            raise Opaque("it does not return all that it makes")
        shared = sum(len(set(calls)) == 1 for calls in zip(*paths, strict=False))
        own = [call for path in paths for call in path[shared:]]
        if len(set(own)) < len(own):
            raise Opaque("some of its views, but not all, share a step")
        steps = [self._steps[call] for call in next(iter(paths))[:shared]]
        views = [[self._steps[call] for call in path[shared:]] for path in paths]
        return steps if isinstance(shape, int) else [*steps, Branches(views, shape)]

    def _shape(self, result: Any, paths: dict[_Path, int]) -> Any:
        if type(result) is dict:
            return {key: self._shape(item, paths) for key, item in result.items()}
        if type(result) is list or type(result) is tuple:
            return type(result)(self._shape(item, paths) for item in result)
        return paths.setdefault(self._path_of(result), len(paths))

    def _path_of(self, *values: Any) -> _Path:
        """That of an image, or of an image and the target that has gone through the same calls."""
        found = [self._stand_ins.get(id(value), (None, None, None))[1:] for value in values]
        path = found[0][0] if found else None
        if path is None or found != [(path, False), (path, True)][: len(values)]:
            raise Opaque("it returns something other than its steps' results")
        return path

    def _stand_in(self, path: _Path, is_target: bool = False) -> Sealed:
        def get(name: str) -> Any:
            if name != "convert" or is_target:
                raise Opaque("it looks at the image")
            return partial(self._convert, stand_in)

        stand_in = Sealed(get, lambda *args, **kwargs: get("__call__"))
        self._stand_ins[id(stand_in)] = stand_in, path, is_target
        return stand_in

    def _pair(self, path: _Path) -> tuple[Sealed, ...]:
        return self._stand_in(path), self._stand_in(path, is_target=True)

    def _convert(self, image: Sealed, mode: Any) -> Any:
        if mode != "RGB":
            raise Opaque(f"it converts the image to {mode}")
        return self._call(convert_to_rgb, (image,), {})

    def _call(self, step: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if isinstance(step, types.MethodType) and step.__self__ is self._owner:
            return self._sandbox.run(step, args, kwargs)
        is_named = not args and list(kwargs) == ["image"] and is_albumentations(step)
        given = tuple(kwargs.values()) if is_named else () if kwargs else args
        try:
            path = (*self._path_of(*given), len(self._steps))
        except Opaque:
            raise Opaque(f"it calls {name_of(step)}") from None
        self._steps.append(step)
        if len(given) == 2:
            return self._pair(path)
        return {"image": self._stand_in(path)} if is_named else self._stand_in(path)


def in_shape(shape: Any, views: list[Any]) -> Any:
    return map_leaves(views.__getitem__, shape, into_lists=True)
