"""Lossy WebP that is shrunk from its planes, against Pillow's whole decoding."""

import hashlib
import io
import os
import struct
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from skimage import data as photographs

import fastrec
from fastrec import transforms as T
from support.pixels import convert, decoded, difference, encoded, exif, photo, psnr, save

PHOTOGRAPHS = [photographs.astronaut()[:401, :333], photographs.coffee(), photo(451, 300)]
FILTERS = {"bilinear": Image.BILINEAR, "lanczos": Image.LANCZOS, "area": Image.BOX}


def webp(picture, quality=80, **options):
    return encoded(picture, "WEBP", quality=quality, method=2, **options)


def opened(file):
    return Image.open(io.BytesIO(file)).convert("RGB")


def shrunk(file, size=(150, 170), **options):
    return convert(file, "a.webp", size=size, encoding="raw", **options)


def lettering(background, ink):
    image = Image.new("RGB", (401, 301), background)
    for y in range(0, 300, 14):
        ImageDraw.Draw(image).text((3, y), "The quick brown fox jumps over the dog " * 3, ink)
    return image


@pytest.mark.parametrize("quality", [0, 25, 45, 80, 100])
@pytest.mark.parametrize("filter", FILTERS)
def test_photographs_keep_the_quality_floor(quality, filter):
    files = [webp(it, quality) for it in PHOTOGRAPHS]
    expected = [opened(it).resize((227, 227), FILTERS[filter]) for it in files]
    scores = list(map(psnr, (shrunk(it, 227, filter=filter) for it in files), expected))
    assert np.median(scores) > 40 and min(scores) > 35


@pytest.mark.parametrize("colours", [("blue", "yellow"), ("black", "lime"), ("white", "red")])
@pytest.mark.parametrize("fit", ["stretch", "crop"])
def test_sharp_strong_colours_keep_it_too(colours, fit):
    file = webp(lettering(*colours))
    resize = ImageOps.fit if fit == "crop" else Image.Image.resize
    assert psnr(shrunk(file, fit=fit), resize(opened(file), (170, 150), Image.BILINEAR)) > 40


@pytest.mark.parametrize(
    "picture", [photo(301, 203), lettering("white", "red")], ids=["photo", "text"]
)
def test_colour_orders_and_extended_files(picture):
    file = webp(picture, exif=exif(1))
    expected = opened(file).resize((170, 150), Image.BILINEAR)
    assert psnr(shrunk(file, color="bgr")[..., ::-1], expected) > 40
    assert psnr(shrunk(file, color="gray"), expected.convert("L")) > 40


@pytest.mark.parametrize("size", [(1, 2), (2, 1), (3, 3), (17, 16), (33, 5), (1, 300)])
def test_small_and_odd_sizes(size):
    file, half = webp(photo(*size), 90), [max(1, side // 2) for side in size]
    assert psnr(shrunk(file, half[::-1]), opened(file).resize(half, Image.BILINEAR)) > 35


@pytest.mark.parametrize(
    "picture", [photo(451, 300), lettering("white", "red")], ids=["photo", "text"]
)
def test_a_loaders_crops_at_odd_places(tmp_path, picture):
    save(tmp_path, {"a.webp": (file := webp(picture))})
    ds = fastrec.open_dir(tmp_path)
    for side in (197, 198, 199, 200):
        recipe = [T.CenterCrop(side), T.Resize((90, 90))]
        ours = next(iter(fastrec.Loader(ds, transform=recipe)))["image"][0]
        x, y = (round((it - side) / 2) for it in opened(file).size)
        expected = opened(file).crop((x, y, x + side, y + side)).resize((90, 90), Image.BILINEAR)
        assert psnr(ours, expected) > 40


def test_exact_unresized_and_enlarged_images_are_decoded_whole():
    file = webp(photo(301, 203))
    np.testing.assert_array_equal(convert(file, "a.webp", encoding="raw"), decoded(file))
    np.testing.assert_array_equal(shrunk(file, (203, 301)), decoded(file))
    for size, options in (((150, 170), {"exact": True}), ((300, 400), {})):
        expected = opened(file).resize(size[::-1], Image.BILINEAR)
        assert difference(shrunk(file, size, **options), expected).max() <= 1


def test_damage_is_refused_where_pillow_refuses_it(tmp_path):
    sound, rng, files = webp(photo(120, 90)), np.random.default_rng(0), {}
    for number in range(150):
        file = bytearray(sound)
        if number % 3:
            file[rng.integers(30, 90 if number % 3 == 1 else len(file))] ^= rng.integers(1, 256)
        else:
            del file[-2 * (1 + number) :]
            file[4:8], file[16:20] = (struct.pack("<I", len(file) - it) for it in (8, 20))
        files[f"{number}.webp"] = bytes(file)

    def is_refused(file):
        try:
            opened(file)
        except OSError:
            return True
        return False

    def problems(exact):
        options = {"size": 40, "exact": exact, "on_error": "skip", "labels": None}
        with pytest.warns(UserWarning, match="skipped"):
            report = fastrec.write_dir(src, tmp_path / str(exact), **options)
        return {os.path.basename(path): reason for path, reason in report.skipped}

    src = save(tmp_path / "src", files)
    refused = problems(exact=False)
    assert set(refused) == {name for name, file in files.items() if is_refused(file)}
    assert 50 < len(refused) < 150 and refused == problems(exact=True)


def test_bytes_depend_on_neither_the_threads_nor_the_instructions(tmp_path):
    pictures = [*PHOTOGRAPHS, lettering("blue", "red")]
    files = {f"{at}-{it}.webp": webp(pictures[at], it) for at in range(4) for it in (10, 50, 95)}
    files["unpadded.webp"] = webp(PHOTOGRAPHS[0], 95, xmp=b"odd")[:-1]
    program = """
import fastrec, sys
fastrec.write_dir(sys.argv[1], sys.argv[2], size=227, threads=int(sys.argv[3]))
"""
    src, digests = save(tmp_path / "src", files), set()
    for portable, threads in (("0", "1"), ("1", "3")):
        command = [sys.executable, "-c", program, src, tmp_path / portable, threads]
        subprocess.run(command, env={**os.environ, "FASTREC_PORTABLE": portable}, check=True)
        (shard,) = (tmp_path / portable).glob("*.tfrecord")
        digests.add(hashlib.sha256(shard.read_bytes()).digest())
    assert len(digests) == 1
