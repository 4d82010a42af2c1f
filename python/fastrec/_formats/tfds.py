"""A folder of TensorFlow Datasets. It holds records, so `Dataset` reads it, and not the table."""

import contextlib
import posixpath
import re
from typing import Any

from .._storage import Location, slashed

_SHARD = re.compile(r".*\.tfrecord-\d+-of-\d+")
#: The files that name the labels and the boxes' labels. TFDS spells a feature's path with
#: hyphens, and a key's slashes as dots.
LABELS = ("label.labels.txt", "image.class.label.labels.txt")
BOX_LABELS = ("objects-label.labels.txt",)


def class_names(shards: list[str], store: Any, files: tuple[str, ...]) -> list[str]:
    """The lines of the first of `files` that lies beside all the shards."""
    folders = {posixpath.dirname(slashed(shard)) for shard in shards}
    if len(folders) != 1 or not all(map(_SHARD.fullmatch, shards)):
        return []
    folder = Location(folders.pop(), store)
    for file in files:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            text = folder.inside(file).read_bytes().decode(errors="backslashreplace")
            return [name for line in text.split("\n") if (name := line.strip())]
    return []
