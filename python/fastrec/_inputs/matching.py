"""Finding the image that an annotation names, however it spells the name."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Sequence, Set
from functools import cached_property
from itertools import chain, takewhile
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from .keys import Keys
from .keys import Rows as Rows
from .problems import InputError, some_of
from .sources.images import Images
from .text import compose

Fold = Callable[[str], str]
FoldAll = Callable[[list[str]], list[str]]


SPLIT = re.compile(
    r"(?:seg_)?(?:(?P<train>train(?:ing|val)?)|(?P<val>val(?:id(?:ation)?)?|dev|eval(?:uation)?)"
    r"|(?P<test>test(?:ing)?))(?:[-_ ]?(?:set|data|images|\d+))?",
    re.IGNORECASE,
)
#: The name of a folder that merely holds a dataset's images.
IMAGE_HOLDER = re.compile(r"(jpe?g|png)?[-_ ]?(images?|imgs?)", re.IGNORECASE)


#: So few names are looked up one by one, which builds no table that none of them needs.
_FEW = 1000


class Ambiguous(list[str]):
    """The paths of the several images that one name fits."""


class Entries(NamedTuple):
    """How messages name the rows, files or items that are paired with images."""

    #: The path that a report gives for an entry without an image.
    path: Callable[[int], str]
    #: Such as "line 7 of labels.csv".
    describe: Callable[[int], str]
    #: What is wrong with an image that has no entry; None if nothing is.
    missing: str | None
    #: Whether two entries for one image say the same.
    agree: Callable[[int, int], bool] = lambda one, other: False


def normal(path: str) -> str:
    """A path with forward slashes, composed accents, and no empty or "." parts."""
    if not path.isascii():
        path = compose(path)
    path = path.replace("\\", "/")
    if path.startswith((".", "/")) or "//" in path or "/./" in path:
        path = "/".join(part for part in path.split("/") if part not in ("", "."))
    return path


def stem(path: str) -> str:
    """A path without its last extension."""
    before, _, after = path.rpartition(".")
    return before if before and "/" not in after else path


def tidy(path: str) -> str:
    """A path or URL without "." and ".." parts, which a store would not resolve."""
    scheme, separator, rest = path.rpartition("://")
    return scheme + separator + posixpath.normpath(rest)


def spelling(path: str) -> str:
    """The absolute form of a path or URL, with forward slashes."""
    return tidy(path) if "://" in path else os.path.abspath(path).replace(os.sep, "/")


def common_folder(paths: Sequence[str]) -> str:
    """The deepest folder that holds all of `paths`."""
    return "/".join(_shared_start(min(paths).split("/")[:-1], max(paths).split("/")[:-1]))


def _last_parts(paths: list[str]) -> list[str]:
    return [path.rpartition("/")[2] for path in paths] if "/" in "".join(paths) else paths


def _stems_of(paths: list[str]) -> list[str]:
    """As `stem` for each. Where all have one extension, it is cut off at once."""
    joined, end = "\0".join([*paths, ""]), paths[0][len(stem(paths[0])) :] + "\0" if paths else ""
    if len(end) > 1 and joined.count(end) == len(paths) and f"\0{end}" not in joined:
        return joined.split(end)[:-1]
    return list(map(stem, paths))


def _lowered(paths: list[str]) -> list[str]:
    joined = "".join(paths)
    return paths if joined.lower() == joined else list(map(str.lower, paths))


def _number(name: str) -> str:
    """Spreadsheets save the name 0042 as 42, and data frames may save it as 42.0."""
    digits = name.removesuffix(".0")
    return (digits.lstrip("0") or "0") if digits.isdigit() else ""


def _numeric_stems(paths: list[str]) -> list[str]:
    stems = _stems_of(_last_parts(paths))
    return [(it.lstrip("0") or "0") if it.isdigit() else _number(it) for it in stems]


#: How to fold the images' paths and a name before comparing them, strictest first.
_FOLDS: list[tuple[FoldAll, Fold]] = [
    (list, str),
    (_stems_of, str),
    (_lowered, str.lower),
    (lambda paths: _lowered(_stems_of(paths)), str.lower),
]


class Matcher:
    """Finds images by names that may have fewer or more folders, no extension, or another case."""

    def __init__(self, images: Images, by_number: bool = False) -> None:
        self._images = images
        self._base, self._paths = _relative_paths(images)
        self._indexes = [_Index(self._paths, *folds) for folds in _FOLDS]
        self._by_number = _Index(self._paths, _numeric_stems, _number) if by_number else None
        # Many names may fit the same many images, and resolving those once keeps the time linear.
        self._resolved: dict[int, Rows | Ambiguous] = {}

    def knows(self, name: str) -> bool:
        return bool(self._find(name)[0])

    def match(self, names: Iterable[str]) -> list[Rows | Ambiguous]:
        """The image that each name means: its rows, none at all, or several candidates."""
        found, others = self._find_plain(names := list(names))
        outer_folders: dict[str, list[int]] = {}
        has_missed = False
        for at in others:
            rows, outer = self._find(names[at])
            has_missed = has_missed or not (rows or names[at].isascii())
            if outer:
                outer_folders.setdefault(outer, []).append(at)
            found[at] = self._resolve(rows) if len(rows) > 1 else rows
        if has_missed:
            self.refuse_guessed_names(
                {row for rows in found if isinstance(rows, tuple) for row in rows}
            )
        # Where one file covers train/ and val/, val/1.jpg must not be taken for train/1.jpg.
        agreement = {outer: _shared_tail(outer, self._base) for outer in outer_folders}
        foreign = [outer for outer in outer_folders if _is_other_split(outer, self._base)]
        agreement |= dict.fromkeys(foreign, -1)
        best = max([0, *agreement.values()])
        for outer, positions in outer_folders.items():
            for position in positions if agreement[outer] < best else ():
                found[position] = ()
        if foreign and not any(found):
            home = self._images.shown or os.path.dirname(self._images.paths[0])
            raise InputError(
                f"the annotations are for the folder {foreign[0]!r}, but the images are in "
                f"{home!r}, which is another split; if they were moved there, rename that folder"
            )
        return found

    def refuse_guessed_names(self, matched: Set[int] = frozenset()) -> None:
        """A name may have missed its image only because a zip's names were misread."""
        paths = enumerate(self._images.paths)
        self._images.refuse_guessed(path for row, path in paths if row not in matched)

    def _find_plain(self, names: list[str]) -> tuple[list[Rows | Ambiguous], list[int]]:
        """Most files spell their names in one plain way, so those are looked up all at once.

        Also returns the positions of the names that this has not found.
        """
        exact, stems = self._indexes[:2]
        rows = exact.whole.only_rows(names)
        for index, is_whole in ((exact, False), (stems, True), (stems, False)):
            if len(missed := np.flatnonzero(rows == -1).tolist()) < _FEW:
                break
            # A name with folders may fit an earlier table once some of those are dropped.
            if bare := [at for at in missed if "/" not in names[at]]:
                keys = index.whole if is_whole else index.tails
                rows[bare] = keys.only_rows([names[at] for at in bare])
        return list(zip(rows.tolist())), np.flatnonzero(rows < 0).tolist()

    def _find(self, name: str, is_decoded: bool = False) -> tuple[Rows, str]:
        name = normal(name)
        if rows := self._indexes[0].whole.get(name):
            return rows, ""
        # Most text that names no image, such as a label, is turned away without building any index.
        last = name.rpartition("/")[2].lower()
        if self._stems.get(stem(last)) or self._stems.get(last):
            for index in self._indexes:
                if (found := index.find(name))[0]:
                    return found
        # Tools that serve their images to a browser export the names as URLs spell them.
        if "%" in name and not is_decoded:
            return self._find(unquote(name), is_decoded=True)
        return self._by_number.find(name) if self._by_number else ((), "")

    @cached_property
    def _stems(self) -> Keys:
        return Keys(_lowered(_stems_of(_last_parts(self._paths))))

    def _resolve(self, rows: Rows) -> Rows | Ambiguous:
        if id(rows) not in self._resolved:
            candidates = sorted({self._images.paths[row] for row in rows})
            self._resolved[id(rows)] = Ambiguous(candidates) if len(candidates) > 1 else rows
        return self._resolved[id(rows)]


