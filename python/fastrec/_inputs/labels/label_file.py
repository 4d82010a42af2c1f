"""Which file holds the labels, and in which columns."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

from ..._text import quoted

Column = str | int


@dataclass(frozen=True)
class LabelFile:
    """A CSV or JSON Lines file of labels, with the columns to use.

    A column is named by its header, in any letter case, or by its position from 0.

    Args:
        path: The file, or a pandas `DataFrame`. Where `src` is a table, it may be `src` itself.
        image: The column of file names. By default, the one whose values name the images.
        label: The column of class names or integers. By default, the one with a header such as
            "label" or "class", or else the only other one, unless there are `extra` columns.
        extra: Further columns to store as features, under the names given here. A mapping from
            feature names to columns renames them.
        multi_label: A cell lists any number of labels, between spaces, commas, semicolons or bars.
            Or there is a column of 0 and 1 for each class. They are stored as the multi-hot feature
            `labels`, and `label` is -1.

    Example:
        ```python
        labels = fastrec.LabelFile("pets.csv", label="breed", extra=["age"])
        fastrec.write_dir("photos/", "records/", labels=labels)
        ```
    """

    path: Any
    _: KW_ONLY
    image: Column | None = None
    label: Column | None = None
    extra: str | Iterable[str] | Mapping[str, Column] | None = None
    multi_label: bool = False

    def __post_init__(self) -> None:
        is_table = is_frame(self.path) or hasattr(self.path, "column_names")
        if not isinstance(self.path, str | os.PathLike) and not is_table:
            raise TypeError(f"LabelFile needs the path of a CSV file, not {quoted(self.path)}")
        if self.multi_label not in (True, False):
            raise TypeError(f"multi_label must be True or False, not {quoted(self.multi_label)}")
        if isinstance(self.extra, Iterator):
            object.__setattr__(self, "extra", list(self.extra))
        for column in (self.image, self.label, *extra_columns(self).values()):
            if isinstance(column, bool) or not isinstance(column, str | int | None):
                raise TypeError(f"a column is a header or a position from 0, not {quoted(column)}")


LabelFile.__module__ = "fastrec"


class FileLabels(NamedTuple):
    """What a file says of each image. A rejected image's values are None."""

    #: None if the file has only extra columns. With `multi_label`, each is a tuple.
    labels: list[Any] | None
    extra: dict[str, list[Any]]
    #: The names of the labels, where those are integers that the file names too.
    classes: Sequence[str] = ()


def is_frame(value: Any) -> bool:
    """pandas is not imported here: an object of its type shows that the caller has done so."""
    return isinstance(value, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def frame_as_csv(frame: Any) -> str:
    """An index that only numbers the rows is left out."""
    if not is_frame(frame):
        raise TypeError("a table in LabelFile must be a pandas DataFrame, or src itself")
    is_numbered = frame.index.dtype.kind in "iu" and frame.index.name is None
    return "sep=,\n" + str(frame.to_csv(index=not is_numbered))


def extra_columns(file: LabelFile) -> dict[str, Column]:
    """Each extra feature's name with its column."""
    if isinstance(file.extra, Mapping):
        return dict(file.extra)
    names = [file.extra] if isinstance(file.extra, str) else file.extra or []
    return {name: name for name in names}
