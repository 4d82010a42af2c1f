"""Giving the images of a batch one size."""

from .._arguments import integer
from ._base import Transform


class PadToLargest(Transform):
    """Stack a batch of different sizes, by padding each image on the right and below with zeros.

    It comes last. The batch, or each target of `to_detection`, gets a `pixel_mask`, which is 1 on
    the image and 0 on the padding. Masks are padded too.

    Args:
        multiple: The batch's height and width are rounded up to a multiple of this.
    """

    def __init__(self, multiple: int = 1) -> None:
        self.multiple = integer("multiple", multiple, 1, 2**14)
