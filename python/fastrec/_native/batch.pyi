from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from .inputs import ListedSamples
from .records import RecordSet

__all__ = ["Reader", "hash_of_text", "indexed_columns", "read_columns"]

_Source: TypeAlias = RecordSet | ListedSamples

@final
class Reader:
    def __new__(
        cls, source: _Source, selection: str, container: Literal["dict", "tuple", "value"]
    ) -> Reader: ...
    def sample(self, record: int) -> Any: ...
    def samples(self, records: NDArray[np.int64], threads: int | None = None) -> list[Any]: ...
    def batch(self, records: NDArray[np.int64]) -> Any: ...
    def masks_are_binary(self) -> bool: ...
    def representatives(self, records: NDArray[np.int64]) -> list[int]: ...
    def names_in(self, record: int) -> list[str]: ...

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
