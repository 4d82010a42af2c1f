"""Labels from a CSV file."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass

from .._arguments import StrPath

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
        fastrec.write_dir("photos", "records", labels=LabelFile("a.csv", label="breed", extra=["age"]))
    """

    path: StrPath
    _: KW_ONLY
    image: Column | None = None
    label: Column | None = None
    extra: str | Iterable[str] | Mapping[str, Column] | None = None
