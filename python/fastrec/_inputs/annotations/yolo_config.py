"""The files that describe a YOLO dataset: data.yaml, and plain lists of class names."""

import contextlib
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ..._native import inputs as native
from ..._storage import Location
from ..classes import class_list, read_names
from ..matching import SPLIT, spelling, tidy
from ..problems import InputError, some_of
from ..sources.places import is_file, is_folder
from ..text import TextDecoder, clean
from .yolo_paths import label_folders
from .yolo_points import YoloPoints, read_points

CONFIG_NAMES = ("data.yaml", "data.yml", "dataset.yaml")
#: What CVAT, LabelImg and Roboflow call their lists of class names.
_LIST_NAMES = ("obj.names", "classes.txt", "_darknet.labels", "classes.names")
_SPLIT_KEYS = ("train", "val", "valid", "validation", "test", "minival")
#: Among more YAML files than this, none is looked into.
_MOST_CONFIGS = 32
_NAMES_KEY = re.compile(rb"^names:", re.MULTILINE)
_NULLS = ("", "~", "null", "Null", "NULL")
#: A larger class number is surely something else, and every number below it would need a name.
MOST_CLASSES = 100_000


@dataclass(frozen=True)
class YoloConfig:
    file: Location
    #: None where the file names no classes.
    names: list[str] | None
    points: YoloPoints | None = None
    #: The `path` entry, and each split's folders or lists of images, as they are written.
    base: str = ""
    splits: tuple[tuple[str, list[str]], ...] = ()
    #: The `nc` entry; 0 where there is none.
    count: int = 0

    def roots(self) -> list[str]:
        """The folders that the dataset may start from: its `path`, and the file's own."""
        home, base = posixpath.dirname(spelling(self.file.path)), self.base.replace("\\", "/")
        # Ultralytics also looks for `path` in the working directory.
        is_named = base.strip("./") and self.file.store is None
        roots = [posixpath.join(home, base), *[base] * bool(is_named), home]
        return list(dict.fromkeys(map(spelling, roots)))

    def has_in_split(self, path: str) -> bool:
        """Whether an image, or a folder of images or of their labels, is in a split's folder."""
        places = filter(None, (self.find(it) for _, entries in self.splits for it in entries))
        folders = (it for place in places for it in label_folders(spelling(place.path)))
        return any(f"{path}/".startswith(f"{it}/") or it.startswith(f"{path}/") for it in folders)

    def find(self, entry: str) -> Location | None:
        """Where an entry points. Exports often hold the paths of the machine that made them."""
        found = self._search(entry)
        if found is None:
            return None
        place, dropped = found
        # The end of a missing split's path may fit the images of another split.
        is_taken = dropped and self._fewest_dropped.get(place.path, dropped) < dropped
        return None if is_taken else place

    @cached_property
    def _fewest_dropped(self) -> dict[str, int]:
        """For each place that a split's entry leads to, how closely the best such entry fits."""
        found = filter(None, (self._search(one) for _, entries in self.splits for one in entries))
        return {place.path: dropped for place, dropped in sorted(found, key=lambda it: -it[1])}

    def _search(self, entry: str) -> tuple[Location, int] | None:
        """The place, and how many names had to be dropped from the start of `entry` to find it."""
        home, store = posixpath.dirname(self.file.path), self.file.store
        parts = entry.replace("\\", "/").rstrip("/").split("/")
        near = [
            (posixpath.join(home, *parts[at:]), sum(bool(part.strip(".")) for part in parts[:at]))
            for at in range(len(parts))
            if not at or not _loses_split(parts[at - 1], parts[at:], home)
        ]
        stated = posixpath.join(home, self.base.replace("\\", "/"), "/".join(parts)), 0
        # Roboflow writes ../train/images for a folder beside the file, so `home` is tried first.
        candidates = [*near[1:2], stated] if parts[0] == ".." else [stated]
        from_cwd = [(posixpath.join(root, "/".join(parts)), 0) for root in self.roots()[1:-1]]
        for path, dropped in [*candidates, *near[:1], *from_cwd, *near]:
            place = Location(tidy(path), store)
            if is_folder(place) or is_file(place):
                return place, dropped
        return None


def _loses_split(dropped: str, rest: list[str], home: str) -> bool:
    """Whether `dropped` is all that tells the split, as `test` is in test/images."""
    kept = [posixpath.basename(spelling(home)), *rest]
    is_told = dropped in kept or any(SPLIT.fullmatch(part.partition(".")[0]) for part in rest)
    return bool(SPLIT.fullmatch(dropped)) and not is_told


def is_config(path: str) -> bool:
    return path.lower().endswith((".yaml", ".yml"))


def read_config(file: Location, decoder: TextDecoder) -> YoloConfig:
    if config := read_if_config(file, decoder):
        return config
    raise InputError(f"{file.path}: this is no YOLO data.yaml: it has no `names`")


