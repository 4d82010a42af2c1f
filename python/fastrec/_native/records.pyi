from collections.abc import Callable, Sequence
from typing import Any, Self, final, overload

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

__all__ = [
    "RecordSet",
    "Subscript",
    "concat",
    "export",
    "repair",
    "save",
    "save_indexes",
    "save_text_index",
    "verify",
]

_Problem = tuple[str, int, int, str]
_OnProgress = Callable[[int, int], None] | None

@final
class RecordSet:
    def __new__(
        cls,
        paths: Sequence[str],
        store: Any,
        *,
        mmap: bool,
        check: bool,
        skip_damage: bool,
        max_files: int | None = None,
    ) -> Self: ...
    def __len__(self) -> int: ...
    @property
    def id(self) -> str: ...
    @property
    def shards(self) -> list[tuple[str, int, int, str | None]]: ...
    @property
    def files_listed(self) -> int: ...
    @property
    def is_renumbered(self) -> bool: ...
    @property
    def classes(self) -> list[str]: ...
    @property
    def box_classes(self) -> list[str]: ...
    @property
    def category_ids(self) -> str: ...
    @property
    def skeleton(self) -> tuple[list[str], list[int]]: ...
    @property
    def image_shape(self) -> tuple[int, int, int] | None: ...
    @property
    def options(self) -> str: ...
    @property
    def problems(self) -> list[_Problem]: ...
    @property
    def warnings(self) -> list[str]: ...
    def labels(self) -> NDArray[np.int64]: ...
    def read_batch(self, indices: NDArray[np.int64]) -> list[bytes]: ...
    def read_run(self, start: int) -> list[bytes]: ...

@disjoint_base
class Subscript:
    def __new__(cls, *_args: Any, **_kwargs: Any) -> Self: ...
    def _bind(self, set: RecordSet) -> None: ...
    @overload
    def __getitem__(self, key: int | np.integer[Any], /) -> bytes: ...
    @overload
    def __getitem__(
        self, key: slice | Sequence[int] | NDArray[np.integer[Any]] | NDArray[np.bool_], /
    ) -> list[bytes]: ...

def concat(parts: Sequence[RecordSet]) -> RecordSet: ...
def save(
    set: RecordSet, dst: str, store: Any, arguments: dict[str, Any], on_progress: _OnProgress
) -> tuple[int, int, list[str], list[str]]: ...
def export(
    set: RecordSet,
    rows: NDArray[np.int64] | None,
    declared: str,
    folder: str,
    on_progress: _OnProgress,
) -> None: ...
def verify(paths: Sequence[str], store: Any, on_progress: _OnProgress) -> RecordSet: ...
def repair(
    paths: Sequence[str],
    store: Any,
    dst: str,
    dst_store: Any,
    overwrite: bool,
    on_progress: _OnProgress,
) -> tuple[int, list[_Problem], list[str]]: ...
def save_indexes(set: RecordSet) -> list[tuple[int, str | None]]: ...
def save_text_index(set: RecordSet, position: int, path: str) -> None: ...
