"""Dividing one source into splits."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._arguments import seed_value
from .._dataset.splitting import part_sizes, split_indices
from .._inputs import Gathered
from .._inputs.problems import some_of
from .._native import write as native
from .._text import count_of


def check_fractions(fractions: Any, src: object) -> list[str]:
    """The names of the splits."""
    if not isinstance(fractions, Mapping):
        raise TypeError("fractions must be a dict such as {'train': 0.8, 'val': 0.2}")
    if isinstance(src, Mapping):
        raise ValueError("src names its splits already; fractions divides one source")
    shares = list(fractions.values())
    are_positive = all(isinstance(share, numbers.Real) and float(share) > 0 for share in shares)
    if not are_positive or not math.isclose(sum(shares), 1, abs_tol=1e-6):
        raise ValueError(f"fractions must be above 0 and add up to 1, not {dict(fractions)}")
    return list(fractions)


def divide(
    whole: Gathered,
    fractions: Mapping[str, float],
    seed: int,
    earlier: Mapping[str, native.Written | None],
) -> dict[str, Gathered]:
    """An image that an earlier call put in a split stays there, or it would be in two."""
    splits = np.full(len(whole.table), -1)
    held: dict[str, int] = {}
    ambiguous = set()
    for number, written in enumerate(earlier.values()):
        paths = written.paths() if written else []
        ambiguous |= held.keys() & paths
        held |= dict.fromkeys(paths, number)
    if held:
        paths = whole.table.paths()
        if repeated := sorted(ambiguous.intersection(paths)):
            raise ValueError(
                f"cannot append with fractions: more than one split has images with the paths "
                f"{some_of(repeated)}, so an image could land in a second split; divide all the "
                "images again with if_exists='overwrite'"
            )
        splits[:] = [held.get(path, -1) for path in paths]
    if (new := np.flatnonzero(splits < 0)).size:
        sizes = part_sizes(tuple(map(float, fractions.values())), len(new))
        parts = split_indices(sizes, seed_value(seed), whole.table.labels()[new], None)
        for number, part in enumerate(parts):
            splits[new[part]] = number
    divided = {}
    for number, name in enumerate(fractions):
        rows = np.flatnonzero(splits == number).astype(np.uintp)
        if not rows.size and not earlier[name]:
            raise ValueError(
                f"{count_of(len(whole.table), 'image')} are too few to give {name!r} any, "
                f"at the fraction {fractions[name]}"
            )
        # What was left out before the division belongs to no split, so the first reports it.
        left_out = whole._replace(ignored=[], skipped=[]) if number else whole
        divided[name] = left_out._replace(table=whole.table.take(rows))
    return divided
