"""Files whose rows name images, in the column `file_name`: CSV, JSON Lines and Parquet."""

import contextlib
import json
import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..._layouts import CROWD
from ..._native import inputs as native
from ..._storage import Location
from ..labels.cells import parse_labels, parse_values
from ..labels.json_lines import is_json_lines, parse_json_lines
from ..labels.sheet import Sheet
from ..matching import Entries, Matcher, normal, pair, spelling, tidy
from ..problems import InputError, some_of
from ..sources.images import Images
from ..sources.parquet.file import PARQUET, Damaged, find_file, opened
from ..text import TextDecoder
from .objects import BOX_KEYS, described_features
from .roles import MASK, Kind, Roles

FILE_NAME = re.compile(r"(\w+_)?file[_ ]name", re.IGNORECASE)
_INTEGER = re.compile(r"-?[0-9]+(\.0)?")
#: What `export` puts in front of text that a spreadsheet would run.
_ESCAPED = re.compile(r"'(?=\s*[-=+@\uff1d\uff0b\uff0d\uff20]|[\t\r])")
_HEAD = 1 << 16
_EXPORT_HEADER = re.compile(rb'"file_name",[^\n]*("source_height"|"boxes","box_labels")')


def is_table_file(path: str) -> bool:
    return is_json_lines(path) or path.lower().endswith((".csv", ".tsv", ".parquet"))


def names_files(file: Location) -> bool:
    """Whether a column is called `file_name`, or ends so."""
    if PARQUET.search(file.path):
        return any(map(FILE_NAME.fullmatch, _read_parquet(file)[0]))
    return bool(re.search(rb"file[_ ]name\b", _head(file).replace(b"\0", b""), re.IGNORECASE))


def is_export(file: Location) -> bool:
    """Whether `export` wrote this table."""
    return file.path.endswith(".csv") and bool(_EXPORT_HEADER.match(_head(file)))


def _head(file: Location) -> bytes:
    size = min((native.stat(*file) or (False, 0))[1], _HEAD)
    return native.read_range(*file, 0, size, None) if size else b""


class Rows:
    """The rows of one or more such files, as columns."""

    def __init__(self, files: Sequence[Location], shown: str) -> None:
        self.files, self.where = files, shown
        self.columns: dict[str, list[Any]] = {}
        self.features: dict[str, Any] = {}
        #: Each row's line, and the folder that its names start from.
        self.lines: list[int] = []
        self._homes: list[str] = []
        #: Whether the values are all text, as in a CSV file.
        self._are_cells = False
        self._further: dict[int, list[int]] = {}

    @property
    def image(self) -> str:
        names = [name for name in self.columns if FILE_NAME.fullmatch(name)]
        usual = [name for name in names if name.lower() in ("file_name", "image_file_name")]
        found = usual or [name for name in names if not MASK.fullmatch(name)]
        if len(found) != 1:
            raise InputError(
                f"{self.where}: the images could be in any of the columns "
                f"{some_of(found or list(self.columns))}; call one 'file_name'"
            )
        return found[0]

    def add(self, file: Location, lines: list[int], columns: Mapping[str, list[Any]]) -> None:
        for name in dict.fromkeys([*self.columns, *columns]):
            own = self.columns.setdefault(name, [None] * len(self.lines))
            own += columns.get(name, [None] * len(lines))
        self.lines += lines
        self._homes += [posixpath.dirname(spelling(file.path))] * len(lines)

    def keep_under(self, folder: str) -> None:
        """A file that serves several splits has rows for other folders."""
        kept = [at for at, path in enumerate(self.paths(self.image)) if path.startswith(folder)]
        lists: list[list[Any]] = [self.lines, self._homes, *self.columns.values()]
        for values in lists:
            values[:] = [values[at] for at in kept]

    def paths(self, column: str) -> list[str]:
        names = zip(self._homes, self.columns[column], strict=True)
        return [f"{home}/{normal(str(name))}" if name else "" for home, name in names]

    def kinds(self) -> dict[str, Kind]:
        return {name: self._kind(name, values) for name, values in self.columns.items()}

    def _kind(self, name: str, values: list[Any]) -> Kind:
        if FILE_NAME.fullmatch(name):
            return "picture"
        first = next((value for value in values if value not in (None, "", [])), None)
        if isinstance(first, str):
            is_number = self._are_cells and name == "label" and "class_name" in self.columns
            return "integer" if is_number and _INTEGER.fullmatch(first) else "text"
        item = first[0] if isinstance(first, list) else first
        if isinstance(item, dict):
            return "other" if item.keys().isdisjoint(BOX_KEYS) else "objects"
        if not isinstance(first, list):
            return "integer" if isinstance(first, int) else "other"
        by_type: dict[type, Kind] = {str: "names", int: "integers", list: "boxes"}
        return by_type.get(type(item), "other")

    def describe_export(self, lists: Mapping[str, list[str]], has_coco: bool) -> None:
        """Take in what `export` has written beside its table."""
        for name in ("boxes", "box_labels", CROWD) if has_coco else ():
            self.columns.pop(name, None)
        self.features |= {"box_labels": {"names": lists.get("box_classes")}, "box_format": "xyxy"}
        if "labels" in self.columns and lists:
            flags = (
                it if isinstance(it, list) else [int(it or 0)] for it in self.columns["labels"]
            )
            self.columns["labels"] = [[at for at, flag in enumerate(it) if flag] for it in flags]
            self.features["labels"] = {"names": lists.get("classes")}
            self.columns.pop("label", None)
        elif "class_name" in self.columns:
            self.features["label"] = {"names": lists.get("classes")}
        if crowds := self.columns.get(CROWD):
            cells = (json.loads(cell or "[]") if type(cell) is str else cell for cell in crowds)
            self.columns[CROWD] = [it if type(it) is list else [it] for it in cells]

    def pair(self, images: Images, columns: Sequence[str]) -> list[int]:
        """The row of each image. Further rows for it must agree in `columns`."""
        home, paths = f"{spelling(images.root or '')}/", self.paths(self.image)
        given, compared = self.columns[self.image], [self.columns[name] for name in columns]
        names = [
            str(name or "") if not path.startswith(home) else path[len(home) :]
            for name, path in zip(given, paths, strict=True)
        ]
        names = [tidy(name) if ".." in name else name for name in names]

        def agree(first: int, other: int) -> bool:
            self._further.setdefault(first, []).append(other)
            return all(values[first] == values[other] for values in compared)

        entries = Entries(
            path=lambda at: paths[at] or self.where,
            describe=lambda at: f"line {self.lines[at]} of {self.where} ({given[at]!r})",
            missing=f"it has no row in {self.where}",
            agree=agree,
        )
        return pair(images, Matcher(images, by_number=True).match(names), entries)

    def values(self, picks: list[int], roles: Roles, name: str) -> list[Any]:
        """A column's value for each image."""
        column = self.columns[name]
        values = [None if pick < 0 else column[pick] for pick in picks]
        is_label = name == roles.label and not roles.splits_cells
        if not self._are_cells or not (is_label or name in roles.extra.values()):
            return values
        used = sorted(pick for pick in picks if pick >= 0 and isinstance(column[pick], str))
        cells = {column[pick]: self.lines[pick] for pick in reversed(used)}
        meanings: Mapping[str, Any] = (
            parse_labels(self.where, cells, roles.given_classes)
            if is_label
            else parse_values(f"{self.where}: the column {name!r}", cells, ",")
        )
        return [meanings.get(it) if isinstance(it, str) else it for it in values]

    def captions(self, picks: list[int], names: Sequence[str]) -> list[Any]:
        """An image may have a row for each of its captions."""
        columns = [self.columns[name] for name in names]

        def of(pick: int) -> list[str]:
            cells = (it[row] for row in (pick, *self._further.get(pick, ())) for it in columns)
            texts = (it for cell in cells for it in (cell if type(cell) is list else [cell]))
            return [str(text) for text in texts if text is not None]

        return [of(pick) if pick >= 0 else () for pick in picks]


