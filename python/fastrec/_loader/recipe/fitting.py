"""Checking, when a loader is made, that its recipe suits its dataset."""

from typing import Any

from ..._dataset.base import BaseDataset
from ..._dataset.masks import binary_masks
from ..._records import Records
from ..._warnings import warn
from ...features import Mask
from ...transforms._structure import as_sequence
from .arranging import MASK_DTYPES, Recipe


def recipe_for(transforms: tuple[Any, ...], dataset: BaseDataset | Records) -> Recipe:
    if isinstance(dataset, Records):
        return Recipe(transforms, 0)
    recipe = Recipe(transforms, len(dataset.classes), _label_of(dataset))
    recipe.settle_mask_fill(lambda: _mask_fill(dataset))
    return recipe


def checked_transforms(
    given: Any, dataset: BaseDataset | Records, is_batched: bool
) -> tuple[Any, ...]:
    transforms = as_sequence(given)
    has_pictures = isinstance(dataset, BaseDataset) and dataset._selection.has_pictures()
    recipe = recipe_for(transforms, dataset)
    if not recipe.is_empty and not has_pictures:
        raise ValueError(
            "there is no image to transform; read one with a Dataset's features=, as an Image or "
            'as Raw("uint8", (height, width, channels))'
        )
    if recipe.mixes and not is_batched:
        raise ValueError("MixUp and CutMix mix the images of a batch, so they need a batch_size")
    if isinstance(dataset, BaseDataset):
        _check_features(recipe, dataset)
    for doubt in dict.fromkeys(recipe.doubts):
        warn(doubt)
    return transforms


def _mask_fill(dataset: BaseDataset) -> int | None:
    """Losses are told to ignore 255, unless it is the object. None if there seem to be no masks."""
    is_binary = binary_masks(dataset)
    if len(set(is_binary.values())) > 1:
        raise ValueError(
            f"of the masks {', '.join(map(repr, is_binary))}, only some hold just 0 and 255, so "
            'no default padding suits all; give the transforms a fill such as {"mask": 0}'
        )
    return (0 if any(is_binary.values()) else 255) if is_binary else None


def _label_of(dataset: BaseDataset) -> str:
    """A dataset with several labels an image has them in `labels`."""
    selected = dataset._selection.selected()
    return "labels" if "labels" in selected and "label" not in selected else "label"


def _check_features(recipe: Recipe, dataset: BaseDataset) -> None:
    mask_dtypes = {form.mask_dtype for form in recipe.outputs} - {None, "uint8", *MASK_DTYPES}
    box_dtypes = {form.box_dtype for form in recipe.outputs} - {None, "float32"}
    needing_boxes = recipe.needing_boxes
    if not (recipe.mixes or mask_dtypes or box_dtypes or needing_boxes):
        return
    features, selected = dataset._selection.features, set(dataset._selection.selected())
    if features is None:
        stored = set(dataset._names_in_first())
        if not stored:
            return
        selected &= stored
        has_masks, has_boxes = "mask" in selected, "boxes" in selected
    else:
        has_masks, has_boxes = any(isinstance(features[it], Mask) for it in selected), False
    if recipe.mixes and (has_masks or has_boxes or _label_of(dataset) not in selected):
        raise ValueError(
            "MixUp and CutMix need samples with a label, and with no mask or boxes; choose the "
            'features with to_tuple("image", "label")'
        )
    if has_masks and mask_dtypes:
        raise ValueError(
            f"masks can be given as stored, or as int64 or float32, not as {mask_dtypes.pop()}"
        )
    if has_boxes and box_dtypes:
        raise ValueError(f"boxes can only be given as float32, not as {box_dtypes.pop()}")
    if needing_boxes and not has_boxes:
        raise ValueError(f"{needing_boxes} needs samples with boxes")
