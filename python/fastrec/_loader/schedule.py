"""Which records each batch holds, from the arguments that PyTorch's `DataLoader` has too."""

import copy
import functools
import itertools
import operator
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .._arguments import flag
from .._errors import Error
from .._text import quoted
from ..samplers import (
    Balanced,
    Batches,
    BlockShuffled,
    Bucketed,
    ClassBatches,
    Sampler,
    Sequential,
    Shuffled,
    Weighted,
)
from ..samplers._base import BatchSampler, Seeded, listed
from .ranks import Ranks, found_ranks, given_ranks, process_ranks
from .skipping import with_spares
from .steps import Mark, Step, StepCutter

#: The size of an example batch, where only the caller's batch sampler knows the real size.
_EXAMPLE_SIZE = 25


class Schedule:
    #: False where another library shares the batches among the processes.
    needs_rank = True

    def __init__(
        self,
        length: int,
        batch_size: int | None,
        shuffle: bool | None,
        drop_last: bool,
        sampler: Iterable[Any] | None,
        batch_sampler: Iterable[Any] | None,
        ranks: tuple[int | str | None, int | None],
    ) -> None:
        shuffle = flag("shuffle", shuffle)
        _refuse_conflicts(batch_size, shuffle, drop_last, sampler, batch_sampler)
        if isinstance(batch_sampler, Sampler):
            raise TypeError(f"{quoted(batch_sampler)} gives single indices; pass it as sampler=")
        if _is_plain_batcher(sampler) or isinstance(sampler, BatchSampler):
            raise TypeError("this sampler gives lists of indices; pass it as batch_sampler=")
        if _is_plain_batcher(batch_sampler):
            groups: Any = batch_sampler
            sampler, batch_size, drop_last = groups.sampler, groups.batch_size, groups.drop_last
            batch_sampler = None
        elif sampler is None and batch_sampler is None:
            sampler = Shuffled(length) if shuffle else Sequential(length)
        self.source: Any = sampler if batch_sampler is None else batch_sampler
        if not isinstance(self.source, Iterable) and not hasattr(self.source, "__getitem__"):
            raise TypeError(f"a sampler must be iterable, not {quoted(self.source)}")
        _check_covers(self.source, length)
        self._shape = (length, int(batch_size or 1), drop_last)
        self._gives_batches = batch_sampler is not None
        self._layers: list[Any] = [self.source, getattr(self.source, "sampler", None)]
        #: The epoch that each layer had when last seen; None once the caller has set it.
        self._epochs: list[int | None] = [0] * len(self._layers)
        #: One of our samplers as it was when the epoch under way began.
        self._snapshot: Any = None
        self._sharded_by = max(_replicas(layer) for layer in self._layers)
        #: Whether the loader was given neither `rank` nor `world_size`.
        self._is_unranked = ranks == (None, None)
        #: None stands for "auto".
        self._ranks = self._checked_ranks(*ranks)
        self._checked_world_size = 1
        if self._ranks is not None:
            self._check_ranks(self._ranks)

    def __len__(self) -> int:
        cutter = self._cutter()
        if not self._gives_batches:
            return cutter.count(len(self.source))
        full, tail = divmod(len(self.source), cutter.world_size)
        if isinstance(self.source, BatchSampler):
            return full + (tail > 0 and self.source._keeps_all)
        if tail and not isinstance(self.source, Sequence):
            raise TypeError("the length depends on the sizes of the batch_sampler's last batches")
        last = sum(map(len, self.source[-tail:])) if tail else 0
        return full + (last >= cutter.world_size)

    @property
    def ranks(self) -> Ranks:
        return found_ranks() if self._ranks is None else self._ranks

    @property
    def has_peers(self) -> bool:
        """Whether other processes run through the same epochs."""
        return max(self.ranks.world_size, self._sharded_by) > 1

    @property
    def shard(self) -> Ranks:
        """This process's place among those whose samplers may each give them other records."""
        if not self._is_unranked or isinstance(self.source, Seeded):
            return Ranks()
        process = process_ranks()
        for layer in self._layers:
            if hasattr(getattr(layer, "rank", None), "__index__"):
                return Ranks(max(0, int(layer.rank)), _replicas(layer) or process.world_size)
        return process

    def require_rank(self) -> None:
        """Refuses an order of our own that every process of a group would train on alike."""
        is_random = isinstance(self.source, Seeded) and not isinstance(self.source, Sequential)
        lacks_rank = self.needs_rank and self._is_unranked and is_random
        if lacks_rank and (count := process_ranks().world_size) > 1:
            raise ValueError(
                f"this process is one of {count}, but this loader has no rank, so all would get "
                'the same batches; pass rank="auto" to share each epoch among them, or rank=0, '
                "world_size=1 to give this one every record"
            )

    def describe(self, is_mid_epoch: bool) -> str:
        """Names the order in a saved state, so the wording must never change."""
        if isinstance(self.source, Seeded):
            return (self._snapshot if is_mid_epoch else self.source)._describe()
        return "batch_sampler" if self._gives_batches else "sampler"

    def hold_order(self) -> None:
        """Keeps later changes to the sampler, such as new weights, out of the epoch under way."""
        if isinstance(self.source, Seeded):
            self._snapshot = self.source._snapshot()

    def sampler_epoch(self, only_callers: bool = False) -> int | None:
        """The sampler's epoch, if any. `only_callers` ignores one that the loader has set."""
        if isinstance(self.source, Seeded):
            return self.source._set_epoch
        for layer, last in zip(self._layers, self._epochs, strict=True):
            epoch = _epoch_of(layer)
            if hasattr(layer, "set_epoch") and epoch is not None and epoch >= 0:
                return None if only_callers and epoch == last else epoch
        return None

    def steps(self, seed: int, epoch: int, start: Mark, fills: bool = False) -> Iterator[Step]:
        """With `fills`, each step has `spares`."""
        cutter = self._cutter()
        self._check_ranks(self.ranks)
        if not isinstance(self.source, Seeded):
            self._pass_on(epoch)
            return self._external_steps(cutter, start, fills)
        if not start.position:
            self.hold_order()
        seed, own_epoch = self.source._seed_and_epoch(seed, epoch)
        # A state holds the loader's epoch, so it must tell where the sampler had another.
        checksum = 0 if own_epoch == epoch else zlib.crc32(own_epoch.to_bytes(8, "little"))
        sampler = self._snapshot
        if isinstance(sampler, BatchSampler):
            batches = sampler._batches(seed, own_epoch)
            steps = cutter.cut_batch_order(batches, sampler._keeps_all, start, checksum)
            return with_spares(steps, iter(batches.indices)) if fills else steps
        order = sampler._order(seed, own_epoch)
        if isinstance(sampler, BlockShuffled):
            share = functools.partial(sampler._share, seed, own_epoch)
            steps = cutter.cut_blocks(share, len(sampler), start, checksum)
        else:
            steps = cutter.cut_order(order, len(sampler), start, checksum)
        return with_spares(steps, listed(order, len(sampler))) if fills else steps

    def _external_steps(self, cutter: StepCutter, start: Mark, fills: bool) -> Iterator[Step]:
        cut = cutter.cut_batches if self._gives_batches else cutter.cut_sampler
        if not fills:
            return cut(iter(self.source), start)
        if not self._gives_batches:
            indices, order = itertools.tee(self.source)
            return with_spares(cut(indices, start), order)
        # A batch may be an iterator, or a list that the sampler goes on to change.
        batches, again = itertools.tee(map(list, self.source))
        return with_spares(cut(batches, start), itertools.chain.from_iterable(again))

    def example_step(self, seed: int, epoch: int) -> Step:
        """The epoch's first step, or a random one where iterating could change the sampler."""
        schedule = copy.copy(self)
        if not isinstance(self.source, Seeded | list | tuple | range):
            length, batch_size, _ = self._shape
            size = _EXAMPLE_SIZE if self._gives_batches else batch_size
            schedule = Schedule(length, size, True, False, None, None, (0, 1))
        step = next(schedule.steps(seed, epoch, Mark(), fills=True), None)
        if step is None:
            raise Error("the loader has no batches")
        return step

    def _cutter(self) -> StepCutter:
        checks_order = not (self.shard.rank or _draws_independently(self.source))
        return StepCutter(*self._shape, *self.ranks, checks_order)

    def notice_callers_epoch(self, epoch: int) -> None:
        """Leaves a sampler to the caller for good, if the caller has set another epoch on it."""
        for at, layer in enumerate(self._layers):
            if _epoch_of(layer) not in (None, self._epochs[at], epoch):
                self._epochs[at] = None

    def _pass_on(self, epoch: int) -> None:
        """Calls the sampler's `set_epoch`, unless the caller is seen to do that."""
        self.notice_callers_epoch(epoch)
        for at, layer in enumerate(self._layers):
            if self._epochs[at] is not None and hasattr(layer, "set_epoch"):
                layer.set_epoch(epoch)
                self._epochs[at] = epoch

    def _checked_ranks(self, rank: int | str | None, world_size: int | None) -> Ranks | None:
        if rank is None and world_size is None:
            return Ranks()
        if self._sharded_by:
            raise ValueError(
                "the sampler shards the records already; leave out rank and world_size"
            )
        if not isinstance(rank, str):
            return given_ranks(rank, world_size)
        if rank != "auto":
            raise ValueError(f'rank must be an integer or "auto", not {quoted(rank)}')
        if world_size is not None:
            raise ValueError('rank="auto" finds the world size too; leave out world_size')
        return None

    def _check_ranks(self, ranks: Ranks) -> None:
        if ranks.world_size != self._checked_world_size:
            self._check_shareable(ranks.world_size)
            self._checked_world_size = ranks.world_size

    def _check_shareable(self, world_size: int) -> None:
        source = self.source
        drops_batches = isinstance(source, BatchSampler) and not source._keeps_all
        is_counted = drops_batches or (not self._gives_batches and hasattr(source, "__len__"))
        if world_size > 1 and is_counted and len(source) < world_size:
            raise ValueError(
                f"{len(source)} {'batch(es)' if drops_batches else 'record(s)'} cannot be shared "
                f"among {world_size} ranks; each rank needs at least one"
            )
        is_unseeded = getattr(source, "generator", ...) is None
        if world_size > 1 and is_unseeded and not _draws_independently(source):
            raise ValueError(
                "this sampler has no generator of its own, so ranks would draw different orders "
                "and repeat each other's records; give it a generator= with the same seed on every "
                "rank, or use one of fastrec.samplers"
            )


