"""What Python does to a sample once the engine has run the first part of its recipe."""

import random
import sys
from collections.abc import Callable
from itertools import cycle
from typing import Any

import numpy as np

from .._recipe import Recipe
from .._recipe.mixing import mix
from .._tensors import array_of, no_bfloat16, tensor_of
from ..features import Mask
from ..transforms._boxes import areas_of, from_corners
from ..transforms._output import Form
from ..transforms._scene import Scene, is_pillow, is_tensor, sides_of
from .base import BaseDataset
from .cached import cached
from .collating import Collator, ListForms, map_leaves
from .listed import ListedFiles
from .mapping import Origin, Origins
from .objects import skeleton_of
from .padding import Padding, PaddingCollator, TargetCollator
from .selection import Selection


def image_name(recipe: Recipe, selection: Selection) -> str | None:
    """That of the samples' image, if they have one, and no picture beside it but masks."""
    selected, names = selection.selected(), selection.images()
    # Only the engine can move and drop these without their boxes.
    of_boxes = [it for it in selected if selection.is_per_box(it)]
    names += of_boxes if selection.boxes_name() not in (None, *selected) else []
    feature = selection.declared.get(names[0]) if names else None
    if len(names) == 1 and not (getattr(feature, "spatial", False) or hasattr(feature, "spec")):
        return names[0]
    if recipe.padding and names[:1] == ["image"] and not recipe.goes_on and names[1:] == of_boxes:
        return "image"
    if recipe.goes_on or recipe.is_rearranged or recipe.padding:
        raise ValueError(
            "a recipe with a Python step, PadToLargest, or views in a tuple or a dict takes one "
            "image with its masks and boxes, but these samples have "
            f"{', '.join(names) or 'no image'}; choose the features with to_tuple, or use map"
        )
    return None


def target_name(selection: Selection) -> str:
    """The feature that `target_transform` is for."""
    if "label" in selection.selected():
        return "label"
    if len(selection.names or ()) != 2:
        raise ValueError(
            'target_transform needs samples with a "label", or pairs such as those of '
            'to_tuple("image", "mask")'
        )
    return selection.selected()[1]


