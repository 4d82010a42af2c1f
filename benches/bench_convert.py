"""A folder of photographs to 227x227 records."""

import io
import shutil
import statistics
import sys
from functools import partial

import numpy as np
import pytest
import simplejpeg
from PIL import Image

import convert_peers as peers
import fastrec
from fastrec._bench import decoders
from fastrec._bench.quality import psnr
from measure import emptier, peak_megabytes

SIDE = peers.SIDE
RAW_PEERS = {
    **peers.contenders(),
    "OpenCV, one thread, TFRecordWriter": peers.classic_loop,
    "simplejpeg, thread pool, TFRecordWriter": peers.pool_into_tensorflow,
}
FULL_DECODE_PEERS = {
    "Pillow, full decoding": peers.pool(decoders.pillow_raw, reduced=False),
    "OpenCV, full decoding": peers.pool(decoders.opencv_raw, reduced=False),
    "simplejpeg, full decoding": peers.pool(decoders.simplejpeg_raw, reduced=False),
}


def convert(src, dst, **options):
    return fastrec.write_dir(src, dst, size=SIDE, progress=False, **options)


def test_small_to_raw(convert_race, images):
    convert_race("photographs to raw", images, RAW_PEERS)


@pytest.mark.parametrize("kind", ["baseline", "progressive"])
def test_large_to_raw(convert_race, large_images, tmp_path, kind):
    (tmp_path / "src").mkdir()
    for number, path in enumerate(peers.list_images(large_images)):
        with Image.open(path) as image:
            if bool(image.info.get("progressive")) == (kind == "progressive"):
                for copy in range(2):
                    shutil.copyfile(path, tmp_path / "src" / f"{number}-{copy}.jpg")
    if not peers.list_images(tmp_path / "src"):
        pytest.skip(f"none of the large photographs is {kind}")
    convert_race(f"large {kind} photographs to raw", tmp_path / "src", peers.contenders())


def test_small_to_jpeg(convert_race, images):
    contenders = peers.contenders(encoding="jpeg")
    convert_race("photographs to JPEG, quality 90", images, contenders, encoding="jpeg")


def test_small_to_raw_exactly(convert_race, images):
    convert_race("photographs to raw, exact=True", images, FULL_DECODE_PEERS, exact=True)


def test_ten_times_the_images(race, images, tmp_path):
    paths, out = peers.list_images(images), tmp_path / "out"

    def ten_runs():
        for run in range(10):
            convert(paths, out / str(run))

    work = "ten times the photographs in one call"
    ours = partial(convert, paths * 10, out / "all")
    race(work, len(paths) * 10, ours, {"fastrec, ten calls": ten_runs}, before=emptier(out))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_peak_memory(figure, images, large_images, tmp_path):
    program = """
import fastrec, sys
listing, dst, exact = sys.argv[1:]
paths = open(listing).read().splitlines()
fastrec.write_dir(paths, dst, size=227, threads=2, exact=exact == "True", if_exists="overwrite")
"""
    for what, src, times, exact in (
        ("photographs", images, 1, False),
        ("ten times the photographs", images, 10, False),
        ("large photographs", large_images, 1, False),
        ("large photographs, exact=True", large_images, 1, True),
    ):
        listing = tmp_path / "listing.txt"
        listing.write_text("\n".join(peers.list_images(src) * times))
        peak = peak_megabytes(program, listing, tmp_path / "out", exact)
        figure(f"peak memory, two threads: {what}", f"{peak:.0f} MB")


@pytest.mark.parametrize("exact", [False, True])
def test_closeness_to_pillow(figure, images, large_images, tmp_path, exact):
    for what, src in (("photographs", images), ("large photographs", large_images)):
        paths = peers.list_images(src)[:1000]
        convert(paths, tmp_path / what, shuffle=False, exact=exact)
        scores = [
            psnr(sample["image"], np.asarray(decoders.with_pillow(path, SIDE, reduced=False)))
            for sample, path in zip(fastrec.Dataset(tmp_path / what), paths, strict=True)
        ]
        figure(
            f"PSNR against Pillow: {what}" + ", exact=True" * exact,
            f"median {statistics.median(scores):.1f} dB, worst {min(scores):.1f} dB",
        )


def test_jpeg_size_at_equal_quality(figure, images, tmp_path):
    """Both encoders get the same pixels, and the peer's size is interpolated to our PSNR."""

    def curve_point(jpegs):
        decoded = (Image.open(io.BytesIO(jpeg)).convert("RGB") for jpeg in jpegs)
        return statistics.mean(map(psnr, decoded, originals)), sum(map(len, jpegs))

    paths = peers.list_images(images)[:250]
    convert(paths, tmp_path / "raw", shuffle=False)
    convert(paths, tmp_path / "jpeg", shuffle=False, encoding="jpeg")
    originals = fastrec.Dataset(tmp_path / "raw")[:]["image"]
    stored = [fastrec.decode_example(r)["image"][0] for r in fastrec.Records(tmp_path / "jpeg")]
    our_psnr, our_size = curve_point(stored)
    for subsampling in ("420", "444"):
        encode = partial(simplejpeg.encode_jpeg, colorsubsampling=subsampling, fastdct=True)
        curve = [
            curve_point([encode(pixels, quality) for pixels in originals])
            for quality in (70, 80, 84, 87, 89, 90, 91, 92, 94, 96, 98)
        ]
        ratio = our_size / np.interp(our_psnr, *zip(*curve, strict=True), left=np.nan, right=np.nan)
        figure(
            f"JPEG size against simplejpeg ({subsampling}) at {our_psnr:.1f} dB", f"{ratio:.3f}x"
        )
