"""A dataset's own `transform` and `target_transform`, as indexing runs them."""

import dataclasses
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .._text import quoted
from ..transforms._structure import to_keep
from .base import BaseDataset
from .cached import cached
from .finishing import Finisher
from .fitting import check_recipe, recipe_for
from .mapping import Origins
from .sampling import seed_or_entropy


class TransformedDataset(BaseDataset):
    @property
    def transform(self) -> Any:
        """What each image goes through before any `map`, with its masks and boxes. It can be set.

        It is any transform or callable, or a list of them. Indexing seeds its draws from PyTorch's
        generator if that is imported, and a `Loader` from its own seed.
        """
        return self._transform

    @transform.setter
    def transform(self, transform: Any) -> None:
        self._set_checked(_transform=to_keep(transform))

    @property
    def target_transform(self) -> Any:
        """A function of each `label`, or else of a pair's second item. It can be set."""
        return self._target_transform

    @target_transform.setter
    def target_transform(self, function: Callable[[Any], Any] | None) -> None:
        if function is not None and not callable(function):
            raise TypeError(f"target_transform must be a function, not {quoted(function)}")
        self._set_checked(_target_transform=function)

    def _set_checked(self, **changes: Any) -> None:
        check_recipe(self._view(**changes))
        vars(self).update(changes)
        vars(self).pop("_latest_finisher", None)

    @cached
    def _latest_finisher(self) -> Finisher:
        recipe = recipe_for(self)
        if recipe.mixes:
            raise ValueError("MixUp and CutMix mix the images of a batch, so they need a Loader")
        if recipe.padding:
            raise ValueError("PadToLargest pads the images of a batch, so it needs a Loader")
        return Finisher(self, recipe, gives_tensors=True, gives_pillow=self._gives_pillow)

    @property
    def _finisher(self) -> Finisher:
        """Reading a recipe takes as long as an image does, so it is kept until it changes."""
        if self._latest_finisher.recipe.watch.has_changed:
            vars(self).pop("_latest_finisher", None)
        return self._latest_finisher

    def _read(self, origins: Origins) -> list[Any]:
        if not self._is_transformed:
            return super()._read(origins)
        finisher, records = self._finisher, origins.records
        seed = 0 if finisher.recipe.is_empty else _next_seed()
        read = self._reader.samples(records, self._threads(), finisher.recipe.pipeline, seed)
        drawn = origins._replace(seed_and_epoch=(seed, 0), positions=np.arange(len(records)))
        return finisher.samples(read, drawn)

    def _collator(self, samples: list[Any]) -> Any:
        if not self._is_transformed:
            return super()._collator(samples)
        finisher, selection = self._finisher, self._selection
        is_fixed = finisher.recipe.fixes_size(selection.fixed_size) or finisher.recipe.goes_on
        return finisher.collator(samples, dataclasses.replace(selection, fixed_size=is_fixed), {})


def _next_seed() -> int:
    """PyTorch seeds its generator for each worker and each epoch, and trainers restore it."""
    torch = sys.modules.get("torch")
    if torch is None:
        return seed_or_entropy(None)
    return int(torch.empty((), dtype=torch.int64, device="cpu").random_())
