"""Questions about steps in the engine's form, where a container holds `transforms`."""

from collections.abc import Iterator

from ...transforms._base import Spec

MIXING = {"MixUp", "CutMix"}
_RESIZING = {
    "CenterCrop",
    "Pad",
    "RandomCrop",
    "RandomIoUCrop",
    "RandomResize",
    "RandomResizedCrop",
    "RandomShortestSize",
    "RandomZoomOut",
    "Resize",
    "ScaleJitter",
}


def leaves(steps: list[Spec]) -> Iterator[Spec]:
    for step in steps:
        if "transforms" in step:
            yield from leaves(step["transforms"])
        else:
            yield step


def kinds(steps: list[Spec]) -> set[str]:
    return {leaf["kind"] for leaf in leaves(steps)}


def can_pad(leaf: Spec) -> bool:
    """Whether a step that has a `fill` may ever use it."""
    has_margins = max(leaf.get("padding", [1])) > 0 or leaf.get("pad_if_needed", False)
    return bool(has_margins) and leaf.get("padding_mode", "constant") == "constant"


def changes_channels(step: Spec) -> bool:
    return any(it["kind"] == "RGB" or it.get("num_output_channels") == 1 for it in leaves([step]))


def fixes_size(steps: list[Spec], is_fixed: bool) -> bool:
    """Whether images surely come out with one size, given whether they go in with one."""
    for step in steps:
        if len(step.get("size", ())) == 2:
            is_fixed = True
        elif any(leaf["kind"] in _RESIZING or leaf.get("expand") for leaf in leaves([step])):
            # Resize and Pad are not random, so images of one size still have one size after them.
            is_fixed &= step["kind"] in ("Resize", "Pad")
    return is_fixed
