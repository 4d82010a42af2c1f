"""Finding the images that are in more than one split."""

from collections.abc import Iterator, Mapping
from hashlib import sha256

import numpy as np

from .._example import decode_example
from .._inputs.gathering import Gathered
from .._inputs.problems import warn
from .._layouts import keys_of
from .._native import write as native
from .._records import Records
from .._storage import Location, StorageOptions
from .._text import count_of, quoted

_IMAGE_KEYS, _PATH_KEYS = keys_of("image"), keys_of("path")
_NAMED = 5
_READ_TOGETHER = 64


def refuse_leaks(
    inputs: Mapping[str, Gathered], others: Mapping[str, Location], threads: int | None
) -> None:
    """A split of an earlier call stays as it is, so it must have none of the new splits' images."""
    for other, place in others.items():
        written = native.Written.open(*place)
        for name, gathered in inputs.items():
            if written and (rows := written.copies_among(gathered.table, threads)):
                raise ValueError(
                    f"{place.path} is a split that this call would leave as it is, and it has "
                    f"{count_of(len(rows), 'image')} of the new {quoted(name)}, such as "
                    f"{gathered.table.location(rows[0])}; name {quoted(other)} in src or fractions "
                    "too, or move it out of dst"
                )


def warn_of_duplicates(places: Mapping[str, Location], options: StorageOptions) -> None:
    """The size and checksum of each source are kept for appending, so no image is read again."""
    written = {
        name: found for name, place in places.items() if (found := native.Written.open(*place))
    }
    stamps = {name: dataset.stamps() for name, dataset in written.items()}
    values, counts = np.unique(
        np.concatenate(list(map(np.unique, stamps.values()))), return_counts=True
    )
    suspects = values[counts > 1]
    # Among many images of one size, checksums also agree by chance, so the records decide.
    copies: dict[tuple[int, bytes], dict[str, str]] = {}
    for name, own in stamps.items() if suspects.size else ():
        rows = np.flatnonzero(np.isin(own, suspects))
        indices = written[name].records()[rows].tolist()
        records = Records(places[name].path, storage_options=options)
        for row, (digest, path) in zip(rows, _identify(records, indices), strict=True):
            copies.setdefault((own[row], digest), {}).setdefault(name, path)
    shared = sorted(
        " = ".join(f"{path} in {name}" for name, path in paths.items())
        for paths in copies.values()
        if len(paths) > 1
    )
    if shared:
        more = [f"  and {len(shared) - _NAMED:,} more"] * (len(shared) > _NAMED)
        verb = "is" if len(shared) == 1 else "are"
        headline = f"{count_of(len(shared), 'image')} {verb} in more than one split, byte for byte:"
        warn(headline, *(f"  {line}" for line in shared[:_NAMED]), *more)


def _identify(records: Records, indices: list[int]) -> Iterator[tuple[bytes, str]]:
    """A digest of each record's image, and its path."""
    for start in range(0, len(indices), _READ_TOGETHER):
        for record in records[indices[start : start + _READ_TOGETHER]]:
            features = decode_example(record)
            image = next(features[key][0] for key in _IMAGE_KEYS if key in features)
            path = next(features[key][0] for key in _PATH_KEYS if key in features)
            yield sha256(image).digest(), path.decode(errors="surrogateescape")
