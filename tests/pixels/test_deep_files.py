"""Deep samples and many bands, from their files into records and out again."""

import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import fastrec
from fastrec import features
from support.deep import assert_same, noise, save, written
from support.limits import run_limited

pytestmark = pytest.mark.filterwarnings("ignore:.*re-encoded")

KINDS = [
    ("a.tif", "uint16", 1, {}),
    ("a.tif", "uint16", 13, {}),
    ("a.tif", "uint16", 13, {"planarconfig": "separate", "compression": "zlib", "predictor": 2}),
    ("a.tif", "uint16", 5, {"planarconfig": "separate", "tile": (16, 16), "byteorder": ">"}),
    ("a.tif", "uint16", 2, {"tile": (16, 16)}),
    ("a.tif", "uint8", 3, {}),
    ("a.tif", "uint8", 4, {"photometric": "rgb", "extrasamples": [0]}),
    ("a.tif", "uint8", 4, {"photometric": "separated"}),
    ("a.tif", "uint8", 64, {}),
    ("a.tif", "float32", 4, {}),
    ("a.tif", "float64", 1, {"bigtiff": True}),
    ("a.tif", "int16", 2, {}),
    ("a.png", "uint16", 1, {}),
    ("a.png", "uint16", 3, {}),
    ("a.png", "uint16", 4, {}),
    ("a.png", "uint8", 4, {}),
    ("a.png", "uint8", 1, {}),
    ("a.npy", "uint8", 3, {}),
    ("a.npy", "uint16", 7, {}),
    ("a.npy", ">f4", 2, {}),
    ("a.npy", "float16", 1, {}),
]


def as_stored(pixels):
    return pixels if pixels.dtype.kind == "u" else pixels.astype(np.float32)


@pytest.mark.parametrize(("name", "dtype", "bands", "options"), KINDS)
def test_every_band_comes_back_as_it_is(name, dtype, bands, options):
    pixels = noise(dtype, 70, 21, bands)
    save(f"in/{name}", pixels, **options)
    expected = as_stored(pixels)
    assert_same(fastrec.open_dir("in", color="keep")[0]["image"], expected)
    for encoding in (None, "raw", "png"):
        ds = written("in", color="keep", encoding=encoding)
        assert_same(ds[0]["image"], expected)
        assert_same(written(ds, "again")[0]["image"], expected)
        ds.export(f"exported-{encoding}")
        assert_same(fastrec.open_dir(f"exported-{encoding}", color="keep")[0]["image"], expected)
    if bands == 1 and dtype != "uint8":
        assert_same(written("in")[0]["image"], expected)


def test_real_files_keep_their_values(data, tf):
    folders = ("microscopy", "satellite", "rgbd", "levir_cd")
    for path in (it for name in folders for it in (data / name).rglob("*.*")):
        theirs = tifffile.imread(path) if "tif" in path.suffix else np.asarray(Image.open(path))
        theirs = as_stored(np.atleast_3d(theirs))
        ds = written([path], color="keep")
        assert_same(ds[0]["image"], theirs)
        assert_same(next(iter(ds.to_tensorflow(native=True)))["image"].numpy(), theirs)
        if theirs.shape[2] == 1 and theirs.dtype != np.uint8:
            assert_same(written([path])[0]["image"], theirs)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_equal_pages_are_bands(dtype, compression):
    pages = noise(dtype, 3, 20, 30)
    with tifffile.TiffWriter("stack.tif") as file:
        for page in pages:
            file.write(page, compression=compression)
            file.write(page[::4, ::4], subfiletype=1)
    assert_same(written(["stack.tif"], color="keep")[0]["image"], pages.transpose(1, 2, 0))
    with pytest.raises(fastrec.ImageError, match=r'several pages.*color="keep"'):
        written(["stack.tif"])
    tifffile.imwrite("stack.tif", pages[0, 1:], append=True)
    with pytest.raises(fastrec.ImageError, match="pages of different kinds"):
        written(["stack.tif"], color="keep")


