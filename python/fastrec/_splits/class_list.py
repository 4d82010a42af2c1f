"""Giving all splits one list of classes."""

import itertools
from collections.abc import Mapping

from .._inputs.gathering import Gathered
from .._inputs.problems import InputError, some_of
from .._native import layouts
from .._native import write as native


def share_classes(
    inputs: Mapping[str, Gathered], earlier: Mapping[str, native.Written | None], layout: str
) -> None:
    """Renumber each split's labels. The classes of `earlier` datasets keep their ids."""
    tables = {name: gathered.table for name, gathered in inputs.items()}
    written = [dataset for dataset in earlier.values() if dataset]
    fixed = int(layouts.reserves_background(layout))
    box_classes = _merge(
        [dataset.box_classes for dataset in written],
        [table.box_classes for table in tables.values()],
        fixed,
    )
    labelled = {name: table for name, table in tables.items() if table.is_labelled}
    _check_labels({name: table.classes for name, table in labelled.items()})
    by_folder = [name for name in labelled if inputs[name].has_folder_labels]
    _check_folders({name: tables[name].classes[fixed:] for name in by_folder})
    # Images without classes of their own have the list of their boxes.
    lists = [table.classes for table in (labelled or tables).values()]
    classes = _merge([dataset.classes for dataset in written], lists, fixed)
    width = max(table.multi_label_width or 0 for table in tables.values())
    has_names = any(table.has_label_names for table in tables.values())
    for table, other in itertools.permutations(tables.values(), 2):
        table.share_objects(other)
    for name, table in tables.items():
        if name not in labelled:
            table.set_labels(table.labels(), [])
        table.extend_classes(classes, box_classes)
        if table.multi_label_width is not None:
            table.set_multi_label(len(classes) if has_names else width, has_names)


def _merge(earlier: list[list[str]], lists: list[list[str]], fixed: int) -> list[str]:
    """Sorted lists give a sorted one, as one folder of all the images would.

    Any other order, such as a COCO file's, was chosen, and is kept. The first `fixed` names stay.
    """
    merged = list(dict.fromkeys(name for names in lists for name in names))
    if all(names[fixed:] == sorted(names[fixed:]) for names in lists):
        merged[fixed:] = sorted(merged[fixed:])
    known = (name for names in sorted(earlier, key=len, reverse=True) for name in names)
    return list(dict.fromkeys([*known, *merged]))


def _check_labels(lists: Mapping[str, list[str]]) -> None:
    named = [split for split, names in lists.items() if names]
    if named and (numbered := [split for split, names in lists.items() if not names]):
        raise InputError(
            f"the labels of {named[0]!r} are names, but those of {numbered[0]!r} are integers; "
            "give classes, to say which name each integer has"
        )


def _check_folders(lists: Mapping[str, list[str]]) -> None:
    """A test split's images often lie in one folder, whose name is no class."""
    splits = list(lists)
    for split in splits[1:]:
        if set(lists[split]).isdisjoint(lists[splits[0]]):
            raise InputError(
                f"{split!r} has none of the classes of {splits[0]!r}, but {some_of(lists[split])}; "
                f"if its folders are no classes, give labels={{{split!r}: None}} or a file of "
                "labels, and otherwise list the classes of all splits in classes"
            )
