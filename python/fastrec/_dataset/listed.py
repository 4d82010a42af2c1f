"""Images where they lie, as a dataset's source."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from .._errors import MismatchError
from .._native import inputs as _native
from .._records import Problem, Records


class ListedFiles:
    """What `open_dir` has found. It has those attributes of `Records` that need no record files.

    Args:
        store: The object store of the images and the masks; None on this machine.
        options: Those arguments of `open_dir` that still have to be applied to each file.
        paths: The folders, archives and annotation files that were named.
    """

    def __init__(
        self,
        table: _native.Table,
        store: Any,
        options: Mapping[str, Any],
        paths: Sequence[str],
        problems: list[Problem],
        wide_masks: bool | None = None,
        pixel_types: str | None = None,
    ) -> None:
        self.table, self._store, self.options = table, store, options
        self.paths, self.problems = paths, problems
        # JSON has no keys but strings, so a mapping goes as pairs.
        pairs = {name: list(it.items()) for name, it in options.items() if type(it) is dict}
        as_json = json.dumps({**options, **pairs})
        self._set = _native.ListedSamples(table, as_json, wide_masks, pixel_types)
        self._stored_options: dict[str, Any] = {
            "color": options["color"],
            **{name: it for name, it in json.loads(self._set.pixel_types).items() if it},
            "masks": table.has_masks,
            "multi_label": table.multi_label_width,
            "layout": "default",
            "captions": table.traits[0],
            "extra": table.extra_names,
        }

    def __len__(self) -> int:
        return len(self.table)

    def __reduce__(self) -> tuple[Any, ...]:
        # The table travels whole, so a worker lists nothing and calls none of the user's functions.
        rest = (
            self.options,
            self.paths,
            self.problems,
            self._set.wide_masks,
            self._set.pixel_types,
        )
        return _unpickled, (self.table.to_bytes(), self._store, *rest)


Source = Records | ListedFiles


def _unpickled(table: bytes, store: Any, *rest: Any) -> ListedFiles:
    return ListedFiles(_native.Table.from_bytes(table, store), store, *rest)


def no_record_files() -> MismatchError:
    return MismatchError(
        "this needs record files, but open_dir reads the images where they lie; convert the "
        "dataset with fastrec.write_dir(dataset, dst), and open dst with fastrec.Dataset"
    )
