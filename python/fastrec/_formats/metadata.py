"""A folder with `metadata.csv`, `.jsonl` or `.parquet`, as Hugging Face and `export` write it."""

import json
import posixpath
from collections.abc import Callable
from functools import partial

from .._inputs.annotations.boxes import attach_boxes
from .._inputs.annotations.masks import set_masks
from .._inputs.annotations.reader import AnnotationPath
from .._inputs.matching import normal, spelling, tidy
from .._inputs.sources.places import is_file
from .._inputs.tables.roles import Roles
from .._inputs.tables.rows import FILE_NAME, Rows, is_export, names_files, read_rows
from .._native import inputs as native
from .._storage import Location
from .class_folders import split_folders
from .format import Claim, Contents, Format, Level, Splits, Subset

_FILES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")


def _claim(contents: Contents) -> Claim | None:
    own = [contents.root.inside(file) for file in contents.named(*_FILES)]
    files = list(filter(names_files, own)) or contents.outer_tables
    read = _reader(contents, files) if files else None
    return Claim(posixpath.basename(files[0].path), read) if read else None


def _reader(contents: Contents, files: list[Location]) -> Callable[[], None] | None:
    """None if no column has anything to store."""
    request = contents.request
    rows = read_rows(contents.images, files, request.decoder)
    if files is contents.outer_tables:
        rows.keep_under(f"{spelling(contents.root.path)}/")
    home, coco = Location(posixpath.dirname(files[0].path), files[0].store), None
    if is_export(files[0]):
        coco = file if is_file(file := home.inside("annotations.json")) else None
        lists = home.inside("classes.json")
        names = json.loads(request.decoder.read(lists)) if is_file(lists) else {}
        rows.describe_export(names, has_coco=coco is not None)
        contents.images.files_read.append(spelling(lists.path))
    roles = Roles(rows.kinds(), rows.features, request, rows.where, rows.image)
    return (
        partial(_read, contents, rows, roles, coco) if (roles.used or coco) and rows.lines else None
    )


def _read(contents: Contents, rows: Rows, roles: Roles, coco: Location | None) -> None:
    """`coco` is the file in which `export` has put the objects, with their shapes and points."""
    images, home = contents.images, f"{spelling(contents.root.path)}/"
    # The files of further columns are no images of their own.
    others = [name for name in rows.columns if FILE_NAME.fullmatch(name) and name != rows.image]
    further = {path for name in others for path in rows.paths(name)}
    if further := further.difference(rows.paths(rows.image) if further else ()):
        contents.keep_only(lambda path: home + normal(path) not in further)
    picks = rows.pair(images, [name for name in roles.used if name not in roles.captions])
    images.report_unpaired()
    roles.attach(images, partial(rows.values, picks, roles))
    if roles.captions:
        images.own_captions = rows.captions(picks, roles.captions)
    if roles.mask:
        _read_masks(contents, rows.paths(roles.mask), picks)
    images.files_read += (spelling(file.path) for file in rows.files)
    if coco and contents.request.reads_annotations and not contents.request.boxes:
        source = AnnotationPath(coco, contents.request.decoder)
        images.read_boxes = partial(attach_boxes, images, source)
        images.files_read.append(spelling(coco.path))


def _read_masks(contents: Contents, paths: list[str], picks: list[int]) -> None:
    images = contents.images
    wanted = [tidy(paths[pick]) if pick >= 0 and paths[pick] else "" for pick in picks]
    for row, path in enumerate(wanted):
        if not path:
            images.reject(row, "its row names no mask")
    masks, faults, *_ = native.list_paths("", images.store, [it or paths[0] for it in wanted])
    set_masks(images, masks, faults, list(range(len(wanted))))
    images.files_read += filter(None, wanted)


def _splits(level: Level) -> Splits | None:
    """One file may serve the folders of all splits."""
    files = [level.place.inside(name) for name in level.files if name.lower() in _FILES]
    folders = split_folders(level) if files and names_files(files[0]) else {}
    if not folders or not all(isinstance(source, str) for source in folders.values()):
        return None
    read = partial(_read_split, files[:1])
    return Splits({name: Subset(source, None, read) for name, source in folders.items()})


def _read_split(files: list[Location], contents: Contents) -> None:
    contents.outer_tables = files


METADATA = Format("a folder with metadata", splits=_splits, claim=_claim, is_annotated=True)
