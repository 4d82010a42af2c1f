"""Passing samples through the caller's functions."""

import dataclasses
import itertools
import struct
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._errors import MismatchError
from .._indices import Indices

INDEX = "index"


class Origin(NamedTuple):
    """Where one sample comes from."""

    #: Its number in the files.
    record: int
    #: Its position in the dataset on which `with_index` was called.
    number: int
    #: A loader's seed and epoch, and the sample's position in that epoch.
    draw: tuple[int, int, int] | None = None


class Origins(NamedTuple):
    """The fields of `Origin` for several samples."""

    records: Indices
    numbers: Indices
    seed_and_epoch: tuple[int, int] | None = None
    positions: Indices | None = None

    @staticmethod
    def joined(parts: list["Origins"]) -> "Origins":
        """The parts are of one pass over a loader."""
        *arrays, draws, positions = zip(*parts, strict=True)
        records, numbers = map(np.concatenate, arrays)
        return Origins(records, numbers, draws[0], np.concatenate(positions))

    def each(self) -> Iterable[Origin]:
        draws: Iterable[Any] = itertools.repeat(None)
        if self.seed_and_epoch is not None and self.positions is not None:
            draws = [(*self.seed_and_epoch, position) for position in self.positions.tolist()]
        return map(Origin, self.records.tolist(), self.numbers.tolist(), draws)


@dataclasses.dataclass(frozen=True)
class Mapped:
    """A function that was given to `map`, with its options."""

    function: Callable[..., Any]
    parallel: bool
    #: Tells its generators from those of the chain's other functions. None if it takes none.
    stream: int | None

    def __call__(self, sample: Any, origin: Origin) -> Any:
        if self.stream is None:
            return self.function(sample)
        # Outside a loader there is no epoch, and a fixed seed would repeat every augmentation.
        if origin.draw is None:
            return self.function(sample, np.random.default_rng())
        seed = np.frombuffer(struct.pack("<4Q", *origin.draw, self.stream), "<u4")
        return self.function(sample, np.random.default_rng(seed))


@dataclasses.dataclass(frozen=True)
class Pick:
    """Does the work of `to_tuple` on what a mapped function returns."""

    names: tuple[str, ...]

    def __call__(self, sample: Mapping[str, Any]) -> tuple[Any, ...]:
        return tuple(sample[name] for name in self.names)


@dataclasses.dataclass(frozen=True)
class AddIndex:
    """Does the work of `with_index`, on a sample or on a whole batch."""

    #: The places of the index in a tuple, in rising order. None puts it last.
    places: tuple[int, ...] | None = None

    def add(self, sample: Any, index: Any) -> Any:
        if isinstance(sample, Mapping):
            if INDEX in sample:
                raise hidden_index()
            return {**sample, INDEX: index}
        items = list(sample) if isinstance(sample, tuple | list) else [sample]
        for place in (len(items),) if self.places is None else self.places:
            items.insert(place, index)
        return tuple(items)


def hidden_index() -> MismatchError:
    return MismatchError(
        'with_index would hide the "index" that the samples have already; to read a stored '
        'feature under another name, declare it with key="index"'
    )


@dataclasses.dataclass(frozen=True)
class Functions:
    """What a view does to each sample that it reads. It is true if there is a `chain`."""

    chain: tuple[Any, ...] = ()
    #: Comes before the chain. On its own it needs no loop over a batch's samples.
    index: AddIndex | None = None

    def __bool__(self) -> bool:
        return bool(self.chain)

    @property
    def has_index(self) -> bool:
        return any(isinstance(link, AddIndex) for link in (self.index, *self.chain))

    @property
    def has_parallel(self) -> bool:
        return any(isinstance(link, Mapped) and link.parallel for link in self.chain)

    def then(self, link: Mapped | Pick | AddIndex) -> "Functions":
        return Functions((*self.chain, link), self.index)

    def split(self, parallel: bool) -> tuple["Functions", "Functions"]:
        """The first functions, as long as they are `parallel` or are not, and all after them."""

        def fits(link: Any) -> bool:
            is_parallel = isinstance(link, Mapped) and link.parallel
            return isinstance(link, Pick | AddIndex) or is_parallel == parallel

        first = tuple(itertools.takewhile(fits, self.chain))
        return Functions(first, self.index), Functions(self.chain[len(first) :])

    def apply(self, sample: Any, origin: Origin) -> Any:
        if self.index is not None:
            sample = self.index.add(sample, origin.number)
        try:
            for link in self.chain:
                if isinstance(link, AddIndex):
                    sample = link.add(sample, origin.number)
                else:
                    sample = link(sample, origin) if isinstance(link, Mapped) else link(sample)
        except StopIteration as error:  # It would end the caller's loop without a word.
            raise RuntimeError(f"the mapped function stopped at record {origin.record}") from error
        except Exception as error:
            error.add_note(f"raised by the function given to map, for record {origin.record}")
            raise
        return sample

    def apply_all(self, samples: list[Any], origins: Origins) -> list[Any]:
        if not self.chain and self.index is None:
            return samples
        return list(map(self.apply, samples, origins.each()))

    def add_index_to_batch(self, batch: Any, origins: Origins) -> Any:
        return batch if self.index is None else self.index.add(batch, origins.numbers.copy())
