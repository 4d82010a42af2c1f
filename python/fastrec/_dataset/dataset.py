"""The `Dataset` class."""

import dataclasses
import operator
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._arguments import StrPath, flag, integer, seed_value
from .._indices import Indices, as_indices
from .._saving import Saveable, ToSave
from .._show import contact_sheet
from .._text import count_of, quoted
from ..transforms._scene import is_tensor
from . import exporting, table
from .cached import cached
from .detection import Detection, to_source
from .sampling import draw, draw_balanced, require_labels, seed_or_entropy
from .splitting import number_groups, number_strata, part_sizes, split_indices
from .transforming import TransformedDataset


class Dataset(TransformedDataset, Saveable):
    """Random access to TFRecords of Examples, decoded into numpy arrays.

    `ds[i]` is one sample, as a dict. A slice, several indices or a boolean mask give a batch: a
    dict of arrays, and of lists where sizes may vary. A dataset pickles cheaply and is safe across
    threads and forks.

    Args:
        path: A file, a folder, a glob or a list of them; local or in an object store.
        features: How to read each feature, from `fastrec.features`. By default the image layouts
            are recognised, and other features come as `decode_example` gives them.
        mmap: As for `Records`.
        check: As for `Records`.
        on_error: As for `Records`.
        storage_options: As for `Records`.
        cache: As for `Records`.
        cache_limit: As for `Records`.

    Example:
        ```python
        ds = fastrec.Dataset("records/")
        ds[123]["image"]
        train, validation = ds.split(0.8, 0.2, stratify=True)
        ```
    """

    __module__ = "fastrec"

    def sample(
        self,
        n: int,
        *,
        seed: int | None = None,
        replace: bool = False,
        balanced: bool | Literal["label"] = False,
        weights: Any = None,
    ) -> Any:
        """A batch of `n` random records.

        Args:
            seed: None gives a different batch each time.
            replace: Whether a record may come more than once.
            balanced: Take equally many records from each class.
            weights: A number for each record, to which its chance is proportional.
        """
        n, seed = integer("n", n, 0, 2**62), seed_or_entropy(seed)
        replace = flag("replace", replace)
        if not (isinstance(balanced, str) and balanced == "label"):
            balanced = flag("balanced", balanced)
        if balanced and weights is not None:
            raise ValueError("pass either balanced=True or weights, not both")
        if n > len(self) and not (replace and len(self)):
            advice = "; pass replace=True to repeat records" if len(self) else ""
            raise ValueError(f"cannot sample {n} of {count_of(len(self), 'record')}{advice}")
        if balanced:
            return self._batch(draw_balanced(n, self._classes, seed, replace))
        return self._batch(draw(n, len(self), seed, replace, weights))

    def split(
        self, *sizes: float, seed: int = 0, stratify: Any = False, groups: Any = None
    ) -> tuple[Self, ...]:
        """Views that share no record, chosen at random and each in the dataset's order.

        Args:
            sizes: Fractions that add up to 1, or numbers of records that add up to all.
            stratify: True divides each class in the same proportions. A feature's name, or a value
                for each record, does so for each of its values.
            groups: A value for each record, or a feature's name. Records with equal values stay in
                one part, so sizes are approximate.
        """
        parts = self._parts(part_sizes(sizes, len(self)), seed, stratify, groups)
        return tuple(map(self.subset, parts))

    def folds(
        self, k: int, *, seed: int = 0, stratify: Any = False, groups: Any = None
    ) -> list[tuple[Self, Self]]:
        """`k` pairs of training and validation views. Each record is in one validation view.

        `seed`, `stratify` and `groups` are those of `split`.
        """
        k = integer("k", k, 2)
        if k > len(self):
            raise ValueError(
                f"cannot make {quoted(k)} folds out of {count_of(len(self), 'record')}"
            )
        sizes = [len(self) // k + (fold < len(self) % k) for fold in range(k)]
        return [
            (self.subset(np.delete(np.arange(len(self)), held_out)), self.subset(held_out))
            for held_out in self._parts(sizes, seed, stratify, groups)
        ]

    def to_detection(self, masks: bool = False, keypoints: bool = False) -> Self:
        """A view of `(image, target)`, as torchvision's detection models take them.

        A target has `boxes`, `labels` from 1, `image_id`, `area`, `iscrowd`, `orig_size` and
        `index`. A batch is a list of the images and a list of the targets. The view's `box_classes`
        and `box_category_ids` start with the background, so that a predicted label indexes them.

        Args:
            masks: Add `masks`: uint8 (objects, height, width).
            keypoints: Add `keypoints`: float32 (objects, points, 3).
        """
        selection = self._selection
        if self._functions.chain or selection.names or selection.features:
            raise TypeError(
                "to_detection takes the samples of a layout; call it before map and to_tuple, on a "
                "dataset without features="
            )
        wanted = {"masks": masks, "keypoints": keypoints}
        extras = tuple(name for name, value in wanted.items() if flag(name, value))
        detection = Detection.of(self._source, extras)
        selection = dataclasses.replace(selection, names=detection.names())
        return self._view(_detection=detection, _selection=selection)

    def source_boxes(self, index: int, boxes: Any) -> NDArray[np.float32]:
        """Boxes in the stored image of sample `index`, in the pixels of the file that it came from.

        It undoes `write_dir`'s `size`, and no transform. Both have `xmin, ymin, xmax, ymax`. Where
        samples have an `index` of their own, as targets do, give that.
        """
        index = integer("index", operator.index(index), -len(self))
        if self._index_values is not None:
            places = np.flatnonzero(self._index_values == index)
            if not len(places):
                raise IndexError(f"no sample of this subset has the index {index}")
            index = int(places[0])
        (record,) = self._to_records(as_indices([index], len(self))).tolist()
        corners = np.asarray(boxes.numpy(force=True) if is_tensor(boxes) else boxes, np.float64)
        if corners.size and corners.shape[-1:] != (4,):
            raise ValueError(f"boxes must have four numbers each, not the shape {corners.shape}")
        corners = corners if corners.size else corners.reshape(0, 4)
        return to_source(self._source, self._source_sizes, record, corners)

    def to_tensorflow(
        self,
        batch_size: int | None = None,
        shuffle: bool = False,
        *,
        native: bool = False,
        epoch: int = 0,
        **loader_options: Any,
    ) -> Any:
        """A `tf.data.Dataset` with known shapes and length. Lists of arrays become ragged tensors.

        Args:
            native: Use only TensorFlow's operations, so that the pipeline can be checkpointed and
                sent to other machines. Otherwise it runs a `Loader`.
            epoch: That of the first pass. Each later pass is the next.
        """
        arguments = (batch_size, flag("shuffle", shuffle), integer("epoch", epoch, 0, 2**63))
        if self._detection:
            raise TypeError("the targets of to_detection are for PyTorch; use to_tuple instead")
        if not len(self):
            raise ValueError("the dataset has no record to tell the tensors' types from")
        if flag("native", native):
            if self._transform is not None or self._target_transform is not None:
                raise ValueError(
                    "native=True cannot run the dataset's transform; map a TensorFlow function "
                    "over the result, or leave out native=True"
                )
            from .._adapters.tensorflow_native import to_native_tensorflow

            return to_native_tensorflow(self, *arguments, loader_options)
        from .._adapters.tensorflow import to_tensorflow

        # TensorFlow takes arrays, whatever the transforms would give.
        arrays = self._view(_gives_pillow=False)
        return to_tensorflow(arrays, *arguments, {"output": "numpy", **loader_options})

    def columns(self, *names: str) -> dict[str, NDArray[Any]]:
        """An array for each name, with one value for each record: int64, float32 or `str` objects.

        With no names, every column that is indexed. `write_dir` indexes `path`, `label`,
        `source_height`, `source_width` and scalar extras. Other features cost one pass over the
        records, which is cached. A missing value is NaN or None, and -1 for a label or source size.

        Raises:
            KeyError: No record has the feature.
            fastrec.Error: It is not one number or text, or is an integer that some records lack.
        """
        return table.columns(self, names)

    def find(self, /, **values: Any) -> Indices:
        """The indices of the records that have all these values in their columns, ascending.

        Example:
            ```python
            (index,) = ds.find(path="cat/007.jpg")
            ```
        """
        return self._finder.find(self, values)

    def export(self, folder: StrPath) -> None:
        """Write the images as files in class folders, with `masks/`, `metadata.csv` and, for
        boxes, the COCO file `annotations.json`.

        `folder` must be new or empty, and appears whole or not at all. Stored image files keep
        their bytes, and raw pixels become PNG, or `.npy` where that cannot hold them.
        """
        exporting.export(self, folder)

    def show(self, n: int = 25, path: StrPath | None = None) -> Any:
        """A contact sheet of `n` records with their labels, masks and boxes. Needs Pillow.

        It displays itself in a notebook, and is saved as a PNG where `path` is given.
        """
        return contact_sheet(self, n, path)

    def _to_save(self) -> ToSave:
        declared = self._selection.declared.get("label")
        return ToSave(
            records=self._records._set,
            options=self._records._stored_options,
            rows=self._subset,
            read_labels=lambda: self.labels,
            label_key=declared.key if declared else None,
        )

    def _parts(self, sizes: list[int], seed: int, stratify: Any, groups: Any) -> list[Indices]:
        strata = None
        if isinstance(stratify, str) and stratify != "label":
            strata = number_strata(table.values_of(self, stratify), len(self))
        elif np.iterable(stratify) and not isinstance(stratify, str):
            strata = number_strata(stratify, len(self))
        elif isinstance(stratify, str) or flag("stratify", stratify):
            strata = require_labels(self.labels, "stratify=True")
        if groups is not None:
            groups = table.values_of(self, groups) if isinstance(groups, str) else groups
            groups = number_groups("groups", groups, len(self))
        return split_indices(sizes, seed_value(seed), strata, groups)

    @cached
    def _finder(self) -> table.Finder:
        return table.Finder()

    @cached
    def _classes(self) -> _native.loader.Classes:
        return _native.loader.Classes(require_labels(self.labels, "balancing"))
