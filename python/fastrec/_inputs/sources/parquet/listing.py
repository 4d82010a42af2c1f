"""Lists the rows of Parquet files as images, with their labels and extra features."""

import re
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from ...._native import inputs as native
from ...._native import loader as native_loader
from ...problems import InputError
from ..images import Images
from ..places import current_scope
from ..request import Request
from ..split_names import refuse_mixed_splits
from ..tables import NULL, Columns, list_named_files, plain_type, read_named_file, stored_paths
from .file import Damaged, File, find_file, opened
from .row_groups import RowGroup, read_groups

PARQUET = re.compile(r"\.parquet\Z", re.IGNORECASE)


class _Planned(NamedTuple):
    group: RowGroup
    #: The position of its file, and that of its first row among the rows of all files.
    file_number: int
    first_row: int


def list_parquet(paths: Sequence[tuple[str, str]], store: Any, request: Request) -> Images:
    """`paths` has each file's path, and its spelling in messages."""
    try:
        import pyarrow as pa
    except ImportError:
        raise ImportError("Parquet files need pyarrow: pip install pyarrow") from None
    refuse_mixed_splits("Parquet files", [shown for _, shown in paths], request)
    scope, files = current_scope(), [find_file(path, shown, store) for path, shown in paths]
    problems: list[tuple[str, str]] = []
    columns, schema, planned = _plan(files, request, problems)
    threads = scope.threads or native_loader.available_threads()
    read_groups([it.group for it in planned], scope.spool, threads, request.on_progress)

    names, numbers, others = list[str | None](), list[int](), []
    rows = [np.empty((0, 3), np.int64)]
    for group, file_number, first_row in planned:
        if group.damage is not None:
            reason = f"row group {group.number} is damaged: {group.damage}"
            problems.append((group.file.shown, reason))
            continue
        names += group.names
        numbers += range(first_row, first_row + len(group.names))
        rows.append(np.insert(np.concatenate(group.extents), 0, file_number, axis=1))
        others.append(group.others)
    if not names and not problems:
        raise InputError(f"{files[0].shown}: there are no rows to convert")
    images = _list(files, names, numbers, np.concatenate(rows), scope.spool)
    images.problems += sorted(problems)
    images.files, images.columns = [file.path for file in files], {}
    if columns and others:
        table = pa.concat_tables(it.select(schema.names).cast(schema) for it in others)
        columns.attach(images, lambda name: table[name])
    return images


def _plan(
    files: Sequence[File], request: Request, problems: list[tuple[str, str]]
) -> tuple[Columns | None, Any, list[_Planned]]:
    """The columns, a schema that fits the other columns of every file, and the row groups."""
    import pyarrow as pa

    columns, schema, planned, row = None, pa.schema([]), [], 0
    for number, source in enumerate(files):
        try:
            with opened(source) as file:
                metadata, own = file.metadata, Columns(file.schema_arrow, request, source.shown)
                types = {name: file.schema_arrow.field(name).type for name in own.others}
        except Damaged as error:
            problems.append((source.shown, f"the file is cut short or damaged: {error}"))
            continue
        columns = columns or own
        if (own.image, own.label, own.classes) != (columns.image, columns.label, columns.classes):
            raise InputError(
                f"{source.shown} has other columns or class names than the files before it; "
                "convert them apart"
            )
        own_schema = pa.schema({name: plain_type(it) for name, it in types.items()})
        try:
            schema = pa.unify_schemas([schema, own_schema], promote_options="permissive")
        except pa.ArrowException as error:
            raise InputError(
                f"{source.shown} has a column of another type than the files before it: {error}"
            ) from None
        for group in range(metadata.num_row_groups):
            planned.append(_Planned(RowGroup(source, metadata, group, columns), number, row))
            row += metadata.row_group(group).num_rows
    return columns, schema, planned


def _list(
    files: Sequence[File],
    names: list[str | None],
    numbers: list[int],
    rows: Any,
    spool: native.Spool,
) -> Images:
    """Each of `rows` has the position of its file, and its image's offset and size."""
    nulls, is_local = np.flatnonzero(rows[:, 2] < 0).tolist(), files[0].store is None
    if is_local and (images := list_named_files(len(nulls), names)) is not None:
        return images
    has_numbered_rows, reasons = not all(compress(names, rows[:, 2] >= 0)), {}
    for row in nulls:
        # Paths in a remote or archived file are never opened as local files.
        content = read_named_file(names[row]) if is_local else NULL
        if isinstance(content, str):
            reasons[row], content = content, b""
        rows[row, 1:] = spool.append(np.frombuffer(content, np.uint8)), len(content)
    described = [(it.path, it.shown, it.modified) for it in files]
    listed = native.list_spooled(spool, described, stored_paths(names, numbers), rows.view("u8"))
    images = Images(None, None, listed)
    images.rejected |= reasons
    images.has_numbered_rows = has_numbered_rows
    return images
