"""Turning transforms into the engine's steps, while following the form of the image."""

import collections
import dataclasses
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from .._adapters.albumentations import is_albumentations
from .._adapters.libraries import TRANSLATORS, has_hooks, package_of
from .._adapters.translating import Native, Refused
from .._text import quoted
from ..transforms._base import Transform, check_is_transform, is_ours
from ..transforms._batching import PadToLargest
from ..transforms._color import RGB
from ..transforms._mixing import RandomErasing
from ..transforms._output import Conversion, Form, after_normalize
from ..transforms._steps import Spec, behavior_of
from ..transforms._structure import (
    MOST_TRANSFORMS,
    Compose,
    RandomApply,
    RandomChoice,
    RandomOrder,
    Views,
    held_by,
)
from . import erasing
from .python_steps import PythonStep, needs_levels
from .sandbox import Opaque
from .watching import Watch
from .wrappers import Branches, name_of, steps_of

Random = RandomApply | RandomChoice | RandomOrder


@dataclasses.dataclass(frozen=True)
class Images:
    """What a recipe needs to know of its dataset. Each function is called only if it must be."""

    #: None where it is not known.
    color: str | None = "rgb"
    exact: bool = False
    #: How many classes there are, and the feature that `MixUp` and `CutMix` mix.
    classes: int = 0
    label: str = "label"
    #: Which of "masks" and "boxes" the samples have.
    annotations: Callable[[], Collection[str]] = tuple
    #: What masks are padded with; None if there seem to be none.
    mask_fill: Callable[[], int | None] = int


@dataclasses.dataclass
class Run:
    """The native steps at the start of some transforms."""

    form: Form
    steps: list[Spec] = dataclasses.field(default_factory=list)
    #: The names of the transforms that have become those steps, or have changed the form.
    names: list[str] = dataclasses.field(default_factory=list)
    #: What the engine cannot do as part of the run, and the transforms after that.
    stop: PythonStep | Branches | Views | Random | None = None
    rest: list[Any] = dataclasses.field(default_factory=list)


