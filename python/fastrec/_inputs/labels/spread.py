"""Labels that take several columns of a sheet."""

from collections.abc import Set
from typing import NamedTuple

from ..classes import class_list
from ..problems import InputError, some_of
from .label_file import LabelFile
from .sheet import LABEL_HEADER, Sheet, header_key

#: CelebA writes -1 for no.
_NUMBERS = {1.0: True, 0.0: False, -1.0: False}
_WORDS = {"true": True, "false": False}


class Spread(NamedTuple):
    #: For each row, its labels as one cell would list them.
    cells: list[str]
    #: The names of those labels, which are then integers.
    classes: list[str]


def read_spread(sheet: Sheet, extra: Set[int], choice: LabelFile) -> Spread | None:
    """None unless the labels are in several columns."""
    taken = {sheet.image, *extra}
    if not sheet.header:
        return _after_the_name(sheet, taken) if choice.multi_label and not extra else None
    free = [at for at in range(sheet.width) if at not in taken and not sheet.numbers_rows(at)]
    keys = {header_key(sheet.header[at]): at for at in free}
    if {"label", "classname"} <= keys.keys() and not choice.multi_label:
        return _ids_with_names(sheet, keys["label"], keys["classname"])
    if not choice.multi_label:
        is_named = any(map(LABEL_HEADER.fullmatch, keys))
        return None if is_named or extra or len(free) < 2 else _flags(sheet, free, False)
    # Roboflow's table has this form even if there is one class.
    is_roboflow = bool(free) and sheet.path.endswith("/_classes.csv")
    if (len(free) > 1 or is_roboflow) and (flags := _flags(sheet, free, True)):
        return flags
    has_flags = sum(any(map(_flag, set(sheet.column(at)))) for at in free) > 1
    if is_roboflow or (has_flags and not any(map(LABEL_HEADER.fullmatch, keys))):
        cells = ((at, *it) for at in free for it in zip(sheet.lines, sheet.column(at), strict=True))
        at, line, cell = next(it for it in cells if _flag(it[2]) is None)
        raise InputError(
            f"{sheet.path}: line {line}: {cell!r} under {sheet.name_of(at)!r} is neither 0 nor 1; "
            "if that column is no class, name it in the extra or the label of a fastrec.LabelFile"
        )
    return None


def _flag(cell: str) -> bool | None:
    try:
        return _NUMBERS.get(float(cell.replace(",", ".")))
    except ValueError:
        return _WORDS.get(cell.lower())


def _flags(sheet: Sheet, columns: list[int], multi_label: bool) -> Spread | None:
    """A column of 0 and 1 for each class."""
    values = list(map(sheet.column, columns))
    meanings = {cell: _flag(cell) for column in values for cell in set(column)}
    if None in meanings.values():
        return None
    ids = list(map(str, range(len(columns))))
    cells = [
        " ".join(label for label, flag in zip(ids, row, strict=True) if meanings[flag])
        for row in zip(*values, strict=True)
    ]
    names = [sheet.header[at] for at in columns] if sheet.header else ids
    if not multi_label and not set(cells) <= set(ids):
        raise InputError(
            f"{sheet.path}: the label could be in any of the columns {some_of(names, 10)}; if each "
            "is a class, give fastrec.LabelFile(path, multi_label=True), and otherwise choose one, "
            f"as in label={names[-1]!r}"
        )
    return Spread(cells, class_list(dict(enumerate(names))))


def _after_the_name(sheet: Sheet, taken: Set[int]) -> Spread | None:
    """A list file has any number of ids after each name, or a flag for each class."""
    widths = set(map(len, sheet.rows))
    if max(widths) <= 2:
        return None
    sheet.width = max(widths)
    columns = [at for at in range(sheet.width) if at not in taken]
    if len(widths) == 1 and (flags := _flags(sheet, columns, True)):
        return flags
    rows = zip(*map(sheet.column, columns), strict=True)
    return Spread([",".join(filter(None, row)) for row in rows], [])


def _ids_with_names(sheet: Sheet, ids: int, names: int) -> Spread | None:
    """As `export` writes them. The ids stay what they are."""
    pairs = set(zip(sheet.column(ids), sheet.column(names), strict=True)) - {("-1", "")}
    if not all(label.isdecimal() and len(label) < 7 and name for label, name in pairs):
        return None
    by_id = {int(label): name for label, name in pairs}
    is_one_to_one = len(pairs) == len(by_id) == len(set(by_id.values()))
    return Spread(sheet.column(ids), class_list(by_id)) if is_one_to_one else None
