"""From a source and its options to the table of its inputs."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from .._dataset.base import BaseDataset
from .._formats.class_folders import CLASS_FOLDERS
from .._formats.format import Subset
from .._formats.table import recognise
from .._native import inputs as native
from .annotating import Annotations
from .captions import CAPTION_NAMES, store_captions
from .labels.folders import certain_classes
from .labels.label_file import LabelFile, extra_columns
from .matching import spelling
from .options import SampleOptions, columns_named_in
from .pictures import FurtherImages
from .sharing import SharedBySplits
from .sources.images import Images, is_path
from .sources.listing import Source, list_images, only_split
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
    #: The name of the source's format, and the files of annotations that were read.
    format: str
    files_read: list[str]


class Gathering:
    """The images of `src`, listed. All splits are listed before any is paired with annotations.

    The files and folders in `leave_out` are treated as absent. `earlier` has the options of the
    dataset that is appended to.
    """

    def __init__(
        self,
        src: Source,
        options: SampleOptions,
        *,
        layout: str = "default",
        leave_out: Iterable[str] = (),
        shared: SharedBySplits | None = None,
        earlier: Mapping[str, Any] | None = None,
        reads_annotations: bool = True,
        on_progress: Progress = None,
    ) -> None:
        self._shared = shared = shared or SharedBySplits()
        src, options = only_split(src, options)
        self._options, self._layout, self._earlier = options, layout, earlier
        self._subset = src if isinstance(src, Subset) else None
        self._columns = columns = _Columns.named_in(src, options)
        # Whether `src` has such columns shows only once it is listed.
        self._for_table = replace(
            options,
            labels="auto" if columns.label or columns.are_of_file else options.labels,
            extra=None if columns.extra and not columns.are_of_file else options.extra,
        )
        self._annotations = annotations = Annotations(self._for_table, layout, shared)
        self._pictures = pictures = FurtherImages(options, shared)
        is_auto = options.labels_are("auto")
        # An append reads what the dataset's first write has read.
        reads_annotations &= is_auto and (earlier is None or "own_annotations" in earlier)
        self._request = request = Request(
            leave_out=[*leave_out, *annotations.leave_out, *pictures.folders],
            annotation_paths=annotations.paths,
            masks=os.fsdecode(options.masks) if is_path(options.masks) else options.masks,  # type: ignore[arg-type]
            boxes=annotations.boxes,
            box_format=options.box_format,
            has_mask_values=options.mask_values is not None,
            wants_labels=is_auto or columns.are_of_file,
            label_column=columns.label,
            multi_label=columns.multi_label,
            reads_annotations=reads_annotations,
            takes_all=options.labels is None,
            merges_splits=options.labels is None,
            shares_folder=shared.is_shared(src),
            extra_columns=columns.extra,
            has_caption_feature=not {*columns.extra, *annotations.extra}.isdisjoint(CAPTION_NAMES),
            classes=annotations.given_classes,
            known_classes={*shared.known_classes, *map(compose, annotations.given_classes or ())},
            layout=layout,
            decoder=annotations.decoder,
            storage_options=options.storage_options,
            on_progress=on_progress,
        )
        self._is_dataset = isinstance(src, BaseDataset)
        self._images = images = list_images(self._subset.src if self._subset else src, request)
        drop_reserved_features(images, layout, request.wants_labels)
        if shared.count > 1 and request.wants_labels and images.root is not None:
            shared.class_folders.update(map(compose, certain_classes(images)))

    def finish(self) -> Gathered:
        """Pair the images with their annotations."""
        images, options = self._images, self._options
        self._pictures.pair(images)
        self._annotations.pair_masks(images)
        recognise(images, self._request, self._subset)
        # A dataset's samples may have masks that only show later.
        if options.mask_values is not None and not (images.table.has_masks or self._is_dataset):
            raise ValueError("mask_values needs masks")
        annotations = self._with_columns(images)
        annotations.attach(images, self._request.shares_folder)
        earlier = (self._earlier or {}).get("extra", ())
        has_captions = store_captions(images, self._layout, annotations.extra, earlier)
        images.table.set_traits(has_captions, images.has_own_annotations, images.names_repeat)
        skipped = images.finish(options.on_error)
        files_read = [*images.files_read, *map(spelling, annotations.paths)]
        has_only_folders = images.has_folder_labels and not images.has_own_annotations
        return Gathered(
            images.table,
            object_store_of(images.store),
            _unread(images, files_read),
            skipped,
            [
                *([images.root] if images.root else []),
                *images.files,
                *annotations.paths,
                *self._pictures.folders,
            ],
            images.has_numbered_rows,
            images.has_folder_labels,
            whole=images.table,
            format=CLASS_FOLDERS.name if has_only_folders else images.format,
            files_read=files_read,
        )

    def _with_columns(self, images: Images) -> Annotations:
        """The annotations, now that it is known whether `src` has the columns that were named."""
        columns, options = self._columns, self._for_table
        if columns.extra and images.columns is None:
            raise TypeError(
                "extra must map feature names to their values; a list of columns needs a table "
                "as src, or a CSV file in LabelFile or --labels"
            )
        if columns.extra:
            given = self._options.extra if columns.are_of_file else None
            options = replace(options, extra={**(images.columns or {}), **(given or {})})
        elif (columns.label or columns.are_of_file) and images.columns is None:
            options = self._options
        else:
            return self._annotations
        return Annotations(options, self._layout, self._shared)


class _Columns(NamedTuple):
    """The columns of `src` itself that the arguments name."""

    label: str | None
    extra: dict[str, str]
    multi_label: bool = False
    #: Whether a `LabelFile` of `src` names them.
    are_of_file: bool = False

    @staticmethod
    def named_in(src: Source, options: SampleOptions) -> "_Columns":
        file = options.labels
        if isinstance(file, LabelFile):
            are_paths = is_path(src) and is_path(file.path)
            if file.path is src or (are_paths and _is_same_table(src, file.path)):
                extra = {key: str(name) for key, name in extra_columns(file).items()}
                label = None if file.label is None else str(file.label)
                return _Columns(label, extra, file.multi_label, True)
        label, names = columns_named_in(options.labels, options.extra)
        return _Columns(label, {name: name for name in names})


def _is_same_table(src: Any, path: Any) -> bool:
    return spelling(os.fsdecode(src)) == spelling(os.fsdecode(path))


def _unread(images: Images, files_read: list[str]) -> list[str]:
    """What is not an image, without the files of annotations that were read."""
    if images.root is None or not files_read:
        return images.ignored
    home, shown = f"{spelling(images.root)}/", images.listed_as
    shown += "/" * bool(shown and not shown.endswith("/"))
    read = {shown + path[len(home) :] for path in files_read if path.startswith(home)}
    return [path for path in images.ignored if path not in read] if read else images.ignored
