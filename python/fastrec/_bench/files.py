"""The images that the contenders are given."""

import contextlib
import os
import random
import shutil
import struct
import sys
from pathlib import Path
from typing import NamedTuple

SUFFIXES = (".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff", ".webp")
#: fastrec converts this much in about a third of a second, so the whole race takes about a minute.
_BYTES_PER_THREAD = 24 << 20


def list_images(folder: str | Path) -> list[str]:
    paths = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        visible = (name for name in names if not name.startswith("."))
        paths += [os.path.join(parent, it) for it in visible if it.lower().endswith(SUFFIXES)]
    return sorted(paths)


class Frame(NamedTuple):
    height: int = 0
    width: int = 0
    channels: int = 0


def jpeg_frame(content: bytes) -> Frame:
    """Zeros for another format. OpenCV cannot tell an image's size without decoding it."""
    at = 2 if content.startswith(b"\xff\xd8") else len(content)
    while at + 10 <= len(content) and content[at] == 0xFF:
        if content[at + 1] in (0xC0, 0xC1, 0xC2):
            return Frame(*struct.unpack_from(">HHB", content, at + 5))
        at += 2 + int.from_bytes(content[at + 2 : at + 4])
    return Frame()


def copy_sample(paths: list[str], src: str, dst: Path, side: int, threads: int) -> None:
    """Copies a seeded choice of `paths`, or all of them, to the same places under `dst`."""
    # The cost of an image grows with its output too, and even a tiny one has some.
    left, overhead = _BYTES_PER_THREAD * threads, side * side // 2 + (4 << 10)
    for count, path in enumerate(random.Random(0).sample(paths, len(paths))):
        if left <= 0 and count >= 4 * threads:
            break
        if os.path.isfile(path) and os.access(path, os.R_OK):
            copy = dst / os.path.relpath(path, src)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
            left -= copy.stat().st_size + overhead


def sync(folder: Path) -> None:
    """Waits for the files in `folder` to reach the disk, as fastrec waits for its own."""
    for path in folder.rglob("*"):
        if path.is_file():
            with open(path, "rb+" if os.name == "nt" else "rb") as file:
                os.fsync(file.fileno())
                if sys.platform == "darwin":  # There, only this waits for the drive itself.
                    import fcntl

                    with contextlib.suppress(OSError):
                        fcntl.fcntl(file, fcntl.F_FULLFSYNC)


def empty(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
