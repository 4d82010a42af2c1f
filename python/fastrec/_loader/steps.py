"""Cutting one epoch's global order into steps, of which each rank takes its share."""

import dataclasses
import itertools
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._indices import Indices, as_vector, within
from .._native import loader as _native
from ..samplers._base import Order
from ..samplers._batch_orders import BatchOrder
from ..samplers._blocks import RankOrder, Worlds


class Mark(NamedTuple):
    """A place in an epoch."""

    #: How many records all ranks together have had.
    position: int = 0
    #: The CRC-32 of the indices that an external sampler has yielded. For one of our samplers it
    #: is that of the sampler's own epoch, or 0 if the sampler follows the loader's.
    checksum: int = 0
    #: For an order in which ranks have blocks of their own, how they have been shared out so far.
    worlds: Worlds = ()


class Step(NamedTuple):
    """One rank's batch."""

    indices: Indices
    #: The position of its first record in the order that all ranks share.
    position: int
    #: Where all ranks stand after it.
    end: Mark
    #: Gives the records that follow it in the order, where one must fill it if all its own are bad.
    spares: Callable[[], Iterator[int]] | None = None
    #: The rank's order of blocks, if it has one, and where the step starts in that.
    blocks: tuple[RankOrder, int] | None = None
    #: Records that are in memory or on their way there, among which its own are looked for first.
    fetched: list[_native.Fetched] | None = None