def read_if_config(file: Location, decoder: TextDecoder) -> YoloConfig | None:
    """None for a YAML file that is about something else."""
    import yaml

    class Loader(yaml.BaseLoader):
        """Makes only strings, so that a class called `no` or `007` keeps its name."""

        def construct_scalar(self, node: Any) -> Any:
            # JSON writes an emoji as two escapes, which PyYAML leaves apart.
            text = str(super().construct_scalar(node))
            return text.encode("utf-16", "surrogatepass").decode("utf-16")

        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            mapping = super().construct_mapping(node, deep)
            if len(mapping) < len(node.value) and all(key.isdecimal() for key in map(str, mapping)):
                line = node.start_mark.line + 1
                raise InputError(f"{file.path}: the list on line {line} has a class number twice")
            return mapping

    try:
        content = yaml.load(decoder.read(file).replace("\u00a0", " "), Loader)
    except (yaml.YAMLError, RecursionError, UnicodeError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise InputError(f"{file.path}: this is not valid YAML: {cause}") from None
    if not isinstance(content, dict) or content.keys().isdisjoint(("names", "nc")):
        return None
    base = content.get("path", "")
    splits = [
        (key, _paths(file.path, key, content[key]))
        for key in content
        if _is_split(key, content[key])
    ]
    count = content.get("nc")
    return YoloConfig(
        file,
        _names(file.path, content),
        read_points(file.path, content),
        base if isinstance(base, str) and base not in _NULLS else "",
        tuple((key, paths) for key, paths in splits if paths),
        int(count) if isinstance(count, str) and _is_class_number(count) else 0,
    )


def _is_split(key: str, value: Any) -> bool:
    """CVAT's subsets may have any name, which their lists of images have too."""
    return key.lower() in _SPLIT_KEYS or value == f"{key}.txt"


def choose_config(files: Sequence[Location], decoder: TextDecoder) -> YoloConfig | None:
    """Among YAML files, the one with a usual name, or else the only one that describes images."""
    by_name = {posixpath.basename(file.path): file for file in files}
    usual = (read_if_config(by_name[name], decoder) for name in CONFIG_NAMES if name in by_name)
    if config := next(filter(None, usual), None):
        return config
    found = _described(files, decoder)
    if len({repr(replace(it, file=files[0])) for it in found}) > 1:
        raise InputError(
            f"several YAML files describe this dataset, {some_of([it.file.path for it in found])}; "
            "give one as src, or as boxes"
        )
    return found[0] if found else None


def _described(files: Sequence[Location], decoder: TextDecoder) -> list[YoloConfig]:
    """A file of another name may be about anything, and a model's has `nc` too."""
    found = []
    for file in files if len(files) <= _MOST_CONFIGS else ():
        try:
            config = read_if_config(file, decoder)
        except InputError:
            if _NAMES_KEY.search(file.read_bytes()):
                raise
            continue
        entries = [entry for _, entries in config.splits for entry in entries] if config else []
        if config and (any(map(config.find, entries)) or (config.names and not entries)):
            found.append(config)
    return found


def find_config(folder: Location, decoder: TextDecoder, own: Sequence[str]) -> YoloConfig | None:
    """The description of a folder of labels: in it, or as far above as a YOLO dataset's root.

    `own` are the files in the folder itself.
    """
    parts = spelling(folder.path).split("/")
    # The root of labels/train and of train/labels is two folders up.
    levels = 3 if "labels" in map(str.lower, parts[-2:]) else 2
    homes = ["/".join(parts[: len(parts) - level]) for level in range(levels)]
    homes = [home for home in homes if home and not home.endswith(("/", ":"))]
    for home in homes:
        for name in (*CONFIG_NAMES, *_LIST_NAMES):
            if is_file(file := Location(f"{home}/{name}", folder.store)):
                if not is_config(name):
                    return YoloConfig(file, _distinct(read_names(file, decoder)))
                if config := read_if_config(file, decoder):
                    return config
    for home in homes:
        # A folder above the dataset may be closed to the user.
        with contextlib.suppress(PermissionError, FileNotFoundError):
            names = own if home == homes[0] else native.list_children(home, folder.store)[1]
            files = [Location(f"{home}/{name}", folder.store) for name in names if is_config(name)]
            found = _described(files, decoder)
            fitting = [it.file for it in found if not it.splits or it.has_in_split(homes[0])]
            if config := choose_config(fitting, decoder):
                return config
    return None


def _paths(path: str, key: str, value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(one, str) for one in values):
        raise InputError(f"{path}: `{key}` must be a path or a list of paths")
    return [one for one in values if one not in _NULLS]


def _names(path: str, content: dict[str, Any]) -> list[str] | None:
    if "names" not in content:
        return None
    names = content["names"]
    if isinstance(names, dict):
        if wrong := [key for key in names if not _is_class_number(key)]:
            raise InputError(f"{path}: the keys of `names` must be class numbers, not {wrong[0]!r}")
        by_number = {int(key): name for key, name in names.items()}
        count = max(by_number, default=-1) + 1
        names = [by_number.get(number, str(number)) for number in range(count)]
    if not isinstance(names, list) or not all(isinstance(one, str) and one for one in names):
        raise InputError(f"{path}: `names` must be a list of class names, or map numbers to them")
    stated = content.get("nc")
    is_stated = isinstance(stated, str) and _is_class_number(stated)
    if is_stated and int(content["nc"]) not in (len(names), len(content["names"])):
        raise InputError(f"{path}: `nc` is {stated}, but `names` lists {len(names)}")
    return _distinct(list(map(clean, names)))


def _is_class_number(text: str) -> bool:
    return text.isdecimal() and len(text) < 10 and int(text) < MOST_CLASSES


def _distinct(names: list[str]) -> list[str]:
    """Several class numbers may have one name, and each keeps its id."""
    return class_list(dict(enumerate(names)))
