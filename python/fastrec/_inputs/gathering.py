"""From a source and its options to the table of its inputs."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from .._dataset.base import BaseDataset
from .._native import inputs as native
from .annotating import Annotations
from .labels.folders import certain_classes
from .options import SampleOptions, columns_named_in
from .sharing import SharedBySplits
from .sources.listing import Source, list_images
from .sources.own import drop_reserved_features
from .sources.places import Progress, object_store_of
from .sources.request import Request
from .text import compose

__all__ = ["Gathered", "Gathering", "Source"]


class Gathered(NamedTuple):
    table: native.Table
    #: The object store of the images and the masks; None on this machine.
    store: Any
    ignored: list[str]
    skipped: list[tuple[str, str]]
    #: The folders and annotation files that were named. A sequence's images are in the table.
    sources: list[str]
    has_numbered_rows: bool
    has_folder_labels: bool
    #: The table of the whole source, of which `table` may be one split's share.
    whole: native.Table


class Gathering:
    """The images of `src`, listed. All splits are listed before any is paired with annotations.

    The files and folders in `leave_out` are treated as absent.
    """

    def __init__(
        self,
        src: Source,
        options: SampleOptions,
        *,
        layout: str = "default",
        leave_out: Iterable[str] = (),
        shared: SharedBySplits | None = None,
        on_progress: Progress = None,
    ) -> None:
        # A dataset may bring masks of its own.
        has_masks = options.masks is not None or isinstance(src, BaseDataset)
        if options.mask_values is not None and not has_masks:
            raise ValueError("mask_values needs masks")
        label_column, extra_columns = columns_named_in(options.labels, options.extra)
        # Whether `src` is a table, so that these can be columns, shows only once it is listed.
        for_table = replace(
            options,
            labels="auto" if label_column else options.labels,
            extra=None if extra_columns else options.extra,
        )
        annotations = Annotations(for_table, layout, shared)
        request = Request(
            leave_out=[*leave_out, *annotations.leave_out],
            annotation_paths=annotations.paths,
            has_masks_or_boxes=options.masks is not None or options.boxes is not None,
            wants_labels=options.labels_are("auto"),
            label_column=label_column,
            takes_all=options.labels is None,
            merges_splits=options.labels is None,
            extra_columns=extra_columns,
            storage_options=options.storage_options,
            on_progress=on_progress,
        )
        images = list_images(src, request)
        if extra_columns and images.columns is None:
            raise TypeError(
                "extra must map feature names to their values; a list of columns needs a table "
                "as src, or a CSV file in LabelFile or --labels"
            )
        if extra_columns:
            annotations = Annotations(replace(for_table, extra=images.columns), layout, shared)
        elif label_column and images.columns is None:
            annotations = Annotations(options, layout, shared)
        drop_reserved_features(images, layout, request.wants_labels)
        if shared and shared.count > 1 and request.wants_labels and images.root is not None:
            shared.class_folders.update(map(compose, certain_classes(images)))
        self._images, self._annotations, self._on_error = images, annotations, options.on_error

    def finish(self) -> Gathered:
        """Pair the images with their annotations."""
        images = self._images
        self._annotations.attach(images)
        skipped = images.finish(self._on_error)
        sources = [*([images.root] if images.root else []), *images.files, *self._annotations.paths]
        return Gathered(
            images.table,
            object_store_of(images.store),
            images.ignored,
            skipped,
            sources,
            images.has_numbered_rows,
            images.has_folder_labels,
            whole=images.table,
        )