class Reader:
    def __init__(self, images: Images) -> None:
        self.images, self.watch = images, Watch()
        #: A message for each setting that a library itself would pass over.
        self.doubts: list[str] = []
        #: The `Views` of the recipe, once it is found.
        self.views: Views | None = None

    def run(self, transforms: Sequence[Any], form: Form, has_levels: bool, is_first: bool) -> Run:
        """Reads `transforms`, which are given images in `form`, up to the first that is not native.

        Args:
            has_levels: False where a Python step has made an image that the engine cannot take.
            is_first: False after a Python step, whose result may only have been guessed.
        """
        run, waiting = Run(form), collections.deque(transforms)
        for _ in range(4 * MOST_TRANSFORMS):
            if not waiting or run.stop is not None:
                run.rest = list(waiting)
                return run
            given = waiting.popleft()
            meaning = self._meaning(given, run.form, has_levels, is_first)
            if isinstance(meaning, list):
                waiting.extendleft(reversed(meaning))
                run.names += [] if meaning or isinstance(given, list | tuple) else [name_of(given)]
                continue
            if isinstance(meaning, Random):
                meaning = self._random(given, meaning, run.form, has_levels, is_first)
            if not isinstance(meaning, Run):
                run.stop = meaning
            elif not is_ours(given) and erasing.ends_levels(run.steps, meaning.steps):
                run.rest = [given, *waiting]
                return run
            else:
                run.form = meaning.form
                run.steps += meaning.steps
                run.names += meaning.names
        raise RecursionError

    def _meaning(self, given: Any, form: Form, has_levels: bool, is_first: bool) -> Any:
        """A list of transforms, a `Run` of native steps, or what stops a run."""
        if isinstance(given, Branches):
            return given
        self.watch.add(given)
        if isinstance(given, list | tuple):
            return list(given)
        check_is_transform(given)
        if isinstance(given, PadToLargest):
            raise ValueError("PadToLargest makes the batch, so it must be the last transform")
        if is_ours(given):
            if has_levels or isinstance(given, Compose | Views | Random):
                return self._own(given, given, form)
            return PythonStep(given, "it needs 8-bit levels from the step before it", needs_levels)
        try:
            # The format of the boxes does not depend on the image.
            if not (has_levels or held_by(given) or name_of(given) == "ConvertBoundingBoxFormat"):
                raise ValueError("a Python step before it has left no image of 8-bit levels")
            # A guess is no ground for a warning.
            return self._foreign(given, form, self.doubts if is_first else [])
        except Refused as error:
            if is_first:
                raise ValueError(f"{package_of(given)}'s {name_of(given)}: {error}") from None
            return self._in_python(given, "it takes what only a Python step before it can give")
        except (TypeError, ValueError, Opaque) as error:
            return self._in_python(given, str(error))

    def _foreign(self, given: Any, form: Form, doubts: list[str]) -> Any:
        if has_hooks(given):
            raise ValueError("it has a hook")
        translate = TRANSLATORS.get(package_of(given))
        ours = translate and translate(given, form, doubts)
        if ours is None:
            try:
                return steps_of(given, self.watch)
            except Opaque:
                if translate is None:
                    raise
                raise ValueError("fastrec has no translation of it") from None
        if isinstance(ours, Form):
            return Run(ours, [], [name_of(given)])
        if ours._unless_boxes and "boxes" in self.images.annotations():
            raise ValueError(ours._unless_boxes)
        return self._own(given, ours, form)

    def _own(self, given: Any, ours: Transform, form: Form) -> Any:
        if isinstance(ours, Compose):
            return list(ours.transforms)
        if isinstance(ours, Views):
            if self.views not in (None, ours):
                raise _misplaced_views()
            self.views = ours
        if isinstance(ours, Views | Random):
            return ours
        run = Run(form, [], [name_of(given)])
        if isinstance(ours, Conversion):
            run.form = ours._convert(form)
        elif isinstance(ours, Native):
            run.form, run.steps = ours.form, ours.steps
        elif not (isinstance(ours, RGB) and form.is_rgb):
            run.steps = [ours._spec() | ({"form": form} if isinstance(ours, RandomErasing) else {})]
        if run.steps:
            behavior = behavior_of(*run.steps)
            _check_order(given, run.steps, behavior.values, form)
            if behavior.changes_channels:
                run.form = replace(run.form, is_rgb=isinstance(ours, RGB))
        return run

    def _random(
        self, given: Any, container: Random, form: Form, has_levels: bool, is_first: bool
    ) -> Run | Random:
        """Where a branch is not all native, Python makes the container's draw."""
        runs = [self.run(it, form, has_levels, is_first) for it in branches_of(container)]
        if any(isinstance(run.stop, Views) for run in runs):
            raise _misplaced_views()
        if not has_levels or any(run.stop or run.rest for run in runs):
            return container
        step = container._spec()
        step["transforms"] = [{"kind": "Compose", "transforms": run.steps} for run in runs]
        ends = [*([] if isinstance(container, RandomChoice) else [form]), *(it.form for it in runs)]
        # A Pillow image and an array of it hold the same levels.
        is_alike = len({replace(end, is_array=False) for end in ends}) == 1
        if is_alike and not behavior_of(step).changes_channels:
            return Run(ends[-1], [step], [name for run in runs for name in run.names])
        if not is_ours(given):
            return container
        raise ValueError(
            f"this {step['kind']} would give images that differ in type, range, layout or "
            "channels; move its conversions, Normalize or Grayscale(1) out of it"
        )

    def _in_python(self, given: Any, reason: str) -> PythonStep:
        # These run as copies, which must be made anew when the original changes.
        self.watch.add(given, is_step=is_albumentations(given))
        step = PythonStep(given, reason)
        step.check_beside(self.images.annotations())
        return step


def branches_of(container: Random) -> list[list[Any]]:
    members = list(container.transforms)
    return [members] if isinstance(container, RandomApply) else [[it] for it in members]


def _misplaced_views() -> ValueError:
    return ValueError("a recipe can have one Views, and it can be inside nothing but a Compose")


def _check_order(given: Any, steps: list[Spec], values: str, form: Form) -> None:
    """Refuses a transform whose result would change when conversions are moved after it."""
    is_theirs = not is_ours(given)
    # The adapter has turned the fill of torchvision's transforms into levels.
    pads_rightly = is_theirs and form.normalized_by == "torchvision"
    if form.normalized_by and (values == "recolored" or (values == "padded" and not pads_rightly)):
        raise ValueError("it follows Normalize" if is_theirs else after_normalize(given))
    if is_theirs and values == "recolored" and form.dtype != "uint8" and form.divisor == 1:
        raise Refused(
            f"{quoted(given)} takes floats from 0 to 1, but these go up to 255; give ToDtype "
            "scale=True"
        )
    if is_theirs and form.dtype == "uint8" and erasing.needs_floats(steps):
        raise ValueError("it paints values that are no 8-bit levels")
