"""The files of several datasets, numbered as one."""

from collections.abc import Sequence
from typing import Any, TypeVar

from .._native import records as _native
from .._records import Records
from .listed import Source

_Source = TypeVar("_Source", bound=Source)


class JoinedRecords(Records):
    """The records of several open `Records`, none of which is joined itself."""

    def __init__(self, parts: list[Records]) -> None:
        self.parts = parts
        self._set = _native.concat([part._set for part in parts])
        self._bind(self._set)

    def __reduce__(self) -> tuple[Any, ...]:
        return JoinedRecords, (self.parts,)


def parts_of(records: _Source) -> Sequence[_Source | Records]:
    return records.parts if isinstance(records, JoinedRecords) else [records]
