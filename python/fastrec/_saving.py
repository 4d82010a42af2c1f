"""Saving records as a new dataset, without decoding them."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from ._arguments import (
    Compression,
    IfExists,
    StrPath,
    byte_size,
    compression_for,
    flag,
    integer,
    one_of,
    seed_value,
)
from ._indices import Indices
from ._native import records as _native
from ._native.write import names_one_file
from ._progress import is_watched, progress_bar
from ._report import WriteReport
from ._storage import StorageOptions, locate
from ._text import count_of, quoted

#: More shards than records leaves some empty; past this many it is surely a mistake.
_MOST_SPARE_SHARDS = 10_000
_BACKGROUND = "background"


class ToSave(NamedTuple):
    """The records that `save` copies."""

    records: _native.RecordSet
    #: The options that they were written with.
    options: dict[str, Any]
    #: None selects all the records.
    rows: Indices | None
    read_labels: Callable[[], Indices]
    #: The key of a declared label feature.
    label_key: str | None


class Saveable:
    """Gives `Records` and `Dataset` their `save` method."""

    def _to_save(self) -> ToSave:
        raise NotImplementedError

    def save(
        self,
        dst: StrPath,
        *,
        shards: int | None = None,
        shard_size: int | str = "256MB",
        shuffle: bool = False,
        seed: int = 0,
        compression: Compression | None = None,
        labels: Any = None,
        classes: Any = None,
        if_exists: IfExists = "error",
        storage_options: StorageOptions = None,
    ) -> WriteReport:
        """Copy these records to a new dataset, which appears whole or not at all.

        Nothing is decoded, so `map` and `to_tuple` have no effect. Classes, the image shape and the
        columns carry over.

        Args:
            dst: A folder, or one file whose name ends in `.tfrecord`; local or in an object store.
            shards: The number of files, with equal counts. By default, each has `shard_size` bytes
                before compression.
            shuffle: Put all the records in a random order, which depends on `seed` alone.
            labels: A new class id or class name for each record.
            classes: The class names in id order.
            if_exists: "overwrite" replaces a dataset that fastrec wrote, and "append" adds to it.
            storage_options: Settings for the object store, if `dst` is a URL.
        """
        source = self._to_save()
        started, target = time.perf_counter(), locate(dst, storage_options)
        count, seed = len(source.records if source.rows is None else source.rows), seed_value(seed)
        if shards is not None:
            shards = integer("shards", shards, 1, max(count, _MOST_SPARE_SHARDS))
        if names_one_file(target.path):
            if shards not in (None, 1):
                raise ValueError(
                    f"{target.path} is one file, but shards is {shards}; save to a folder"
                )
            shards = 1
        arguments: dict[str, Any] = {
            "rows": source.rows,
            "shards": shards,
            "shard_size": byte_size("shard_size", shard_size),
            "shuffle_seed": seed if flag("shuffle", shuffle) else None,
            "compression": compression_for(target.path, compression),
            "if_exists": one_of("if_exists", if_exists, IfExists),
            "labels": None,
            "classes": [],
            "label_key": source.label_key,
        }
        if labels is not None or classes is not None:
            ids, names = _new_labels(source, count, labels, _class_list(classes))
            arguments.update(labels=np.ascontiguousarray(ids, np.int64), classes=names)
        with progress_bar(is_watched(), "saving", "records", total=count) as on_progress:
            total, size, names, paths = _native.save(
                source.records, target.path, target.store, arguments, on_progress
            )
        return WriteReport(
            count=total,
            added=count,
            resumed=0,
            classes=names,
            shards=paths,
            size=size,
            skipped=[],
            ignored=[],
            notes=[],
            clipped_boxes=0,
            reencoded=0,
            seconds=time.perf_counter() - started,
        )


def _class_list(classes: Any) -> list[str] | None:
    if classes is None:
        return None
    is_sequence = isinstance(classes, Iterable) and not isinstance(classes, str | Mapping | Set)
    names = list(classes) if is_sequence else [None]
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"classes must be a list of names in id order, not {quoted(classes)}")
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise ValueError(f"classes lists {quoted(repeated[0])} more than once")
    return list(map(str, names))


def _new_labels(
    source: ToSave, count: int, labels: Any, classes: list[str] | None
) -> tuple[Indices, list[str]]:
    """An id for each record, and the names of the ids."""
    options, old = source.options, source.records.classes
    if options.get("multi_label"):
        raise ValueError("labels and classes cannot change the multi-hot labels of these records")
    if labels is None and old:
        return _ids_of_names(_names_of_ids(source.read_labels(), old), classes, old, options, True)
    given = _label_array(source.read_labels() if labels is None else labels, count)
    if given.dtype == object:
        return _ids_of_names(given, classes, old, options, False)
    names = old if classes is None else classes
    nameless = given[(given < -1) | (given >= len(names))] if names else given[:0]
    if len(nameless) and classes is not None:
        raise ValueError(
            f"a label is {nameless[0]}, but classes has {count_of(len(names), 'name')}"
        )
    if len(nameless):
        raise ValueError(
            f"the label {nameless[0]} is not among the dataset's {len(old)} classes; pass "
            "classes= to name the new ids, or classes=[] for no names"
        )
    return given, names


def _label_array(labels: Any, count: int) -> Any:
    """One int64, or else one name or None, for each record."""
    if isinstance(labels, str | bytes | Mapping | Set) or not isinstance(labels, Iterable):
        raise TypeError(f"labels must hold an id or a name for each record, not {quoted(labels)}")
    # As objects, so that numpy does not turn the integers among names into text.
    given = np.asarray(labels) if hasattr(labels, "__array__") else np.array(list(labels), object)
    if given.shape != (count,):
        raise ValueError(f"labels has shape {given.shape}, but there are {count:,} records")
    kinds = set(map(type, given)) if given.dtype == object else {given.dtype.type}
    if not count or all(issubclass(kind, int | np.integer | np.bool_) for kind in kinds):
        if count and not -(2**63) <= int(given.min()) <= int(given.max()) < 2**63:
            raise ValueError("a label does not fit in int64")
        return given.astype(np.int64)
    if all(issubclass(kind, str | None) for kind in kinds):
        return given.astype(object)
    found = ", ".join(sorted(kind.__name__ for kind in kinds))
    raise TypeError(f"labels must be all integers or all names, not {found}")


def _names_of_ids(ids: Indices, classes: list[str]) -> Any:
    if len(nameless := ids[(ids < -1) | (ids >= len(classes))]):
        raise ValueError(f"the label {nameless[0]} has no class name; pass labels= too")
    return np.array([*classes, None], object)[ids]


def _ids_of_names(
    names: Any, classes: list[str] | None, old: list[str], options: dict[str, Any], are_own: bool
) -> tuple[Indices, list[str]]:
    used = set(names) - {None}
    if classes is None and used <= set(old):
        classes = old
    elif classes is None:
        classes = sorted(map(str, used))
        # The pipelines of these layouts keep id 0 for the background.
        if options.get("layout") in ("imagenet", "detection"):
            classes = [_BACKGROUND, *(name for name in classes if name != _BACKGROUND)]
    if unknown := sorted(used - set(classes)):
        advice = "; to rename the classes by id, pass labels=ds.labels too" if are_own else ""
        raise ValueError(f"a record has the class {str(unknown[0])!r}, which classes lacks{advice}")
    ids: dict[str | None, int] = {None: -1, **{name: at for at, name in enumerate(classes)}}
    return np.fromiter(map(ids.__getitem__, names), np.int64, len(names)), classes
