"""Each fit and filter against Pillow, OpenCV and TensorFlow."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import fastrec
from support.pixels import CAT, convert, decoded, difference, encoded, photo, psnr

PNG, JPEG = encoded(CAT, compress_level=1), encoded(CAT, "JPEG", quality=92)
SIZES = [(64, 100), (150, 227), (333, 500)]
PILLOW = {
    "nearest": Image.NEAREST,
    "bilinear": Image.BILINEAR,
    "bicubic": Image.BICUBIC,
    "lanczos": Image.LANCZOS,
    "area": Image.BOX,
}
OPENCV = {
    "bilinear": cv2.INTER_LINEAR,
    "bicubic": cv2.INTER_CUBIC,
    "lanczos": cv2.INTER_LANCZOS4,
    "area": cv2.INTER_AREA,
}


@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize("filter", PILLOW)
def test_antialiased_filter_is_pillows(filter, size):
    expected = Image.fromarray(decoded(JPEG)).resize(size[::-1], PILLOW[filter])
    assert psnr(convert(JPEG, size=size, filter=filter, exact=True), expected) >= 50
    assert psnr(convert(JPEG, size=size, filter=filter), expected) >= 33


@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize("filter", OPENCV)
def test_filter_without_antialiasing_is_opencvs(filter, size):
    expected = cv2.resize(decoded(JPEG), size[::-1], interpolation=OPENCV[filter])
    assert psnr(convert(JPEG, size=size, filter=filter, antialias=False), expected) >= 50


@pytest.mark.parametrize("filter", ["nearest", "bilinear", "area"])
def test_filter_without_antialiasing_is_tensorflows(tf, filter):
    ours = convert(PNG, size=(97, 131), filter=filter, antialias=False)
    assert difference(ours, tf.image.resize(CAT, (97, 131), filter).numpy()).max() <= 1.01


sides = st.integers(1, 90)


@given(st.tuples(sides, sides), st.tuples(sides, sides))
def test_nearest_picks_pillows_pixels(source, size):
    pixels = np.random.default_rng(0).integers(256, size=(*source, 3), dtype=np.uint8)
    expected = Image.fromarray(pixels).resize(size[::-1], Image.NEAREST)
    assert np.array_equal(convert(encoded(pixels), size=size, filter="nearest"), expected)


@given(st.tuples(sides, sides), st.tuples(sides, sides))
@pytest.mark.parametrize("filter", ["bicubic", "lanczos"])
def test_overshooting_filter_is_pillows_with_height_first(filter, source, size):
    pixels = np.random.default_rng(0).integers(256, size=(*source, 3), dtype=np.uint8)
    halfway = Image.fromarray(pixels).resize((source[1], size[0]), PILLOW[filter])
    expected = halfway.resize(size[::-1], PILLOW[filter])
    assert difference(convert(encoded(pixels), size=size, filter=filter), expected).max() <= 2


sides = st.integers(10, 90)


@given(st.tuples(sides, sides), st.tuples(sides, sides))
@pytest.mark.parametrize("fit", ["stretch", "crop", "pad", "shorter", "longer"])
def test_fit_is_pillows(fit, source, box):
    image, side = Image.fromarray(photo(*source)), box[0]
    expected = {
        "stretch": lambda: image.resize(box, Image.BILINEAR),
        "crop": lambda: ImageOps.fit(image, box, Image.BILINEAR),
        "pad": lambda: ImageOps.pad(image, box, Image.BILINEAR, color=(9, 99, 199)),
        "shorter": lambda: ImageOps.cover(image, (side, side), Image.BILINEAR),
        "longer": lambda: ImageOps.contain(image, (side, side), Image.BILINEAR),
    }[fit]()
    size = side if fit in ("shorter", "longer") else box[::-1]
    ours = convert(encoded(image), size=size, fit=fit, encoding="raw", background=(9, 99, 199))
    assert difference(ours, expected).max() <= 1


@pytest.mark.parametrize(
    ("fit", "shape"),
    [("pad", (8, 8)), ("crop", (8, 8)), ("longer", (1, 8)), ("shorter", (8, 2400))],
)
def test_sliver_keeps_at_least_one_pixel(fit, shape):
    assert convert(encoded(photo(300, 1), "JPEG"), size=8, fit=fit).shape == (*shape, 3)


@pytest.mark.parametrize("encoding", ["raw", "png"])
def test_padding_follows_the_colour_order(encoding):
    options = {"size": 30, "fit": "pad", "background": (250, 100, 0), "encoding": encoding}
    rgb = convert(PNG, **options)
    assert rgb[0, 0].tolist() == [250, 100, 0]
    assert np.array_equal(convert(PNG, color="bgr", **options), rgb[..., ::-1])
    gray = Image.fromarray(rgb).convert("L")
    assert difference(convert(PNG, color="gray", **options), gray).max() <= 1


def test_exact_path_reaches_50_db_on_real_photographs(data, tmp_path):
    paths = sorted((data / "imagenet").rglob("*.JPEG"))[:40]
    fastrec.write_dir(paths, tmp_path / "out", size=227, exact=True)
    scores = [
        psnr(it["image"], Image.open(it["path"]).convert("RGB").resize((227, 227), Image.BILINEAR))
        for it in fastrec.Dataset(tmp_path / "out")
    ]
    assert len(scores) == 40
    assert min(scores) >= 50


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fit": "crop"}, "needs a size"),
        ({"fit": "shorter", "size": (8, 9)}, "one number"),
        ({"size": 8, "encoding": "keep"}, "cannot resize"),
        ({"size": 30_000}, "500 megapixels"),
        ({"quality": 101}, "100"),
        ({"layout": "imagenet", "encoding": "raw"}, "encoded images"),
        ({"layout": "tfds", "color": "bgr"}, "RGB"),
    ],
)
def test_conflicting_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        convert(JPEG, **options)
