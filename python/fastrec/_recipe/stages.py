"""A recipe as native stages with Python steps between them.

A stage runs on uint8 levels, converts once as it writes its output, and then erases. What a Python
step returns is only known when it has run, so the steps after it are read for each form that it
turns out to have.
"""

import copy
import dataclasses
import json
import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._dataset.collating import map_leaves
from .._native import batch as native
from ..transforms._base import is_ours
from ..transforms._output import Form
from ..transforms._scene import Scene, sides_of
from ..transforms._steps import Spec, behavior_of, leaves
from ..transforms._structure import RandomApply, RandomChoice, Views
from . import erasing
from .python_steps import PythonStep
from .reading import Random, Reader, Run, branches_of
from .wrappers import Branches, in_shape

#: What the engine can make of a mask, beside the type that it is stored in.
MASK_DTYPES = ("int64", "float32")


class Stage:
    """The native steps at the start of `transforms`, in one view or several, and what follows."""

    def __init__(
        self,
        transforms: Sequence[Any],
        form: Form,
        has_levels: bool,
        is_first: bool,
        reader: Reader,
    ) -> None:
        self._form, self._reader = form, reader
        run = reader.run(transforms, form, has_levels, is_first)
        #: Where each view goes, if the engine gives a list of them.
        self.shape: Any = None
        #: What takes all the views together.
        self.last: Rest | None = None
        if not isinstance(run.stop, Views | Branches):
            self.shared, self.views = Run(form), [_View(run, has_levels, reader)]
            return
        if isinstance(run.stop, Views):
            branches, count = [[it] for it in run.stop.views], len(run.rest)
            self.shape = list(range(len(branches)))
        else:
            # A library's step gets a wrapper's result whole. Ours are added to each view.
            count = next((at for at, it in enumerate(run.rest) if not is_ours(it)), len(run.rest))
            branches, self.shape = run.stop.views, run.stop.shape
        erasing.paint_in_levels(run.steps)
        # A recipe often lists one view many times.
        made: dict[tuple[int, ...], _View] = {}
        for steps in branches:
            if (key := tuple(map(id, steps))) not in made:
                own = reader.run([*steps, *run.rest[:count]], run.form, has_levels, is_first)
                made[key] = _View(own, has_levels, reader)
        self.shared, self.views = run, [made[tuple(map(id, steps))] for steps in branches]
        if run.rest[count:]:
            if reader.images.annotations():
                raise ValueError("beside masks or boxes, no Python step can follow several views")
            self.last = Rest(run.rest[count:], self.views[0].run.form, reader, has_levels=False)

    @property
    def goes_on(self) -> bool:
        """Whether anything is left to Python."""
        return self.last is not None or any(view.goes_on for view in self.views)

    def leaves(self) -> Iterator[Spec]:
        return leaves(self.shared.steps + [it for view in self.views for it in view.run.steps])

    def pipeline(self, mixing: Spec | None = None, channels_last: bool = False) -> native.Pipeline:
        """What the engine takes. `channels_last` is the memory format, which changes no shape."""
        images = self._reader.images
        if behavior_of(*self.leaves()).mixes:
            raise ValueError("MixUp and CutMix act on the batch, so no wrapper can hold them")
        # Masks get a fill wherever none is set.
        unset = [it for it in self.leaves() if "fill" in it and not it["fill"]["has_mask"]]
        mask_fill = images.mask_fill() if behavior_of(*unset).uses_fill else 0
        for step in unset:
            step["fill"]["mask"] = mask_fill or 0
        for step in self.leaves():
            step |= {"exact": True} if images.exact and "exact" in step else {}
        shared, views = self.shared.steps, [view.spec() for view in self.views]
        for view, spec in zip(self.views, views, strict=True):
            spec["output"]["box_format"] = None if self.goes_on else view.run.form.box_format
            spec["output"]["channels_last"] = channels_last
        if self.shape is None:
            shared, views[0]["steps"] = views[0]["steps"], []
        recipe = {"steps": shared, "views": views, "batch": mixing, "goes_on": self.goes_on}
        flags = {"listed": self.shape is not None, "lacks_mask_fill": mask_fill is None}
        return native.Pipeline(json.dumps(recipe | flags))

    def end_with_channels_first(self) -> bool:
        """Returns whether that changes any view."""
        runs = [view.run for view in self.views if not view.run.form.channels_first]
        for run in runs:
            run.form = dataclasses.replace(run.form, channels_first=True)
        return bool(runs)

    def changes_images(self) -> bool:
        is_converted = any(it.run.form != self._form or it.after for it in self.views)
        return is_converted or any(self.leaves())

    def finish(self, scenes: list[Scene], rng: random.Random) -> Any:
        """Takes each view from the engine to the end. Gives a scene, or scenes in their shape."""
        done = [view.finish(scene, rng) for view, scene in zip(self.views, scenes, strict=True)]
        result = done[0] if self.shape is None else in_shape(self.shape, done)
        return result if self.last is None else self.last.apply(_as_one(result), rng)

    def forms(self) -> Any:
        """The form of each result in their shape, if Python steps give back what they get."""
        forms = [it.rest.guess.forms() if it.rest else it.run.form for it in self.views]
        return forms[0] if self.shape is None else in_shape(self.shape, forms)

    def lines(self) -> Iterator[str]:
        yield from (f"{name}: native" for name in self.shared.names)
        for number, view in enumerate(self.views):
            start = "" if self.shape is None else f"view {number}, "
            yield from (start + line for line in view.lines())
        yield from self.last.guess.lines() if self.last else ()


