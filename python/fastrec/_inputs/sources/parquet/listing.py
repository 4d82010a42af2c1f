"""Lists the rows of Parquet files as images, with their labels and extra features."""

import re
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from ...._native import inputs as native
from ...._native import loader as native_loader
from ...problems import InputError
from ..images import Images
from ..places import current_scope
from ..request import Request
from ..split_names import refuse_mixed_splits
from ..tables import (
    NULL,
    Columns,
    NamedFiles,
    list_named_files,
    plain_type,
    stored_paths,
    take_masks,
)
from .file import Damaged, File, find_file, opened
from .row_groups import RowGroup, read_groups

_PARTITION = re.compile(r"(\w+)=(.*)")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


class _Planned(NamedTuple):
    group: RowGroup
    #: The position of its file, and that of its first row among the rows of all files.
    file_number: int
    first_row: int
    #: The values of the columns that the file's folders give.
    partition: dict[str, Any]


def list_parquet(paths: Sequence[tuple[str, str]], store: Any, request: Request) -> Images:
    """`paths` has each file's path, and its spelling in messages."""
    refuse_mixed_splits("Parquet files", [shown for _, shown in paths], request)
    scope, files = current_scope(), [find_file(path, shown, store) for path, shown in paths]
    problems: list[tuple[str, str]] = []
    columns, schema, planned = _plan(files, request, problems)
    threads = scope.threads or native_loader.available_threads()
    read_groups([it.group for it in planned], scope.spool, threads, request.on_progress)

    for group, *_ in planned:
        if group.damage is not None:
            reason = f"row group {group.number} is damaged: {group.damage}"
            problems.append((group.file.shown, reason))
    sound = [it for it in planned if it.group.damage is None]
    if not any(it.group.names for it in sound) and not problems:
        raise InputError(f"{files[0].shown}: there are no rows to convert")
    images = _list(files, sound, 0, scope.spool)
    images.problems += sorted(problems)
    images.files, images.columns = [file.path for file in files], {}
    if columns and sound:
        if len(columns.pictures) > 1:
            take_masks(images, _list(files, sound, 1, scope.spool))
        table = _other_columns(sound, schema)
        columns.attach(images, lambda name: table[name])
    return images


def _other_columns(groups: Sequence[_Planned], schema: Any) -> Any:
    import pyarrow as pa

    def whole(it: _Planned) -> Any:
        count, stored = len(it.group.names), it.group.others
        constant = {name: [value] * count for name, value in it.partition.items()}
        columns = [constant[name] if name in constant else stored[name] for name in schema.names]
        return pa.table(columns, schema.names).cast(schema)

    return pa.concat_tables(map(whole, groups))


def _partitions(files: Sequence[File]) -> list[dict[str, Any]]:
    """A table that is partitioned by a column has that column's values in its folders' names."""
    folders = (map(_PARTITION.fullmatch, file.shown.split("/")[:-1]) for file in files)
    found: list[dict[str, Any]] = [{it[1]: unquote(it[2]) for it in own if it} for own in folders]
    for name in sorted({name for own in found for name in own}):
        texts = [own.get(name, _NULL_PARTITION) for own in found]
        values = [None if text == _NULL_PARTITION else text for text in texts]
        are_integers = all(map(_INTEGER.fullmatch, filter(None, values)))
        for own, value in zip(found, values, strict=True):
            own[name] = int(value) if value and are_integers else value
    return found


def _plan(
    files: Sequence[File], request: Request, problems: list[tuple[str, str]]
) -> tuple[Columns | None, Any, list[_Planned]]:
    """The columns, a schema that fits the other columns of every file, and the row groups."""
    import pyarrow as pa

    columns, schema, planned, row = None, pa.schema([]), [], 0
    partitions = _partitions(files)
    constant = pa.Table.from_pylist(partitions).schema
    for number, (source, partition) in enumerate(zip(files, partitions, strict=True)):
        try:
            with opened(source) as file:
                metadata, fields = file.metadata, file.schema_arrow
                partition = {it: partition[it] for it in partition if it not in fields.names}
                for name in partition:
                    fields = fields.append(constant.field(name))
                own = Columns(fields, request, source.shown)
                types = {name: fields.field(name).type for name in own.others}
        except Damaged as error:
            problems.append((source.shown, f"the file is cut short or damaged: {error}"))
            continue
        columns = columns or own
        if _outline(own) != _outline(columns):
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
            stored = [name for name in own.others if name not in partition]
            reading = RowGroup(source, metadata, group, own.pictures, stored)
            planned.append(_Planned(reading, number, row, partition))
            row += metadata.row_group(group).num_rows
    return columns, schema, planned


def _outline(columns: Columns) -> tuple[Any, ...]:
    return columns.pictures, columns.others, columns.roles.classes, columns.roles.box_names


def _list(
    files: Sequence[File], groups: Sequence[_Planned], picture: int, spool: native.Spool
) -> Images:
    """The files in one column of pictures."""
    names, numbers, parts = list[str | None](), list[int](), [np.empty((0, 3), np.int64)]
    for group, file_number, first_row, _ in groups:
        own = group.pictures[picture]
        names += own.names
        numbers += range(first_row, first_row + len(own.names))
        # A row has the position of its file, and its picture's offset and size.
        parts.append(np.insert(np.concatenate(own.extents), 0, file_number, axis=1))
    rows = np.concatenate(parts)
    nulls, is_local = np.flatnonzero(rows[:, 2] < 0).tolist(), files[0].store is None
    if is_local and (images := list_named_files(len(nulls), names)) is not None:
        return images
    has_numbered_rows, reasons = not all(compress(names, rows[:, 2] >= 0)), {}
    named = NamedFiles([names[row] for row in nulls] if is_local else ())
    for row in nulls:
        # Paths in a remote or archived file are never opened as local files.
        content = named.read(names[row]) if is_local else NULL
        if isinstance(content, str):
            reasons[row], content = content, b""
        rows[row, 1:] = spool.append(np.frombuffer(content, np.uint8)), len(content)
    described = [(it.path, it.shown, it.modified) for it in files]
    listed = native.list_spooled(spool, described, stored_paths(names, numbers), rows.view("u8"))
    images = Images(None, None, listed)
    images.rejected |= reasons
    images.has_numbered_rows = has_numbered_rows
    return images
