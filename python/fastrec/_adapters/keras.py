"""A loader as a `keras.utils.PyDataset`."""

import operator
import threading
from typing import Any, Protocol

import keras

from .._dataset.collating import map_leaves
from .._loader.steps import Step


class _Loader(Protocol):
    """What is needed of `Loader`, which imports this module."""

    @property
    def epoch(self) -> int: ...
    def __len__(self) -> int: ...
    def set_epoch(self, epoch: int) -> None: ...
    def _all_steps(self, epoch: int) -> list[Step]: ...
    def _batch_at(self, epoch: int, step: Step) -> Any: ...


class KerasBatches(keras.utils.PyDataset):  # type: ignore[misc]
    """Item `i` is batch `i` of the loader's epoch, however often and in whatever order it is read.

    Keras reads batches to learn their shapes, shuffles them, and shares them among processes, so
    it cannot be given the next batch of a running pass.
    """

    def __init__(self, loader: _Loader, has_views: bool) -> None:
        super().__init__()
        self._loader = loader
        self._has_views = has_views
        self._lock = threading.Lock()
        #: The epoch that `_steps` and `_served` belong to.
        self._epoch: int | None = None
        self._steps: list[Step] = []
        self._served: set[int] = set()
        #: Keras calls `on_epoch_end` once before it trains, after it has read a few batches to
        #: learn their shapes. That is the first call of all, or one with no `on_epoch_begin`.
        self._has_ended = self._is_training = False

    def __len__(self) -> int:
        return len(self._loader)

    def __getitem__(self, index: int) -> Any:
        with self._lock:
            epoch = self._loader.epoch
            if epoch != self._epoch:
                self._steps, self._served = self._loader._all_steps(epoch), set()
                self._epoch = epoch
            index, count = operator.index(index), len(self._steps)
            if not -count <= index < count:
                raise IndexError(f"batch {index} is out of range for {count} batches")
            step = self._steps[index]
            self._served.add(index % count)
        batch = self._loader._batch_at(epoch, step)
        batch = tuple(batch) if isinstance(batch, list) and not _is_text(batch) else batch
        return map_leaves(self._as_input, batch, into_lists=False)

    def on_epoch_begin(self) -> None:
        self._is_training = self._has_ended

    def on_epoch_end(self) -> None:
        """Moves on only once all batches are read, since `steps_per_epoch` may be fewer."""
        distribution = keras.distribution.distribution()
        is_shared = getattr(distribution, "auto_shard_dataset", False)
        shares = getattr(distribution, "num_data_shards", 1) if is_shared else 1
        with self._lock:
            is_over = len(self._served) >= max(1, len(self._steps) // shares)
            if is_over and self._epoch == self._loader.epoch:
                self._loader.set_epoch(self._epoch + 1)
            elif not self._is_training:
                self._served.clear()
            self._has_ended, self._is_training = True, False

    def _as_input(self, value: Any) -> Any:
        if not isinstance(value, list):
            return value
        if self._has_views and all(hasattr(view, "shape") for view in value):
            return tuple(value)
        # Keras would take each item for an input of its own.
        raise TypeError(
            f"Keras needs arrays, but a batch holds a list such as {value[:1]!r:.60}; choose the "
            'features with to_tuple("image", "label"), or pad them in a collate_fn'
        )


def _is_text(items: list[Any]) -> bool:
    return any(isinstance(item, str | bytes) for item in items)