def _relative_paths(images: Images) -> tuple[str, list[str]]:
    """The deepest folder known to hold every image, and each image's path under it."""
    joined = "/".join(["", *images.paths])
    is_normal = joined.isascii() and not any(odd in joined for odd in ("\\", "//", "/."))
    paths = images.paths if is_normal else list(map(normal, images.paths))
    if images.root is not None:
        return normal(os.path.abspath(images.root)), paths
    shared = common_folder(paths)
    if not shared:
        return normal(os.getcwd()), paths
    is_relative = not os.path.isabs(images.paths[0])
    base = os.path.abspath(shared) if is_relative else shared
    return normal(base), [path[len(shared) + 1 :] for path in paths]


def split_of(folders: Sequence[str]) -> str | None:
    """The split that the last folder is named after, where one such as `images` does not count."""
    name = next((name for name in reversed(folders) if not IMAGE_HOLDER.fullmatch(name)), "")
    return match.lastgroup if (match := SPLIT.fullmatch(name)) else None


def refuse_other_split(argument: str, path: str, images: Images) -> None:
    """Splits often share their files' names, so only the path of the annotations can tell."""
    theirs, own = (spelling(one).split("/") for one in (path, images.root or path))
    shared = len(_shared_start(theirs, own))
    words = (word for part in theirs[shared:][-2:] for word in re.split(r"[-_. ]", part))
    # These are also everyday names of folders, or stand for two splits.
    found = (SPLIT.fullmatch(word) for word in words if word not in ("dev", "eval", "trainval"))
    splits, split = {match.lastgroup for match in found if match}, split_of(own[shared:])
    if split and splits and split not in splits:
        raise InputError(
            f"{argument} is {path}, but the images in {images.shown} are another split; if they "
            "were moved there, rename their folder"
        )


