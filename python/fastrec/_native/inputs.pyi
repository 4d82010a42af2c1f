from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from .records import RecordSet

__all__ = [
    "Archives",
    "Boxes",
    "Spool",
    "Table",
    "encode_mask",
    "list_children",
    "list_files",
    "list_folder",
    "list_memory",
    "list_paths",
    "list_records",
    "list_spooled",
    "missing_shards",
    "read_coco",
    "read_files",
    "read_range",
    "stat",
]

_Listed: TypeAlias = tuple[Table, list[tuple[int, str]], list[tuple[str, str]], list[str]]
_Progress: TypeAlias = Callable[[int, int], object] | None

_Coco: TypeAlias = tuple[
    Boxes, list[str], list[str], set[int], list[str], list[tuple[int, str]], list[str]
]

@final
class Boxes:
    def __new__(cls, root: str) -> Boxes: ...
    def push(
        self,
        file: str,
        width: int,
        height: int,
        boxes: Sequence[tuple[Sequence[float], float, int]],
        attributes: dict[str, list[Any]],
    ) -> None: ...
    def push_yolo(
        self, file: str, content: bytes, has_key_points: bool
    ) -> tuple[set[int], bool, int]: ...

@final
class Table:
    def __len__(self) -> int: ...
    @property
    def classes(self) -> list[str]: ...
    @property
    def box_classes(self) -> list[str]: ...
    has_crowds: bool
    @property
    def is_labelled(self) -> bool: ...
    @property
    def multi_label_width(self) -> int | None: ...
    @property
    def has_label_names(self) -> bool: ...
    def set_multi_label(self, width: int, has_names: bool) -> None: ...
    def extend_classes(self, known: Sequence[str], known_for_boxes: Sequence[str]) -> None: ...
    @property
    def extra_names(self) -> list[str]: ...
    def remove_extra(self, name: str) -> None: ...
    def labels(self) -> NDArray[np.int64]: ...
    def paths(self) -> list[str]: ...
    def location(self, row: int) -> str: ...
    def take(self, rows: NDArray[np.uintp]) -> Table: ...
    def set_labels(self, labels: NDArray[np.int64], classes: Sequence[str]) -> None: ...
    def set_masks(self, masks: Table) -> None: ...
    def set_boxes(
        self, boxes: Boxes, rows: NDArray[np.uintp], labels: Sequence[int], classes: Sequence[str]
    ) -> None: ...
    def add_extra(self, key: str, values: Iterable[object]) -> None: ...

@final
class Spool:
    def __new__(cls, folder: str) -> Spool: ...
    def append(self, bytes: NDArray[np.uint8]) -> int: ...
    def read(self, offset: int, len: int) -> bytes: ...

@disjoint_base
class Archives:
    def __new__(
        cls,
        root: str,
        files: Sequence[tuple[str, str, bytes]],
        store: Any,
        spool: Spool,
        decode_names: Callable[[bytes, bool], bytes],
        threads: int | None,
        on_progress: _Progress,
    ) -> Self: ...
    def list_webdataset(self) -> tuple[_Listed, int] | None: ...

def list_spooled(
    spool: Spool,
    files: Sequence[tuple[str, str, int]],
    paths: Iterable[str],
    rows: NDArray[np.uint64],
) -> _Listed: ...
def list_folder(
    root: str,
    store: Any,
    leave_out: Sequence[str],
    on_progress: _Progress,
    *,
    glob: str = "",
    shown: str | None = None,
) -> _Listed: ...
def list_children(root: str, store: Any) -> tuple[list[str], list[str]]: ...
def list_files(root: str, store: Any) -> _Listed: ...
def list_paths(root: str, store: Any, paths: Iterable[str]) -> _Listed: ...
def list_memory(
    fetch: Callable[[list[int]], list[Any]], paths: Iterable[str], sizes: NDArray[np.uint64]
) -> _Listed: ...
def list_records(
    records: RecordSet,
    indices: NDArray[np.uint64],
    spool: Spool,
    threads: int | None,
    on_progress: _Progress,
) -> tuple[_Listed, Boxes | None, dict[int, str], dict[int, str]]: ...
def encode_mask(ids: NDArray[np.uint16], wide: bool) -> bytes: ...
def stat(path: str, store: Any) -> tuple[bool, int, int] | None: ...
def read_range(path: str, store: Any, offset: int, len: int, on_progress: _Progress) -> bytes: ...
def read_files(paths: Sequence[str], store: Any) -> list[bytes | str]: ...
def read_coco(path: str, store: Any, text: str | None) -> _Coco: ...
def missing_shards(files: Sequence[str]) -> list[tuple[str, int]]: ...
