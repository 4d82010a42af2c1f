"""Deciding what a conversion reads: its images, with their labels, masks and boxes."""

from .gathering import Classes, Extra, Gathered, Labels, Source, gather
from .labels.label_file import LabelFile

__all__ = ["Classes", "Extra", "Gathered", "LabelFile", "Labels", "Source", "gather"]
