"""A shuffle that reads neighbouring records together."""

from collections.abc import Sequence

import numpy as np

from .._arguments import byte_size
from .._dataset.base import BaseDataset
from .._indices import Indices
from .._native import loader as _native
from .._records import Records
from ._base import Sampler

#: Each position from which an epoch had another world size, and that size.
Worlds = Sequence[tuple[int, int]]

# Saved loader states point into the order, so none of these may change.
#: The window is eight groups of blocks, one that is being fetched, and one for the last batches.
_GROUPS_IN_MEMORY = 10
#: A block has this many records, unless that takes it outside `_BLOCK_BYTES`.
_BLOCK_RECORDS = 32
_BLOCK_BYTES = (1 << 20, 8 << 20)
#: Small records come in smaller blocks, where the dataset would otherwise have fewer than this.
_FEWEST_BLOCKS = 1024
#: What a record in the window takes besides its own bytes.
_RECORD_OVERHEAD = 32


class BlockShuffled(Sampler):
    """Every record once, shuffled by blocks of neighbours and then within a sliding window.

    A `Loader` reads each block once, ahead of time and in one piece, and each rank has blocks of
    its own. That suits data which is larger than its cache, slow disks and network mounts.

    Args:
        source: The dataset.
        window: About how much of the data each rank holds in memory. More mixes better.
    """

    def __init__(
        self, source: BaseDataset | Records, window: int | str = "1GB", seed: int | None = None
    ) -> None:
        if not isinstance(source, BaseDataset | Records):
            raise TypeError(
                "BlockShuffled needs a fastrec.Dataset or Records, to know the records' sizes, "
                f"not {type(source).__name__}"
            )
        super().__init__(len(source), seed)
        window = byte_size("window", window)
        stored = source if isinstance(source, Records) else source._source
        record_size = _native.total_size(stored._set) // max(1, len(stored)) + _RECORD_OVERHEAD
        self._sizes = _sizes(len(source), record_size, window)
        subset = None if isinstance(source, Records) else source._subset
        is_in_order = subset is None or bool((subset[:-1] <= subset[1:]).all())
        #: A view's indices in the order of the files, where that is not their own.
        self._stored_order = None if is_in_order else np.argsort(np.asarray(subset), kind="stable")

    def _order(self, seed: int, epoch: int) -> "RankOrder":
        return self._share(seed, epoch, [(0, 1)], 0)

    def _share(self, seed: int, epoch: int, worlds: Worlds, rank: int) -> "RankOrder":
        order = _native.BlockOrder(self._sizes, seed, epoch, worlds, rank)
        return RankOrder(order, self._sizes[2], self._stored_order)

    def _describe(self) -> str:
        return f"{super()._describe()} block={self._sizes[1]} group={self._sizes[2]}"


class RankOrder:
    """One rank's indices, from the latest change of the world size to the end of the epoch."""

    def __init__(self, order: _native.BlockOrder, group: int, stored_order: Indices | None) -> None:
        self._order, self._group, self._stored_order = order, group, stored_order

    def between(self, start: int, stop: int) -> Indices:
        return self._in_view(self._order.between(start, stop))

    def groups_ahead(self, start: int, stop: int) -> list[tuple[int, int]]:
        """The groups of blocks that `between` needs, and those that will be needed next."""
        return self._order.groups_between(start, stop + self._group)

    def indices_in(self, group: tuple[int, int]) -> Indices:
        return self._in_view(self._order.records_at(*group))

    def _in_view(self, places: Indices) -> Indices:
        return places if self._stored_order is None else self._stored_order[places]


def _sizes(records: int, record_size: int, window: int) -> tuple[int, int, int]:
    """How many records there are in all, in a block and in a group of blocks."""
    least, most = (size // record_size for size in _BLOCK_BYTES)
    block = min(max(_BLOCK_RECORDS, min(least, records // _FEWEST_BLOCKS)), max(1, most))
    group = max(1, min(window // record_size // _GROUPS_IN_MEMORY, records))
    blocks = max(1, group // block)
    return records, group // blocks, group // blocks * blocks
