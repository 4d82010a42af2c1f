"""What the names of a source's files show: that they are of several splits, or not all there."""

import posixpath
import re
from collections.abc import Sequence

from ..._native import inputs as native
from ..matching import SPLIT, common_folder
from ..problems import InputError, some_of
from .request import Request


def missing_shards(paths: Sequence[str]) -> list[tuple[str, str]]:
    """The path of the first shard that each numbered series lacks, with the reason to report."""
    folders: dict[str, list[str]] = {}
    for path in paths:
        folders.setdefault(posixpath.dirname(path), []).append(path)
    return [
        (
            posixpath.join(folder, name),
            f"it is missing from its series, which lacks {count:,} in all",
        )
        for folder, files in folders.items()
        for name, count in native.missing_shards(files)
    ]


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
