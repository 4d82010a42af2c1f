"""The files with which TensorFlow Datasets opens all splits as one dataset."""

import errno
import json
from collections.abc import Mapping
from typing import Any

from .._inputs.sources.places import is_file
from .._native import write as native
from .._storage import Location

_INFO, _FEATURES = "dataset_info.json", "features.json"
_NAME_LISTS = ("label.labels.txt", "objects-label.labels.txt")


def refuse_foreign_description(dst: Location) -> None:
    """Files of these names in `dst` are replaced only if an earlier call wrote them."""
    for name in (_INFO, _FEATURES, *_NAME_LISTS) if _earlier_splits(dst) is None else ():
        if is_file(file := dst.inside(name)):
            reason = "this file describes something other than splits; choose another dst"
            raise FileExistsError(errno.EEXIST, reason, file.path)


def describe_splits(dst: Location, places: Mapping[str, Location]) -> None:
    infos = {name: _read_json(place.inside(_INFO)) for name, place in places.items()}
    splits = [
        {**split, "filepathTemplate": f"{name}/{split['filepathTemplate']}"}
        for name, info in infos.items()
        for split in info["splits"]
    ]
    features = _common_features([_read_json(place.inside(_FEATURES)) for place in places.values()])
    files = {_FEATURES: _to_json(features)}
    for name in _NAME_LISTS:
        lists = [place.inside(name) for place in places.values()]
        if contents := [file.read_bytes() for file in lists if is_file(file)]:
            files[name] = max(contents, key=len)
    # A split of an earlier call stays listed if its records mean the same.
    for split in _earlier_splits(dst) or ():
        own = {dst.inside(f"{split['name']}/{name}"): content for name, content in files.items()}
        if split["name"] not in places and all(
            is_file(file) and _is_same(file, content) for file, content in own.items()
        ):
            splits.append(split)
    files[_INFO] = _to_json({**next(iter(infos.values())), "splits": splits})
    for name, content in files.items():
        native.put_file(*dst.inside(name), content)


def _common_features(descriptions: list[Any]) -> Any:
    """TFDS reads a missing list as empty, but fails on any other feature that a record lacks."""
    each = [description["featuresDict"]["features"] for description in descriptions]
    common = {}
    for key in sorted({key for features in each for key in features}):
        forms = [features[key] for features in each if key in features]
        lists = [form for form in forms if "sequence" in form]
        if lists or len(forms) == len(each):
            common[key] = max(lists or forms, key=_class_count)
    return {**descriptions[0], "featuresDict": {"features": common}}


def _class_count(feature: Any) -> int:
    """After an append, the split that got a new class knows the most."""
    if not isinstance(feature, dict):
        return 0
    return int(feature.get("numClasses", 0)) + sum(map(_class_count, feature.values()))


def _earlier_splits(dst: Location) -> list[Any] | None:
    """The splits that `dst` is described with, if `describe_splits` wrote that."""
    try:
        splits = _read_json(dst.inside(_INFO))["splits"]
        is_own = all(split["filepathTemplate"].startswith(split["name"] + "/") for split in splits)
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return None
    return splits if is_own else None


def _is_same(file: Location, content: bytes) -> bool:
    if file.path.endswith(".json"):
        return bool(_read_json(file) == json.loads(content))
    return file.read_bytes() == content


def _read_json(file: Location) -> Any:
    return json.loads(file.read_bytes())


def _to_json(content: Any) -> bytes:
    return f"{json.dumps(content, indent=2)}\n".encode()
