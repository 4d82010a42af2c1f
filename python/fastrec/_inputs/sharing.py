"""What the splits of one dataset have to know of each other while their inputs are gathered."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import Any

from .._formats.format import Subset
from .matching import spelling
from .sources.images import Images


def _folder_of(source: Any) -> str | None:
    source = source.src if isinstance(source, Subset) else source
    return spelling(os.fsdecode(source)) if isinstance(source, str | os.PathLike) else None


class SharedBySplits:
    """`arguments` are those of `labels`, `masks` and `boxes` that serve all `count` splits."""

    def __init__(
        self, count: int = 0, arguments: Collection[str] = (), sources: Iterable[Any] = ()
    ) -> None:
        self._folders = Counter(map(_folder_of, sources))
        #: Whether an earlier split has brought boxes or masks of its own.
        self.has_own_annotations = False
        #: The number of sources of `write_splits`; 0 under `write_dir`.
        self.count = count
        #: The classes of the datasets that are appended to.
        self.known_classes: set[str] = set()
        #: How many folders lie above and below the class in a path of such a dataset, if it shows.
        self.known_depths: Callable[[], tuple[int, int] | None] = lambda: None
        #: The folders that some split takes for classes, whatever the others hold.
        self.class_folders: set[str] = set()
        self._splits_left = dict.fromkeys(arguments, count)
        self._orphans: dict[str, list[tuple[str, str]]] = {}
        #: Whether an earlier split took its folders for classes.
        self.folders_are_classes = False

    def is_shared(self, source: Any) -> bool:
        """Whether several splits have their images in this folder."""
        return (folder := _folder_of(source)) is not None and self._folders[folder] > 1

    def serves_all(self, argument: str) -> bool:
        return argument in self._splits_left

    def report_orphans(self, images: Images, argument: str) -> None:
        """An entry that serves all splits is an orphan only if no split has its image."""
        orphans, images.unpaired = images.unpaired, []
        if argument in self._splits_left:
            # The reason names the entry, and reads the same in every split.
            reasons = {reason for _, reason in orphans}
            orphans = [one for one in self._orphans.get(argument, orphans) if one[1] in reasons]
            self._orphans[argument] = orphans
            self._splits_left[argument] -= 1
            if self._splits_left[argument]:
                return
        images.report_orphans(orphans)
