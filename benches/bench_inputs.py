"""Inputs and outputs other than photographs in baseline JPEG to 227x227 raw."""

import os
import struct
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from crc32c import crc32c
from isal import igzip
from PIL import Image

import convert_peers as peers
import fastrec
from fastrec._bench import converting, decoders, loading
from fastrec._bench.libraries import opencv
from fastrec.transforms import RandomHorizontalFlip, RandomResizedCrop

#: The ending of each kind of file, and how Pillow saves it.
KINDS = {
    "lossy WebP": ("webp", {"quality": 80, "method": 2}),
    "lossless WebP": ("webp", {"lossless": True, "quality": 20, "method": 1}),
    "LZW TIFF": ("tif", {"compression": "tiff_lzw"}),
    "PNG": ("png", {}),
    "progressive JPEG": ("jpg", {"quality": 90, "progressive": True}),
    "JPEG": ("jpg", {"quality": 90}),
}


def save_again(src, folder, kind, count, copies, size=None):
    """`count` of the photographs as files of that kind, each under `copies` names."""
    (suffix, options), paths = KINDS[kind], peers.shuffled_images(src)[:count]
    folder.mkdir()

    def save(number):
        image = Image.open(paths[number]).convert("RGB")
        first = folder / f"{number}-0.{suffix}"
        (image.resize(size) if size else image).save(first, **options)
        for copy in range(1, copies):
            (folder / f"{number}-{copy}.{suffix}").write_bytes(first.read_bytes())

    list(converting.in_pool(save, list(range(len(paths))), peers.THREADS))
    return folder


@pytest.mark.parametrize("kind", ["lossy WebP", "lossless WebP", "LZW TIFF", "PNG"])
def test_other_formats(convert_race, images, tmp_path, kind):
    src = save_again(images, tmp_path / "src", kind, 60, 3)
    without = ("simplejpeg",) if kind == "PNG" else ("simplejpeg", "tf.data")
    convert_race(f"{kind} to raw", src, peers.contenders(without=without))


def test_large_pngs(convert_race, large_images, tmp_path):
    src = save_again(large_images, tmp_path / "src", "PNG", 8, 3, (2048, 1024))
    convert_race("2048x1024 PNG to raw", src, peers.contenders(without=("simplejpeg",)))


def test_small_progressive_jpegs(convert_race, images, tmp_path):
    src = save_again(images, tmp_path / "src", "progressive JPEG", 125, 3)
    convert_race("progressive photographs to raw", src, peers.contenders())


def test_tiny_jpegs(convert_race, images, tmp_path):
    src = save_again(images, tmp_path / "src", "JPEG", 250, 20, (64, 64))
    convert_race("64x64 JPEG to raw at that size", src, peers.contenders(64), size=64)


def test_large_output(convert_race, images):
    convert_race("photographs to 512x512 raw", images, peers.contenders(512), size=512)


def test_without_antialiasing(convert_race, images):
    contenders = peers.contenders(without=("Pillow", "tf.data"))
    convert_race("photographs to raw, antialias=False", images, contenders, antialias=False)


def with_isal(src, dst):
    """Each record is a gzip member of its own, so that the pool compresses too."""

    def crc(content):
        plain = crc32c(content)
        return struct.pack("<I", ((plain >> 15 | plain << 17) + 0xA282EAD8) % 2**32)

    def member(path):
        record = fastrec.encode_example({"img_raw": decoders.simplejpeg_raw(path, peers.SIDE)})
        length = struct.pack("<Q", len(record))
        return igzip.compress(b"".join([length, crc(length), record, crc(record)]), 1)

    with open(dst, "wb") as file:
        file.writelines(converting.in_pool(member, peers.shuffled_images(src), peers.THREADS))
        file.flush()
        os.fsync(file.fileno())


def test_gzip(convert_race, figure, images, tmp_path):
    contenders = {"simplejpeg and ISA-L, thread pool": with_isal}
    convert_race("photographs to raw, gzip", images, contenders, compression="gzip")
    ours = fastrec.write_dir(images, tmp_path / "ours", size=peers.SIDE, compression="gzip")
    usual = fastrec.Records(tmp_path / "ours").save(tmp_path / "usual", compression="gzip")
    figure("gzip size against zlib's level 6", f"{ours.size / usual.size:.3f}x")


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_keeping_the_files(convert_race, images, tmp_path, kind):
    src = images if kind == "JPEG" else save_again(images, tmp_path / "src", kind, 60, 3)
    copy = peers.on_folder(partial(converting.pool, lambda path, _: Path(path).read_bytes()))
    convert_race(f"{kind}, keep", src, {"an unchecked copy, thread pool": copy}, size=None)


def test_crops_of_raw_records(race, images, tmp_path):
    paths, side, cv2 = peers.list_images(images), 256, opencv()
    fastrec.write_dir(paths * -(-4000 // len(paths)), tmp_path / "raw", size=side)
    ds, rng = fastrec.Dataset(tmp_path / "raw").to_tuple("image"), np.random.default_rng(0)
    # The peer's crops are drawn beforehand, which spares it the time.
    areas, ratios = rng.uniform(0.08, 1, 4096), np.exp(rng.uniform(-1, 1, 4096) * np.log(4 / 3))
    sizes = (side * np.sqrt([areas / ratios, areas * ratios]).T).astype(int)
    sizes = sizes[sizes.max(axis=1) <= side]
    crops = np.hstack([rng.integers(0, side - sizes + 1), sizes]).tolist()
    turns = iter(range(2**62))

    def crop(content, out):
        top, left, height, width = crops[(turn := next(turns)) % len(crops)]
        part = np.frombuffer(content, np.uint8).reshape(side, side, 3)[top:, left:][:height, :width]
        cv2.resize(cv2.flip(part, 1) if turn % 2 else part, (224, 224), out)

    theirs = loading.pool(crop, loading.Job(str(tmp_path / "raw"), side, peers.THREADS, "raw"), 224)
    augment = [RandomResizedCrop(224), RandomHorizontalFlip()]
    loader = fastrec.Loader(ds, loading.BATCH, shuffle=True, transform=augment)
    race(
        "load raw 256x256, random crop and flip",
        len(ds),
        lambda: sum(len(batch) for (batch,) in loader),
        {"OpenCV, thread pool": lambda: sum(map(len, theirs()))},
    )
