"""The `Loader` class."""

import dataclasses
import importlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal

from .._arguments import StrPath, flag, integer, one_of, seed_value
from .._dataset.attributes import Unassignable
from .._dataset.base import BaseDataset
from .._dataset.cached import cached, without_cached
from .._native import loader as _native
from .._records import Records
from .._show import batch_sheet
from .._text import quoted
from .cursor import STATE_VERSION, Cursor, check_state
from .iterator import Pass, Work
from .listener import epoch_listeners
from .output import can_pin
from .ranks import share_of_cores
from .reading import BatchMaker
from .recipe import Recipe, checked_transforms, recipe_for
from .schedule import Schedule
from .skipping import SkipLog, SkippedRecord
from .steps import Mark, Step
from .workers import read_alone

#: Each rank of a sampler that shards adds this to the seed of its draws once more. It is large,
#: so that no rank draws what a neighbouring seed does.
_RANK_STRIDE = 0xD1B54A32D192ED03


class Loader(Unassignable):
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
        num_workers: Threads; by default one for each of this process's share of the cores. With 0
            the caller's thread reads.
        prefetch: Batches to read ahead; more are, where that many cannot occupy the threads.
        rank: This process's place among those that share each epoch. "auto" takes it and
            `world_size` from `torch.distributed`, JAX or the launcher, at each pass's first batch.
        world_size: The number of those processes.
        on_error: "skip" leaves out a record that cannot be decoded, and lists it in `problems`.
        pin_memory: With `output="torch"`, copy tensors to page-locked memory.
        output: "numpy", or "torch" for tensors over the same memory.
        prefetch_factor: PyTorch's name for `prefetch`.
        persistent_workers: Accepted for PyTorch's sake; threads take no time to start.

    Example:
        ```python
        train = fastrec.Dataset("records/").to_tuple("image", "label")
        for images, labels in fastrec.Loader(train, batch_size=32, shuffle=True):
            ...
        ```
    """

    __module__ = "fastrec"
    _instead = "make a new Loader with that argument"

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
        rank: int | Literal["auto"] | None = None,
        world_size: int | None = None,
        pin_memory: bool = False,
        output: Literal["numpy", "torch"] = "numpy",
        on_error: Literal["raise", "skip"] = "raise",
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
    ) -> None:
        if not isinstance(dataset, BaseDataset | Records):
            raise TypeError(
                f"dataset must be a fastrec.Dataset or Records, not {type(dataset).__name__}"
            )
        if collate_fn is not None and not callable(collate_fn):
            raise TypeError(f"collate_fn must be a function, not {quoted(collate_fn)}")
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
        if prefetch_factor is not None:
            if prefetch not in (_DEFAULT_PREFETCH, prefetch_factor):
                raise ValueError("prefetch_factor is another name for prefetch; pass only one")
            self._prefetch = integer("prefetch_factor", prefetch_factor, 0, 2**20)
        flag("persistent_workers", persistent_workers)
        skips = one_of("on_error", on_error, ("raise", "skip")) == "skip"
        self._skip_log = SkipLog() if skips else None
        self._output = one_of("output", output, ("numpy", "torch"))
        if output == "torch":
            importlib.import_module("torch")
        self._pin = flag("pin_memory", pin_memory) and can_pin(output)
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
        return Pass(self._begin_pass)

    def __repr__(self) -> str:
        settings = f"batch_size={self._batch_size}, epoch {self.epoch}"
        return f"<fastrec.Loader of {self._dataset!r}, {settings}>"

    def __getstate__(self) -> dict[str, Any]:
        return without_cached(self)

    # Read-only, as changing one would not change the batches.
    dataset = property(lambda self: self._dataset)
    batch_size = property(lambda self: self._batch_size)
    drop_last = property(lambda self: self._drop_last)
    sampler = property(lambda self: self._samplers[0])
    batch_sampler = property(lambda self: self._samplers[1])

    @property
    def problems(self) -> list[SkippedRecord]:
        """The records that `on_error="skip"` has left out, each with `index` and `reason`."""
        return [] if self._skip_log is None else list(self._skip_log.records.values())

    @property
    def epoch(self) -> int:
        """The epoch under way, from 0; once it is exhausted, the next."""
        return self._cursor.epoch

    def set_epoch(self, epoch: int) -> None:
        """Make the next iteration that of `epoch`. A position just restored in it is kept."""
        epoch, schedule = integer("epoch", epoch, 0, 2**63), self._schedule
        self._cursor.set_epoch(epoch, schedule.has_peers, schedule.sampler_epoch(only_callers=True))

    def state_dict(self) -> dict[str, Any]:
        """Where the loader stands after the batches delivered so far: small and JSON-safe."""
        return self._state(self._cursor.is_mid_epoch)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next iteration go on from `state`, with its seed, and reading nothing twice.

        `batch_size`, `world_size` and `num_workers` may differ from those it was saved with.

        Raises:
            ValueError: The state is of another dataset, another order or a newer fastrec.
        """
        check_state(state, self._state(is_mid_epoch=False))
        self._seed = state["seed"]
        start = Mark(state["position"], state["checksum"])
        self._cursor.restore(state["epoch"], start, state.get("sampler_epoch"))
        self._schedule.hold_order()

    def show(self, n: int = 25, path: StrPath | None = None) -> Any:
        """A contact sheet of up to `n` samples of the epoch's first batch. Needs Pillow.

        They are drawn as they come from the transforms and any `map`, with `Normalize` undone. The
        loader stays where it is. The sheet is saved as a PNG where `path` is given.
        """
        if not isinstance(self._dataset, BaseDataset):
            raise TypeError("Records hold no images; give the loader a Dataset of the same files")
        step, skip_log = (
            self._schedule.example_step(self._seed, self.epoch),
            self._skip_log and SkipLog(),
        )
        changes: dict[str, Any] = {"is_batched": True, "collate_fn": list, "as_torch": False}
        maker = dataclasses.replace(self._maker(self.epoch), skip_log=skip_log, **changes)
        samples, step = read_alone(maker, step)
        indices = [at for at in step.indices.tolist() if not skip_log or at not in skip_log.records]
        return batch_sheet(self._dataset, indices, samples, maker.recipe.outputs, n, path)

    def to_keras(self) -> Any:
        """A `keras.utils.PyDataset` of this loader's epochs, for any Keras back end."""
        if not self._is_batched:
            raise ValueError("Keras takes batches; give the loader a batch_size")
        if self._output != "numpy":
            raise ValueError("Keras makes its back end's tensors itself; leave out output")
        from .._adapters.keras import KerasBatches

        self._catch_up()
        return KerasBatches(self, self._recipe.has_views)

    @cached
    def _pool(self) -> _native.Pool:
        # Images and masks each need a buffer for every batch in flight, and two for the caller.
        return _native.Pool(2 * (self._prefetch + 2))

    @property
    def _recipe(self) -> Recipe:
        """Made anew for each pass, since a program may change a transform between epochs."""
        return recipe_for(self._transforms, self._dataset)

    @property
    def _samplers(self) -> tuple[Any, Any]:
        return epoch_listeners(self, self._sampler, self._batch_sampler)

    def _state(self, is_mid_epoch: bool) -> dict[str, Any]:
        dataset, sampler_epoch = self._dataset, self._cursor.sampler_epoch
        return {
            "version": STATE_VERSION,
            "dataset": dataset._id if isinstance(dataset, BaseDataset) else dataset._set.id,
            "records": len(dataset),
            "order": self._schedule.describe(is_mid_epoch),
            "seed": self._seed,
            "epoch": self.epoch,
            **self._cursor.mark._asdict(),
            **({} if sampler_epoch is None else {"sampler_epoch": sampler_epoch}),
        }

    def _begin_pass(self) -> Work:
        cursor, schedule = self._cursor, self._schedule
        schedule.require_rank()
        cursor.end_pass(schedule.has_peers, schedule.sampler_epoch(only_callers=True))
        self._catch_up()
        token = cursor.begin_pass()
        steps = schedule.steps(self._seed, cursor.epoch, cursor.start, self._fills)
        cursor.sampler_epoch = schedule.sampler_epoch()
        return Work(steps, self._maker(cursor.epoch), cursor, token)

    @property
    def _fills(self) -> bool:
        """Whether a batch with nothing left is filled, because ranks wait for each other."""
        schedule = self._schedule
        return self._skip_log is not None and (schedule.has_peers or schedule.shard.world_size > 1)

    def _catch_up(self) -> None:
        """Trainers make loaders anew, and tell only their samplers the epoch."""
        callers = self._schedule.sampler_epoch(only_callers=True)
        self._schedule.notice_callers_epoch(self.epoch)
        self._cursor.catch_up(callers)

    def _all_steps(self, epoch: int) -> list[Step]:
        return list(self._schedule.steps(self._seed, epoch, Mark(), self._skip_log is not None))

    def _batch_at(self, epoch: int, step: Step) -> Any:
        return read_alone(self._maker(epoch), step)[0]

    def _maker(self, epoch: int) -> BatchMaker:
        recipe, as_torch = self._recipe, self._output == "torch"
        seed = (self._seed + self._schedule.shard.rank * _RANK_STRIDE) % 2**64
        return BatchMaker(
            dataset=self._dataset,
            seed_and_epoch=(seed, epoch),
            recipe=recipe,
            is_batched=self._is_batched,
            collate_fn=self._collate_fn,
            as_torch=as_torch,
            gives_tensors=as_torch and any(form.is_tensor for form in recipe.outputs),
            pin=self._pin,
            threads=share_of_cores() if self._threads is None else self._threads,
            prefetch=self._prefetch,
            pool=self._pool,
            skip_log=self._skip_log,
        )


_DEFAULT_PREFETCH = (Loader.__init__.__kwdefaults__ or {})["prefetch"]
