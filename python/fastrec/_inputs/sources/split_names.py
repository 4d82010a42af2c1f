"""Noticing that the files of one source belong to several splits."""

import re
from collections.abc import Sequence

from ..matching import SPLIT, common_folder
from ..problems import InputError, some_of
from .request import Request


def refuse_mixed_splits(what: str, paths: Sequence[str], request: Request) -> None:
    """A file's split is named by a folder, or else by a word of its name."""
    if request.merges_splits:
        return
    shared, splits = common_folder(paths), {}
    for path in sorted(paths):
        *folders, file = path.removeprefix(shared).split("/")
        names = [*folders, *re.split(r"[-._ ]", file)]
        if match := next(filter(None, map(SPLIT.fullmatch, names)), None):
            splits[match.lastgroup] = match[0]
    if len(splits) > 1:
        raise InputError(
            f"the {what} look like the splits {some_of(list(splits.values()))}; write_splits keeps "
            "them apart, and a list of the files as src merges them"
        )
