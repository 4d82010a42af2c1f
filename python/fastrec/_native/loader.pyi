from collections.abc import Callable, Sequence
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from .batch import Pipeline, Reader
from .inputs import ListedSamples
from .records import RecordSet

__all__ = [
    "BlockOrder",
    "Classes",
    "Fetched",
    "Fetcher",
    "Order",
    "Pool",
    "Prefetcher",
    "Weights",
    "available_threads",
    "split",
    "total_size",
]

@final
class BlockOrder:
    def __new__(
        cls,
        sizes: tuple[int, int, int],
        seed: int,
        epoch: int,
        worlds: Sequence[tuple[int, int]],
        rank: int,
    ) -> BlockOrder: ...
    def between(self, start: int, stop: int) -> NDArray[np.int64]: ...
    def groups_between(self, start: int, stop: int) -> list[tuple[int, int]]: ...
    def records_at(self, start: int, stop: int) -> NDArray[np.int64]: ...

@final
class Fetched: ...

@final
class Fetcher:
    def __new__(cls, records: RecordSet, in_blocks: bool) -> Fetcher: ...
    @property
    def lead(self) -> int: ...
    @property
    def is_warm(self) -> bool: ...
    def fetch(self, records: NDArray[np.int64]) -> Fetched: ...

@final
class Order:
    @staticmethod
    def sequential() -> Order: ...
    @staticmethod
    def shuffled(length: int, seed: int, epoch: int) -> Order: ...
    @staticmethod
    def uniform(length: int, seed: int, epoch: int) -> Order: ...
    def between(self, start: int, stop: int) -> NDArray[np.int64]: ...

@final
class Weights:
    def __new__(cls, weights: NDArray[np.float64]) -> Weights: ...
    def order(self, count: int, replace: bool, seed: int, epoch: int) -> Order: ...

@final
class Classes:
    def __new__(cls, labels: NDArray[np.int64]) -> Classes: ...
    def balanced_limit(self) -> int: ...
    def order(self, count: int, replace: bool, seed: int, epoch: int) -> Order: ...

@final
class Pool:
    def __new__(cls, capacity: int) -> Pool: ...

@final
class Prefetcher:
    def __new__(
        cls,
        reader: Reader,
        collate: bool,
        pipeline: Pipeline | None,
        randomness: tuple[int, int],
        threads: int | None,
        depth: int,
        pool: Pool,
        skip: bool = False,
        allocate: Callable[[int], NDArray[np.uint8]] | None = None,
    ) -> Prefetcher: ...
    def submit(
        self, records: NDArray[np.int64], position: int, fetched: Sequence[Fetched] | None
    ) -> bool: ...
    def wait(self, seconds: float) -> bool: ...
    def take(self, count: int) -> tuple[Any, bool]: ...
    def skipped(self) -> list[tuple[int, BaseException]]: ...
    def close(self) -> None: ...

def available_threads() -> int: ...
def total_size(source: RecordSet | ListedSamples) -> int: ...
def split(
    sizes: NDArray[np.int64], strata: NDArray[np.int64], targets: Sequence[int], seed: int
) -> NDArray[np.uint32]: ...
