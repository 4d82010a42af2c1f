"""Reading samples and batches, and making views."""

import contextlib
import dataclasses
import hashlib
import operator
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np

from .. import _native
from .._arguments import StrPath, flag
from .._errors import Error, MismatchError
from .._formats import tfds
from .._indices import Indices, as_indices, is_one_index, out_of_range
from .._layouts import rows
from .._records import Problem, Records
from .._storage import StorageOptions, with_cache
from .._text import count_of, quoted
from ..features import Boxes, Feature
from .attributes import Unassignable
from .cached import cached, deferred, without_cached
from .collating import Collator, map_leaves
from .detection import Detection, source_sizes
from .listed import Source, no_record_files
from .mapping import INDEX, AddIndex, Functions, Mapped, Origin, Origins, Pick, hidden_index
from .objects import category_ids, skeleton_of
from .selection import Selection, checked_features, implied_features

#: Iteration reads ahead by about this many bytes, and by at most this many records.
_BLOCK_BYTES, _BLOCK_RECORDS = 16 << 20, 1024
#: The attributes of a view that gives its samples as they are stored.
UNTRANSFORMED = {
    "_transform": None,
    "_target_transform": None,
    "_first_steps": (),
    "_gives_pillow": False,
    "_detection": None,
}


class BaseDataset(Unassignable):
    """The part of `Dataset` that loaders and the other modules that `Dataset` calls build on."""

    #: Each sample's `index`, where that is not its position in this view.
    _index_values: Indices | None = None
    _instead = "make a view with map or subset, or a copy with save"
    # `TransformedDataset` sets and runs these two. `ImageFolder` sets the other three.
    _transform: Any = None
    _target_transform: Any = None
    _first_steps: tuple[Any, ...] = ()
    _exact = _gives_pillow = False
    #: It is set in a view from `to_detection`.
    _detection: Detection | None = None
    # The result of `concat` gets these three from `_unjoined`, when one is first needed.
    _source = deferred[Source]()
    _subset = deferred[Indices | None]()
    _selection = deferred[Selection]()
    _unjoined: Any = None

    def __init__(
        self,
        path: StrPath | Sequence[StrPath],
        features: Mapping[str, Feature] | None = None,
        *,
        mmap: bool = False,
        check: bool = True,
        on_error: Literal["raise", "skip"] = "raise",
        storage_options: StorageOptions = None,
        cache: StrPath | None = None,
        cache_limit: int | str | None = None,
    ) -> None:
        storage_options = with_cache(storage_options, cache, cache_limit)
        features, mmap, check = checked_features(features), flag("mmap", mmap), flag("check", check)
        records = Records(
            path, mmap=mmap, check=check, on_error=on_error, storage_options=storage_options
        )
        self._start(records, features)

    @classmethod
    def _of(cls, source: Source) -> Self:
        dataset = object.__new__(cls)
        dataset._start(source, None)
        return dataset

    def _start(self, source: Source, features: Mapping[str, Feature] | None) -> None:
        is_fixed = source._set.image_shape is not None
        pictures = tuple(source._stored_options.get("images", ()))
        selection = Selection(features, fixed_size=is_fixed, implied=implied_features(source))
        selection = dataclasses.replace(selection, pictures=pictures)
        vars(self).update(_source=source, _subset=None, _selection=selection)
        self._functions = Functions()

    @property
    def _records(self) -> Records:
        """The source, for the calls that need it to be record files."""
        if not isinstance(self._source, Records):
            raise no_record_files()
        return self._source

    def __len__(self) -> int:
        if (unjoined := self._unjoined) is not None:
            return int(unjoined.length)
        return len(self._source if self._subset is None else self._subset)

    def __getitem__(self, key: Any) -> Any:
        if type(key) is not int:
            if not is_one_index(key):
                return self._batch(as_indices(key, len(self)))
            key = operator.index(key)
        length = len(self)
        if not -length <= key < length:
            raise out_of_range(key, length)
        if self._is_transformed:
            return self._mapped_samples(np.array([key % length], np.int64))[0]
        record = key % length if self._subset is None else int(self._subset[key])
        sample, functions = self._reader.sample(record), self._functions
        if not functions.chain and functions.index is None:
            return sample
        number = key % length if self._index_values is None else int(self._index_values[key])
        return functions.apply(sample, Origin(record, number))

    def __getitems__(self, indices: Iterable[int]) -> list[Any]:
        """Separate samples, read together. PyTorch's `DataLoader` calls this for each batch."""
        return self._mapped_samples(as_indices(indices, len(self)))

    def __iter__(self) -> Iterator[Any]:
        if self._is_transformed:
            yield from map(self.__getitem__, range(len(self)))
            return
        start, count = 0, 4
        while start < len(self):
            origins = self._origins(as_indices(slice(start, start + count), len(self)))
            records = origins.records
            samples: Iterable[Any]
            try:
                samples = block = self._reader.samples(records)
            except Error:  # Go one by one, so that the records before the bad one still come.
                samples = map(self._reader.sample, records.tolist())
            else:
                count = min(4 * count, _BLOCK_RECORDS, _BLOCK_BYTES // _size_of(block[0]) + 1)
            if self._functions or self._functions.index:
                samples = map(self._functions.apply, samples, origins.each())
            yield from samples
            start += len(records)

    def __repr__(self) -> str:
        # Grain compares this across runs, so it must hold no address.
        contents = [count_of(len(self), "image")]
        if isinstance(self._source, Records):
            contents = [count_of(len(self), "record"), count_of(len(self._source.files), "file")]
        if self.classes:
            contents.append(count_of(len(self.classes), "class", "classes"))
        return f"<fastrec.Dataset of {', '.join(contents)}; id {self._id[:16]}>"

    def __getstate__(self) -> dict[str, Any]:
        self._settle()
        return without_cached(self)

    @property
    def files(self) -> list[str]:
        """The record files, in order.

        Raises:
            ValueError: They do not hold just what this view gives, or it is from `open_dir`.
        """
        subset, stored = self._subset, len(self._records)
        if subset is not None and (np.bincount(subset, minlength=stored) != 1).any():
            raise MismatchError(
                f"this view has {count_of(len(subset), 'record')}, but its files hold the whole "
                f"dataset's {stored:,}; call save for files of its own, or read it with "
                "to_tensorflow"
            )
        if self._records._set.is_renumbered:
            raise MismatchError(
                "concat has given the classes other ids than the files hold; call save for files "
                "with these ids, or read the dataset with to_tensorflow"
            )
        return self._records.files

    @property
    def compression(self) -> str | None:
        """The files' compression: None, "gzip" or "zlib".

        Raises:
            ValueError: The files differ in it.
        """
        kinds = {compression: path for path, _, _, compression in self._records._set.shards}
        if len(kinds) > 1:
            examples = ", ".join(f"{path} has {kind or 'none'}" for kind, path in kinds.items())
            raise MismatchError(f"the files differ in compression: {examples}")
        return next(iter(kinds), None)

    @property
    def problems(self) -> list[Problem]:
        """The damage that `on_error="skip"` left out."""
        return self._source.problems

    @property
    def classes(self) -> list[str]:
        """The class names in id order, where the dataset records them."""
        return self._source._set.classes or self._names_beside(tfds.LABELS)

    @property
    def box_classes(self) -> list[str]:
        """The names of the ids in `box_labels`, where the dataset records them."""
        classes = self._source._set.box_classes or self._names_beside(tfds.BOX_LABELS)
        return ["background", *classes] if classes and self._adds_background else classes

    @property
    def box_category_ids(self) -> list[int | str]:
        """The annotation file's own id for each of `box_classes`, such as COCO's `category_id`."""
        ids = category_ids(self._source)
        return [-1 if 0 in ids else 0, *ids] if ids and self._adds_background else ids

    @property
    def keypoint_names(self) -> list[str]:
        """The names of the points in `box_keypoints`. Those without one have their number."""
        return skeleton_of(self._source).names

    @property
    def _adds_background(self) -> bool:
        return bool(self._detection and self._detection.shift)

    @cached
    def _source_sizes(self) -> Any:
        return source_sizes(self._source)

    def _names_beside(self, files: tuple[str, ...]) -> list[str]:
        source = self._source
        return source._tfds_names(files) if type(source) is Records else []

    @property
    def labels(self) -> Indices:
        """Each record's label, from the index; -1 where it has none. The array is read-only."""
        return self._labels

    @cached
    def _labels(self) -> Indices:
        labels = self._read_labels()
        labels.flags.writeable = False
        return labels

    def _read_labels(self) -> Indices:
        declared = self._selection.declared.get("label")
        if declared is None or declared.key in (None, "label"):
            stored = self._source._set.labels()
            stored = stored if self._subset is None else stored[self._subset]
            # The index knows nothing of a default, and cannot tell no label from a label of -1.
            if getattr(declared, "default", None) is None or not (stored == -1).any():
                return stored
        labels = np.asarray(self.column("label"))
        if labels.dtype.kind not in "iub" or labels.size != len(self):
            raise TypeError(f"labels must be one integer for each record, not {quoted(declared)}")
        return labels.astype(np.int64).ravel()

    def column(self, name: str) -> Any:
        """One feature of every record, typed as in a batch, with no other feature decoded.

        Raises:
            KeyError: No record has it.
        """
        if name == INDEX and self._functions.has_index:
            return self._numbers(np.arange(len(self)))
        self._check_declared([name])
        view = self._view(
            _selection=dataclasses.replace(self._selection, names=(name,), container="value"),
            _functions=Functions(),
            **UNTRANSFORMED,
        )
        column = view[:]
        if column is None:
            raise self._unknown(name, self._names_in_first())
        return column

    def subset(self, indices: Any) -> Self:
        """A view of the records that a slice, indices or a boolean mask select, in that order."""
        indices = as_indices(indices, len(self))
        numbers = self._numbers(indices) if self._functions.has_index or self._detection else None
        return self._view(_subset=self._to_records(indices), _index_values=numbers)

    def declare(self, **features: Feature) -> Self:
        """A view that reads these features as declared, and the others as they were.

        Example:
            ```python
            ds = ds.declare(caption=fastrec.features.Fixed("str"))
            ```
        """
        selection = self._selection
        if self._functions.chain or selection.names is not None:
            raise TypeError("declare says how records are read, so call it before map and to_tuple")
        if not features:
            raise TypeError('declare takes features, as in declare(caption=Fixed("str"))')
        if selection.features is not None:
            checked = checked_features({**selection.features, **features})
            return self._view(_selection=dataclasses.replace(selection, features=checked))
        checked = (
            checked_features({**selection.implied, **features}, self._has_layout_image()) or {}
        )
        if any(isinstance(feature, Boxes) for feature in checked.values()):
            raise TypeError("Boxes need all that goes with them to be declared; give features=")
        return self._view(_selection=dataclasses.replace(selection, implied=checked))

    def _has_layout_image(self) -> bool:
        if not isinstance(self._source, Records):
            return True
        first = self._source[self._to_records(as_indices(slice(1), len(self)))]
        return any(row.name == "image" and row.is_taken for it in first for row in rows(it))

    def with_index(self) -> Self:
        """A view whose samples also hold `index`, their position in this dataset.

        Subsets of the view keep those numbers. A tuple gets the index as its last item.

        Raises:
            ValueError: The samples have an `index` already.
        """
        if self._functions.has_index:
            raise hidden_index()
        if self._functions:
            return self._view(_functions=self._functions.then(AddIndex()), _index_values=None)
        if self._selection.names is None and INDEX in (
            self._selection.features or self._names_in_first()
        ):
            raise hidden_index()
        return self._view(_functions=Functions(index=AddIndex()), _index_values=None)

    def to_tuple(self, *names: str) -> Self:
        """A view whose samples and batches are tuples of these features."""
        if not names or not all(isinstance(name, str) for name in names):
            raise TypeError(
                f'to_tuple takes names, as in to_tuple("image", "label"), not {quoted(names)}'
            )
        if self._detection and not self._functions:
            raise TypeError("the samples of this view are pairs already")
        if self._functions:
            picked = self._functions.then(Pick(names))
            lacks_index = picked.has_index and INDEX not in names
            return self._view(_functions=picked.then(AddIndex()) if lacks_index else picked)
        if self._selection.names is not None:
            raise TypeError("the samples of this view are tuples already")
        functions = self._functions
        if functions.index is not None and INDEX in names:
            places = tuple(place for place, name in enumerate(names) if name == INDEX)
            functions = Functions(index=AddIndex(places))
            names = tuple(name for name in names if name != INDEX)
        self._check_declared(names)
        if self._selection.features is None and (known := self._names_in_first()):
            for name in names:
                if name not in known and name not in self._selection.declared:
                    raise self._unknown(name, known)
        selection = dataclasses.replace(self._selection, names=names, container="tuple")
        return self._view(_selection=selection, _functions=functions)

    def map(
        self, function: Callable[..., Any], *, parallel: bool = False, with_rng: bool = False
    ) -> Self:
        """A view whose samples are `function(sample)`. A batch stacks the arrays it returns.

        Args:
            parallel: In a `Loader`, run it in the loader's threads, on several samples at once.
            with_rng: Call `function(sample, rng)`, with a `numpy.random.Generator`. In a `Loader`
                it depends on the seed, the epoch and the sample's position alone. Elsewhere it is
                seeded by the system.
        """
        if not callable(function):
            raise TypeError(f"map takes a function of one sample, not {quoted(function)}")
        stream = len(self._functions.chain) if flag("with_rng", with_rng) else None
        mapped = Mapped(function, flag("parallel", parallel), stream)
        return self._view(_functions=self._functions.then(mapped))

    @cached
    def _reader(self) -> _native.batch.Reader:
        return self._selection.reader(self._source)

    @cached
    def _id(self) -> str:
        """An id that depends on the records and their order, but not on the files' paths."""
        if self._subset is None:
            return self._source._set.id
        content = self._source._set.id.encode() + self._subset.astype("<i8").tobytes()
        return hashlib.sha256(content).hexdigest()[:32]

    def _settle(self) -> None:
        if (unjoined := self._unjoined) is not None:
            vars(self).update(unjoined.join(), _unjoined=None)

    def _view(self, **changes: Any) -> Self:
        view = object.__new__(type(self))
        vars(view).update(self.__getstate__(), **changes)
        return view

    def _to_records(self, indices: Indices) -> Indices:
        return indices if self._subset is None else self._subset[indices]

    def _numbers(self, indices: Indices) -> Indices:
        """The `index` that `with_index` gives the samples at `indices`."""
        return indices if self._index_values is None else self._index_values[indices]

    def _tuple_names(self) -> tuple[str, ...] | None:
        """The names of a tuple's items before any function; None where samples are dicts."""
        names, index = self._selection.names, self._functions.index
        return names if names is None or index is None else index.add(names, INDEX)

    def _origins(self, indices: Indices) -> Origins:
        return Origins(self._to_records(indices), self._numbers(indices))

    @property
    def _is_transformed(self) -> bool:
        has_any = self._transform is not None or self._target_transform is not None
        return has_any or self._gives_pillow or self._detection is not None

    @staticmethod
    def _threads() -> int | None:
        """The workers of a `DataLoader` fill the cores already."""
        torch_data = sys.modules.get("torch.utils.data")
        return 1 if torch_data and torch_data.get_worker_info() else None

    def _read(self, origins: Origins) -> list[Any]:
        """Separate samples, before any function."""
        return self._reader.samples(origins.records, self._threads())

    def _mapped_samples(self, indices: Indices) -> list[Any]:
        origins = self._origins(indices)
        return self._functions.apply_all(self._read(origins), origins)

    def _collator(self, samples: list[Any]) -> Collator:
        return Collator(samples, self._selection, list_forms={})

    def _batch(self, indices: Indices) -> Any:
        if not len(indices):
            return self._empty_batch()
        origins, functions = self._origins(indices), self._functions
        if not (functions or self._is_transformed):
            return functions.add_index_to_batch(self._reader.batch(origins.records), origins)
        samples = self._read(origins)
        collator = self._collator(samples)
        return collator.collate(functions.apply_all(samples, origins), origins.records)

    def _empty_batch(self) -> Any:
        """An empty batch, with the types of a real one if the files have any record."""
        if len(self._source):
            one = (self if len(self) else self._view(_subset=None, _index_values=None))[:1]
            return map_leaves(lambda it: None if it is None else it[:0], one, into_lists=False)
        names = self._selection.names or self._selection.features or ()
        if self._selection.container == "value":
            return []
        is_dict = self._selection.container == "dict"
        batch: Any = {name: [] for name in names} if is_dict else tuple([] for _ in names)
        return self._functions.add_index_to_batch(batch, self._origins(np.arange(0)))

    def _names_in_first(self) -> list[str]:
        # A record that cannot be read fails where it is used.
        with contextlib.suppress(Error):
            for record in self._to_records(as_indices(slice(1), len(self))).tolist():
                reader = self._selection.reader(self._source, takes_bfloat16=True)
                return list(dict.fromkeys([*reader.names_in(record), *self._selection.implied]))
        return []

    def _check_declared(self, names: Iterable[str]) -> None:
        for name in names:
            if not isinstance(name, str):
                raise TypeError(f"a feature's name must be a string, not {quoted(name)}")
            if self._selection.features is not None and name not in self._selection.features:
                raise self._unknown(name, self._selection.features)

    @staticmethod
    def _unknown(name: str, known: Iterable[str]) -> KeyError:
        return KeyError(
            f"there is no feature {quoted(name)}; there are {quoted(list(known))[1:-1]}"
        )


def _size_of(value: Any) -> int:
    """About how many bytes a sample takes; at least 1."""
    if isinstance(value, dict | tuple | list):
        return 1 + sum(map(_size_of, value.values() if isinstance(value, dict) else value))
    return getattr(value, "nbytes", 0) + sys.getsizeof(value)
