"""Arrow tables and Hugging Face datasets, and what Parquet files share with them."""

import bisect
import itertools
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

from ..._native import inputs as native
from ..._storage import Location
from ..problems import InputError, some_of
from ..tables.objects import BOX_KEYS, described_features
from ..tables.roles import MASK, Kind, Roles
from .images import Images
from .memory import list_fetched
from .places import locate_input
from .request import Request

NULL = "the image is null"
#: How Hugging Face names a file in a zip on this machine.
_IN_ZIP = re.compile(r"zip://(.+)::((?:(?!://|::).)+)", re.DOTALL)


def is_table(src: Any) -> bool:
    """No library is imported here: an object of its type shows that the caller has done so."""
    types = (
        *(("pyarrow", "Table"), ("pyarrow", "RecordBatch")),
        *(("datasets", "Dataset"), ("pandas", "DataFrame")),
    )
    return any(
        isinstance(src, getattr(sys.modules.get(module), name, ())) for module, name in types
    )


def list_table(src: Any, request: Request) -> Images:
    import pyarrow as pa

    if hasattr(src, "with_format"):
        metadata = src.features.arrow_schema.metadata
        table = src.with_format("arrow")[:].replace_schema_metadata(metadata)
    else:
        table = src if isinstance(src, pa.Table) else pa.table(src)
    columns = Columns(table.schema, request, "src")
    images, *masks = (_list_column(table[name]) for name in columns.pictures)
    for listed in masks:
        take_masks(images, listed)
    columns.attach(images, lambda name: table[name])
    images.format = "a table"
    return images


def _list_column(column: Any) -> Images:
    import pyarrow.compute as pc

    contents, names = split_image_column(column)
    if (images := list_named_files(contents.null_count, names)) is not None:
        return images
    chunks, files = contents.chunks, NamedFiles(names if contents.null_count else ())
    starts = [0, *itertools.accumulate(map(len, chunks))]

    def fetch(row: int) -> Any:
        chunk = bisect.bisect_right(starts, row) - 1
        content = chunks[chunk][row - starts[chunk]].as_py()
        return files.read(names[row]) if content is None else content

    sizes = pc.binary_length(contents).fill_null(0).to_numpy()
    return list_fetched(fetch, sizes, stored_paths(names, range(len(names))))


def take_masks(images: Images, masks: Images) -> None:
    images.table.set_masks(masks.table)
    for row, reason in masks.rejected.items():
        images.reject(row, f"its mask: {reason}")


class Columns:
    """Which columns of an Arrow table hold the images, and what the others hold."""

    def __init__(self, schema: Any, request: Request, table_name: str) -> None:
        pictures = _image_columns(schema)
        extra = request.extra_columns.values()
        self.image = _choose_image([it for it in pictures if it not in extra], schema, table_name)
        kinds = {it.name: "picture" if it.name in pictures else _kind(it.type) for it in schema}
        self.roles = Roles(kinds, described_features(schema), request, table_name, self.image)
        self.pictures = [self.image, *filter(None, [self.roles.mask])]
        #: The other columns that are read.
        self.others = self.roles.values

    def attach(self, images: Images, column: Callable[[str], Any]) -> None:
        images.names_repeat = True
        self.roles.attach(images, lambda name: _values(column(name)))


def _choose_image(candidates: list[str], schema: Any, table_name: str) -> str:
    if not candidates:
        if lists := [it.name for it in schema if _is_picture(_item_type(it.type))]:
            raise InputError(
                f"{table_name}: the column {lists[0]!r} holds a list of images in each row, and a "
                "record has one image; give each a row of its own, as pandas' explode does"
            )
        raise InputError(
            f"{table_name} has no column of images, only {some_of(schema.names, 20)}; one "
            "holds bytes, or a struct of 'bytes' and 'path'"
        )
    photographs = [name for name in candidates if not MASK.fullmatch(name)] or candidates
    if len(photographs) > 1 and "image" not in photographs:
        raise InputError(
            f"{table_name}: the images could be in any of the columns {some_of(photographs)}; "
            "call one 'image', or name the others in extra"
        )
    return "image" if "image" in photographs else photographs[0]


def plain_type(arrow_type: Any) -> Any:
    """The type of the values, whether or not they are stored in a dictionary."""
    import pyarrow as pa

    return arrow_type.value_type if pa.types.is_dictionary(arrow_type) else arrow_type


def _item_type(arrow_type: Any) -> Any:
    """The type of a list's items; None for any other type."""
    item = getattr(plain_type(arrow_type), "value_type", None)
    return None if item is None else plain_type(item)


def _is_binary(arrow_type: Any) -> bool:
    import pyarrow as pa

    return plain_type(arrow_type) in (pa.binary(), pa.large_binary(), pa.binary_view())


def _is_picture(arrow_type: Any) -> bool:
    import pyarrow as pa

    if arrow_type is None or not pa.types.is_struct(arrow_type):
        return arrow_type is not None and _is_binary(arrow_type)
    return any(
        part.name == "bytes" and (_is_binary(part.type) or pa.types.is_null(part.type))
        for part in arrow_type
    )


def _image_columns(schema: Any) -> list[str]:
    structs = [it.name for it in schema if _is_picture(it.type) and not _is_binary(it.type)]
    plain = [it.name for it in schema if _is_binary(it.type)]
    # Beside Hugging Face's images, plain bytes are something else. So are a label's.
    plain = [name for name in plain if name == "image" or not structs]
    return structs + ([name for name in plain if name != "label"] or plain)


def _kind(arrow_type: Any) -> Kind:
    import pyarrow as pa

    item = _item_type(arrow_type)
    plain = plain_type(arrow_type) if item is None else item
    if plain in (pa.string(), pa.large_string(), pa.string_view()):
        return "text" if item is None else "names"
    if pa.types.is_integer(plain):
        return "integer" if item is None else "integers"
    if pa.types.is_struct(plain):
        return "objects" if any(part.name in BOX_KEYS for part in plain) else "other"
    return "boxes" if item is not None and _item_type(item) is not None else "other"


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
    if nulls != len(names) or not all(names):
        return None
    zipped = [found for name in names if name[:4] == "zip:" and (found := _IN_ZIP.fullmatch(name))]
    if not zipped:
        return Images(None, None, native.list_paths("", None, names))
    if len(zipped) < len(names) or len({found[2] for found in zipped}) > 1:
        return None
    archive = locate_input(zipped[0][2], None)
    return Images(None, archive.store, native.list_paths(*archive, [it[1] for it in zipped]))


class NamedFiles:
    """Reads the files of rows without bytes, on any thread."""

    def __init__(self, names: Sequence[str | None]) -> None:
        archives = {found[2] for name in names if name and (found := _IN_ZIP.fullmatch(name))}
        self._archives = {path: locate_input(path, None) for path in archives}

    def read(self, name: str | None) -> bytes | str:
        """The file, or why there is none."""
        if not name:
            return NULL
        found = _IN_ZIP.fullmatch(name)
        file = self._archives[found[2]].inside(found[1]) if found else Location(name, None)
        (content,) = native.read_files([file.path], file.store)
        if isinstance(content, str):
            return f"the row has no bytes, and its file cannot be read: {content}"
        return content