class _View:
    def __init__(self, run: Run, has_levels: bool, reader: Reader) -> None:
        self.run = run
        #: These act on the output, in its units.
        self.after: list[Spec] = []
        while run.steps and erasing.erases_floats(run.steps[-1]):
            self.after.insert(0, run.steps.pop())
        erasing.paint_in_levels(run.steps)
        erasing.paint_in_output(self.after, run.form)
        stop, rest = run.stop, run.rest
        self._step: PythonStep | _Chance | None = None
        if isinstance(stop, Views | Branches):
            rest = [stop, *rest]
        elif isinstance(stop, PythonStep):
            self._step = stop
        elif stop is not None:
            self._step = _Chance(stop, run.form, has_levels, reader)
        self.rest = Rest(rest, run.form, reader, has_levels) if rest else None
        self.goes_on = bool(self._step or self.rest)

    def spec(self) -> Spec:
        form = self.run.form
        names = ("channels_first", "dtype", "mean", "std")
        output = {name: getattr(form, name) for name in names}
        output |= {"divisors": form.divisors(), "are_own": form.normalized_by == "fastrec"}
        output["mask_dtype"] = form.mask_dtype if form.mask_dtype in MASK_DTYPES else None
        return {"steps": self.run.steps, "output": output, "after": self.after}

    def finish(self, scene: Scene, rng: random.Random) -> Any:
        scene = scene if self._step is None else self._step.apply(scene, rng)
        return scene if self.rest is None else self.rest.apply(scene, rng)

    def lines(self) -> Iterator[str]:
        yield from (f"{name}: native" for name in self.run.names)
        if isinstance(self._step, PythonStep):
            yield f"{self._step.name}: Python, since {self._step.reason}"
        elif self._step is not None:
            yield from (line for it in self._step.branches for line in it.guess.lines())
        yield from self.rest.guess.lines() if self.rest else ()


class Rest:
    """The transforms after a Python step, which was given images in the form `before`."""

    def __init__(
        self, transforms: list[Any], before: Form, reader: Reader, has_levels: bool
    ) -> None:
        self._transforms, self._before, self._reader = transforms, before, reader
        self._stages: dict[Form | None, tuple[Stage, native.Pipeline | None]] = {}
        #: The stage that runs if that step gives back what it gets.
        self.guess = self._stage(before if has_levels and before.dtype == "uint8" else None)[0]

    def apply(self, scene: Scene, rng: random.Random) -> Any:
        form = scene.form_of_levels()
        stage, pipeline = self._stages.get(form) or self._stage(form)
        if form is None or pipeline is None:
            return stage.finish([scene] * len(stage.views), rng)
        masks = [np.ascontiguousarray(mask, np.uint16) for mask in scene.planes()]
        boxes = [] if scene.boxes is None else scene.boxes.tolist()
        is_bgr = self._reader.images.color == "bgr"
        points, seed = scene.points.tolist(), rng.getrandbits(64)
        made = pipeline.apply(scene.levels(form), is_bgr, masks, boxes, points, seed)
        pairs = zip(stage.views, made, strict=True)
        return stage.finish([_moved(scene, view.run.form, *it) for view, it in pairs], rng)

    def _stage(self, form: Form | None) -> tuple[Stage, native.Pipeline | None]:
        stage = Stage(self._transforms, form or self._before, bool(form), False, self._reader)
        self._stages[form] = stage, stage.pipeline() if stage.changes_images() else None
        return self._stages[form]


class _Chance:
    """A random container whose branches are not all native."""

    def __init__(self, container: Random, form: Form, has_levels: bool, reader: Reader) -> None:
        self._container = copy.copy(container)
        self.branches = [Rest(it, form, reader, has_levels) for it in branches_of(container)]

    def apply(self, scene: Scene, rng: random.Random) -> Scene:
        container = self._container
        if isinstance(container, RandomApply):
            chosen = self.branches if rng.random() < container.p else []
        elif isinstance(container, RandomChoice):
            chosen = rng.choices(self.branches, container.p)
        else:
            chosen = sorted(self.branches, key=lambda _: rng.random())
        for branch in chosen:
            scene = _as_one(branch.apply(scene, rng))
        return scene


def _as_one(result: Any) -> Scene:
    """Several views as the one list, tuple or dict that a Python step would be given."""
    if isinstance(result, Scene):
        return result
    return Scene(map_leaves(Scene.as_library, result, into_lists=True), None)


def _moved(scene: Scene, form: Form, image: Any, masks: Any, boxes: Any, points: Any) -> Scene:
    if not scene.is_annotated:
        return Scene(image, form)
    sides, types = sides_of(image, form), [form.mask_dtype or it.dtype for it in scene.planes()]
    masks = [ids.reshape(sides).astype(dtype) for ids, dtype in zip(masks, types, strict=True)]
    rows = [row for row, box in enumerate(boxes) if box is not None]
    return scene.moved(image, form, masks, [boxes[row] for row in rows], rows, points)
