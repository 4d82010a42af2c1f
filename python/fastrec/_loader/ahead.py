"""Fetching the records of later steps while the earlier ones are decoded.

What has been fetched stays in memory for as long as a step holds it.
"""

import collections
from collections.abc import Iterator

import numpy as np

from .._native import loader as _native
from .._records import Records
from .reading import BatchMaker
from .steps import Step

#: Two for each of the engine's threads that fetch.
_BUNCHES_AHEAD = 8


def fetching_ahead(steps: Iterator[Step], maker: BatchMaker, has_blocks: bool) -> Iterator[Step]:
    """The steps with their records on the way, where the order or the storage calls for that."""
    records = maker.records
    if maker.whole is not None or not isinstance(records, Records):
        return steps
    fetcher = _native.Fetcher(records._set, has_blocks)
    if has_blocks:
        return _in_blocks(steps, fetcher, maker)
    return _one_by_one(steps, fetcher, maker) if fetcher.lead and maker.threads else steps


def _in_blocks(
    steps: Iterator[Step], fetcher: _native.Fetcher, maker: BatchMaker
) -> Iterator[Step]:
    held: dict[tuple[int, int], _native.Fetched] = {}
    for step in steps:
        assert step.blocks is not None
        order, start = step.blocks
        held = {
            group: held.get(group) or fetcher.fetch(maker.to_records(order.indices_in(group)))
            for group in order.groups_ahead(start, start + len(step.indices))
        }
        yield step._replace(fetched=list(held.values()))


def _one_by_one(
    steps: Iterator[Step], fetcher: _native.Fetcher, maker: BatchMaker
) -> Iterator[Step]:
    waiting: collections.deque[Step] = collections.deque()
    lead, count = fetcher.lead, 0
    try:
        for bunch in _bunches(steps, lead // _BUNCHES_AHEAD):
            indices = np.concatenate([step.indices for step in bunch])
            fetched = [] if fetcher.is_warm else [fetcher.fetch(maker.to_records(indices))]
            waiting.extend(step._replace(fetched=fetched) for step in bunch)
            count += len(indices)
            while count - len(waiting[0].indices) >= lead:
                count -= len(waiting[0].indices)
                yield waiting.popleft()
    except Exception:  # The sampler's error comes after the batches that it gave.
        yield from waiting
        raise
    while waiting:
        yield waiting.popleft()


def _bunches(steps: Iterator[Step], records: int) -> Iterator[list[Step]]:
    """Runs of steps with at least this many records, so that small batches are fetched together."""
    bunch: list[Step] = []
    count = 0
    try:
        for step in steps:
            bunch.append(step)
            if (count := count + len(step.indices)) >= records:
                yield bunch
                bunch, count = [], 0
    except Exception:
        yield from filter(None, [bunch])
        raise
    yield from filter(None, [bunch])
