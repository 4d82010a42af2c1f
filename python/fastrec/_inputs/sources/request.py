"""What a source needs to know of the other arguments to list its images."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..._storage import StorageOptions
from .places import Progress


@dataclass(frozen=True, kw_only=True)
class Request:
    #: The files and folders to treat as absent.
    leave_out: Sequence[str] = ()
    #: The paths of the masks, boxes and labels. An archive that holds one is no source of images.
    annotation_paths: Sequence[str] = ()
    has_masks_or_boxes: bool = False
    #: Whether the source's own labels are wanted, and from which column if it is a table.
    wants_labels: bool = True
    label_column: str | None = None
    #: Whether `labels` is None, which says to take every image, however the files are arranged.
    takes_all: bool = False
    #: Whether files that are named after several splits are meant to become one dataset.
    merges_splits: bool = False
    extra_columns: Sequence[str] = ()
    storage_options: StorageOptions = None
    on_progress: Progress = None
