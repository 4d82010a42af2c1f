"""From `write_dir`'s arguments to the table of its inputs."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from .._native import inputs as native
from .._storage import StorageOptions
from .annotating import Annotations
from .sources.images import Images, Progress, Source


class Gathered(NamedTuple):
    table: native.Inputs
    #: The storage of the images and the masks.
    store: Any
    ignored: list[str]
    skipped: list[tuple[str, str]]
    #: The folders and annotation files that were named. A sequence's images are in the table.
    sources: list[str]


def gather(
    src: Source,
    *,
    on_error: str = "raise",
    leave_out: Iterable[str] = (),
    storage_options: StorageOptions = None,
    on_progress: Progress = None,
    **annotation_arguments: Any,
) -> Gathered:
    """List the images and pair them with their annotations. The arguments are `write_dir`'s.

    The files and folders in `leave_out` are treated as absent.
    """
    annotations = Annotations(storage_options=storage_options, **annotation_arguments)
    images = Images.of(src, [*leave_out, *annotations.leave_out], storage_options, on_progress)
    annotations.attach(images)
    skipped = images.finish(on_error)
    sources = [*([images.root] if images.root else []), *annotations.paths]
    return Gathered(images.table, images.store, images.ignored, skipped, sources)
