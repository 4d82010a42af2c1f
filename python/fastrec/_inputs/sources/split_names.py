"""What the names of a source's files show: their splits, and their places in a numbered series."""

import posixpath
import re
from collections.abc import Sequence

from ..._native import inputs as native
from ..matching import SPLIT, common_folder
from ..problems import InputError, some_of
from .request import Request

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_SEPARATOR = re.compile(r"[-._ =]")
_NUMBER = re.compile(r"([0-9]+)")
#: Hugging Face numbers a split's files like this, and then the split may have any name.
_ONE_OF = re.compile(r"(.+?)[-_. ]?\d+-of-\d+.*")
_NUMBERED = re.compile(r"(.*?\D)[-_. ]?(\d+)")
_BRACES = re.compile(r"\{(?:(\d+)\.\.(\d+)|([^{}/]*,[^{}/]*))\}")
_MOST_EXPANDED = 1_000_000


def split_word(name: str) -> str | None:
    """The last word of a file's name that names a split, as `train2017` does."""
    return next(filter(SPLIT.fullmatch, reversed(_SEPARATOR.split(name))), None)


def files_by_split(
    stems: Sequence[str], allows_prefix: bool, are_tables: bool = False
) -> dict[str, list[str]]:
    """Shards count from 0 or 1, whereas train2014.zip and train2017.zip are two splits.

    A name may have the dataset's in front, as in pets-train-0000, unless others do not.
    """
    names, numbered = dict[str, str](), dict[str, dict[str, str]]()
    for stem in stems:
        first = re.split(r"[-.]", stem)[0]
        if found := _ONE_OF.fullmatch(stem):
            names[stem] = found[1]
        elif are_tables and SPLIT.fullmatch(first):
            names[stem] = first
        elif (found := _NUMBERED.fullmatch(stem)) and _ends_in_split(found[1]):
            numbered.setdefault(found[1], {})[stem] = found[2]
        elif SPLIT.fullmatch(stem) or _ends_in_split(stem):
            names[stem] = stem
    for name, numbers in numbered.items():
        counts = any(it[0] == "0" or (it == "1" and len(numbers) > 1) for it in numbers.values())
        names |= {stem: name if counts else stem for stem in numbers}
    plain = {
        it: name for it, name in names.items() if SPLIT.fullmatch(name) or _ONE_OF.fullmatch(it)
    }
    if plain or not allows_prefix:
        names = plain
    elif len({split_word(name) for name in names.values()}) == len(set(names.values())):
        names = {stem: split_word(name) or name for stem, name in names.items()}
    splits: dict[str, list[str]] = {}
    for stem, name in sorted(names.items()):
        splits.setdefault(name, []).append(stem)
    return splits


def _ends_in_split(name: str) -> bool:
    return bool(SPLIT.fullmatch(_SEPARATOR.split(name)[-1]))


def splits_in_disguise(names: Sequence[str]) -> list[str]:
    """Names that differ only in a split's word, such as cars_train and cars_test."""
    families: dict[tuple[str, ...], dict[str | None, str]] = {}
    for name in names:
        words = _WORD.findall(name)
        if split := next(filter(None, map(SPLIT.fullmatch, words)), None):
            rest = tuple("" if word == split[0] else word for word in words)
            families.setdefault(rest, {})[split.lastgroup] = name
    return next((list(found.values()) for found in families.values() if len(found) > 1), [])


def is_series(stems: Sequence[str]) -> bool:
    """Whether names differ only in a number that runs from 0 or 1, padded or behind a separator."""
    parts = [_NUMBER.split(stem) for stem in stems]
    if len(parts) < 2 or len(set(map(len, parts))) > 1:
        return False
    differing = [at for at, column in enumerate(zip(*parts, strict=True)) if len(set(column)) > 1]
    if len(differing) != 1 or (at := differing[0]) % 2 == 0:
        return False
    first = min((part[at] for part in parts), key=int)
    return int(first) <= 1 and (len(first) > 1 or bool(_SEPARATOR.fullmatch(parts[0][at - 1][-1:])))


def expand_braces(path: str) -> list[str]:
    """The paths that `shard-{000..099}.tar` or `{a,b}.tar` stands for, as in a shell."""
    if not (found := _BRACES.search(path)):
        return [path]
    first, last, listed = found.groups()
    tails = expand_braces(path[found.end() :])
    count = listed.count(",") + 1 if listed else int(last) - int(first) + 1
    if not 0 < count * len(tails) <= _MOST_EXPANDED:
        raise ValueError(f"src: {found[0]} must stand for 1 to {_MOST_EXPANDED:,} names")
    numbers = () if listed else range(int(first), int(last) + 1)
    choices = listed.split(",") if listed else [str(it).zfill(len(first)) for it in numbers]
    return [path[: found.start()] + choice + tail for choice in choices for tail in tails]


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
        names = [*(folder.removeprefix("split=") for folder in folders), *_SEPARATOR.split(file)]
        if match := next(filter(None, map(SPLIT.fullmatch, names)), None):
            splits[match.lastgroup] = match[0]
    if len(splits) > 1:
        raise InputError(
            f"the {what} look like the splits {some_of(list(splits.values()))}; write_splits keeps "
            "them apart, and a list of the files as src merges them"
        )
