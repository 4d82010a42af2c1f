"""Arrow tables and Hugging Face datasets, and what Parquet files share with them."""

import bisect
import itertools
import json
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._native import inputs as native
from ..._text import quoted
from ..problems import InputError, some_of
from .images import Images, OwnLabels
from .memory import list_fetched
from .request import Request

NULL = "the image is null"


def is_table(src: Any) -> bool:
    """Neither library is imported here: an object of its type shows that the caller has done so."""
    types = (("pyarrow", "Table"), ("pyarrow", "RecordBatch"), ("datasets", "Dataset"))
    return any(
        isinstance(src, getattr(sys.modules.get(module), name, ())) for module, name in types
    )


def list_table(src: Any, request: Request) -> Images:
    import pyarrow as pa
    import pyarrow.compute as pc

    if isinstance(src, pa.Table | pa.RecordBatch):
        table = pa.table(src) if isinstance(src, pa.RecordBatch) else src
    else:
        table = src.with_format("arrow")[:].replace_schema_metadata(
            src.features.arrow_schema.metadata
        )
    columns = Columns(table.schema, request, "src")
    contents, names = split_image_column(table[columns.image])
    chunks = contents.chunks
    starts = [0, *itertools.accumulate(map(len, chunks))]

    def fetch(row: int) -> Any:
        chunk = bisect.bisect_right(starts, row) - 1
        content = chunks[chunk][row - starts[chunk]].as_py()
        return read_named_file(names[row]) if content is None else content

    sizes = pc.binary_length(contents).fill_null(0).to_numpy()
    images = list_named_files(contents.null_count, names)
    if images is None:
        paths = stored_paths(names, range(len(names)))
        images = list_fetched(fetch, sizes, paths)
    columns.attach(images, lambda name: table[name])
    return images


class Columns:
    """Which columns of a table hold the images, the labels and the extra features."""

    def __init__(self, schema: Any, request: Request, table_name: str) -> None:
        described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
        features = described.get("info", {}).get("features", {})
        class_names = {
            name: feature["names"]
            for name, feature in features.items()
            if isinstance(feature, dict) and "names" in feature and name in schema.names
        }
        self.extra = list(request.extra_columns)
        self.label = request.label_column
        for name in filter(None, [self.label, *self.extra]):
            if name not in schema.names:
                raise ValueError(
                    f"{table_name} has no column {quoted(name)}, only {some_of(schema.names, 20)}"
                )
        if self.label is None and request.wants_labels:
            found = ["label"] if "label" in schema.names else list(class_names)
            if (
                len(found := [name for name in found if name == "label" or name not in self.extra])
                > 1
            ):
                raise InputError(
                    f"{table_name}: the labels could be in any of the columns {some_of(found)}; "
                    f"choose one, as in labels={found[0]!r}"
                )
            self.label = found[0] if found else None
        self.classes: list[str] = class_names.get(self.label, [])
        candidates = [name for name in _image_columns(schema) if name not in self.extra]
        if not candidates:
            raise InputError(
                f"{table_name} has no column of images, only {some_of(schema.names, 20)}; one "
                "holds bytes, or a struct of 'bytes' and 'path'"
            )
        if len(candidates) > 1 and "image" not in candidates:
            raise InputError(
                f"{table_name}: the images could be in any of the columns {some_of(candidates)}; "
                "call one 'image', or name the others in extra"
            )
        self.image = "image" if "image" in candidates else candidates[0]
        #: The label column and the extra columns, without repeats.
        self.others = list(dict.fromkeys(filter(None, [self.label, *self.extra])))

    def attach(self, images: Images, column: Callable[[str], Any]) -> None:
        images.own_labels = OwnLabels(np.full(len(images), -1), [])
        if self.label:
            images.own_labels = OwnLabels(_values(column(self.label)), self.classes)
        images.columns = {name: _values(column(name)) for name in self.extra}


def plain_type(arrow_type: Any) -> Any:
    """The type of the values, whether or not they are stored in a dictionary."""
    import pyarrow as pa

    return arrow_type.value_type if pa.types.is_dictionary(arrow_type) else arrow_type


def _image_columns(schema: Any) -> list[str]:
    import pyarrow as pa

    binary = (pa.binary(), pa.large_binary(), pa.binary_view())
    structs = [
        field.name
        for field in schema
        if pa.types.is_struct(field.type)
        and any(
            part.name == "bytes" and plain_type(part.type) in (*binary, pa.null())
            for part in field.type
        )
    ]
    plain = [field.name for field in schema if plain_type(field.type) in binary]
    return structs + [name for name in plain if name == "image" or not structs]


def _values(column: Any) -> Any:
    import pyarrow as pa

    is_integer = pa.types.is_integer(column.type)
    if column.null_count or not (is_integer or pa.types.is_floating(column.type)):
        return column.to_pylist()
    return (column.cast(pa.int64()) if is_integer else column).to_numpy()


def split_image_column(column: Any) -> tuple[Any, list[str | None]]:
    """The files' bytes, and each one's path if it has one."""
    import pyarrow as pa

    names: list[str | None] = [None] * len(column)
    if pa.types.is_struct(column.type):
        fields = {it.name: field for it, field in zip(column.type, column.flatten(), strict=True)}
        column = fields["bytes"]
        if "path" in fields:
            is_text = fields["path"].type in (pa.string(), pa.string_view())
            names = (
                fields["path"] if is_text else fields["path"].cast(pa.large_string())
            ).to_pylist()
    return column if pa.types.is_binary(column.type) else column.cast(pa.large_binary()), names


def stored_paths(names: Sequence[str | None], numbers: Sequence[int]) -> list[str]:
    return [name or str(number) for name, number in zip(names, numbers, strict=True)]


def list_named_files(nulls: int, names: Sequence[Any]) -> Images | None:
    """A table that only names its files, as one made from a folder does, is a list of paths."""
    if nulls == len(names) and all(names):
        return Images(None, None, native.list_paths("", None, names))
    return None


def read_named_file(name: str | None) -> bytes | str:
    """The file that a row without bytes names, or why there is none."""
    if not name:
        return NULL
    (content,) = native.read_files([name], None)
    return (
        f"the row has no bytes, and its file cannot be read: {content}"
        if isinstance(content, str)
        else content
    )
