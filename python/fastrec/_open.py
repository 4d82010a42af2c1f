"""A dataset over images that have not been converted."""

import os
from collections.abc import Iterable, Sequence

from ._arguments import OnError, StrPath
from ._dataset.dataset import Dataset
from ._dataset.listed import ListedFiles
from ._inputs import Classes, Extra, Labels
from ._inputs.gathering import Gathering
from ._inputs.options import (
    BoxFormat,
    Color,
    DrawnOn,
    Dtype,
    FurtherImages,
    Masks,
    MaskValues,
    SampleOptions,
)
from ._inputs.problems import warn
from ._inputs.sources.images import is_path
from ._inputs.sources.memory import holds_image
from ._inputs.sources.places import archives_kept_open
from ._inputs.sources.tables import is_table
from ._records import Problem
from ._storage import StorageOptions, with_cache
from ._text import count_of, spelled


def open_dir(
    src: StrPath | Iterable[StrPath],
    *,
    color: Color = "rgb",
    dtype: Dtype | None = None,
    images: FurtherImages = None,
    background: int | Sequence[int] = (255, 255, 255),
    orient: bool = True,
    value_range: tuple[float, float] | None = None,
    labels: Labels = "auto",
    extra: Extra = None,
    classes: Classes = None,
    masks: Masks = None,
    mask_values: MaskValues | None = None,
    boxes: StrPath | None = None,
    box_format: BoxFormat | None = None,
    drawn_on: DrawnOn | None = None,
    text_encoding: str | None = None,
    on_error: OnError = "raise",
    storage_options: StorageOptions = None,
    cache: StrPath | None = None,
    cache_limit: int | str | None = None,
) -> Dataset:
    """A `Dataset` over images where they lie, with nothing converted or copied.

    Its samples are those that `write_dir(src, dst, shuffle=False, encoding="png")` would store, and
    its other arguments are those of `write_dir`. It lists the files, and decodes an image only when
    that is asked for.

    Args:
        src: A folder, searched recursively; a glob; a zip or an uncompressed tar, or a folder in
            one; or a sequence of paths. They may be local or in an object store.
        on_error: "skip" leaves out what listing shows to be unusable, such as an image with no
            annotation, and puts it in `problems`. A file that proves damaged when it is read is an
            `ImageError` then, which a `Loader` skips with its own `on_error`.
        cache: As for `Records`.
        cache_limit: As for `Records`.

    Raises:
        ImageError: An image, mask or annotation cannot be used.
        ValueError: `src` can only be read in order, as a compressed tar or Parquet can.

    Example:
        ```python
        ds = fastrec.open_dir("photos/")
        ds[0]["image"], ds.classes
        ```
    """
    storage_options = with_cache(storage_options, cache, cache_limit)
    return open_listed(src, SampleOptions.among(locals()))


def open_listed(src: object, options: SampleOptions, reads_annotations: bool = True) -> Dataset:
    with archives_kept_open(None, text_encoding=options.text_encoding):
        found = Gathering(_checked(src), options, reads_annotations=reads_annotations).finish()
    problems = [Problem(spelled(path), 0, 0, reason) for path, reason in found.skipped]
    if problems:
        warn(f"skipped {count_of(len(problems), 'file')}, listed in .problems: {problems[0]}")
    per_file = options.with_rust_twins("records")
    return Dataset._of(ListedFiles(found.table, found.store, per_file, found.sources, problems))


def _checked(src: object) -> object:
    if isinstance(src, str | os.PathLike) or (isinstance(src, bytes) and not holds_image(src)):
        return src
    is_in_memory = isinstance(src, Dataset | bytes) or is_table(src) or holds_image(src)
    if isinstance(src, Iterable) and not is_in_memory:
        src = src if isinstance(src, Sequence | set | frozenset | dict) else list(src)
        if all(is_path(it) and not holds_image(it) for it in src) and not isinstance(src, dict):
            return src
    raise TypeError(
        f"open_dir takes a folder, an archive or a sequence of paths, not this {type(src).__name__}"
        "; write_dir converts images in memory, tables and datasets"
    )
