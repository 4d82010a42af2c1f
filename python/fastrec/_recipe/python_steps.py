"""The steps of a recipe that are called in Python."""

import random
from collections.abc import Collection
from typing import Any

from .._adapters.libraries import Mover, mover_for
from ..transforms._scene import Scene
from .wrappers import name_of


class PythonStep:
    def __init__(self, step: Any, reason: str, mover: Mover | None = None) -> None:
        self.name, self.reason = name_of(step), reason
        self._step, self._mover = step, mover or mover_for(step)

    def check_beside(self, annotations: Collection[str]) -> None:
        if annotations and self._mover is None:
            raise ValueError(
                f"{self.name} runs in Python, since {self.reason}, and would not move the "
                f"{' and '.join(sorted(annotations))} with the image; derive it from torchvision's "
                "v2.Transform or from a transform of Albumentations, call it in map, or leave them "
                "out with to_tuple"
            )

    def apply(self, scene: Scene, rng: random.Random) -> Scene:
        try:
            if self._mover is not None:
                return self._mover(scene, rng)
            # The first record, which the recipe was checked by, may have had none.
            self.check_beside(["masks or boxes"] if scene.is_annotated else [])
            return Scene(self._step(scene.as_library()), None)
        except Exception as error:
            error.add_note(f"in the step {self.name}")
            raise


def needs_levels(scene: Scene, rng: random.Random) -> Scene:
    """Stands for one of our transforms, where it follows a step whose result it cannot take."""
    image = scene.image
    traits = [
        str(getattr(image, name)) for name in ("mode", "dtype", "shape") if hasattr(image, name)
    ]
    kind = " ".join([type(image).__name__, *(it for it in traits if not it.startswith("<"))])
    raise TypeError(
        "fastrec's transforms take a grey or RGB image of 8 bits, but the Python step before this "
        f"one gave a {kind}; put them before that step, or use torchvision's"
    )
