"""What a set of records holds, as plain values that JSON can store."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ._dataset.objects import category_ids, names_in_boxed_record, skeleton_of
from ._dataset.table import OPTIONAL_INTEGERS
from ._example import decode_sequence_example
from ._native import batch as _native
from ._native.records import RecordSet
from ._records import Records
from ._suggest import Contents, plain_declaration
from ._values import FeatureValue

_BATCH_BYTES = 32 << 20


def describe(records: Records, sample: int) -> dict[str, Any]:
    """Features and record sizes come from `sample` evenly spaced records; the rest is exact."""
    native, survey = records._set, _Survey()
    for record in _spaced(records, sample):
        survey.add(record)
    files = [
        dict(zip(("path", "count", "size", "compression"), shard, strict=True))
        for shard in native.shards
    ]
    return {
        "count": len(records),
        "size": sum(size for _, _, size, _ in native.shards),
        "id": native.id,
        "files": files,
        "image_shape": native.image_shape,
        "options": json.loads(native.options),
        "sampled": survey.kinds.total(),
        "record_kinds": dict(survey.kinds),
        "record_size": survey.sizes or None,
        "features": {key: found.as_dict() for key, found in sorted(survey.features.items())},
        "feature_lists": {key: found.as_dict() for key, found in sorted(survey.lists.items())},
        "declarations": survey.declarations(),
        **_describe_columns(native, survey),
        "classes": _count_classes(records) if survey.features else [],
        "box_classes": native.box_classes,
        "box_category_ids": category_ids(records),
        "box_masks": "box_masks" in names_in_boxed_record(records),
        "keypoint_names": skeleton_of(records).names,
        "problems": [vars(problem) for problem in records.problems],
    }


def _spaced(records: Records, sample: int) -> Iterator[bytes]:
    count = min(sample, len(records))
    start, batch = 0, 1
    while start < count:
        block = records[
            [at * len(records) // count for at in range(start, min(start + batch, count))]
        ]
        yield from block
        start += len(block)
        batch = min(8 * batch, 4096, _BATCH_BYTES // (max(map(len, block)) + 1) + 1)


def _describe_columns(records: RecordSet, survey: "_Survey") -> dict[str, Any]:
    """The range of each indexed column, and the sizes of the source images."""
    names, columns, sides = _native.indexed_columns(records), {}, []
    # No text is wanted, only its type and which records lack it.
    found = _native.read_columns(records, names, text_rows=np.empty(0, np.int64), skip_refused=True)
    for name, values, missing in found:
        if values is None:
            continue
        if values.dtype == object:
            columns[name] = {"type": "text", "missing": len(missing)}
            continue
        if name in ("source_height", "source_width") and name not in survey.features:
            sides.append(values)
        if values.dtype == np.int64 and name in OPTIONAL_INTEGERS:
            missing = np.flatnonzero(values == -1)
        present = np.delete(values, missing)
        finite = present[np.isfinite(present)]
        span = {"min": finite.min().item(), "max": finite.max().item()} if len(finite) else {}
        columns[name] = {"type": values.dtype.name, "missing": len(missing), **span}
    return {"columns": columns, "source_sizes": _source_sizes(*sides) if len(sides) == 2 else None}


def _source_sizes(heights: Any, widths: Any) -> dict[str, Any] | None:
    """A histogram of the shorter sides, with a bin for each power of two."""
    known = heights > 0
    if not known.any():
        return None
    heights, widths = heights[known], widths[known]
    powers = np.log2(np.minimum(heights, widths)).astype(np.int64)
    sizes, counts = np.unique(heights << 32 | widths, return_counts=True)
    height, width = divmod(int(sizes[counts.argmax()]), 1 << 32)
    return {
        "most_common": {"height": height, "width": width, "count": int(counts.max())},
        "shorter_side": [
            {"min": 2**power, "max": 2 ** (power + 1) - 1, "count": count}
            for power, count in enumerate(np.bincount(powers).tolist())
            if power >= powers.min()
        ],
    }


def _count_classes(records: Records) -> list[dict[str, Any]]:
    """Every named class, even an empty one, and every other label that occurs."""
    labels, counts = np.unique(records._set.labels(), return_counts=True)
    if labels.tolist() == [-1]:
        return []
    names = dict(enumerate(records._set.classes))
    found = dict.fromkeys(names, 0) | dict(zip(labels.tolist(), counts.tolist(), strict=True))
    return [
        {"label": label, "name": names.get(label), "count": found[label]} for label in sorted(found)
    ]


def _widen(span: dict[str, int], value: int) -> None:
    """Makes the "min" and "max" of `span`, which starts empty, include `value`."""
    span["min"] = min(span.get("min", value), value)
    span["max"] = max(span.get("max", value), value)


class _Feature:
    """One key, over all the records seen."""

    def __init__(self) -> None:
        self.count = 0
        self.types: set[str] = set()
        self.length: dict[str, int] = {}
        self.bytes: dict[str, int] = {}
        self.steps: dict[str, int] = {}

        self.contents = Contents()

    def add(self, values: FeatureValue, record: Mapping[str, FeatureValue]) -> None:
        _widen(self.length, len(values))
        if isinstance(values, np.ndarray):
            self.types.add(values.dtype.name)
        elif values:  # An empty list may also be a feature with no kind.
            self.types.add("bytes")
            _widen(self.bytes, min(map(len, values)))
            _widen(self.bytes, max(map(len, values)))
            self.contents.add(values[0], record)

    def declaration(self, key: str, is_everywhere: bool) -> str | None:
        """None if no one type fits it."""
        is_even = is_everywhere and self.length.get("min", 0) == self.length.get("max") != 0
        length = self.length["max"] if is_even else None
        if len(self.types) != 1:
            return None
        (dtype,) = self.types
        if dtype == "bytes":
            return self.contents.declaration(key, length)
        # Every record may have as many boxes by chance.
        return plain_declaration(dtype, None if _native.is_per_box(key) else length)

    def as_dict(self) -> dict[str, Any]:
        ranges = {"length": self.length, "bytes": self.bytes, "steps": self.steps}
        known: dict[str, Any] = {name: span for name, span in ranges.items() if span}
        if self.bytes and (content := self.contents.describe()):
            known["content"] = content
        return {"type": " or ".join(sorted(self.types)) or "empty", "count": self.count, **known}


class _Survey:
    def __init__(self) -> None:
        self.kinds: Counter[str] = Counter()
        self.sizes: dict[str, int] = {}
        self.features: dict[str, _Feature] = {}
        self.lists: dict[str, _Feature] = {}

    def declarations(self) -> dict[str, str]:
        """Python's text for each of the `features=` that read the records seen."""
        total = self.kinds.total()
        found = {key: it.declaration(key, it.count == total) for key, it in self.features.items()}
        for key, feature in self.lists.items():
            step = feature.declaration(key, True) if feature.count == total else None
            found.setdefault(key, step and f"Sequence({step})")
        return {key: text for key, text in sorted(found.items()) if text}

    def add(self, record: bytes) -> None:
        _widen(self.sizes, len(record))
        try:
            context, lists = decode_sequence_example(record)
        except ValueError:
            context, lists = {}, {}
        # Any other protobuf message may parse too, as an Example with no features.
        self.kinds["SequenceExample" if lists else "Example" if context else "other"] += 1
        for key, values in context.items():
            _seen(self.features, key).add(values, context)
        for key, steps in lists.items():
            feature = _seen(self.lists, key)
            _widen(feature.steps, len(steps))
            for values in steps:
                feature.add(values, context)


def _seen(features: dict[str, _Feature], key: str) -> _Feature:
    feature = features.get(key) or features.setdefault(key, _Feature())
    feature.count += 1
    return feature
