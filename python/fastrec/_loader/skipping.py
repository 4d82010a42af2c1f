"""The records that `on_error="skip"` leaves out of a loader's batches."""

import dataclasses

from .._indices import Indices
from .._text import printable
from .._warnings import warn


@dataclasses.dataclass(frozen=True)
class SkippedRecord:
    """The record at `index` of the loader's dataset cannot be decoded, because of `reason`."""

    index: int
    reason: str

    def __str__(self) -> str:
        return printable(f"index {self.index}: {self.reason}")


class SkipLog:
    def __init__(self) -> None:
        #: By index, so that a record is listed once however many epochs meet it.
        self.records: dict[int, SkippedRecord] = {}

    def add(self, indices: Indices, errors: list[tuple[int, BaseException]]) -> list[int]:
        """Notes the error of some rows of a batch of `indices`, and returns those rows."""
        is_first = not self.records
        for row, error in errors:
            index = int(indices[row])
            self.records.setdefault(index, SkippedRecord(index, str(error)))
        if errors and is_first:
            warn(
                "skipped a record that cannot be decoded; it and any later ones are listed in "
                f"loader.problems: {errors[0][1]}"
            )
        return [row for row, _ in errors]
