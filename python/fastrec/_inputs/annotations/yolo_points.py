"""What a YOLO data.yaml says of key points."""

from typing import Any, NamedTuple

from ..problems import InputError

#: No skeleton comes near this, and every object takes room for all of its points.
_MOST_POINTS = 10_000


class YoloPoints(NamedTuple):
    #: How many points an object has, and how many values each has.
    shape: list[int]
    names: list[str]
    #: None leaves it to the names which points swap in a mirror.
    flips: list[int] | None


def read_points(path: str, content: dict[str, Any]) -> YoloPoints | None:
    if "kpt_shape" not in content:
        return None
    shape = _numbers(content["kpt_shape"])
    if len(shape) != 2 or not 0 < shape[0] <= _MOST_POINTS or shape[1] not in (2, 3):
        raise InputError(f"{path}: `kpt_shape` must be the number of key points, and then 2 or 3")
    flips = _numbers(content["flip_idx"]) if content.get("flip_idx") else None
    if flips is not None and sorted(flips) != list(range(shape[0])):
        raise InputError(f"{path}: `flip_idx` must list each number from 0 to {shape[0] - 1} once")
    return YoloPoints(shape, _names(content.get("kpt_names"), shape[0]), flips)


def _numbers(value: Any) -> list[int]:
    """Empty unless it is a list of whole numbers."""
    items = value if isinstance(value, list) else []
    are_whole = all(isinstance(it, str) and it.isdecimal() and len(it) < 10 for it in items)
    return list(map(int, items)) if are_whole else []


def _names(by_class: Any, count: int) -> list[str]:
    """`kpt_names` has a list for each class. Unless all agree, the points go by their numbers."""
    first, *others = by_class.values() if isinstance(by_class, dict) and by_class else [by_class]
    is_list = isinstance(first, list) and list(map(type, first)) == [str] * count
    is_usable = is_list and all(other == first for other in others)
    return list(first) if is_usable else list(map(str, range(count)))
