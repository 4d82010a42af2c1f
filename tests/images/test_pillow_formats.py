"""Formats that the engine lacks are read through Pillow, and treated like the rest."""

import io
import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pi_heif
import pytest
from PIL import Image

import fastrec
from support.image_files import ALPHA, GRAY, JPEG, PALETTE, RGB, over, tiff
from support.pixels import SIDEWAYS, convert, decoded, difference, encoded, exif, psnr, save

pytestmark = pytest.mark.filterwarnings("error")
pi_heif.register_heif_opener()

FIXTURES = Path(__file__).parents[1] / "fixtures" / "pillow"
GRADIENT = np.uint8([[(5 * x, 8 * y, 255 - 5 * x) for x in range(48)] for y in range(32)])
JPEG_XL = (FIXTURES / "plain.jxl").read_bytes()
BILEVEL = Image.fromarray(GRAY > 120)
FILES = {
    "a.avif": encoded(RGB, "AVIF", speed=10),
    "a.heic": (FIXTURES / "sideways.heic").read_bytes(),
    "a.jp2": encoded(RGB, "JPEG2000"),
    "a.j2k": encoded(GRAY, "JPEG2000", no_jp2=True),
    "a.qoi": encoded(RGB, "QOI"),
    "a.tga": encoded(PALETTE, "TGA"),
    "a.pbm": encoded(BILEVEL, "PPM"),
    "fax.tif": encoded(BILEVEL, "TIFF", compression="group3"),
    "lab.tif": encoded(Image.fromarray(RGB).convert("LAB"), "TIFF"),
    "lzma.tif": tiff(RGB, compression="lzma"),
}


@pytest.mark.parametrize("name", FILES)
def test_pixels_are_those_of_pillow(name):
    expected = Image.fromarray(decoded(FILES[name]))
    assert np.array_equal(convert(FILES[name], name), expected)
    small = convert(FILES[name], name, size=20)
    assert difference(small, expected.resize((20, 20), Image.BILINEAR)).max() <= 2


@pytest.mark.parametrize("name", FILES)
def test_a_cut_file_is_an_error(name):
    with pytest.raises(fastrec.ImageError, match=r"corrupt|truncated"):
        convert(FILES[name][: len(FILES[name]) // 2], name)


@pytest.mark.parametrize("orientation", [2, 6, 7])
@pytest.mark.parametrize("format", ["AVIF", "TIFF"])
def test_a_sideways_file_is_turned_once(format, orientation):
    stored = SIDEWAYS[orientation](RGB)
    if format == "TIFF":
        file = tiff(stored, compression="lzma", extratags=[(274, "H", 1, orientation)])
    else:
        file = encoded(stored, format, exif=exif(orientation), quality=90)
    assert psnr(convert(file), RGB) > 30
    assert psnr(convert(file, orient=False), stored) > 30


def test_a_sideways_heic_is_turned_once():
    assert psnr(convert(FILES["a.heic"]), GRADIENT) > 30


@pytest.mark.parametrize("was_jpeg", [False, True])
def test_jpeg_xl_is_opened_once_and_turned_once(monkeypatch, was_jpeg):
    opened = []

    def open_as_the_plugin_does(*_):
        """It turns pixels upright but keeps the EXIF block, except in a recompressed JPEG."""
        stored = SIDEWAYS[6](GRADIENT) if was_jpeg else GRADIENT
        image = Image.open(io.BytesIO(encoded(stored, exif=exif(6))))
        image.format, image.jpeg = "JXL", was_jpeg
        opened.append(image)
        return image

    Image.init()
    monkeypatch.setitem(Image.OPEN, "JXL", (open_as_the_plugin_does, JPEG_XL.startswith))
    assert np.array_equal(convert(JPEG_XL), GRADIENT) and len(opened) == 1


@pytest.mark.parametrize("format", ["AVIF", "JPEG2000"])
def test_transparency_shows_the_background(format):
    file = encoded(np.dstack([RGB, ALPHA]), format)
    theirs = decoded(file, "RGBA")
    expected = over(theirs[..., :3], theirs[..., 3], (0, 90, 200))
    assert difference(convert(file, background=(0, 90, 200)), expected).max() <= 1


def test_deep_samples_and_masks_keep_their_values(tmp_path):
    deep, ids = GRAY.astype(np.uint16) * 16, GRAY % 7
    mask = Image.fromarray(ids, "P")
    mask.putpalette(range(21))
    files = {"src/a.jp2": encoded(deep, "JPEG2000"), "masks/a.tga": encoded(mask, "TGA")}
    save(tmp_path, files)
    options = {"masks": tmp_path / "masks", "value_range": (0, 255 * 16), "color": "gray"}
    fastrec.write_dir(tmp_path / "src", tmp_path / "out", **options)
    sample = fastrec.Dataset(tmp_path / "out")[0]
    assert np.array_equal(sample["image"][..., 0], GRAY) and np.array_equal(sample["mask"], ids)


def test_an_executor_writes_the_same_bytes(tmp_path):
    save(tmp_path / "src", FILES)
    here = fastrec.write_dir(tmp_path / "src", tmp_path / "here", size=16, shards=2, threads=4)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        there = fastrec.write_dir(
            tmp_path / "src", tmp_path / "there", size=16, shards=2, executor=pool
        )
    assert here.count == len(FILES)
    assert list(fastrec.Records(here.shards)) == list(fastrec.Records(there.shards))


def test_the_loader_reads_them_in_anyones_records(tmp_path):
    files = [file for name, file in FILES.items() if name != "a.heic"]
    with fastrec.Writer(tmp_path / "a.tfrecord") as writer:
        writer.write_many({"image": file} for file in files)
    ds = fastrec.Dataset(tmp_path / "a.tfrecord", {"image": fastrec.features.Image()})
    images = np.concatenate([batch["image"] for batch in fastrec.Loader(ds, 3, num_workers=2)])
    assert np.array_equal(images, [decoded(file) for file in files])


def test_postscript_is_never_handed_to_an_interpreter():
    with pytest.raises(fastrec.ImageError, match="not an image"):
        convert(encoded(RGB, "EPS"))


@pytest.mark.parametrize(
    ("missing", "advice"),
    [
        (
            "PIL",
            {
                "a.avif": "'pillow>=11.3'",
                "a.jp2": "pillow`",
                "a.tga": "pillow`",
                "lab.tif": "pillow`",
            },
        ),
        ("pi_heif pillow_heif", {"a.heic": "pillow pi-heif"}),
        ("pillow_jxl", {"a.jxl": "pillow pillow-jxl-plugin"}),
    ],
)
def test_the_error_says_what_to_install(tmp_path, missing, advice):
    save(tmp_path / "src", {name: FILES.get(name, JPEG_XL) for name in advice} | {"good.jpg": JPEG})
    code = f"""
import sys
sys.modules.update(dict.fromkeys({missing!r}.split()))
import fastrec
for line in fastrec.write_dir("src", "out", on_error="skip").skipped:
    print(*line)
"""
    printed = subprocess.check_output(
        [sys.executable, "-Wignore", "-c", code], cwd=tmp_path, text=True
    )
    for line, (name, packages) in zip(printed.splitlines(), advice.items(), strict=True):
        assert name in line and "unsupported" in line and f"pip install {packages}" in line
