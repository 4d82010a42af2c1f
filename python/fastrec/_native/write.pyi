from collections.abc import Callable
from typing import Any, Self, TypedDict, final, type_check_only

from .inputs import Inputs

__all__ = ["Conversion", "names_one_file", "run_task"]

@type_check_only
class Outcome(TypedDict):
    count: int
    size: int
    added: int
    resumed: int
    classes: list[str]
    shards: list[str]
    skipped: list[tuple[str, str]]
    changed: list[tuple[str, str]]
    notes: list[tuple[str, str]]
    clipped_boxes: int
    reencoded: int
    binary_masks: int

@final
class Conversion:
    def __new__(
        cls, dst: str, store: Any, if_exists: str, options: str, threads: int | None
    ) -> Self: ...
    def own_paths(self) -> list[str]: ...
    def plan(self, inputs: Inputs) -> bool: ...
    def progress(self) -> tuple[int, int]: ...
    def write(self, on_progress: Callable[[int, int], object] | None) -> None: ...
    def delegable(self) -> list[int] | None: ...
    def task(self, shard: int) -> tuple[bytes, bytes]: ...
    def accept(self, receipt: bytes) -> int: ...
    def publish(self) -> Outcome: ...
    def close(self) -> None: ...

def names_one_file(dst: str) -> bool: ...
def run_task(
    instructions: bytes, inputs: bytes, src_store: Any, dst_store: Any, threads: int
) -> bytes: ...
