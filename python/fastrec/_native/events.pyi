from collections.abc import Sequence
from typing import Any, Self, TypeAlias, TypeVar, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "EventFile",
    "Trace",
    "decode_image",
    "is_tracing",
    "read_run",
    "start_trace",
    "stop_trace",
]

_Values = TypeVar("_Values")
# Steps, values, wall times.
_Series: TypeAlias = tuple[NDArray[np.int64], _Values, NDArray[np.float64]] | None
# Name, op, inputs, control inputs, colocations, device, attributes.
_Node: TypeAlias = tuple[str, str, list[str], list[str], list[str], str, dict[str, Any]]
_Tag: TypeAlias = tuple[
    str,  # Name.
    str,  # Description.
    _Series[NDArray[np.float64]],  # Scalars.
    _Series[list[list[bytes]]],  # Images.
    _Series[list[NDArray[np.float64]]],  # Histograms.
    _Series[list[tuple[list[int], list[str]]]],  # Texts, as shape and strings.
    list[_Node] | None,  # Trace.
    str | None,  # The plugin of any other values.
]
# Path, first offset, its reason, number of places.
_Damage: TypeAlias = tuple[str, int, str, int]

@final
class EventFile:
    def __new__(
        cls, folder: str, max_queue: int, flush_millis: int, host: str, suffix: str
    ) -> Self: ...
    @property
    def closed(self) -> bool: ...
    def scalar(self, step: int, tag: str, description: str, value: float) -> None: ...
    def scalars(self, step: int, values: Sequence[tuple[str, float]]) -> None: ...
    def histogram(
        self, step: int, tag: str, description: str, values: NDArray[Any], buckets: int
    ) -> int: ...
    def images(self, step: int, tag: str, description: str, images: NDArray[np.uint8]) -> None: ...
    def text(
        self, step: int, tag: str, description: str, shape: Sequence[int], strings: Sequence[bytes]
    ) -> None: ...
    def trace(self, step: int, tag: str, run_metadata: bytes, profiled: bool) -> None: ...
    def run_metadata(self, step: int, tag: str, message: bytes) -> None: ...
    def message(self, step: int, kind: str, message: bytes) -> None: ...
    def flush(self) -> None: ...
    def stop_queueing(self) -> None: ...
    def close(self) -> None: ...

@final
class Trace:
    @property
    def dropped_spans(self) -> int: ...
    def run_metadata(self) -> bytes: ...
    def chrome_trace(self) -> str: ...

def is_tracing() -> bool: ...
def start_trace() -> None: ...
def stop_trace() -> Trace | None: ...
def decode_image(file: bytes) -> NDArray[np.uint8]: ...
def read_run(
    files: Sequence[str], scalars_only: bool
) -> tuple[list[_Tag], list[_Node] | None, list[_Damage]]: ...
