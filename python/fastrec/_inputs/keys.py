"""Looking up many names among many."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

#: The rows of one image: a sequence may repeat it.
Rows = tuple[int, ...]

#: After this many single questions, a dict repays the time that it takes to build.
_MANY_QUESTIONS = 20_000


class Keys:
    """The rows that have each key. By default a key's row is its position.

    A dict of a million names misses the processor's cache at every step, whereas sorted hashes are
    read in order. Two names share the 64 bits of a hash once in 10¹⁹ times.
    """

    def __init__(self, keys: Sequence[str], rows: Sequence[int] | None = None) -> None:
        self._hashes, order = _sorted_hashes(keys)
        self._rows = order if rows is None else np.asarray(rows, np.intp)[order]
        self._answers: dict[int, Rows] = {}
        self._has_all_answers = False

    def get(self, key: str) -> Rows:
        """The same key gives the same object."""
        number = hash(key)
        if self._has_all_answers or number in self._answers:
            return self._answers.get(number, ())
        if len(self._answers) > _MANY_QUESTIONS:
            self._answer_all()
            return self._answers.get(number, ())
        start, end = (self._hashes.searchsorted(number, side) for side in ("left", "right"))
        rows = self._answers[number] = tuple(sorted(self._rows[start:end].tolist()))
        return rows

    def only_rows(self, keys: Sequence[str]) -> NDArray[np.intp]:
        """Each key's row: -1 if it has none, and -2 if it has several."""
        hashes, order = _sorted_hashes(keys)
        start, end = (self._hashes.searchsorted(hashes, side) for side in ("left", "right"))
        found = np.empty(len(keys), np.intp)
        found[order] = np.where(
            end - start == 1, np.append(self._rows, -1)[start], -1 - (end > start)
        )
        return found

    def _answer_all(self) -> None:
        starts = np.flatnonzero(np.diff(self._hashes, prepend=~self._hashes[:1]))
        lengths = np.diff(starts, append=len(self._hashes))
        firsts = zip(self._rows[starts].tolist())
        answers: dict[int, Rows] = dict(zip(self._hashes[starts].tolist(), firsts, strict=True))
        for start, length in zip(starts[lengths > 1], lengths[lengths > 1], strict=True):
            rows = sorted(self._rows[start : start + length].tolist())
            answers[int(self._hashes[start])] = tuple(rows)
        self._answers, self._has_all_answers = answers | self._answers, True


def _sorted_hashes(keys: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    hashes = np.fromiter(map(hash, keys), np.int64, len(keys))
    order = np.argsort(hashes)
    return hashes[order], order
