"""What a dataset's masks hold, which decides what they are padded with."""

import contextlib
import weakref
from collections.abc import Callable

from .._errors import Error
from ..features import Mask
from .base import BaseDataset
from .joined_records import parts_of
from .listed import Source
from .selection import Selection

#: What is known of each `Source`, which views and concatenations share.
_ANSWERS: weakref.WeakKeyDictionary[Source, dict[str, bool]] = weakref.WeakKeyDictionary()
#: How many records are tried, to find the first one that can be read.
_TRIED = 16


def _mask_names(ds: BaseDataset) -> list[str]:
    """The features of the samples that are masks, or would be if a record had one."""
    declared = {name: getattr(it, "spec", it) for name, it in ds._selection.declared.items()}
    selected = ds._selection.selected()
    return [
        it
        for it in selected
        if (isinstance(declared[it], Mask) if it in declared else it == "mask")
    ]


def binary_masks(ds: BaseDataset) -> dict[str, bool]:
    """For each mask feature, whether it holds only 0 and 255 in all of the dataset's files.

    A feature that the files seem to lack is left out, so that they are not read in vain.
    """
    found = {}
    for name in _mask_names(ds):
        feature = ds._selection.declared.get(name)
        declared = {name: feature} if feature else None
        if parts := _parts_with_masks(ds, name):
            found[name] = all(_are_binary(part, Selection(declared, (name,))) for part in parts)
    return found


def has_masks(ds: BaseDataset) -> bool:
    return any(_parts_with_masks(ds, name) for name in _mask_names(ds))


def _parts_with_masks(ds: BaseDataset, name: str) -> list[Source]:
    are_named = name in ds._selection.declared or ds._selection.names is not None
    return [part for part in parts_of(ds._source) if are_named or _has_masks(part)]


def _has_masks(part: Source) -> bool:
    """By the manifest, or else by the first record."""

    def find() -> bool:
        if part._stored_options.get("masks"):
            return True
        for record in range(min(len(part), _TRIED)):
            with contextlib.suppress(Error):
                return "mask" in Selection(None).reader(part).names_in(record)
        return False

    return _remembered(part, "has masks", find)


def _are_binary(part: Source, mask: Selection) -> bool:
    """Whether the one feature that `mask` selects holds only 0 and 255 in every record."""
    # Source that another writer has appended are not counted, so then the files must tell.
    if mask.features is None and part._stored_options.get("binary_masks") == len(part):
        return True
    return _remembered(part, repr(mask.features), lambda: mask.reader(part).masks_are_binary())


def _remembered(part: Source, question: str, find: Callable[[], bool]) -> bool:
    answers = _ANSWERS.setdefault(part, {})
    if question not in answers:
        answers[question] = find()
    return answers[question]
