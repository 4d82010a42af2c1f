"""Which records each batch holds, from the arguments that PyTorch's `DataLoader` has too."""

import os
import warnings
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .._arguments import integer
from ..samplers import Batches, Sampler, Sequential, Shuffled
from .steps import Mark, Step, StepCutter


class Schedule:
    def __init__(
        self,
        length: int,
        batch_size: int | None,
        shuffle: bool | None,
        drop_last: bool,
        sampler: Iterable[Any] | None,
        batch_sampler: Iterable[Any] | None,
        ranks: tuple[int | None, int | None],
    ) -> None:
        _refuse_conflicts(batch_size, shuffle, drop_last, sampler, batch_sampler)
        if isinstance(batch_sampler, Sampler):
            raise TypeError(f"{batch_sampler!r} gives single indices; pass it as sampler=")
        if _is_plain_batcher(sampler):
            raise TypeError("this sampler gives lists of indices; pass it as batch_sampler=")
        if _is_plain_batcher(batch_sampler):
            groups: Any = batch_sampler
            sampler, batch_size, drop_last = groups.sampler, groups.batch_size, groups.drop_last
            batch_sampler = None
        elif sampler is None and batch_sampler is None:
            sampler = Shuffled(length) if shuffle else Sequential(length)
        self.source: Any = sampler if batch_sampler is None else batch_sampler
        if not isinstance(self.source, Iterable) and not hasattr(self.source, "__getitem__"):
            raise TypeError(f"a sampler must be iterable, not {self.source!r}")
        self._gives_batches = batch_sampler is not None
        self._layers: list[Any] = [self.source, getattr(self.source, "sampler", None)]
        sharded_by = max(_replicas(layer) for layer in self._layers)
        is_later_shard = any(_replicas(layer) and layer.rank for layer in self._layers)
        self._cutter = StepCutter(
            length, int(batch_size or 1), drop_last, *_ranks(*ranks, sharded_by), not is_later_shard
        )
        #: Whether other processes run through the same epochs.
        self.has_peers = max(self._cutter.world_size, sharded_by) > 1
        #: The epoch that each layer had when last seen; None once the caller has set it.
        self._epochs: list[int | None] = [0] * len(self._layers)
        self._check_shareable()

    def __len__(self) -> int:
        if not self._gives_batches:
            return self._cutter.count(len(self.source))
        full, tail = divmod(len(self.source), self._cutter.world_size)
        if tail and not isinstance(self.source, Sequence):
            raise TypeError("the length depends on the sizes of the batch_sampler's last batches")
        last = sum(map(len, self.source[-tail:])) if tail else 0
        return full + (last >= self._cutter.world_size)

    def describe(self) -> str:
        """Names the order in a saved state, so the wording must never change."""
        if isinstance(self.source, Sampler):
            return self.source._describe()
        return "batch_sampler" if self._gives_batches else "sampler"

    def steps(self, seed: int, epoch: int, start: Mark) -> Iterator[Step]:
        if isinstance(self.source, Sampler):
            order = self.source._order_in(seed, epoch)
            # A state holds the loader's epoch, so it must tell where the sampler had another.
            own = self.source._set_epoch
            checksum = 0 if own is None or own == epoch else zlib.crc32(own.to_bytes(8, "little"))
            return self._cutter.cut_order(order, len(self.source), start, checksum)
        self._pass_on(epoch)
        cut = self._cutter.cut_batches if self._gives_batches else self._cutter.cut_sampler
        return cut(iter(self.source), start)

    def _pass_on(self, epoch: int) -> None:
        """Calls the sampler's `set_epoch`, unless the caller is seen to do that."""
        for at, layer in enumerate(self._layers):
            last = self._epochs[at]
            if last is None or not hasattr(layer, "set_epoch"):
                continue
            if getattr(layer, "epoch", last) in (last, epoch):
                layer.set_epoch(epoch)
                self._epochs[at] = epoch
            else:
                self._epochs[at] = None

    def _check_shareable(self) -> None:
        world_size = self._cutter.world_size
        if world_size == 1:
            return
        if (
            not self._gives_batches
            and hasattr(self.source, "__len__")
            and len(self.source) < world_size
        ):
            raise ValueError(
                f"{len(self.source)} record(s) cannot be shared among {world_size} ranks; "
                "each rank needs at least one"
            )
        if getattr(self.source, "generator", ...) is None:
            warnings.warn(
                "this sampler has no generator of its own, so ranks may draw different orders and "
                "repeat each other's records; give it one with the same seed on every rank, or use "
                "one of fastrec.samplers",
                stacklevel=4,
            )


def _refuse_conflicts(
    batch_size: Any, shuffle: Any, drop_last: Any, sampler: Any, batch_sampler: Any
) -> None:
    """Raises `ValueError` for each conflict, as PyTorch does."""
    if sampler is not None and shuffle:
        raise ValueError("sampler is mutually exclusive with shuffle: the sampler sets the order")
    if batch_sampler is not None:
        if batch_size != 1 or shuffle or sampler is not None or drop_last:
            raise ValueError(
                "batch_sampler is mutually exclusive with batch_size, shuffle, sampler and "
                "drop_last"
            )
    elif batch_size is None:
        if drop_last:
            raise ValueError(
                "batch_size=None makes no batches, and is mutually exclusive with drop_last"
            )
    elif isinstance(batch_size, bool) or not hasattr(batch_size, "__index__") or batch_size < 1:
        raise ValueError(f"batch_size must be a positive integer, not {batch_size!r}")
    elif not isinstance(drop_last, bool):
        raise ValueError(f"drop_last must be True or False, not {drop_last!r}")


def _is_plain_batcher(batch_sampler: Any) -> bool:
    """Whether it is our `Batches` or PyTorch's, which say no more than `batch_size` does."""
    kind = type(batch_sampler)
    return kind is Batches or (
        kind.__name__ == "BatchSampler" and kind.__module__.startswith("torch.")
    )


def _replicas(sampler: Any) -> int:
    """Among how many ranks a sampler shares the records itself; 0 if it does not."""
    if not hasattr(sampler, "rank"):
        return 0
    return int(getattr(sampler, "num_replicas", None) or getattr(sampler, "world_size", 0))


def _ranks(rank: int | None, world_size: int | None, sharded_by: int) -> tuple[int, int]:
    if rank is None and world_size is None:
        launched = os.environ.get("WORLD_SIZE", "")
        if not sharded_by and launched.isdecimal() and int(launched) > 1:
            warnings.warn(
                f"WORLD_SIZE is {launched} but this loader has no rank, so every process gets the "
                "same records; pass rank= and world_size= (0 and 1 if that is what you want)",
                stacklevel=4,
            )
        return 0, 1
    if sharded_by:
        raise ValueError("the sampler shards the records already; leave out rank and world_size")
    if world_size is None or (rank is None and world_size != 1):
        raise ValueError("rank and world_size go together; pass both")
    world_size = integer("world_size", world_size, 1)
    return integer("rank", rank or 0, 0, world_size - 1), world_size
