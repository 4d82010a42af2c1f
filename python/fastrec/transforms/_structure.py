"""Transforms that hold others, which may be any library's."""

import itertools
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from .._text import quoted
from . import _checks as check
from ._base import Transform, check_is_transform

#: How deep containers may lie in each other. The engine's reader of JSON goes no deeper.
MOST_LEVELS = 30
MOST_TRANSFORMS = 10_000


class Compose(Transform):
    """Apply `transforms` in order, as a list of them does."""

    def __init__(self, transforms: Iterable[Any]) -> None:
        self.transforms = _members(transforms)


class RandomApply(Transform):
    """With probability `p`, apply all of `transforms`."""

    def __init__(self, transforms: Iterable[Any], p: float = 0.5) -> None:
        self.transforms = _members(transforms)
        self.p = check.probability(p)


class RandomChoice(Transform):
    """Apply one of `transforms`, with chances in proportion to `p`, or else equal."""

    def __init__(self, transforms: Iterable[Any], p: Iterable[float] | None = None) -> None:
        self.transforms = _members(transforms)
        if not self.transforms:
            raise ValueError("transforms must have at least one to choose")
        weights = (1.0,) * len(self.transforms) if p is None else check.floats("p", p)
        if len(weights) != len(self.transforms) or min(weights) < 0 or not any(weights):
            raise ValueError(
                f"p must have a weight for each of the {len(self.transforms)} transforms, none "
                f"negative and not all 0, not {quoted(p)}"
            )
        total = sum(weights)
        self.p = tuple(weight / total for weight in weights)


class RandomOrder(Transform):
    """Apply `transforms` in a random order."""

    def __init__(self, transforms: Iterable[Any]) -> None:
        self.transforms = _members(transforms)


class Views(Transform):
    """Decode an image once and augment it several times: `image` becomes a list of batches.

    Each view is a transform or a list of them, and has its own random draws.

    Example:
        ```python
        large, small = RandomResizedCrop(224), RandomResizedCrop(96)
        Views(large, large, *[small] * 8)
        ```
    """

    def __init__(self, *views: Any) -> None:
        if not views:
            raise ValueError("Views needs at least one view")
        self.views = _members(views)


def as_sequence(given: Any) -> tuple[Any, ...]:
    """The transforms in what may be None, one of them or several."""
    if isinstance(given, set | frozenset):
        raise TypeError("transform must be a list, since a set has no order")
    if given is None:
        return ()
    # Another library's pipeline may be iterable too, but it is more than its members.
    is_plain = isinstance(given, Iterable) and not callable(given) and not isinstance(given, str)
    return tuple(given) if is_plain else (given,)


def to_keep(given: Any) -> Any:
    """The same transforms, so that later changes to a list show; but an iterator's as a tuple."""
    return tuple(given) if isinstance(given, Iterator) and not callable(given) else given


def check_extent(transforms: tuple[Any, ...]) -> None:
    """Refuses a recipe past the limits, such as one that holds itself, before it is read."""
    level, count = list(transforms), len(transforms)
    for _ in range(MOST_LEVELS + 1):
        held = (it for transform in level for it in held_by(transform))
        level = list(itertools.islice(held, MOST_TRANSFORMS))
        if (count := count + len(level)) > MOST_TRANSFORMS:
            raise ValueError(f"a recipe can have at most {MOST_TRANSFORMS:,} transforms")
        if not level:
            return
    raise ValueError(f"a recipe's lists and containers can be nested at most {MOST_LEVELS} deep")


def held_by(transform: Any) -> Collection[Any]:
    if isinstance(transform, list | tuple):
        return transform
    # Asking by `getattr` could run a program's own code.
    own = getattr(transform, "__dict__", {})
    held = own.get("transforms", own.get("views"))
    # PyTorch's own containers keep their members in `_modules`.
    return held if isinstance(held, list | tuple) else own.get("_modules", {}).values()


def _members(transforms: Any) -> tuple[Any, ...]:
    check_extent(given := as_sequence(transforms))
    members = [Compose(it) if isinstance(it, list | tuple) else it for it in given]
    for member in members:
        check_is_transform(member)
    return tuple(members)
