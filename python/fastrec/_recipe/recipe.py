"""What some transforms do, with the settings that they have now."""

from dataclasses import replace
from typing import Any

from .._dataset.collating import map_leaves
from ..transforms._output import Form
from ..transforms._steps import behavior_of, leaves
from ..transforms._structure import as_sequence, check_extent
from .mixing import without_mixing, without_padding
from .reading import Images, Reader
from .stages import Stage


class Recipe:
    """Some transforms, read for images of one kind.

    Args:
        mixes_later: Python mixes the batch even if the engine could.
        channels_last: Images end with their channels first in the shape, and last in memory.
    """

    def __init__(
        self,
        given: Any,
        images: Images | None = None,
        mixes_later: bool = False,
        channels_last: bool = False,
    ) -> None:
        reader = Reader(images or Images())
        self.watch, self.doubts = reader.watch, reader.doubts
        check_extent(transforms := as_sequence(given))
        #: The `multiple` of a `PadToLargest`, if there is one.
        transforms, self.padding = without_padding(transforms, reader)
        own, self.mixing = without_mixing(transforms, reader)
        form = Form(is_rgb=reader.images.color in ("rgb", "bgr"))
        try:
            #: The part that the engine runs as it decodes.
            self.first = Stage(own, form, True, True, reader)
        except RecursionError:
            raise ValueError("this recipe calls itself, or has hundreds of Python steps") from None
        #: Whether any step runs in Python, or follows one that does.
        self.goes_on = self.first.goes_on
        self.channels_last = channels_last
        is_format_native = channels_last and not self.goes_on
        #: Whether `channels_last` has the engine give images another shape than the steps do.
        self.permutes_natively = is_format_native and self.first.end_with_channels_first()
        forms = self.first.forms()
        if self.mixing and not isinstance(forms, Form):
            raise ValueError("MixUp and CutMix cannot be used with Views")
        if self.padding and (self.mixing or not isinstance(forms, Form)):
            raise ValueError("PadToLargest cannot be used with MixUp, CutMix or Views")
        self.mask_fill = reader.images.mask_fill
        #: The form of each view's images, if Python steps give back what they get.
        self.outputs: list[Form] = []
        map_leaves(self.outputs.append, forms, into_lists=True)
        #: Whether `image` is a list of batches, one for each view.
        self.has_views = forms == self.outputs
        if channels_last:
            self.outputs = [replace(it, channels_first=True) for it in self.outputs]
        self.mixes = self.mixing is not None
        self.mixes_later = self.mixes and (mixes_later or self.goes_on)
        shape = self.first.shape
        #: Whether the views come in anything but the engine's own list.
        self.is_rearranged = shape not in (None, list(range(len(self.first.views))))
        self.is_empty = not (self.mixes or shape or self.goes_on or self.first.changes_images())
        natively = None if self.mixes_later else self.mixing
        self.pipeline = None if self.is_empty else self.first.pipeline(natively, is_format_native)

    @property
    def needing_boxes(self) -> str | None:
        """The name of a transform that needs samples with boxes, if it has one."""
        for step in self.first.leaves():
            if behavior_of(step).needs_boxes or step.get("has_getter"):
                return f"{step['kind']}{' with a labels_getter' * ('has_getter' in step)}"
        return None

    def fixes_size(self, is_stored_fixed: bool) -> bool:
        """Whether each view's images surely have one size, given whether the stored ones have."""
        shared = self.first.shared.steps
        sizes = {behavior_of(*shared, *view.run.steps).size for view in self.first.views}
        is_fixed = "random" not in sizes and (is_stored_fixed or sizes == {"fixed"})
        return is_fixed and not self.goes_on

    def lines(self) -> list[str]:
        from_batch = [
            f"{it['kind']}: native" for it in leaves(self.mixing["steps"] if self.mixing else [])
        ]
        from_batch += ["PadToLargest: on the batch"] if self.padding else []
        return [*self.first.lines(), *from_batch]
