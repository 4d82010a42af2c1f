"""Listing one folder, wherever it lies."""

from collections.abc import Sequence, Set
from functools import partial

import numpy as np

from ..._native import inputs as native
from ..._storage import Location
from ..matching import spelling
from .images import Images
from .places import current_scope, is_folder
from .request import Request


def list_folder(place: Location, shown: str, request: Request, glob: str = "") -> Images:
    """`shown` is the folder as messages spell it."""
    listings, key = current_scope().listings, (place.path, shown, glob, *request.leave_out)
    listed = listings.get(key) or _list(place, shown, request, glob)
    if request.shares_folder:
        listings[key], (table, faults, unreadable, ignored) = listed, listed
        listed = table.take(np.arange(len(table), dtype=np.uintp)), faults, [*unreadable], ignored
    images = Images(place.path, place.store, listed, shown)
    images.is_whole = not glob
    if not glob:
        images.other_folders = partial(_other_folders, place, request.leave_out)
    return images


def _list(place: Location, shown: str, request: Request, glob: str) -> "native._Listed":
    try:
        return native.list_folder(
            *place, request.leave_out, request.on_progress, glob=glob, shown=shown
        )
    except OSError as error:
        if error.filename == place.path:
            error.filename = shown
        raise


def _other_folders(
    root: Location, leave_out: Sequence[str], path: str, known: Set[str]
) -> list[str]:
    """The folders in `path`, but for those that are left out and for datasets of ours."""
    parent, absent = root.inside(path) if path else root, set(map(spelling, leave_out))
    folders = {name: parent.inside(name) for name in native.list_children(*parent)[0]}
    return [
        name
        for name, folder in folders.items()
        if name not in known
        and spelling(folder.path) not in absent
        and not is_folder(folder.inside("_fastrec"))
    ]
