"""The `Loader` class."""

import dataclasses
import functools
import importlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal

from .._arguments import integer, one_of, seed_value
from .._dataset.base import BaseDataset
from .._dataset.cached import cached, without_cached
from .._dataset.mapping import Functions
from .._dataset.selection import bytes_reader
from .._indices import Indices
from .._native import loader as _native
from .._records import Records
from .cursor import STATE_VERSION, Cursor, check_state
from .iterator import Pass, Work
from .output import can_pin, to_torch
from .recipe import Recipe, checked_transforms, recipe_for
from .schedule import Schedule
from .steps import Mark


class Loader:
    """Batches from a dataset, read, decoded and augmented ahead of time by threads.

    The arguments that PyTorch's `DataLoader` has mean the same here. Each iteration is the next
    epoch, and a batch belongs to the caller, who may keep or change it.

    Args:
        dataset: A `Dataset`, or `Records` for lists of bytes.
        batch_size: For each rank. None gives single samples.
        seed: With the epoch, it decides the shuffle and the transforms.
        sampler: One of `fastrec.samplers`, or any iterable of indices.
        batch_sampler: Any iterable of lists of indices.
        collate_fn: Makes a batch of a list of samples. By default images are stacked.
        transform: From torchvision or `fastrec.transforms`; they run before the dataset's `map`.
        num_workers: Threads; by default one for each core. With 0 the caller's thread reads.
        prefetch: Batches to read ahead; more are, where that many cannot occupy the threads.
        rank, world_size: This process's place among those that share each epoch.
        pin_memory: With `output="torch"`, copy tensors to page-locked memory.
        output: "numpy", or "torch" for tensors over the same memory.

    Example:
        train = fastrec.Dataset("records/").to_tuple("image", "label")
        for images, labels in fastrec.Loader(train, batch_size=32, shuffle=True):
            ...
    """

    __module__ = "fastrec"

    def __init__(
        self,
        dataset: BaseDataset | Records,
        batch_size: int | None = 1,
        shuffle: bool | None = False,
        *,
        seed: int = 0,
        drop_last: bool = False,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        collate_fn: Callable[[Any], Any] | None = None,
        transform: Any = (),
        num_workers: int | None = None,
        prefetch: int = 2,
        rank: int | None = None,
        world_size: int | None = None,
        pin_memory: bool = False,
        output: Literal["numpy", "torch"] = "numpy",
    ) -> None:
        if not isinstance(dataset, BaseDataset | Records):
            raise TypeError(
                f"dataset must be a fastrec.Dataset or Records, not {type(dataset).__name__}"
            )
        if collate_fn is not None and not callable(collate_fn):
            raise TypeError(f"collate_fn must be a function, not {collate_fn!r}")
        self._dataset = dataset
        self._batch_size = batch_size if batch_sampler is None else None
        self._is_batched = batch_size is not None
        self._seed = seed_value(seed)
        self._collate_fn = collate_fn
        self._transforms = checked_transforms(transform, dataset, self._is_batched)
        self._threads = (
            None if num_workers is None else integer("num_workers", num_workers, 0, 4096)
        )
        self._prefetch = integer("prefetch", prefetch, 0, 2**20)
        self._output = one_of("output", output, ("numpy", "torch"))
        if output == "torch":
            importlib.import_module("torch")
        self._pin = bool(pin_memory) and can_pin(output)
        self._schedule = Schedule(
            len(dataset), batch_size, shuffle, drop_last, sampler, batch_sampler, (rank, world_size)
        )
        self._sampler = self._schedule.source if batch_sampler is None else None
        self._batch_sampler = batch_sampler
        self._drop_last = drop_last
        self._cursor = Cursor()

    def __len__(self) -> int:
        """The number of batches in a whole epoch, which is the same on every rank."""
        return len(self._schedule)

    def __iter__(self) -> Iterator[Any]:
        token = self._cursor.begin_pass(self._schedule.has_peers)
        randomness = (self._seed, self.epoch)
        work = Work(
            self._schedule.steps(*randomness, self._cursor.start),
            self._dataset._to_records
            if isinstance(self._dataset, BaseDataset)
            else lambda same: same,
            functools.partial(self._start_threads, randomness),
            self._finish,
        )
        return Pass(work, self._cursor, token)

    def __repr__(self) -> str:
        settings = f"batch_size={self._batch_size}, epoch {self.epoch}"
        return f"<fastrec.Loader of {self._dataset!r}, {settings}>"

    def __getstate__(self) -> dict[str, Any]:
        return without_cached(self)

    # Read-only, as changing one would not change the batches.
    dataset = property(lambda self: self._dataset)
    batch_size = property(lambda self: self._batch_size)
    drop_last = property(lambda self: self._drop_last)
    sampler = property(lambda self: self._sampler)
    batch_sampler = property(lambda self: self._batch_sampler)

    @property
    def epoch(self) -> int:
        """The epoch under way, from 0; once it is exhausted, the next."""
        return self._cursor.epoch

    def set_epoch(self, epoch: int) -> None:
        """Make the next iteration that of `epoch`. A position just restored in it is kept."""
        self._cursor.set_epoch(integer("epoch", epoch, 0, 2**63), self._schedule.has_peers)

    def state_dict(self) -> dict[str, Any]:
        """Where the loader stands after the batches delivered so far: small and JSON-safe."""
        dataset = self._dataset
        return {
            "version": STATE_VERSION,
            "dataset": dataset._id if isinstance(dataset, BaseDataset) else dataset._set.id,
            "records": len(dataset),
            "order": self._schedule.describe(),
            "seed": self._seed,
            "epoch": self.epoch,
            **self._cursor.mark._asdict(),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next iteration go on from `state`, with its seed, and reading nothing twice.

        `batch_size`, `world_size` and `num_workers` may differ from those it was saved with.

        Raises:
            ValueError: The state is of another dataset, another order or a newer fastrec.
        """
        check_state(state, self.state_dict())
        self._seed = state["seed"]
        self._cursor.move_to(state["epoch"], Mark(state["position"], state["checksum"]))

    @cached
    def _pool(self) -> _native.Pool:
        # Images and masks each need a buffer for every batch in flight, and two for the caller.
        return _native.Pool(2 * (self._prefetch + 2))

    @property
    def _recipe(self) -> Recipe:
        """Made anew for each pass, since a program may change a transform between epochs."""
        return recipe_for(self._transforms, self._dataset)

    @property
    def _functions(self) -> Functions:
        return Functions() if isinstance(self._dataset, Records) else self._dataset._functions

    @property
    def _engine_collates(self) -> bool:
        return self._is_batched and self._collate_fn is None and not self._functions

    def _start_threads(self, randomness: tuple[int, int]) -> _native.Prefetcher:
        if isinstance(self._dataset, BaseDataset):
            selection = dataclasses.replace(self._dataset._selection, stack_pictures=True)
            reader = selection.reader(self._dataset._records)
        else:
            reader = bytes_reader(self._dataset)
        transforms = self._recipe.json
        collates, depth = self._engine_collates, self._prefetch
        return _native.Prefetcher(
            reader, collates, transforms, randomness, self._threads, depth, self._pool
        )

    def _finish(self, read: Any, records: Indices) -> Any:
        batch = read if self._engine_collates else self._collate(read, records)
        return to_torch(batch, self._pin) if self._output == "torch" else batch

    def _collate(self, samples: list[Any], records: Indices) -> Any:
        if isinstance(self._dataset, BaseDataset) and self._is_batched and self._collate_fn is None:
            selection = dataclasses.replace(self._dataset._selection, stack_pictures=True)
            return self._functions.batch(samples, records, selection)
        samples = self._functions.apply_all(samples, records)
        given = samples if self._is_batched else samples[0]
        try:
            return given if self._collate_fn is None else self._collate_fn(given)
        except StopIteration as error:  # It would end the epoch without a word.
            raise RuntimeError(f"collate_fn stopped at records {records.tolist()}") from error
        except Exception as error:
            error.add_note(f"raised by collate_fn, for records {records.tolist()}")
            raise
