"""Deciding what a conversion reads: its images, with their labels, masks and boxes."""

from .classes import Classes
from .labels.given import Extra, Labels
from .labels.label_file import LabelFile
from .options import SampleOptions

__all__ = [
    "Classes",
    "Extra",
    "LabelFile",
    "Labels",
    "SampleOptions",
]
