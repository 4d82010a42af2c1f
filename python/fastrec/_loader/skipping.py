"""The records that `on_error="skip"` leaves out of a loader's batches."""

import collections
import copy
import dataclasses
import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from .._indices import Indices
from .._text import printable
from .._warnings import warn
from .steps import Step

#: After the end of an order, up to this many records from its start stand in for a batch.
_FIRST_SPARES = 1024


class NothingLeft(NamedTuple):
    """Takes the place of a batch whose records were all skipped."""

    #: That of its first record.
    error: BaseException


@dataclasses.dataclass(frozen=True)
class SkippedRecord:
    """The record at `index` of the loader's dataset cannot be decoded, because of `reason`."""

    index: int
    reason: str

    def __str__(self) -> str:
        return printable(f"index {self.index}: {self.reason}")


class SkipLog:
    def __init__(self) -> None:
        #: By index, so that a record is listed once however many epochs meet it.
        self.records: dict[int, SkippedRecord] = {}

    def add(self, indices: Indices, errors: list[tuple[int, BaseException]]) -> list[int]:
        """Notes the error of some rows of a batch of `indices`, and returns those rows."""
        is_first = not self.records
        for row, error in errors:
            index = int(indices[row])
            self.records.setdefault(index, SkippedRecord(index, str(error)))
        if errors and is_first:
            warn(
                "skipped a record that cannot be decoded; it and any later ones are listed in "
                f"loader.problems: {errors[0][1]}"
            )
        return [row for row, _ in errors]


def with_spares(steps: Iterator[Step], order: Iterator[int]) -> Iterator[Step]:
    """Tells each step what follows it in `order`, the epoch's records from the first on."""
    # A copy of a tee reads ahead without moving the original.
    (order,), position = itertools.tee(order, 1), 0
    first: list[int] = []
    for step in steps:
        end = step.position + len(step.indices)
        passed = itertools.islice(order, end - position)
        first += itertools.islice(passed, _FIRST_SPARES - len(first))
        collections.deque(passed, maxlen=0)
        position = end
        yield step._replace(spares=functools.partial(_spares, copy.copy(order), first))


def _spares(following: Iterator[int], first: list[int]) -> Iterator[int]:
    return itertools.chain(copy.copy(following), first)