@dataclasses.dataclass(frozen=True)
class StepCutter:
    dataset_length: int
    batch_size: int
    drop_last: bool
    rank: int
    world_size: int
    #: False where a state may be of another order: on the later ranks of a sampler that shards,
    #: which may load the first rank's, and where the draws do not depend on each other.
    checks_order: bool

    def count(self, records: int) -> int:
        """The number of steps in an order of `records`."""
        full, tail = divmod(records, self.batch_size * self.world_size)
        return full + (tail >= self.world_size and not self.drop_last)

    def cut_order(self, order: Order, records: int, start: Mark, checksum: int) -> Iterator[Step]:
        position = start.position
        _check_own_epoch(start, checksum)
        while size := self._step_size(records - position):
            first, last = self._share(size)
            indices = order.between(position + first, position + last)
            end = Mark(position + size, checksum)
            yield Step(within(indices, self.dataset_length), position + first, end)
            position += size

    def cut_blocks(
        self, share: Callable[[Worlds, int], RankOrder], records: int, start: Mark, checksum: int
    ) -> Iterator[Step]:
        """Each rank goes through an order of its own, which `share` gives for the worlds so far."""
        position = start.position
        _check_own_epoch(start, checksum)
        worlds = tuple(world for world in start.worlds if world[0] < position)
        if position and not worlds:
            raise ValueError("this is not a state from Loader.state_dict(): 'worlds' is missing")
        if position >= records:
            return
        if not worlds or worlds[-1][1] != self.world_size:
            worlds += ((position, self.world_size),)
        order = share(worlds, self.rank)
        while size := self._step_size(records - position):
            first, last = self._share(size)
            # Only an epoch's last step is shared unevenly.
            own = (position - worlds[-1][0]) // self.world_size
            indices = within(order.between(own, own + last - first), self.dataset_length)
            end = Mark(position + size, checksum, worlds)
            yield Step(indices, position + first, end, blocks=(order, own))
            position += size

    def cut_batch_order(
        self, order: BatchOrder, keeps_all: bool, start: Mark, checksum: int
    ) -> Iterator[Step]:
        """Each rank takes every `world_size`th batch. No batch gets records of another."""
        _check_own_epoch(start, checksum)
        bounds = self._even_out(order.bounds, keeps_all)
        if start.position in bounds[:: self.world_size]:
            bounds = bounds[bounds >= start.position]
        else:  # The state was saved under another number of ranks.
            left = np.append(start.position, order.bounds[order.bounds > start.position])
            bounds = self._even_out(left, keeps_all)
        for at in range(0, len(bounds) - 1, self.world_size):
            first, last = bounds[at + self.rank : at + self.rank + 2].tolist()
            end = Mark(int(bounds[at + self.world_size]), checksum)
            yield Step(within(order.indices[first:last], self.dataset_length), first, end)

    def _even_out(self, bounds: Indices, keeps_all: bool) -> Indices:
        """Gives all ranks equally many batches, by halving the largest or dropping the last."""
        count = len(bounds) - 1
        if not keeps_all:
            return bounds[: count - count % self.world_size + 1]
        for _ in range(-count % self.world_size):
            lengths = np.diff(bounds)
            at = len(lengths) - 1 - lengths[::-1].argmax()
            if lengths[at] == 1:
                raise ValueError(
                    f"this epoch has {len(lengths)} record(s) left, too few to give "
                    f"{self.world_size} ranks equally many batches; pass drop_last=True to the "
                    "sampler, or go on with set_epoch(loader.epoch + 1)"
                )
            bounds = np.insert(bounds, at + 1, bounds[at] + lengths[at] // 2)
        return bounds

    def cut_sampler(self, sampler: Iterator[Any], start: Mark) -> Iterator[Step]:
        mark = Mark()
        while len(skipped := self._take(sampler, min(start.position - mark.position, 1 << 16))):
            mark = self._after(mark, skipped)
        # Looking this far ahead tells whether the records after a step can fill another.
        ahead = (self.batch_size + 1) * self.world_size if self.world_size > 1 else self.batch_size
        waiting = self._take(sampler, ahead)
        _check_resumed(mark, start, self._step_size(len(waiting)) > 0)
        while size := self._step_size(len(waiting)):
            step = self._shared_step(waiting[:size], mark)
            yield step
            mark, waiting = step.end, waiting[size:]
            waiting = np.concatenate([waiting, self._take(sampler, ahead - len(waiting))])

    def cut_batches(self, batch_sampler: Iterator[Any], start: Mark) -> Iterator[Step]:
        """Each rank takes every `world_size`th batch; those left over are pooled and shared out."""
        batches: Iterator[Indices] = map(self._batch, batch_sampler)
        mark = Mark()
        while mark.position < start.position and (skipped := next(batches, None)) is not None:
            left = start.position - mark.position
            mark = self._after(mark, skipped[:left])
            if left < len(skipped):
                batches = itertools.chain([skipped[left:]], batches)
        groups = self._groups(batches)
        first = list(itertools.islice(groups, 1))
        _check_resumed(mark, start, bool(first))
        for group in itertools.chain(first, groups):
            pooled = np.concatenate(group)
            if len(group) == self.world_size:
                before = sum(map(len, group[: self.rank]))
                step = Step(group[self.rank], mark.position + before, self._after(mark, pooled))
            else:
                step = self._shared_step(pooled, mark)
            yield step
            mark = step.end

    def _groups(self, batches: Iterator[Indices]) -> Iterator[list[Indices]]:
        if self.world_size == 1:
            yield from ([batch] for batch in batches)
            return
        group = list(itertools.islice(batches, self.world_size))
        while group:
            following = list(itertools.islice(batches, self.world_size))
            if sum(map(len, following)) < self.world_size:
                group, following = group + following, []
            yield group
            group = following

    def _step_size(self, left: int) -> int:
        full = self.batch_size * self.world_size
        if self.drop_last:
            return full if left >= full else 0
        # A tail too short to give each rank a record joins the step before it.
        return max(left, 0) if left < full + self.world_size else full

    def _share(self, size: int) -> tuple[int, int]:
        """This rank's part of a step of `size` records."""
        each, extra = divmod(size, self.world_size)
        if not each:
            raise ValueError(
                f"this epoch has {size} record(s) left for {self.world_size} ranks, and each rank "
                "needs one; use fewer ranks, or go on with set_epoch(loader.epoch + 1)"
            )
        first = each * self.rank + min(self.rank, extra)
        return first, first + each + (self.rank < extra)

    def _shared_step(self, indices: Indices, mark: Mark) -> Step:
        first, last = self._share(len(indices))
        return Step(indices[first:last], mark.position + first, self._after(mark, indices))

    def _after(self, mark: Mark, indices: Indices) -> Mark:
        checksum = zlib.crc32(indices.astype("<i8").tobytes(), mark.checksum)
        return Mark(mark.position + len(indices), checksum if self.checks_order else 0)

    def _take(self, sampler: Iterator[Any], count: int) -> Indices:
        return within(as_vector(list(itertools.islice(sampler, count))), self.dataset_length)

    def _batch(self, indices: Iterable[Any]) -> Indices:
        batch = within(as_vector(indices), self.dataset_length)
        if not len(batch):
            raise ValueError("the batch_sampler gave an empty batch")
        return batch


def _check_own_epoch(saved: Mark, checksum: int) -> None:
    if saved.position and checksum != saved.checksum:
        raise _another_order("call the sampler's set_epoch as it was called then")


def _check_resumed(reached: Mark, saved: Mark, has_more: bool) -> None:
    checksums = {reached.checksum, saved.checksum} - {0}
    if reached.position != saved.position or (has_more and len(checksums) > 1):
        raise _another_order("seed the sampler's generator as it was when this epoch began")


def _another_order(advice: str) -> ValueError:
    return ValueError(
        "the sampler gives another order than when the state was saved, so this epoch would "
        f"repeat some records and miss others; {advice}, or go on with set_epoch(loader.epoch + 1)"
    )