class Finisher:
    """Runs the rest of the recipe and the `target_transform`, and gives each image its type.

    Args:
        gives_tensors: Whether an image that the recipe makes a tensor is given as one.
        gives_pillow: Likewise for a Pillow image. All others are given as arrays.
        ends_in_tensors: Whether those arrays become tensors before the program sees them.
    """

    def __init__(
        self,
        dataset: BaseDataset,
        recipe: Recipe,
        gives_tensors: bool,
        gives_pillow: bool,
        ends_in_tensors: bool = False,
    ) -> None:
        self.recipe, self._selection, self._source = recipe, dataset._selection, dataset._source
        self._gives_tensors, self._gives_pillow = gives_tensors, gives_pillow
        self._ends_in_tensors = ends_in_tensors
        for form in () if recipe.goes_on else recipe.outputs:
            self._check_type(form)
        if recipe.permutes_natively:
            self._check_permuting()
        self._image = image_name(recipe, self._selection)
        self._target_transform = dataset._target_transform
        self._detection = dataset._detection
        has_target = self._target_transform is not None and not self._detection
        self._target = target_name(self._selection) if has_target else None
        self._source_sizes = dataset._source_sizes if self._detection else None
        self._boxes = self._selection.boxes_name() or ""
        self._tuple_names = dataset._tuple_names() or ()
        #: Whether a batch is made of its samples, even where the engine does all else.
        self.needs_samples = bool(self._detection or recipe.padding)
        declared = self._selection.declared
        masks = [name for name, feature in declared.items() if isinstance(feature, Mask)]
        has_own_mask = self._selection.features is None and "mask" not in declared
        self._masks = ["mask"] * has_own_mask + masks
        self._makes_tensors = any(form.is_tensor for form in recipe.outputs)
        #: Whether it runs any code of the program's own.
        self.calls_python = recipe.goes_on or self._target_transform is not None

    @cached
    def _flips(self) -> list[int]:
        return skeleton_of(self._source).flips

    @cached
    def _padding(self) -> Padding | None:
        if not self.recipe.padding:
            return None
        is_first, fill = self.recipe.outputs[0].channels_first, self.recipe.mask_fill() or 0
        pictures = self._image or "", tuple(self._masks)
        return Padding(self.recipe.padding, is_first, *pictures, fill, self._tuple_names)

    def samples(self, read: list[Any], origins: Origins) -> list[Any]:
        converts = self._gives_pillow or (self._gives_tensors and self._makes_tensors)
        if not (self.calls_python or converts or self.recipe.is_rearranged or self._detection):
            return read
        return list(map(self._sample, read, origins.each()))

    def batch(self, batch: Any) -> Any:
        """For a batch that the engine has made whole."""
        if not self.recipe.is_rearranged:
            return batch
        values = self._named(batch)
        return self._as_sample(values | self._finish(values, _NO_DRAWS, lambda it: it.image))

    def mixed(self, samples: list[Any], draw: tuple[int, int, int]) -> list[Any]:
        """Applies `MixUp` and `CutMix`, where the engine could not."""
        assert self.recipe.mixing is not None
        name, label = self._image, self.recipe.mixing["label"]
        given = list(map(self._named, samples))
        arrays = [array_of(it[name]) for it in given if name in it]
        if len({it.shape for it in arrays}) != 1 or arrays[0].ndim != 3:
            raise ValueError("MixUp and CutMix need one image in each sample, all of one size")
        as_torch = is_tensor(given[0][name])
        channels_first = as_torch or self.recipe.channels_last or arrays[0].shape[2] not in (1, 3)
        labels = [it.get(label) for it in given]
        mixed = mix(self.recipe.mixing, np.stack(arrays), labels, channels_first, draw)
        images, weights = map(tensor_of, mixed) if as_torch else mixed
        rows = zip(given, images, weights, strict=True)
        return [self._as_sample(it | {name: image, label: row}) for it, image, row in rows]

    def collator(
        self, samples: list[Any], selection: Selection, list_forms: ListForms | None
    ) -> Collator:
        recipe = self.recipe
        if self._detection:
            return TargetCollator(self._padding)
        is_remade = recipe.goes_on or recipe.is_rearranged
        remade = {self._target, "label" if recipe.mixes else None, is_remade and self._image}
        views = len(recipe.outputs) if recipe.has_views else 0
        collator = Collator(samples, selection, views, remade, list_forms)
        return PaddingCollator(collator, self._padding) if self._padding else collator

    def _named(self, sample: Any) -> dict[Any, Any]:
        names = self._selection.names
        return sample if names is None or self._detection else dict(zip(names, sample, strict=True))

    def _as_sample(self, values: dict[Any, Any]) -> Any:
        names = self._selection.names
        return values if names is None else tuple(map(values.get, names))

    def _sample(self, sample: Any, origin: Origin) -> Any:
        values = self._named(sample)
        rng = _generator(origin) if self.recipe.goes_on else _NO_DRAWS
        try:
            if self._image is not None and self._image in values:
                values |= self._finish(values, rng, self._presented)
            if self._detection:
                values = self._with_target(values, origin)
            if self._gives_tensors and (self._makes_tensors or is_tensor(values.get(self._image))):
                values = _with_tensors(values, self._kinds, self.recipe.outputs)
            if self._detection:
                image, change = values.pop("image"), self._target_transform
                return image, values if change is None else change(values)
            if self._target is not None:
                values[self._target] = self._target_transform(values[self._target])
            return self._as_sample(values)
        except StopIteration as error:  # It would end the caller's loop without a word.
            raise RuntimeError(f"a transform stopped at {self._describe(origin)}") from error
        except Exception as error:
            error.add_note(f"raised by a transform, for {self._describe(origin)}")
            raise

    def _with_target(self, values: dict[str, Any], origin: Origin) -> dict[str, Any]:
        """The image, beside the items of its target."""
        assert self._detection is not None
        image, form = values["image"], self.recipe.outputs[0]
        if "box_areas" not in values:
            values["box_areas"] = areas_of(values.get("boxes", _NO_BOXES), form.box_format)
        size = None if self._source_sizes is None else self._source_sizes[origin.record]
        sides = sides_of(image, form if isinstance(image, np.ndarray) else None)
        return {"image": image, **self._detection.target(values, origin, size, sides)}

    @cached
    def _kinds(self) -> dict[str, str]:
        """The class of torchvision's that each feature has, if it has one."""
        selection = self._selection
        kinds = {name: type(it).__name__ for name, it in selection.declared.items()}
        if selection.features is None:
            masks = ["masks"] if self._detection else ["mask", "box_masks"]
            images = dict.fromkeys(("image", *selection.pictures), "Image")
            kinds = {**images, "boxes": "Boxes", **dict.fromkeys(masks, "Mask"), **kinds}
        return {name: kind for name, kind in kinds.items() if kind in ("Image", "Mask", "Boxes")}

    def _describe(self, origin: Origin) -> str:
        source, record = self._source, origin.record
        path = f" ({source.table.location(record)})" if isinstance(source, ListedFiles) else ""
        return f"record {record}{path}"

    def _finish(
        self, values: dict[str, Any], rng: random.Random, image_of: Callable[[Scene], Any]
    ) -> dict[str, Any]:
        """The new value of the image, and of each feature that moves with it."""
        stage, name = self.recipe.first, self._image or ""
        masks = [it for it in self._masks if values.get(it) is not None]
        has_boxes = values.get(self._boxes) is not None
        of_boxes = list(filter(self._selection.is_per_box, values)) if has_boxes else []
        goes_on = self.recipe.goes_on

        def scene(number: int) -> Scene:
            def own(name: str) -> Any:
                return values[name] if stage.shape is None else values[name][number]

            return Scene(
                own(name),
                stage.views[number].run.form,
                {it: own(it) for it in masks},
                own(self._boxes) if has_boxes else None,
                {it: own(it) for it in of_boxes},
                self._flips if goes_on and "box_keypoints" in values else (),
            )

        result = stage.finish(list(map(scene, range(len(stage.views)))), rng)

        def each(get: Callable[..., Any], *args: str) -> Any:
            return map_leaves(lambda it: get(it, *args), result, into_lists=True)

        changes = {name: each(image_of)}
        changes |= {it: each(lambda scene, it: scene.masks[it], it) for it in masks}
        changes |= {it: each(lambda scene, it: scene.of_boxes[it], it) for it in of_boxes}
        if has_boxes:
            # Without a Python step, the engine has given them their format.
            formats = (form.box_format if goes_on else None for form in cycle(self.recipe.outputs))
            changes[self._boxes] = each(lambda scene: from_corners(scene.boxes, next(formats)))
        return changes

    def _check_type(self, form: Form) -> None:
        is_taken = self._ends_in_tensors or (form.is_tensor and self._gives_tensors)
        if form.dtype == "bfloat16" and not is_taken:
            raise no_bfloat16()

    def _check_permuting(self) -> None:
        """A function that expects the channels last would scramble an image without any error."""
        if not self._ends_in_tensors:
            raise ValueError(
                "channels_last would change the shape of the images that a map or a collate_fn "
                "gets; end the recipe with ChannelsFirst() or ToTensor(), and have the function "
                "take (channels, height, width)"
            )

    def _channels_first(self, image: Any) -> Any:
        self._check_permuting()
        return image.transpose(2, 0, 1)

    def _presented(self, scene: Scene) -> Any:
        if (form := scene.form) is None:
            return map_leaves(self._returned, scene.image, into_lists=True)
        self._check_type(form)
        if self.recipe.channels_last and not form.channels_first:
            return self._channels_first(scene.image)
        is_converted = self._gives_tensors if form.is_tensor else self._gives_pillow
        return (
            scene.as_library()
            if is_converted and (form.is_tensor or form.is_pillow)
            else scene.image
        )

    def _returned(self, image: Any) -> Any:
        permutes = self.recipe.channels_last
        if is_pillow(image) and (permutes or not self._gives_pillow):
            array = np.atleast_3d(np.array(image))
            return self._channels_first(array) if permutes else array
        if permutes and isinstance(image, np.ndarray):
            return image if _has_channels_first(image) else self._channels_first(image)
        if not is_tensor(image) or self._gives_tensors:
            return image
        if image.dtype == sys.modules["torch"].bfloat16:
            raise no_bfloat16()
        return image.numpy(force=True)