def _draws_independently(sampler: Any) -> bool:
    """Whether any stretch of one of its orders serves as well as that of another."""
    return getattr(sampler, "replacement", False) is True


def _epoch_of(sampler: Any) -> int | None:
    epoch: Any = getattr(sampler, "_set_epoch" if isinstance(sampler, Seeded) else "epoch", None)
    return operator.index(epoch) if hasattr(epoch, "__index__") else None


def _check_covers(sampler: Any, length: int) -> None:
    """Refuses a value for each class, or for each record of another view, given by mistake."""
    if isinstance(sampler, Weighted):
        count = len(sampler.weights)
    elif isinstance(sampler, Balanced):
        count = len(sampler._labels)
    elif isinstance(sampler, ClassBatches | Bucketed):
        count = len(sampler._groups)
    elif isinstance(sampler, BlockShuffled):
        count = len(sampler)
    else:
        return
    if count < length:
        raise ValueError(
            f"this {type(sampler).__name__} was made for {count} records but the dataset has "
            f"{length}, so the others would never come; give sampler and loader the same dataset"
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
        raise ValueError(f"batch_size must be a positive integer, not {quoted(batch_size)}")
    elif not isinstance(drop_last, bool):
        raise ValueError(f"drop_last must be True or False, not {quoted(drop_last)}")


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
