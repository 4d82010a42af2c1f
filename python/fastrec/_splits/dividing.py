"""Dividing one source into splits."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._dataset.splitting import part_sizes
from .._inputs.gathering import Gathered
from .._inputs.problems import some_of
from .._native import loader
from .._native import write as native
from .._progress import OnProgress
from .._text import count_of, quoted

#: What `find_copies` gives in place of a split's number.
_NEW, _IN_SEVERAL = -1, -2


def check_fractions(fractions: Any, src: object) -> list[str]:
    """The names of the splits."""
    if not isinstance(fractions, Mapping):
        raise TypeError("fractions must be a dict such as {'train': 0.8, 'val': 0.2}")
    if isinstance(src, Mapping):
        raise ValueError("src names its splits already; fractions divides one source")
    shares = list(fractions.values())
    are_positive = all(isinstance(share, numbers.Real) and float(share) > 0 for share in shares)
    if not are_positive or not math.isclose(sum(shares), 1, abs_tol=1e-6):
        raise ValueError(
            f"fractions must be above 0 and add up to 1, not {quoted(dict(fractions))}"
        )
    return list(fractions)


def divide(
    whole: Gathered,
    fractions: Mapping[str, float],
    seed: int,
    earlier: Mapping[str, native.Written | None],
    threads: int | None,
    on_progress: OnProgress | None,
) -> dict[str, Gathered]:
    """Copies of a file stay together, also with one that an earlier call put in a split."""
    splits, originals = native.find_copies(
        whole.table, list(earlier.values()), threads, on_progress
    )
    if (ambiguous := np.flatnonzero(splits == _IN_SEVERAL)).size:
        paths = whole.table.take(ambiguous.astype(np.uintp)).paths()
        raise ValueError(
            f"cannot append with fractions: more than one split has images with the paths "
            f"{some_of(sorted(set(paths)))}, so an image could land in a second split; divide "
            "all the images again with if_exists='overwrite'"
        )
    new = np.flatnonzero(splits == _NEW)
    firsts, groups, counts = np.unique(originals[new], return_inverse=True, return_counts=True)
    if new.size:
        sizes = part_sizes(tuple(map(float, fractions.values())), len(new))
        labels = whole.table.labels()[firsts]
        splits[new] = loader.split(counts.astype(np.int64), labels, sizes, seed)[groups]
    divided = {}
    for number, name in enumerate(fractions):
        rows = np.flatnonzero(splits == number).astype(np.uintp)
        if not rows.size and not earlier[name]:
            distinct = f" ({len(firsts):,} without their copies)" * (len(firsts) < len(new))
            raise ValueError(
                f"{count_of(len(whole.table), 'image')}{distinct} are too few to give "
                f"{quoted(name)} any, at the fraction {fractions[name]}"
            )
        # What was left out before the division belongs to no split, so the first reports it.
        left_out = whole._replace(ignored=[], skipped=[]) if number else whole
        divided[name] = left_out._replace(table=whole.table.take(rows))
    return divided
