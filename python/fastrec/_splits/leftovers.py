"""What a source of splits holds that is in none of them."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import Any

from .._formats.format import IMAGE_FILE, Level, paths_in
from .._inputs.annotations.masks import STEM
from .._inputs.gathering import Gathered
from .._inputs.matching import spelling
from .._inputs.problems import some_of, warn
from .._native import inputs as native
from .finding import Found


def with_leftovers(inputs: dict[str, Gathered], found: Found, shown: Any) -> dict[str, Gathered]:
    """Each file that no split has stored is in the `ignored` of one split."""
    sharing: dict[tuple[str, ...], list[str]] = {}
    for name, source in found.sources.items():
        if paths := tuple(paths_in(source)):
            sharing.setdefault(paths, []).append(name)
    ignored = {name: gathered.ignored for name, gathered in inputs.items()}
    for first, *others in sharing.values():
        for other in others:
            ignored[first] = list(filter(set(ignored[other]).__contains__, ignored[first]))
            ignored[other] = []
    if found.top and found.home:
        first, start = next(iter(inputs)), len(found.top.place.path)
        outside = _Outside(inputs, found, found.home)
        files = (path[start:].lstrip("/") for path in outside.under(found.top))
        ignored[first] = ignored[first] + [posixpath.join(paths_in(shown)[0], it) for it in files]
        if outside.images:
            warn(
                f"the images in {some_of(outside.images)} under {found.home.place.path} are in "
                f"none of the splits {some_of(list(inputs))}, and are left out; to choose, give a "
                "dict of sources by name"
            )
    return {name: gathered._replace(ignored=ignored[name]) for name, gathered in inputs.items()}


class _Outside:
    """Lists only the folders that no split has listed."""

    def __init__(self, inputs: Mapping[str, Gathered], found: Found, home: Level) -> None:
        self._home = home
        named = paths_in([*found.sources.values(), *found.files_read, home.masks, found.boxes])
        self._used = {*map(spelling, named), *(it for x in inputs.values() for it in x.files_read)}
        self._above: set[str] = set()
        for path in self._used:
            while (path := path.rpartition("/")[0]) and path not in self._above:
                self._above.add(path)
        masks = home.masks.values() if isinstance(home.masks, Mapping) else [home.masks]
        #: A function or a template may have taken any image for a mask.
        self._hides_masks = any(callable(it) or STEM in str(it) for it in masks)
        #: The files and folders beside the splits that are or hold images.
        self.images: list[str] = []

    def under(self, level: Level) -> Iterator[str]:
        folder, is_home = spelling(level.place.path), level.place.path == self._home.place.path
        if folder in self._used:
            return
        for name in level.files:
            path = f"{folder}/{name}"
            if path not in self._used and path not in self._above:
                self.images += [name] * bool(is_home and IMAGE_FILE.fullmatch(name))
                yield level.place.inside(name).path
        for name in level.folders:
            path, place = f"{folder}/{name}", level.place.inside(name)
            if path in self._used:
                continue
            if path in self._above:
                yield from self.under(level.at(place))
                continue
            images, _, _, others = native.list_folder(*place, [level.dst], None)
            yield from others
            if len(images) and not self._hides_masks:
                self.images += [f"{name}/"] * is_home
                yield from (place.inside(file).path for file in images.paths())
