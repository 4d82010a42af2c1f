"""The `Dataset` class."""

from typing import Any, Self

from .. import _native
from .._arguments import StrPath, integer, seed_value
from .._show import contact_sheet
from .._text import count_of
from .base import BaseDataset
from .cached import cached
from .sampling import draw, draw_balanced, require_labels, seed_or_entropy
from .splitting import part_sizes, split_indices


class Dataset(BaseDataset):
    """Random access to TFRecords of Examples, decoded into numpy arrays.

    `ds[i]` is one sample, as a dict. A slice, several indices or a boolean mask give a batch: a
    dict of arrays, and of lists where sizes may vary. A dataset pickles cheaply and is safe across
    threads and forks.

    Args:
        path: A file, a folder, a glob or a list of them; local or in an object store.
        features: How to read each feature, from `fastrec.features`. By default the image layouts
            are recognised, and other features come as `decode_example` gives them.
        mmap, check, on_error, storage_options: As for `Records`.

    Example:
        ds = fastrec.Dataset("records/")
        ds[123]["image"]
        train, validation = ds.split(0.8, 0.2, stratify=True)
    """

    __module__ = "fastrec"

    def sample(
        self,
        n: int,
        *,
        seed: int | None = None,
        replace: bool = False,
        balanced: bool = False,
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
        if balanced and weights is not None:
            raise ValueError("pass either balanced=True or weights, not both")
        if n > len(self) and not (replace and len(self)):
            advice = "; pass replace=True to repeat records" if len(self) else ""
            raise ValueError(f"cannot sample {n} of {count_of(len(self), 'record')}{advice}")
        if balanced:
            return self._batch(draw_balanced(n, self._classes, seed, bool(replace)))
        return self._batch(draw(n, len(self), seed, bool(replace), weights))

    def split(
        self, *sizes: float, seed: int = 0, stratify: bool = False, groups: Any = None
    ) -> tuple[Self, ...]:
        """Views that share no record, chosen at random and each in the dataset's order.

        Args:
            sizes: Fractions that add up to 1, or numbers of records that add up to all.
            stratify: Divide each class in the same proportions.
            groups: A value for each record, or a feature's name. Records with equal values stay in
                one part, so sizes are approximate.
        """
        targets = part_sizes(sizes, len(self))
        labels = require_labels(self.labels, "stratify=True") if stratify else None
        groups = self.column(groups) if isinstance(groups, str) else groups
        return tuple(map(self.subset, split_indices(targets, seed_value(seed), labels, groups)))

    def to_tensorflow(
        self, batch_size: int | None = None, shuffle: bool = False, **loader_options: Any
    ) -> Any:
        """A `tf.data.Dataset` over a `Loader`, with known shapes and length.

        Each pass is the loader's next epoch. Lists of arrays become ragged tensors.
        """
        from .._adapters.tensorflow import to_tensorflow

        return to_tensorflow(self, batch_size, shuffle, loader_options)

    def show(self, n: int = 25, path: StrPath | None = None) -> Any:
        """A contact sheet of `n` records with their labels, masks and boxes. Needs Pillow.

        It displays itself in a notebook, and is saved as a PNG where `path` is given.
        """
        return contact_sheet(self, n, path)

    @cached
    def _classes(self) -> _native.loader.Classes:
        return _native.loader.Classes(require_labels(self.labels, "balancing"))
