"""Labels from a CSV file."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass

from ..._arguments import StrPath

Column = str | int


@dataclass(frozen=True)
class LabelFile:
    """A CSV file of labels, with the columns to use.

    A column is named by its header, in any letter case, or by its position from 0.

    Args:
        path: The file.
        image: The column of file names. By default, the one whose values name the images.
        label: The column of class names or integers. By default, the one with a header such as
            "label" or "class", or else the only other one.
        extra: Further columns to store as features, under the names given here. A mapping from
            feature names to columns renames them.

    Example:
        labels = fastrec.LabelFile("pets.csv", label="breed", extra=["age"])
        fastrec.write_dir("photos/", "records/", labels=labels)
    """

    path: StrPath
    _: KW_ONLY
    image: Column | None = None
    label: Column | None = None
    extra: str | Iterable[str] | Mapping[str, Column] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.path, str | os.PathLike):
            raise TypeError(f"LabelFile needs the path of a CSV file, not {self.path!r}")
        if isinstance(self.extra, Iterator):
            object.__setattr__(self, "extra", list(self.extra))
        for column in (self.image, self.label, *extra_columns(self).values()):
            if isinstance(column, bool) or not isinstance(column, str | int | None):
                raise TypeError(f"a column is a header or a position from 0, not {column!r}")


LabelFile.__module__ = "fastrec"


def extra_columns(file: LabelFile) -> dict[str, Column]:
    """Each extra feature's name with its column."""
    if isinstance(file.extra, Mapping):
        return dict(file.extra)
    names = [file.extra] if isinstance(file.extra, str) else file.extra or []
    return {name: name for name in names}
