"""Reading a recipe for a dataset, and checking that the two suit each other."""

import functools
from typing import Any

from .._recipe import MASK_DTYPES, Images, Recipe
from .._records import Records
from .._warnings import warn
from ..features import Mask
from ..transforms._structure import as_sequence
from .base import BaseDataset
from .finishing import image_name, target_name
from .masks import binary_masks, has_masks


def recipe_for(
    dataset: BaseDataset | Records,
    more: Any = (),
    mixes_later: bool = False,
    channels_last: bool = False,
) -> Recipe:
    """The dataset's own transform, and then `more`."""
    if isinstance(dataset, Records):
        return Recipe(more)
    selection, stored = dataset._selection, dataset._source._stored_options
    is_declared = selection.features is not None or selection.images() not in ([], ["image"])
    # A deep image of one band keeps one band, whatever the colour.
    is_open = is_declared or "image" in selection.declared or stored.get("dtype")
    images = Images(
        color=None if is_open else stored.get("color"),
        exact=dataset._exact,
        classes=len(dataset.classes),
        label=_label_of(dataset),
        annotations=functools.cache(lambda: _annotations(dataset)),
        mask_fill=lambda: _mask_fill(dataset),
    )
    transforms = (*dataset._first_steps, *as_sequence(dataset._transform), *as_sequence(more))
    mixes_later = mixes_later or dataset._target_transform is not None
    recipe = Recipe(transforms, images, mixes_later, channels_last)
    recipe.watch.add(dataset._transform)
    return recipe


def check_recipe(dataset: BaseDataset | Records, more: Any = ()) -> Recipe:
    recipe = recipe_for(dataset, more)
    has_pictures = isinstance(dataset, BaseDataset) and dataset._selection.has_pictures()
    if (recipe.padding or not recipe.is_empty) and not has_pictures:
        raise ValueError(
            "there is no image to transform; read one with a Dataset's features=, as an Image or "
            'as Raw("uint8", (height, width, channels))'
        )
    if isinstance(dataset, BaseDataset):
        _check_features(recipe, dataset)
        image_name(recipe, dataset._selection)
        if dataset._detection and len(recipe.outputs) > 1:
            raise ValueError("a target of to_detection is for one image, so it takes no Views")
        if dataset._target_transform is not None and not dataset._detection:
            target_name(dataset._selection)
    for doubt in dict.fromkeys(recipe.doubts):
        warn(doubt)
    return recipe


def _annotations(dataset: BaseDataset) -> set[str]:
    selection = dataset._selection
    has_boxes = selection.boxes_name() in (
        selection.names or selection.features or dataset._names_in_first()
    )
    return {name for name, it in (("masks", has_masks(dataset)), ("boxes", has_boxes)) if it}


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
        with_masks, with_boxes = not selected.isdisjoint(["mask", "box_masks"]), "boxes" in selected
    else:
        with_masks = any(isinstance(features[it], Mask) for it in selected)
        with_boxes = dataset._selection.boxes_name() in selected
    if recipe.mixes and (with_masks or with_boxes or _label_of(dataset) not in selected):
        raise ValueError(
            "MixUp and CutMix need samples with a label, and with no mask or boxes; choose the "
            'features with to_tuple("image", "label")'
        )
    if with_masks and mask_dtypes:
        raise ValueError(
            f"masks can be given as stored, or as int64 or float32, not as {mask_dtypes.pop()}"
        )
    if with_boxes and box_dtypes:
        raise ValueError(f"boxes can only be given as float32, not as {box_dtypes.pop()}")
    if needing_boxes and not with_boxes:
        raise ValueError(f"{needing_boxes} needs samples with boxes")
