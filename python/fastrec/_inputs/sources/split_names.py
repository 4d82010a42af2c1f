"""Noticing that the files of one source belong to several splits."""

import re
from collections.abc import Sequence

from ..matching import SPLIT, common_folder
from ..problems import some_of, warn


def warn_of_splits(what: str, paths: Sequence[str]) -> bool:
    """Whether it warned. A file's split is named by a folder, or else by the start of its name."""
    shared, splits = common_folder(paths), {}
    for path in sorted(paths):
        *folders, file = path.removeprefix(shared).split("/")
        names = [*folders, re.split(r"[-.]", file)[0]]
        if match := next(filter(None, map(SPLIT.fullmatch, names)), None):
            splits[match.lastgroup] = match[0]
    if len(splits) > 1:
        warn(
            f"the {what} look like the splits {some_of(list(splits.values()))}, but all go "
            "into one dataset; write_splits keeps them apart"
        )
    return len(splits) > 1
