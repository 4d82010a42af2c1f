"""From `write_dir`'s arguments to the table of its inputs."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from .._native import inputs as native
from .annotating import Annotations
from .sharing import SharedBySplits
from .sources.listing import Source, list_images
from .sources.own import drop_reserved_features
from .sources.places import Progress, object_store_of
from .sources.request import Request, columns_named_in

__all__ = ["Gathered", "Source", "gather"]


class Gathered(NamedTuple):
    table: native.Inputs
    #: The object store of the images and the masks; None on this machine.
    store: Any
    ignored: list[str]
    skipped: list[tuple[str, str]]
    #: The folders and annotation files that were named. A sequence's images are in the table.
    sources: list[str]
    has_numbered_rows: bool


def gather(
    src: Source,
    arguments: Mapping[str, Any],
    *,
    leave_out: Iterable[str] = (),
    shared: SharedBySplits | None = None,
    on_progress: Progress = None,
) -> Gathered:
    """List the images and pair them with their annotations.

    `arguments` has every keyword of `write_dir`. The files and folders in `leave_out` are treated
    as absent.
    """
    label_column, extra_columns = columns_named_in(arguments)
    # Whether `src` is a table, so that these can be columns, shows only once it is listed.
    for_table: dict[str, Any] = {"labels": "auto"} if label_column else {}
    for_table |= {"extra": None} if extra_columns else {}
    annotations = Annotations({**arguments, **for_table}, shared)
    labels = arguments["labels"]
    request = Request(
        leave_out=[*leave_out, *annotations.leave_out],
        annotation_paths=annotations.paths,
        has_masks_or_boxes=any(arguments[name] is not None for name in ("masks", "boxes")),
        wants_labels=isinstance(labels, str) and labels == "auto",
        label_column=label_column,
        extra_columns=extra_columns,
        storage_options=arguments["storage_options"],
        on_progress=on_progress,
    )
    images = list_images(src, request)
    if label_column or extra_columns:
        if images.columns is not None:
            for_table |= {"extra": images.columns} if extra_columns else {}
            arguments = {**arguments, **for_table}
        elif extra_columns:
            raise TypeError(
                "extra must map feature names to their values; a list of columns needs a table as "
                "src, or a CSV file in LabelFile or --labels"
            )
        annotations = Annotations(arguments, shared)
    drop_reserved_features(images, arguments["layout"])
    annotations.attach(images)
    skipped = images.finish(arguments["on_error"])
    sources = [*([images.root] if images.root else []), *images.files, *annotations.paths]
    store = object_store_of(images.store)
    return Gathered(images.table, store, images.ignored, skipped, sources, images.has_numbered_rows)