@pytest.mark.parametrize("name", ["a.tif", "a.npy"])
def test_a_band_that_is_not_alpha_needs_keep(name):
    with pytest.raises(fastrec.ImageError, match=r'bands.*color="keep"'):
        written([save(name, noise("uint16", 9, 9, 4))])


def test_deep_colour_follows_color_and_background():
    pixels = noise("uint16", 12, 9, 4)
    rgb, alpha = pixels[..., :3], pixels[..., 3:] / 65535
    plain, clear = save("rgb.png", rgb), save("rgba.png", pixels)
    reversed_ = written([plain], color="bgr")
    assert_same(reversed_[0]["image"], rgb[..., ::-1])
    assert_same(written(reversed_, "again")[0]["image"], rgb)
    gray = written([plain], color="gray")[0]["image"][..., 0]
    assert abs(gray - rgb @ [0.299, 0.587, 0.114]).max() < 0.6
    blended = written([clear], background=(255, 0, 0))[0]["image"]
    assert abs(blended - (rgb * alpha + [65535, 0, 0] * (1 - alpha))).max() < 0.6


def test_arrays_are_images():
    stack = noise("uint16", 3, 10, 12, 6)
    assert_same(written(stack, color="keep", size=(10, 12))[:]["image"], stack)
    assert_same(written([noise("float32", 10, 12)])[0]["image"], noise("float32", 10, 12, 1))
    np.save("columns.npy", np.asfortranarray(stack[0]))
    assert_same(written(["columns.npy"], color="keep")[0]["image"], stack[0])
    with pytest.raises(fastrec.ImageError, match="bands first"):
        written([save("first.npy", noise("uint16", 3, 32, 32))], color="keep")
    Path("cut.npy").write_bytes(Path("columns.npy").read_bytes()[:-1])
    with pytest.raises(fastrec.ImageError, match="truncated NPY"):
        written(["cut.npy"], color="keep")


def test_arrays_beside_image_files_are_not_images():
    save("in/a.png", noise("uint8", 8, 8, 3))
    np.save("in/features.npy", noise("float32", 1, 512))
    np.save("in/labels.npy", np.arange(5))
    report = fastrec.write_dir("in", "out")
    assert (report.count, len(report.ignored)) == (1, 2)


def test_one_image_of_8_bits_among_the_first_makes_all_uint8():
    deep = noise("uint16", 8, 8, 3)
    save("in/a.png", deep)
    save("in/b.png", noise("uint8", 8, 8, 3))
    assert_same(written("in")[0]["image"], (deep >> 8).astype(np.uint8))
    assert_same(written("in", dtype="uint16")[0]["image"], deep)
    save("in/c.png", deep >> 4)
    with pytest.raises(fastrec.ImageError, match=r"c\.png.*nearly black.*value_range.*dtype"):
        written("in")


@pytest.mark.parametrize(
    "options",
    [{"dtype": "uint8"}, {"encoding": "jpeg"}, {"layout": "deeplab"}, {"value_range": (0, 65535)}],
)
def test_what_makes_deep_files_uint8(options):
    image = written([save("a.png", noise("uint16", 8, 8, 1))], **options)[0]["image"]
    assert (image.dtype, image.shape) == (np.uint8, (8, 8, 3))
    if "dtype" not in options:
        with pytest.raises(ValueError, match='dtype="uint16"'):
            written(["a.png"], dtype="uint16", **options)


def test_a_later_image_that_the_type_does_not_suit_is_an_error():
    for number in range(64):
        save(f"in/{number:02}.npy", noise("uint16", 4, 4, 1))
    save("in/x.npy", noise("uint8", 4, 4, 1))
    save("in/y.npy", noise("float32", 4, 4, 1))
    with pytest.warns(UserWarning, match="skipped"):
        report = fastrec.write_dir("in", "out", on_error="skip")
    (_, dark), (_, fractions) = report.skipped
    assert "nearly black" in dark
    assert "uint16 cannot hold" in fractions
    assert len(written("in", dtype="float32")) == 66