def _has_channels_first(image: Any) -> bool:
    """For an array that a Python step has returned, of which only the shape is known."""
    may_be_first, may_be_last = (image.ndim == 3 and image.shape[at] <= 4 for at in (0, -1))
    if may_be_first == may_be_last:
        raise ValueError(
            f"channels_last cannot tell the channels of the {image.shape} array that a Python step "
            "has returned; return a tensor of (channels, height, width)"
        )
    return bool(may_be_first)


#: For a recipe that has no Python step, and so never draws from it.
_NO_DRAWS = random.Random()
_NO_BOXES = np.empty((0, 4), np.float32)


def _generator(origin: Origin) -> random.Random:
    """It depends on the seed, the epoch and the sample's position alone."""
    assert origin.draw is not None
    seed, epoch, position = origin.draw
    return random.Random(seed << 128 | epoch << 64 | position)


def _with_tensors(
    values: dict[str, Any], kinds: dict[str, str], forms: list[Form]
) -> dict[str, Any]:
    """The features with tensors for their arrays. Single numbers stay as they are."""

    def convert(value: Any) -> Any:
        return tensor_of(value) if isinstance(value, np.ndarray) else value

    values = {name: map_leaves(convert, it, into_lists=True) for name, it in values.items()}
    if (tv_tensors := sys.modules.get("torchvision.tv_tensors")) is None:
        return values
    # Among plain tensors, torchvision's transforms would move the image and leave the rest.
    kinds = {name: kinds[name] for name in values if name in kinds}
    formats = ((form.box_format or "xyxy").upper() for form in cycle(forms))
    images = [values[name] for name, kind in kinds.items() if kind == "Image"]
    if not 0 < len(images) < len(kinds):
        return values

    def wrap(kind: str, value: Any, image: Any) -> Any:
        if isinstance(value, list):  # It has an item for each view.
            return [wrap(kind, *view) for view in zip(value, image, strict=True)]
        if not (is_tensor(value) and is_tensor(image)):
            return value
        if kind == "Boxes":
            return tv_tensors.BoundingBoxes(
                value, format=next(formats), canvas_size=image.shape[-2:]
            )
        return getattr(tv_tensors, kind)(value)

    return values | {name: wrap(kind, values[name], images[0]) for name, kind in kinds.items()}
