"""What every format of boxes has to provide."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from ..._native import inputs as native
from ..._storage import Location
from ..sources.images import Images


class FoundBoxes(NamedTuple):
    boxes: native.Boxes
    #: The row of `boxes` for each image; -1 for an image that the reader has rejected.
    rows: list[int]
    #: The name of each class number in `boxes`.
    names: list[str]
    #: The names in the order that gives them their ids, and the positions of those that occur.
    classes: list[str]
    used: Collection[int]


class AnnotationReader(NamedTuple):
    recognises: Callable[[Location], bool]
    #: Pairs the annotations with the images, and tells `images` of whatever does not pair up.
    read: Callable[[Images, Location], FoundBoxes]
