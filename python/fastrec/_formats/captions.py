"""Images, each with a text file of words beside it."""

import posixpath
from functools import partial

import numpy as np

from .._inputs.annotations.reader import AnnotationPath
from .._inputs.captions import are_words, decode_captions
from .._inputs.matching import stem
from .format import Claim, Contents, Format

_EXTENSIONS = ("txt", "caption")
_SAMPLE = 32


def _claim(contents: Contents) -> Claim | None:
    request, images = contents.request, contents.images
    if not request.reads_annotations or not (texts := contents.ending(*_EXTENSIONS[::-1])):
        return None
    by_stem = {file.rpartition(".")[0]: file for file in texts}
    files = [by_stem.get(stem(path)) or by_stem.get(path) for path in images.paths]
    found = list(filter(None, files))
    # A few text files among many images are notes, such as a licence.
    if 2 * len(found) < len(files):
        return None
    folder = AnnotationPath(contents.root, request.decoder, listed=found)
    if not are_words(list(folder.read(found[:: len(found) // _SAMPLE + 1]))):
        return None
    return Claim(found[0], partial(_read, contents, folder, files))


def _read(contents: Contents, folder: AnnotationPath, files: list[str | None]) -> None:
    images, found = contents.images, list(filter(None, files))
    read = folder.read(found)
    texts = [next(read) if file else b"" for file in files]
    images.own_captions = decode_captions(
        images, texts, contents.request.decoder, lambda row: folder.location(files[row] or "")
    )
    contents.note_read(found)
    # img2dataset numbers its folders as it does shards, and leaves a table beside each.
    tables = {posixpath.splitext(file)[0] for file in contents.ending("parquet")}
    if tables and tables.issuperset(images.used_classes()):
        images.table.set_labels(np.full(len(images), -1), [])


CAPTION_FILES = Format("images with caption files", claim=_claim)
