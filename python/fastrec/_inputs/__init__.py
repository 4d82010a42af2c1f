"""Deciding what a conversion reads: its images, with their labels, masks and boxes."""

from .classes import Classes
from .gathering import Gathered, Gathering
from .labels.given import Extra, Labels
from .labels.label_file import LabelFile
from .options import SampleOptions
from .sources.listing import Source

__all__ = [
    "Classes",
    "Extra",
    "Gathered",
    "Gathering",
    "LabelFile",
    "Labels",
    "SampleOptions",
    "Source",
]