def read_rows(images: Images, files: Sequence[Location], decoder: TextDecoder) -> Rows:
    home, first = f"{spelling(images.root or '')}/", spelling(files[0].path)
    is_inside = images.root is not None and first.startswith(home)
    rows = Rows(files, posixpath.join(images.shown, first[len(home) :]) if is_inside else first)
    matcher = Matcher(images, by_number=True)
    for file in files:
        if PARQUET.search(file.path):
            columns, features = _read_parquet(file)
            lines = list(range(1, len(next(iter(columns.values()), [])) + 1))
            rows.features |= features
        elif is_json_lines(file.path):
            lines, parsed = parse_json_lines(file.path, decoder.read(file))
            keys = dict.fromkeys(key for row in parsed for key in row)
            columns = {key: [row.get(key) for row in parsed] for key in keys}
        else:
            lines, columns = _read_csv(file, decoder.read(file), matcher)
            rows._are_cells = True
        rows.add(file, lines, columns)
    return rows


def _read_csv(file: Location, text: str, matcher: Matcher) -> tuple[list[int], dict[str, Any]]:
    headers = [found[0] for found in FILE_NAME.finditer(text[:_HEAD])]
    sheet = Sheet(file.path, text, matcher, min(headers, key=len, default="file_name"), [])
    if overlong := sheet.overlong():
        raise InputError(
            f"{file.path}: line {sheet.lines[overlong[0]]} has more than {sheet.width} values; put "
            "a value that holds the delimiter in quotation marks"
        )
    is_ours = is_export(file)
    columns = {}
    for at, name in enumerate(sheet.header):
        cells = sheet.column(at)
        if FILE_NAME.fullmatch(name) or name.lower() == "label":
            name = name.lower().replace(" ", "_")
        if is_ours:
            cells = [cell[1:] if _ESCAPED.match(cell) else cell for cell in cells]
        columns[name or f"column {at}"] = _with_lists(cells, name.endswith("captions") and is_ours)
    return sheet.lines, columns


def _with_lists(cells: list[str], may_be_single: bool) -> list[Any]:
    """A column whose every cell is a list or an object in JSON holds those."""
    marked = [cell.startswith(("[", "{")) or not cell for cell in cells]
    if any(cells) and (may_be_single or all(marked)):
        with contextlib.suppress(ValueError, RecursionError):
            both = zip(cells, marked, strict=True)
            return [json.loads(it or "[]") if is_marked else [it] for it, is_marked in both]
    return list(cells)


def _read_parquet(file: Location) -> tuple[dict[str, list[Any]], dict[str, Any]]:
    try:
        with opened(find_file(file.path, file.path, file.store)) as parquet:
            table = parquet.read()
    except Damaged as error:
        raise InputError(f"{file.path}: the file is cut short or damaged: {error}") from None
    return table.to_pydict(), described_features(table.schema)
