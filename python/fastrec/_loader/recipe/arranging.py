"""Sorting steps into those that views share, each view's own, and the whole batch's."""

import dataclasses
import json
import pickle
from collections.abc import Callable, Iterator
from typing import Any

from ...transforms import Views
from ...transforms._output import Form
from ...transforms._steps import Spec, behavior_of, leaves
from ...transforms._structure import check_extent
from . import erasing
from .reading import flattened, read

#: What the engine can make of a mask, beside the type that it is stored in.
MASK_DTYPES = ("int64", "float32")


@dataclasses.dataclass
class _View:
    steps: list[Spec]
    output: Form
    #: The erasing that acts on the output's own values.
    after: list[Spec] = dataclasses.field(default_factory=list)

    def spec(self) -> Spec:
        names = ("channels_first", "dtype", "divisor", "mean", "std")
        output = {name: getattr(self.output, name) for name in names}
        mask_dtype = self.output.mask_dtype
        output["mask_dtype"] = mask_dtype if mask_dtype in MASK_DTYPES else None
        return {"steps": self.steps, "output": output, "after": self.after}


class Recipe:
    """What `transforms` do, with the settings that they have now.

    Args:
        classes: How many the dataset has, for a `MixUp` or `CutMix` that does not say.
        label: The feature that those two mix.
    """

    def __init__(self, transforms: tuple[Any, ...], classes: int, label: str = "label") -> None:
        #: A message for each setting that torchvision itself would pass over.
        self.doubts: list[str] = []
        #: Whether `image` is a list of batches, one for each view.
        self.has_views = False
        self._shared: list[Spec] = []
        self._views = [_View([], Form())]
        self._batch: list[Spec] = []
        self._lacks_mask_fill = False
        check_extent(transforms)
        given = flattened(transforms)
        self.is_empty = not given
        for transform in given:
            self._add(transform)
        self._settle_erasing()
        self._mixing = self._settle_mixing(classes, label)
        if not self.has_views:
            self._shared, self._views[0].steps = self._views[0].steps, []

    @property
    def json(self) -> str:
        """What the engine takes."""
        views = [view.spec() for view in self._views]
        recipe = {"steps": self._shared, "views": views, "batch": self._mixing}
        flags = {"listed": self.has_views, "lacks_mask_fill": self._lacks_mask_fill}
        return json.dumps(None if self.is_empty else recipe | flags)

    @property
    def outputs(self) -> list[Form]:
        """The form of each view's images."""
        return [view.output for view in self._views]

    @property
    def mixes(self) -> bool:
        """Whether it has a `MixUp` or a `CutMix`."""
        return bool(self._batch)

    @property
    def needing_boxes(self) -> str | None:
        """The name of a transform that needs samples with boxes, if it has one."""
        return next((it["kind"] for it in self._leaves() if behavior_of(it).needs_boxes), None)

    def settle_mask_fill(self, find: Callable[[], int | None]) -> None:
        """Gives masks a fill wherever none is set. `find` is called only if it could be used."""
        unset = [it for it in self._leaves() if "fill" in it and not it["fill"]["has_mask"]]
        value = find() if behavior_of(*unset).uses_fill else 0
        self._lacks_mask_fill = value is None
        for step in unset:
            step["fill"]["mask"] = value or 0

    def fixes_size(self, is_stored_fixed: bool) -> bool:
        """Whether each view's images surely have one size, given whether the stored ones have."""
        sizes = {behavior_of(*self._shared, *view.steps).size for view in self._views}
        return "random" not in sizes and (is_stored_fixed or sizes == {"fixed"})

    def _leaves(self) -> Iterator[Spec]:
        return leaves(self._shared + [step for view in self._views for step in view.steps])

    def _add(self, transform: Any) -> None:
        if isinstance(transform, Views) and not self.has_views:
            (before,) = self._views
            self.has_views, self._shared = True, before.steps
            # A recipe is read anew for each epoch, and often lists one view many times.
            pickled: dict[int, bytes] = {}
            for own in transform.views:
                if id(own) not in pickled:
                    self._extend(view := _View([], before.output), own)
                    pickled[id(own)] = pickle.dumps(view)
            self._views = [pickle.loads(pickled[id(own)]) for own in transform.views]
        else:
            for view in self._views:
                self._extend(view, transform)

    def _extend(self, view: _View, transform: Any) -> None:
        steps, view.output = read([transform], view.output, self.doubts)
        for step in steps:
            mixing = behavior_of(step).mixes
            others = [it["kind"] for it in leaves([step]) if not (mixing and behavior_of(it).mixes)]
            if others and (mixing or self._batch) and not self.has_views:
                raise ValueError(
                    f"MixUp and CutMix act on the finished batch, so {min(others)} must come "
                    "before them, and outside any RandomApply or RandomChoice that holds them"
                )
            if mixing or others:
                (self._batch if mixing else view.steps).append(step)

    def _settle_erasing(self) -> None:
        erasing.paint_in_levels(self._shared)
        for view in self._views:
            while view.steps and erasing.erases_floats(view.steps[-1]):
                view.after.insert(0, view.steps.pop())
            erasing.paint_in_levels(view.steps)
            erasing.paint_in_output(view.after, view.output)

    def _settle_mixing(self, classes: int, label: str) -> Spec | None:
        if not self._batch:
            return None
        if self.has_views:
            raise ValueError("MixUp and CutMix cannot be used with Views")
        counts = {step.pop("num_classes") for step in leaves(self._batch)} - {None}
        if len(counts) > 1:
            raise ValueError(f"MixUp and CutMix must agree on num_classes, not {sorted(counts)}")
        if not counts and not classes:
            raise ValueError("MixUp and CutMix need num_classes: the dataset names no classes")
        return {"steps": self._batch, "label": label, "num_classes": max(counts, default=classes)}
