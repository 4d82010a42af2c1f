"""What `read` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from .._errors import Error
from .._native import events
from .._text import count_of

_Values = TypeVar("_Values")


@dataclass(frozen=True, eq=False, repr=False)
class Series(Generic[_Values]):
    """The points of one tag, in the order written: three columns of equal length."""

    step: NDArray[np.int64]
    value: _Values
    #: Seconds since 1970.
    wall_time: NDArray[np.float64]
    description: str = ""

    def __len__(self) -> int:
        return len(self.step)

    def __repr__(self) -> str:
        steps = f", steps {self.step[0]} to {self.step[-1]}" if len(self) else ""
        return f"<Series of {count_of(len(self), 'point')}{steps}>"


class Images(Sequence[NDArray[np.uint8]]):
    """For each point, its images as one `(count, height, width, channels)` array.

    A point is decoded when it is indexed. `encoded[point]` lists its image files, as bytes.
    """

    def __init__(self, encoded: list[list[bytes]], name: str) -> None:
        self.encoded = encoded
        self._name = name

    def __len__(self) -> int:
        return len(self.encoded)

    @overload
    def __getitem__(self, index: int) -> NDArray[np.uint8]: ...
    @overload
    def __getitem__(self, index: slice) -> "Images": ...
    def __getitem__(self, index: int | slice) -> "NDArray[np.uint8] | Images":
        if isinstance(index, slice):
            return Images(self.encoded[index], self._name)
        files = self.encoded[index]
        if not files:
            return np.zeros((0, 0, 0, 0), np.uint8)
        try:
            return np.stack([events.decode_image(file) for file in files])
        except (Error, ValueError) as error:
            raise Error(
                f"{self._name}, point {index}: {error}; .encoded holds the files as they are"
            ) from None

    def __repr__(self) -> str:
        return f"<Images of {count_of(len(self), 'point')}>"


@dataclass(frozen=True)
class Node:
    """One operation of a graph."""

    name: str
    op: str
    #: Names of nodes; `name:1` is an output other than the first.
    inputs: list[str]
    #: The nodes that must run first.
    control_inputs: list[str]
    #: The nodes that must be on the same device.
    colocated_with: list[str]
    device: str
    #: The attributes that are a single number, string or flag.
    attributes: dict[str, Any]


@dataclass(frozen=True, repr=False)
class Graph:
    """A graph's nodes, by name."""

    nodes: dict[str, Node]

    def __repr__(self) -> str:
        return f"<Graph of {count_of(len(self.nodes), 'node')}>"


@dataclass(eq=False)
class Run:
    """Everything logged in one folder. The dicts are keyed by tag."""

    scalars: dict[str, Series[NDArray[np.float64]]] = field(default_factory=dict)
    images: dict[str, Series[Images]] = field(default_factory=dict)
    #: A value has a row for each bucket: left edge, right edge, count.
    histograms: dict[str, Series[list[NDArray[np.float64]]]] = field(default_factory=dict)
    #: A value is a string, or nested lists of strings for a table.
    texts: dict[str, Series[list[Any]]] = field(default_factory=dict)
    #: The last graph logged, or else that of the last trace.
    graph: Graph | None = None
    #: The graphs of `trace_export`.
    traces: dict[str, Graph] = field(default_factory=dict)
    #: The plugin of each tag whose values are not read, such as "audio".
    unread: dict[str, str] = field(default_factory=dict)
