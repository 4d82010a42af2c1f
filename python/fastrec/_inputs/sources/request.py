"""What a source needs to know of the other arguments to list its images."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

from ..._storage import Location, StorageOptions
from ..text import TextDecoder
from .places import Progress


@dataclass(frozen=True, kw_only=True)
class Request:
    #: The files and folders to treat as absent.
    leave_out: Sequence[str] = ()
    #: The paths of the masks, boxes and labels. An archive that holds one is no source of images.
    annotation_paths: Sequence[str] = ()
    #: These arguments replace what the source has of their kind. `masks` is a path or a function.
    masks: Any = None
    boxes: Location | None = None
    box_format: str | None = None
    has_mask_values: bool = False
    #: Whether the source's own labels are wanted, and from which column if it is a table.
    wants_labels: bool = True
    label_column: str | None = None
    #: Whether a cell of that column lists several labels.
    multi_label: bool = False
    #: Whether its masks, boxes and captions are wanted too, and labels other than its folders.
    reads_annotations: bool = True
    #: Whether `labels` is None, which says to take every image, however the files are arranged.
    takes_all: bool = False
    #: Whether files that are named after several splits are meant to become one dataset.
    merges_splits: bool = False
    #: Whether other splits have the same source.
    shares_folder: bool = False
    #: The column of each extra feature that a table is to give.
    extra_columns: Mapping[str, str] = field(default_factory=dict)
    #: Whether an extra feature has the name that captions would be stored under.
    has_caption_feature: bool = False
    #: The argument `classes`, and those with the classes of the dataset that is appended to.
    classes: list[str] | None = None
    known_classes: Set[str] = frozenset()
    layout: str = "default"
    decoder: TextDecoder = field(default_factory=TextDecoder)
    storage_options: StorageOptions = None
    on_progress: Progress = None

    @property
    def names_columns(self) -> bool:
        return bool(self.label_column or self.extra_columns or self.multi_label)
