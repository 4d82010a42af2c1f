"""The `Loader` class."""

import dataclasses
import importlib
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from .._arguments import StrPath, flag, integer, one_of, seed_value
from .._dataset.attributes import Unassignable
from .._dataset.base import BaseDataset
from .._dataset.cached import cached, without_cached
from .._dataset.fitting import check_recipe, recipe_for
from .._native import loader as _native
from .._recipe import Recipe
from .._records import Records
from .._show import batch_sheet
from .._tensors import no_bfloat16
from .._text import quoted
from ..samplers import BlockShuffled
from ..transforms import _checks as check
from ..transforms._structure import to_keep
from .ahead import fetching_ahead
from .cursor import STATE_VERSION, Cursor, check_state, entries_of, mark_in
from .device import PageLocked, checked_device, should_pin
from .iterator import Pass, Work
from .listener import epoch_listeners
from .parts import Concatenation, resolved
from .ranks import share_of_cores
from .reading import BatchMaker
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
        dataset: A `Dataset` or an `ImageFolder`, PyTorch's `Subset` or `ConcatDataset` of those, or
            `Records` for lists of bytes.
        batch_size: For each rank. None gives single samples.
        seed: With the epoch, it decides the shuffle and the transforms.
        sampler: One of `fastrec.samplers`, or any iterable of indices.
        batch_sampler: Any iterable of lists of indices.
        collate_fn: Makes a batch of a list of samples. By default images are stacked.
        transform: Any transforms or callables. They run after the dataset's own, before its `map`.
        num_workers: Threads; by default one for each of this process's share of the cores. With 0
            the caller's thread reads.
        prefetch: Batches to read ahead; more are, where that many cannot occupy the threads.
        rank: This process's place among those that share each epoch. "auto" takes it and
            `world_size` from `torch.distributed`, JAX or the launcher, at each pass's first batch.
        world_size: The number of those processes.
        on_error: "skip" leaves out a record that cannot be decoded, and lists it in `problems`.
        pin_memory: With `output="torch"`, give tensors in page-locked memory.
        device: A `torch.device` or its name. Each batch's tensors are moved there, from page-locked
            memory and without waiting for the copy. It implies `output="torch"`.
        channels_last: Give images as (N, C, H, W) tensors in `torch.channels_last` memory format.
            It implies `output="torch"`.
        output: "numpy", or "torch" for tensors over the same memory. By default it is "torch" only
            where the dataset has a `transform` of its own, and the images end as tensors.
        prefetch_factor: PyTorch's name for `prefetch`.
        persistent_workers: Accepted for PyTorch's sake; threads take no time to start.
        generator: A `torch.Generator`, whose initial seed is the `seed`.
        timeout: Seconds after which waiting for a batch is a `RuntimeError`; 0 waits for ever.
        worker_init_fn: Accepted for PyTorch's sake. It is not called: there are no processes.
        multiprocessing_context: Likewise without effect.
        pin_memory_device: Likewise without effect.
        in_order: Likewise without effect; batches always come in order.

    Example:
        ```python
        train = fastrec.Dataset("records/").to_tuple("image", "label")
        for images, labels in fastrec.Loader(train, batch_size=32, shuffle=True):
            ...
        ```
    """

    __module__ = "fastrec"
    _instead = "make a new Loader with that argument"
    # These have no effect, so they can be set, as Lightning does with the first.
    worker_init_fn: Any = None
    multiprocessing_context: Any = None
    pin_memory_device = ""
    persistent_workers, in_order = False, True

    def __init__(
        self,
        dataset: Any,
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
        device: Any = None,
        channels_last: bool = False,
        output: Literal["numpy", "torch"] | None = None,
        on_error: Literal["raise", "skip"] = "raise",
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        generator: Any = None,
        timeout: float = 0,
        worker_init_fn: Callable[[int], Any] | None = None,
        multiprocessing_context: Any = None,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        self._given, self._dataset = dataset, resolved(dataset)
        if collate_fn is not None and not callable(collate_fn):
            raise TypeError(f"collate_fn must be a function, not {quoted(collate_fn)}")
        self._batch_size = batch_size if batch_sampler is None else None
        self._is_batched = batch_size is not None
        self._seed, self._generator = _seed_of(seed, generator), generator
        self._timeout = check.number("timeout", timeout)
        self._collate_fn = collate_fn
        self._transforms = to_keep(transform)
        recipes = [check_recipe(part, self._transforms) for part in self._parts]
        for recipe in recipes:
            if recipe.padding and (collate_fn is not None or not self._is_batched):
                raise ValueError(
                    "PadToLargest makes the batch; give a batch_size and no collate_fn"
                )
            if recipe.mixes and not self._is_batched:
                raise ValueError(
                    "MixUp and CutMix mix the images of a batch, so they need a batch_size"
                )
        self._threads = (
            None if num_workers is None else integer("num_workers", num_workers, 0, 4096)
        )
        self._prefetch = integer("prefetch", prefetch, 0, 2**20)
        if prefetch_factor is not None:
            if prefetch not in (_DEFAULT_PREFETCH, prefetch_factor):
                raise ValueError("prefetch_factor is another name for prefetch; pass only one")
            self._prefetch = integer("prefetch_factor", prefetch_factor, 0, 2**20)
        self.persistent_workers = flag("persistent_workers", persistent_workers)
        self.worker_init_fn, self.multiprocessing_context = worker_init_fn, multiprocessing_context
        self.pin_memory_device, self.in_order = pin_memory_device, flag("in_order", in_order)
        skips = one_of("on_error", on_error, ("raise", "skip")) == "skip"
        self._skip_log = SkipLog() if skips else None
        self._output = output if output is None else one_of("output", output, ("numpy", "torch"))
        self._channels_last = flag("channels_last", channels_last)
        if device is not None or self._channels_last:
            if output == "numpy":
                raise ValueError('device and channels_last are for tensors, not for output="numpy"')
            self._output = "torch"
        if self._output == "torch":
            importlib.import_module("torch")
        self._device = None if device is None else checked_device(device)
        self._check_images(recipes)
        self._pin_memory = flag("pin_memory", pin_memory)
        self._pin = should_pin(self._pin_memory, self._device, self._may_give_tensors)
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
    dataset = property(lambda self: self._given)
    batch_size = property(lambda self: self._batch_size)
    drop_last = property(lambda self: self._drop_last)
    sampler = property(lambda self: self._samplers[0])
    batch_sampler = property(lambda self: self._samplers[1])
    collate_fn = property(lambda self: self._collate_fn)
    num_workers = property(
        lambda self: share_of_cores() if self._threads is None else self._threads
    )
    prefetch_factor = property(lambda self: self._prefetch)
    pin_memory = property(lambda self: self._pin_memory)
    device = property(lambda self: self._device)
    channels_last = property(lambda self: self._channels_last)
    generator = property(lambda self: self._generator)
    timeout = property(lambda self: self._timeout)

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
        self._cursor.restore(state["epoch"], mark_in(state), state.get("sampler_epoch"))
        self._schedule.hold_order()

    def show(self, n: int = 25, path: StrPath | None = None) -> Any:
        """A contact sheet of up to `n` samples of the epoch's first batch. Needs Pillow.

        They are drawn as they come from the transforms and any `map`, with `Normalize` undone. The
        loader stays where it is. The sheet is saved as a PNG where `path` is given.
        """
        self._resolve()
        if isinstance(self._dataset, Concatenation):
            raise TypeError("show takes one dataset; make a loader of one of the ConcatDataset's")
        if not isinstance(self._dataset, BaseDataset):
            raise TypeError("Records hold no images; give the loader a Dataset of the same files")
        step, skip_log = (
            self._schedule.example_step(self._seed, self.epoch),
            self._skip_log and SkipLog(),
        )
        changes: dict[str, Any] = {"is_batched": True, "collate_fn": list}
        changes |= {"page_locked": None, "device": None}
        maker = dataclasses.replace(self._maker(self.epoch), skip_log=skip_log, **changes)
        samples, step = read_alone(maker, step)
        indices = [at for at in step.indices.tolist() if not skip_log or at not in skip_log.records]
        return batch_sheet(self._dataset, indices, samples, maker.recipe.outputs, n, path)

    def to_keras(self) -> Any:
        """A `keras.utils.PyDataset` of this loader's epochs, for any Keras back end."""
        if not self._is_batched:
            raise ValueError("Keras takes batches; give the loader a batch_size")
        if self._output == "torch":
            raise ValueError(
                "Keras makes its back end's tensors itself; leave out output, device and "
                "channels_last"
            )
        from .._adapters.keras import KerasBatches

        self._output = "numpy"
        self._catch_up()
        return KerasBatches(self, self._recipe.has_views)

    @cached
    def _pool(self) -> _native.Pool:
        # Images and masks each need a buffer for every batch in flight, and two for the caller.
        return _native.Pool(2 * (self._prefetch + 2))

    @property
    def _recipe(self) -> Recipe:
        return recipe_for(self._parts[0], self._transforms)

    @property
    def _parts(self) -> Sequence[BaseDataset | Records]:
        dataset = self._dataset
        return dataset.parts if isinstance(dataset, Concatenation) else [dataset]

    @property
    def _may_give_tensors(self) -> bool:
        has_own = any(getattr(part, "_transform", None) is not None for part in self._parts)
        return self._output == "torch" or (not self._output and has_own and "torch" in sys.modules)

    def _check_images(self, recipes: list[Recipe]) -> None:
        forms = [form for recipe in recipes if not recipe.goes_on for form in recipe.outputs]
        if any(form.dtype == "bfloat16" for form in forms) and not self._may_give_tensors:
            raise no_bfloat16()
        has_images = (isinstance(it, BaseDataset) and it._selection.images() for it in self._parts)
        if self._channels_last and not all(has_images):
            raise ValueError("channels_last is for images, and these samples have none")

    def _resolve(self) -> None:
        """A program may have changed a `Subset`, or the transform of the dataset in it."""
        dataset = resolved(self._given)
        if len(dataset) != len(self._dataset):
            raise ValueError("the dataset's length has changed; make a new Loader of it")
        self._dataset = dataset

    @property
    def _samplers(self) -> tuple[Any, Any]:
        return epoch_listeners(self, self._sampler, self._batch_sampler)

    def _state(self, is_mid_epoch: bool) -> dict[str, Any]:
        dataset, sampler_epoch = self._dataset, self._cursor.sampler_epoch
        return {
            "version": STATE_VERSION,
            "dataset": dataset._set.id if isinstance(dataset, Records) else dataset._id,
            "records": len(dataset),
            "order": self._schedule.describe(is_mid_epoch),
            "seed": self._seed,
            "epoch": self.epoch,
            **entries_of(self._cursor.mark),
            **({} if sampler_epoch is None else {"sampler_epoch": sampler_epoch}),
        }

    def _begin_pass(self) -> Work:
        cursor, schedule = self._cursor, self._schedule
        schedule.require_rank()
        self._resolve()
        cursor.end_pass(schedule.has_peers, schedule.sampler_epoch(only_callers=True))
        self._catch_up()
        token = cursor.begin_pass()
        steps = schedule.steps(self._seed, cursor.epoch, cursor.start, self._fills)
        cursor.sampler_epoch = schedule.sampler_epoch()
        maker = self._maker(cursor.epoch)
        steps = fetching_ahead(steps, maker, isinstance(schedule.source, BlockShuffled))
        return Work(steps, maker, cursor, token)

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
        whole = self._dataset if isinstance(self._dataset, Concatenation) else None
        # They are read anew for each pass, since a program may change them between epochs.
        recipes = tuple(
            recipe_for(it, self._transforms, whole is not None, self._channels_last)
            for it in self._parts
        )
        if any(recipe.mixing != recipes[0].mixing for recipe in recipes):
            raise ValueError("MixUp and CutMix must be alike for all of a ConcatDataset's datasets")
        as_torch: bool | None = self._may_give_tensors
        if as_torch and not self._output:
            is_known = not (whole or recipes[0].goes_on)
            as_torch = any(form.is_tensor for form in recipes[0].outputs) if is_known else None
        seed = (self._seed + self._schedule.shard.rank * _RANK_STRIDE) % 2**64
        return BatchMaker(
            dataset=self._parts[0],
            whole=whole,
            seed_and_epoch=(seed, epoch),
            recipe=recipes[0],
            recipes=recipes,
            is_batched=self._is_batched,
            collate_fn=self._collate_fn,
            as_torch=as_torch,
            gives_tensors=self._may_give_tensors,
            page_locked=PageLocked(self._device) if self._pin else None,
            device=self._device,
            threads=self.num_workers,
            timeout=self._timeout or math.inf,
            prefetch=self._prefetch,
            pool=self._pool,
            skip_log=self._skip_log,
        )


def _seed_of(seed: int, generator: Any) -> int:
    if generator is None:
        return seed_value(seed)
    if not hasattr(generator, "initial_seed"):
        raise TypeError(f"generator must be a torch.Generator, not {quoted(generator)}")
    if seed not in (0, generator.initial_seed()):
        raise ValueError("generator sets the seed; pass only one of the two")
    return seed_value(generator.initial_seed())


_DEFAULT_PREFETCH = (Loader.__init__.__kwdefaults__ or {})["prefetch"]
