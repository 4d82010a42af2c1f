"""Small datasets for the tests of reading, sampling and loading."""

import io
import struct
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data as photographs

import fastrec
from fastrec.features import Fixed

NUMBERED = {"id": Fixed("int64"), "label": Fixed("int64")}


def numbered(path, count, labels=None):
    """A dataset whose record `i` has the id `i`."""
    labels = np.arange(count) % 3 if labels is None else np.asarray(labels)
    with fastrec.Writer(path) as writer:
        writer.write_columns({"id": np.arange(count), "label": labels})
    return fastrec.Dataset(path, NUMBERED)


def dataset_of(path, records, features=None):
    with fastrec.Writer(path) as writer:
        writer.write_many(records)
    return fastrec.Dataset(path, features)


def ids(batches):
    return [batch["id"].tolist() for batch in batches]


def flat(lists):
    return [item for items in lists for item in items]


def photo(number, height=90, width=120):
    """A different piece of a photograph for each `number`."""
    top, left = number * 7 % 100, number * 13 % 200
    return photographs.chelsea()[top : top + height, left : left + width]


def photo_folder(folder, count=12, suffix="png"):
    """Photographs of varied sizes in the classes "a" and "b". Returns their paths, sorted."""
    paths = []
    for number in range(count):
        path = folder / "ab"[2 * number // count] / f"{number:03}.{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(photo(number, 80 + 5 * number, 141 - 7 * number % 60)).save(
            path, quality=95
        )
        paths.append(path)
    return paths


def encoded(pixels, file_format="PNG"):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, file_format)
    return file.getvalue()


def damage_record(path, record):
    """Flips a bit in the payload of `record`, and returns the offset at which the record starts."""
    content, offset = Path(path).read_bytes(), 0
    for _ in range(record):
        offset += struct.unpack_from("<Q", content, offset)[0] + 16
    with open(path, "r+b") as file:
        file.seek(offset + 14)
        file.write(bytes([content[offset + 14] ^ 1]))
    return offset


def loader_threads():
    """How many of this process's threads are a loader's. Linux only."""
    names = []
    for task in Path("/proc/self/task").iterdir():
        try:
            names.append((task / "comm").read_text())
        except OSError:  # It has just ended.
            continue
    return names.count("fastrec-loader\n")
