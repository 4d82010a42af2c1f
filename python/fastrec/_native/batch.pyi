from typing import Any, Literal, final

import numpy as np
from numpy.typing import NDArray

from .records import RecordSet

__all__ = ["Reader"]

@final
class Reader:
    def __new__(
        cls, records: RecordSet, schema: str, container: Literal["dict", "tuple", "value"]
    ) -> Reader: ...
    def sample(self, record: int) -> Any: ...
    def samples(self, records: NDArray[np.int64], threads: int | None = None) -> list[Any]: ...
    def batch(self, records: NDArray[np.int64]) -> Any: ...
    def names_in(self, record: int) -> list[str]: ...