def test_an_append_and_all_splits_share_one_type():
    save("in/train/a.tif", noise("uint16", 8, 8, 1))
    save("in/val/b.tif", noise("float32", 8, 8, 1))
    fastrec.write_splits("in", "splits", size=8)
    assert fastrec.Dataset("splits/train")[:]["image"].dtype == np.float32
    fastrec.write_dir("in/val", "out", size=8)
    fastrec.write_dir("in/train", "out", size=8, if_exists="append")
    expected = np.stack([noise("float32", 8, 8, 1), noise("uint16", 8, 8, 1)])
    assert_same(fastrec.Dataset("out")[:]["image"], expected)
    with pytest.raises(ValueError, match="dtype is"):
        fastrec.write_dir("in/train", "out", size=8, dtype="uint16", if_exists="append")


@pytest.mark.parametrize(("dtype", "bands"), [("uint16", 1), ("uint16", 2), ("float32", 13)])
@pytest.mark.parametrize("encoding", ["raw", "png"])
def test_tensorflow_reads_the_same_values(tf, dtype, bands, encoding):
    pixels = noise(dtype, 9, 20, bands)
    ds = written([save("a.tif", pixels)], color="keep", encoding=encoding)
    (record,) = tf.data.TFRecordDataset(ds.files).as_numpy_iterator()
    stored = tf.train.Example.FromString(record).features.feature
    assert stored["pixel_dtype"].bytes_list.value == [dtype.encode()]
    if "img_raw" in stored:
        shape = [stored[side].int64_list.value[0] for side in ("height", "width", "channels")]
        by_hand = tf.reshape(tf.io.decode_raw(stored["img_raw"].bytes_list.value[0], dtype), shape)
    else:
        by_hand = tf.io.decode_png(stored["image"].bytes_list.value[0], dtype=dtype)
    assert_same(by_hand.numpy(), pixels)
    declared = fastrec.Dataset("out", {"image": features.Image()})
    for view, native in ((ds, True), (ds, False), (declared, True)):
        assert_same(next(iter(view.to_tensorflow(native=native)))["image"].numpy(), pixels)


def test_images_with_different_bands_reach_tensorflow(tf):
    all_pixels = [noise("uint16", 14, 15, bands) for bands in (1, 4, 13)]
    ds = written([save(f"{at}.tif", it) for at, it in enumerate(all_pixels)], color="keep")
    for native in (True, False):
        for sample, pixels in zip(ds.to_tensorflow(native=native), all_pixels, strict=True):
            assert_same(sample["image"].numpy(), pixels)


@pytest.mark.linux
def test_too_many_bands_or_pages_are_refused_from_the_header(tmp_path):
    def page(bands, next_page):
        tags = {256: 20000, 257: 20000, 258: 16, 259: 8, 262: 1, 273: 8, 277: bands, 279: 1}
        entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
        return struct.pack("<H", len(tags)) + entries + struct.pack("<I", next_page)

    head, length = b"II*\0\x08\0\0\0", len(page(1, 0))
    Path("bands.tif").write_bytes(head + page(60000, 0))
    Path("pages.tif").write_bytes(head + b"".join(page(1, 8 + length * it) for it in range(1, 66)))
    Path("ring.tif").write_bytes(head + page(1, 8 + length) + page(1, 8))
    with open("bands.npy", "wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (9000, 9000, 65)}
        np.lib.format.write_array_header_1_0(file, header)
    code = """
for name in ("bands.tif", "pages.tif", "ring.tif", "bands.npy"):
    try:
        fastrec.write_dir([name], "out", color="keep", threads=1)
    except fastrec.ImageError as error:
        print(error.reason)
"""
    lines = run_limited(code, tmp_path, spare=300).splitlines()
    assert lines == ["too large: it has more than 64 bands or pages"] * 4
