from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from .inputs import ListedSamples
from .records import RecordSet

__all__ = [
    "Pipeline",
    "Reader",
    "behavior_of",
    "draw_mixes",
    "hash_of_text",
    "indexed_columns",
    "is_per_box",
    "read_columns",
]

_Source: TypeAlias = RecordSet | ListedSamples
_Points: TypeAlias = tuple[list[list[float]], bool]
_View: TypeAlias = tuple[NDArray[Any], list[NDArray[np.uint16]], list[list[float] | None], _Points]

@final
class Pipeline:
    def __new__(cls, json: str) -> Pipeline: ...
    def apply(
        self,
        image: NDArray[np.uint8],
        is_bgr: bool,
        masks: Sequence[NDArray[np.uint16]],
        boxes: Sequence[Sequence[float]],
        points: Sequence[Sequence[float]],
        seed: int,
    ) -> list[_View]: ...

@final
class Reader:
    def __new__(
        cls, source: _Source, selection: str, container: Literal["dict", "tuple", "value"]
    ) -> Reader: ...
    def sample(self, record: int) -> Any: ...
    def samples(
        self,
        records: NDArray[np.int64],
        threads: int | None = None,
        pipeline: Pipeline | None = None,
        seed: int = 0,
    ) -> list[Any]: ...
    def batch(self, records: NDArray[np.int64]) -> Any: ...
    def masks_are_binary(self) -> bool: ...
    def representatives(self, records: NDArray[np.int64]) -> list[int]: ...
    def names_in(self, record: int) -> list[str]: ...

def behavior_of(steps: str) -> str: ...
def draw_mixes(
    mixer: str, height: int, width: int, draw: tuple[int, int, int]
) -> list[tuple[float, list[int] | None]]: ...
def is_per_box(name: str) -> bool: ...
def indexed_columns(source: _Source) -> list[str]: ...
def read_columns(
    source: _Source,
    names: Sequence[str],
    *,
    text_rows: NDArray[np.int64] | None = None,
    hash_text: bool = False,
    skip_refused: bool = False,
) -> list[tuple[str, NDArray[Any] | None, NDArray[np.int64]]]: ...
def hash_of_text(text: bytes) -> tuple[int, int]: ...
