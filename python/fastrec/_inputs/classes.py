"""Giving class names their ids."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

from .._arguments import StrPath
from .._layouts import BACKGROUNDS
from .._storage import Location, StorageOptions
from .._text import quoted
from .problems import some_of
from .sources.images import is_path
from .sources.places import locate_input
from .text import TextDecoder, compose

Classes = StrPath | Iterable[str] | Mapping[str, int] | None


@dataclass(frozen=True)
class Numbering:
    """What decides the ids: the user's list, if any, and whether the layout keeps 0 free."""

    given: list[str] | None
    reserves_background: bool
    #: The list applies only if the labels are names; otherwise it is meant for the boxes.
    names_only: bool = False

    def assign(self, names: Sequence[str], used: Collection[int]) -> tuple[list[int], list[str]]:
        """The id of each of `names`, which are in their default order, and the list of classes.

        `used` holds the positions of the names that occur. Any other may be unknown, and gets -1.
        """
        classes = list(names) if self.given is None else self.given
        if self.reserves_background and classes and not self._starts_with_background(classes, used):
            free = next((name for name in BACKGROUNDS if name not in classes), "(background)")
            classes = [free, *classes]
        ids = {compose(name): position for position, name in enumerate(classes)}
        ids |= {name: position for position, name in enumerate(classes)}
        found = [ids.get(name, ids.get(compose(name), -1)) for name in names]
        if unknown := [names[position] for position in sorted(used) if found[position] < 0]:
            raise ValueError(
                f"the inputs have the class{'es' * (len(unknown) > 1)} {some_of(unknown)}, "
                f"but classes holds only {some_of(self.given or [], 10)}"
            )
        return found, classes

    def given_from_zero(self) -> list[str]:
        """The user's names for numbers in a file, which leave no room for a layout's background."""
        given = self.given or []
        has_background = given and self._starts_with_background(given, ())
        return given[1:] if self.reserves_background and has_background else given

    def _starts_with_background(self, classes: Sequence[str], used: Collection[int]) -> bool:
        return classes[0].lower() in BACKGROUNDS and (self.given is not None or 0 not in used)


def class_list(names: Mapping[int, str]) -> list[str]:
    """Distinct names for all the ids up to the largest, so that each id stays what it is."""
    unused = {0: "background"} if names and 0 not in names else {}
    classes = [names.get(id) or unused.get(id, str(id)) for id in range(max(names, default=-1) + 1)]
    counts = Counter(classes)
    return [name if counts[name] == 1 else f"{name} ({id})" for id, name in enumerate(classes)]


def read_classes(
    classes: Classes, options: StorageOptions, decoder: TextDecoder
) -> tuple[list[str] | None, list[str] | None]:
    """The image classes that `classes` gives, and the box classes where it gives those apart."""
    if classes is None:
        return None, None
    if not is_path(classes):
        return _checked(classes), None
    path = os.fsdecode(classes)  # type: ignore[arg-type]
    if path.lower().endswith((".txt", ".names")):
        return _checked(read_names(locate_input(path, options), decoder)), None
    return _classes_of_dataset(path, options)


def read_names(file: Location, decoder: TextDecoder) -> list[str]:
    """The names in a file that has one on each line."""
    return [name for line in decoder.read(file).splitlines() if (name := line.strip())]


def _classes_of_dataset(path: str, options: StorageOptions) -> tuple[list[str], list[str] | None]:
    from .._records import Records

    records = Records(path, storage_options=options)._set
    if not records.classes and not records.box_classes:
        raise ValueError(f"classes: the dataset {path} has no class names")
    return list(records.classes or records.box_classes), list(records.box_classes) or None


def _checked(classes: Any) -> list[str]:
    if isinstance(classes, Set) or not isinstance(classes, Iterable):
        raise TypeError(
            "classes must be a list of names in id order, or the path of a dataset, "
            f"not {type(classes).__name__}"
        )
    if isinstance(classes, Mapping):
        if set(classes.values()) != set(range(len(classes))):
            raise ValueError("classes as a mapping must give the names the ids 0, 1, 2 and so on")
        classes = sorted(classes, key=classes.__getitem__)
    names = []
    for name in classes:
        if not isinstance(name, str) and not hasattr(name, "__index__"):
            raise TypeError(f"classes must hold names, not {quoted(name)}")
        names.append(storable(str(name)))
    if not names:
        raise ValueError("classes is empty; leave it out to take the names from the inputs")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"classes holds {some_of(repeated)} more than once")
    return names


def storable(name: str) -> str:
    """Escape the bytes of a name that are not UTF-8, as is done for a class folder's name."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
