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


def describe_splits(dst: Location, conversions: Mapping[str, native.Conversion]) -> dict[str, str]:
    """The text of each file in `dst` that has to change when the `conversions` are committed."""
    # A split that an append leaves alone brings no side files.
    own = {
        name: dict(conversion.side_files()) or _stored_files(dst.inside(name))
        for name, conversion in conversions.items()
    }
    infos = {name: json.loads(files[_INFO]) for name, files in own.items()}
    splits = [
        {**split, "filepathTemplate": f"{name}/{split['filepathTemplate']}"}
        for name, info in infos.items()
        for split in info["splits"]
    ]
    features = _common_features([json.loads(files[_FEATURES]) for files in own.values()])
    common = {_FEATURES: _to_json(features)}
    for name in _NAME_LISTS:
        if texts := [files[name] for files in own.values() if name in files]:
            common[name] = max(texts, key=len)
    # A split of an earlier call stays listed if its records mean the same.
    for split in _earlier_splits(dst) or ():
        if split["name"] not in own:
            files = _stored_files(dst.inside(split["name"]))
            if all(name in files and _is_same(name, files[name], common[name]) for name in common):
                splits.append(split)
    common[_INFO] = _to_json({**next(iter(infos.values())), "splits": splits})
    stored = _stored_files(dst)
    return {name: text for name, text in common.items() if stored.get(name) != text}


def _stored_files(folder: Location) -> dict[str, str]:
    files = {name: folder.inside(name) for name in (_INFO, _FEATURES, *_NAME_LISTS)}
    return {name: file.read_bytes().decode() for name, file in files.items() if is_file(file)}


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
        splits = json.loads(dst.inside(_INFO).read_bytes())["splits"]
        is_own = all(split["filepathTemplate"].startswith(split["name"] + "/") for split in splits)
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return None
    return splits if is_own else None


def _is_same(name: str, first: str, second: str) -> bool:
    return (
        bool(json.loads(first) == json.loads(second)) if name.endswith(".json") else first == second
    )


def _to_json(content: Any) -> str:
    return f"{json.dumps(content, indent=2)}\n"
