"""Boxes from a file whose rows name the images, such as Hugging Face's metadata.jsonl."""

from ..classes import Numbering
from ..matching import spelling
from ..problems import InputError, some_of
from ..sources.images import Images
from ..tables.objects import attach_objects
from ..tables.roles import object_columns
from ..tables.rows import read_rows
from .reader import AnnotationPath


def attach_table(
    images: Images, file: AnnotationPath, box_format: str | None, numbering: Numbering
) -> None:
    rows = read_rows(images, [file.place], file.decoder)
    if not (names := object_columns(rows.kinds())):
        raise InputError(
            f"{file.path}: no column holds boxes, such as 'objects' with 'bbox' and 'category'; "
            f"it has {some_of(list(rows.columns), 20)}"
        )
    picks = rows.pair(images, names)
    columns = {it: [None if at < 0 else rows.columns[it][at] for at in picks] for it in names}
    images.files_read.append(spelling(file.path))
    read = {f"{rows.where}#{name}" for name in names}
    images.ignored = [path for path in images.ignored if path not in read]
    attach_objects(images, rows.where, columns, rows.features, box_format, numbering)
