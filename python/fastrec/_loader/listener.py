"""Hearing from Lightning that a new epoch has begun, where the sampler cannot pass that on.

Lightning calls `set_epoch` on `loader.sampler` and on `loader.batch_sampler.sampler`, but never on
the loader. Without that call, a run resumed at an epoch's end would find the next epoch empty.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from ..samplers import Batches
from ..samplers._base import Seeded


class _Listener:
    """The indices of another sampler, with the loader's `set_epoch`."""

    def __init__(self, indices: Sequence[int], loader: Any) -> None:
        self._indices = indices
        self.set_epoch = loader.set_epoch

    def __len__(self) -> int:
        return len(self._indices)

    def __iter__(self) -> Iterator[int]:
        return iter(self._indices)


def _shows_epoch(sampler: Any) -> bool:
    """Whether the loader can tell which epoch has been set on it."""
    is_readable = isinstance(sampler, Seeded) or hasattr(sampler, "epoch")
    return is_readable and hasattr(sampler, "set_epoch")


def epoch_listeners(loader: Any, sampler: Any, batch_sampler: Any) -> tuple[Any, Any]:
    """The loader's `sampler` and `batch_sampler`. If need be, the unused one is as in PyTorch."""
    if any(map(_shows_epoch, (sampler, getattr(batch_sampler, "sampler", None)))):
        return sampler, batch_sampler
    if batch_sampler is not None:
        return _Listener(range(len(loader.dataset)), loader), batch_sampler
    return sampler, Batches(_Listener(sampler, loader), loader.batch_size or 1, loader.drop_last)