def _is_other_split(one: str, other: str) -> bool:
    """Whether the last folders in which two paths differ are named after different splits."""
    end = -_shared_tail(one, other) or None
    splits = {split_of(path.split("/")[:end]) for path in (one, other)}
    return len(splits) > 1 and None not in splits


def _shared_tail(one: str, other: str) -> int:
    """How many folders two paths have in common at their ends."""
    return len(_shared_start(*(path.lower().split("/")[::-1] for path in (one, other))))


def _shared_start(one: list[str], other: list[str]) -> list[str]:
    return [a for a, _ in takewhile(lambda both: both[0] == both[1], zip(one, other, strict=False))]


class _Index:
    """The images by one folding of their paths. Each table is built when it is first needed."""

    def __init__(self, paths: list[str], fold_path: FoldAll, fold_name: Fold) -> None:
        self._paths, self._fold_path, self._fold_name = paths, fold_path, fold_name

    def find(self, name: str) -> tuple[Rows, str]:
        """The rows that fit, and the folders that the name has in front of their path."""
        name = self._fold_name(name)
        if not name:
            return (), ""
        if rows := self.whole.get(name) or self.tails.get(name):
            return rows, ""
        slash = 0
        while slash := name.find("/", slash) + 1:
            if rows := self.whole.get(name[slash:]):
                return rows, name[: slash - 1]
        return (), ""

    @cached_property
    def whole(self) -> Keys:
        return Keys(self._folded)

    @cached_property
    def tails(self) -> Keys:
        if "/" not in "".join(self._folded):
            return Keys([])
        keys, rows = list[str](), list[int]()
        level, owners = self._folded, list(range(len(self._paths)))
        while level:
            owners = [row for row, path in zip(owners, level, strict=True) if "/" in path]
            level = [path.partition("/")[2] for path in level if "/" in path]
            keys += level
            rows += owners
        return Keys(keys, rows)

    @cached_property
    def _folded(self) -> list[str]:
        return self._fold_path(self._paths)


def _one_to_one(count: int, matches: Sequence[Rows | Ambiguous]) -> list[int] | None:
    """Each image's entry or -1, if every entry is for one image that no other is for."""
    # An entry without an image has no item, and an ambiguous one has several.
    if set(map(len, matches)) != {1}:
        return None
    rows = np.fromiter(chain.from_iterable(matches), np.intp, len(matches))
    picks = np.full(count, -1)
    picks[rows] = np.arange(len(rows))
    return picks.tolist() if np.count_nonzero(picks >= 0) == len(rows) else None


def pair(images: Images, matches: Sequence[Rows | Ambiguous], entries: Entries) -> list[int]:
    """The one entry that belongs to each image, or -1. `images` is told what does not pair up."""
    simple = _one_to_one(len(images), matches)
    picks = simple or [-1] * len(images)
    for entry, rows in enumerate(() if simple else matches):
        if isinstance(rows, Ambiguous):
            orphan = f"{entries.describe(entry)} fits several images, {some_of(rows, 3)}"
            images.report(entries.path(entry), f"{orphan}; give its folder or extension too")
        elif not rows:
            reason = f"there is no image for {entries.describe(entry)}"
            images.unpaired.append((entries.path(entry), reason))
        elif (earlier := picks[rows[0]]) < 0:
            for row in rows:
                picks[row] = entry
        elif not entries.agree(earlier, entry) and rows[0] not in images.rejected:
            both = f"{entries.describe(earlier)} and {entries.describe(entry)}"
            for row in rows:
                images.reject(row, f"{both} conflict: both are for this image")
    if entries.missing and min(picks, default=0) < 0:
        images.reject_unlisted([row for row, it in enumerate(picks) if it < 0], entries.missing)
    for row in images.unlisted:
        picks[row] = -1
    return picks
