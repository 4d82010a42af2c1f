"""Folders of images to indexed TFRecords, and fast ways to read any TFRecord back.

Example:
    ```python
    fastrec.write_dir("photos/", "records/", size=227)
    fastrec.Dataset("records/")[123]["image"]
    ```
"""

import importlib as _importlib
import typing as _typing

from ._errors import CorruptRecordError, Error, ImageError
from ._text import quoted

if _typing.TYPE_CHECKING:
    from . import features, samplers, summary, transforms
    from ._dataset.dataset import Dataset
    from ._dataset.joining import concat
    from ._example import (
        decode_example,
        decode_sequence_example,
        encode_example,
        encode_sequence_example,
    )
    from ._image_folder import ImageFolder
    from ._inputs import LabelFile
    from ._loader import Loader
    from ._open import open_dir
    from ._records import Problem, Records
    from ._report import WriteReport
    from ._splits import write_splits
    from ._verify import VerifyReport, repair, verify
    from ._write import write_dir
    from ._writer import Writer

    __version__: str

# Names load on first use, so that `import fastrec` takes milliseconds.
_SUBMODULES = ("features", "samplers", "summary", "transforms")
_HOMES = {
    "Dataset": "_dataset.dataset",
    "ImageFolder": "_image_folder",
    "LabelFile": "_inputs",
    "Loader": "_loader",
    "Problem": "_records",
    "Records": "_records",
    "VerifyReport": "_verify",
    "WriteReport": "_report",
    "Writer": "_writer",
    "concat": "_dataset.joining",
    "decode_example": "_example",
    "decode_sequence_example": "_example",
    "encode_example": "_example",
    "encode_sequence_example": "_example",
    "open_dir": "_open",
    "repair": "_verify",
    "verify": "_verify",
    "write_dir": "_write",
    "write_splits": "_splits",
}

__all__ = [
    "CorruptRecordError",
    "Dataset",
    "Error",
    "ImageError",
    "ImageFolder",
    "LabelFile",
    "Loader",
    "Problem",
    "Records",
    "VerifyReport",
    "WriteReport",
    "Writer",
    "concat",
    "decode_example",
    "decode_sequence_example",
    "encode_example",
    "encode_sequence_example",
    "features",
    "open_dir",
    "repair",
    "samplers",
    "summary",
    "transforms",
    "verify",
    "write_dir",
    "write_splits",
]


def _load(name: str) -> object:
    if name in _SUBMODULES:
        value: object = _importlib.import_module(f".{name}", __name__)
    elif name in _HOMES:
        value = getattr(_importlib.import_module(f".{_HOMES[name]}", __name__), name)
    elif name == "__version__":
        value = _importlib.import_module("._native", __name__).VERSION
    else:
        raise AttributeError(f"module {quoted(__name__)} has no attribute {quoted(name)}")
    globals()[name] = value
    return value


# Hidden from type checkers, which would otherwise accept any misspelt name.
if not _typing.TYPE_CHECKING:
    __getattr__ = _load


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
