"""Samples of every depth, `value_range`, and the warnings about what a conversion loses."""

import struct

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

import fastrec
from support.image_files import ALPHA, GRAY, JPEG, PALETTE, RGB, as_rgb, opencv, over, tiff
from support.pixels import convert, decoded, difference, encoded, save

pytestmark = pytest.mark.filterwarnings("error")

TWELVE_BITS = np.rint(GRAY / 255 * 4095).astype(np.uint16)


def packed_tiff(values, bits, *, order="<", planar=False, photometric=None):
    """An uncompressed TIFF of `(height, width, bands)` values, with a strip for each plane."""
    height, width, bands = values.shape
    planes = values.transpose(2, 0, 1) if planar else values.reshape(1, height, -1)
    digits = planes[..., None] >> np.arange(bits)[::-1] & 1
    data = np.packbits(digits.reshape(len(planes), height, -1).astype(np.uint8), axis=-1).tobytes()
    strip = len(data) // len(planes)
    tags = {
        256: [width],
        257: [height],
        258: [bits] * bands,
        259: [1],
        262: [(2 if bands == 3 else 1) if photometric is None else photometric],
        273: [8 + strip * plane for plane in range(len(planes))],
        277: [bands],
        278: [height],
        279: [strip] * len(planes),
        284: [2 if planar else 1],
    }
    entries = b""
    for tag, numbers in tags.items():
        field = struct.pack(f"{order}{len(numbers)}H", *numbers).ljust(4, b"\0")
        if len(field) > 4:
            field, data = struct.pack(f"{order}I", 8 + len(data)), data + field
        entries += struct.pack(f"{order}HHI", tag, 3, len(numbers)) + field
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(data))
    return head + data + struct.pack(f"{order}H", len(tags)) + entries + bytes(4)


@pytest.mark.parametrize("bits", [*range(1, 8), *range(9, 16)])
def test_a_tiff_may_have_any_depth(bits):
    white = 2**bits - 1
    values = np.random.default_rng(bits).integers(0, white + 1, (5, 7, 3))
    levels = np.floor(values * 255 / white + 0.5)
    for file, expected in [
        (packed_tiff(values[..., :1], bits), levels[..., [0] * 3]),
        (packed_tiff(values[..., :1], bits, photometric=0), 255 - levels[..., [0] * 3]),
        (packed_tiff(values, bits, order=">"), levels),
        (packed_tiff(values, bits, planar=True), levels),
    ]:
        assert np.array_equal(convert(file), expected)


def test_a_twelve_bit_tiff_is_what_opencv_reads():
    file = packed_tiff(TWELVE_BITS[..., None].astype(int), 12)
    theirs = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_UNCHANGED) >> 8
    assert difference(convert(file, color="gray"), theirs).max() <= 1


@pytest.mark.parametrize(
    "file",
    [
        encoded(RGB, "PPM"),
        encoded(GRAY, "PPM"),
        opencv(".ppm", RGB, cv2.IMWRITE_PXM_BINARY, 0),
        opencv(".pgm", GRAY, cv2.IMWRITE_PXM_BINARY, 0),
        b"P5\n# " + b"a long comment " * 9 + b"\n75 50 # more\n63\n" + (GRAY >> 2).tobytes(),
        b"P6 75 50 1023\n" + (RGB.astype(">u2") * 4).astype(">u2").tobytes(),
    ],
    ids=["ppm", "pgm", "plain ppm", "plain pgm", "six bits", "ten bits"],
)
def test_ppm_and_pgm_are_what_pillow_reads(tmp_path, file):
    save(tmp_path / "src", {"a.ppm": file, "no_extension": file, "notes.txt": "P5 is a format"})
    assert fastrec.write_dir(tmp_path / "src", tmp_path / "out", dtype="uint8").ignored != []
    images = [sample["image"] for sample in fastrec.Dataset(tmp_path / "out")]
    assert np.array_equal(images, [decoded(file)] * 2)


def test_a_pgm_mask_keeps_its_ids(tmp_path):
    ids = GRAY % 21
    save(tmp_path, {"src/a.jpg": JPEG, "masks/a.pgm": b"P5 75 50 20\n" + ids.tobytes()})
    fastrec.write_dir(tmp_path / "src", tmp_path / "out", masks=tmp_path / "masks")
    assert np.array_equal(fastrec.Dataset(tmp_path / "out")[0]["mask"], ids)


def stretched(values, low, high):
    return as_rgb(np.clip((values.astype(float) - low) / (high - low), 0, 1) * 255)


@pytest.mark.parametrize("encoding", ["keep", "raw"])
@pytest.mark.parametrize(
    ("file", "value_range", "expected"),
    [
        (encoded(TWELVE_BITS), (0, 4095), as_rgb(GRAY)),
        (encoded(TWELVE_BITS), (1000, 2000), stretched(TWELVE_BITS, 1000, 2000)),
        (tiff(TWELVE_BITS, photometric="miniswhite"), (0, 4095), as_rgb(255 - GRAY)),
        (tiff(GRAY.astype(np.int16) * 8 - 1024), (-1024, 1016), as_rgb(GRAY)),
        (tiff(GRAY.astype(np.float32) / 10), (0, 25.5), as_rgb(GRAY)),
        (tiff(np.float32([[np.nan, np.inf]])), (0, 1), as_rgb(np.array([[0, 255]]))),
        (encoded(PALETTE), (50, 150), stretched(np.asarray(PALETTE.convert("RGB")), 50, 150)),
        (
            opencv(".png", np.dstack([TWELVE_BITS] * 3 + [ALPHA.astype(np.uint16) * 257])),
            (0, 4095),
            over(GRAY, ALPHA),
        ),
    ],
    ids=["png", "clipped", "white is zero", "signed", "float", "gaps", "palette", "alpha"],
)
def test_value_range_becomes_0_to_255(file, value_range, expected, encoding):
    ours = convert(file, value_range=value_range, encoding=encoding)
    assert difference(ours, expected).max() <= 0.5


def test_value_range_applies_to_a_jpeg_before_it_is_resized():
    expected = Image.fromarray(np.rint(stretched(decoded(JPEG), 60, 160)).astype(np.uint8))
    ours = convert(JPEG, value_range=(60, 160), size=20)
    assert difference(ours, expected.resize((20, 20), Image.BILINEAR)).max() <= 2


@pytest.mark.parametrize("given", [4095, (1,), (5, 5), (9, 1), (0, np.inf), (np.nan, 1), "09"])
def test_a_wrong_value_range_is_refused(given):
    with pytest.raises((TypeError, ValueError), match="value_range"):
        convert(JPEG, value_range=given)


def test_the_command_takes_a_value_range(tmp_path, cli):
    save(tmp_path / "src", {"a.tif": tiff(GRAY.astype(np.int16) - 100)})
    assert (
        cli("write", tmp_path / "src", tmp_path / "out", "--value-range=-100,155").returncode == 0
    )
    assert np.array_equal(fastrec.Dataset(tmp_path / "out")[0]["image"], as_rgb(GRAY))


@pytest.mark.parametrize("first", [None, (0.1 + 0.2, 1000 / 3)])
def test_an_append_needs_the_same_value_range(tmp_path, first):
    def write(name, value_range):
        paths = [save(tmp_path, {name: JPEG}) / name]
        return fastrec.write_dir(
            paths, tmp_path / "out", value_range=value_range, if_exists="append"
        )

    write("a.jpg", first)
    for other in {None, (0, 99)} - {first}:
        with pytest.raises(ValueError, match="value_range is"):
            write("b.jpg", other)
    assert write("b.jpg", first).count == 2


@pytest.mark.parametrize("options", [{}, {"size": 8}])
def test_deep_images_that_would_come_out_nearly_black_are_refused(tmp_path, options):
    hot_pixel = TWELVE_BITS.copy()
    hot_pixel[0, 0] = 65535
    dark = {"a.png": encoded(TWELVE_BITS), "b.tif": tiff(hot_pixel)}
    ordinary = {
        "full.png": encoded(GRAY.astype(np.uint16) * 257),
        "blank.png": encoded(TWELVE_BITS * 0),
        "night.png": encoded(GRAY // 20),
        "twelve.tif": packed_tiff(TWELVE_BITS[..., None].astype(int), 12),
    }
    save(tmp_path / "src", dark | ordinary)
    with pytest.raises(fastrec.ImageError, match=r"nearly black.*value_range"):
        fastrec.write_dir(tmp_path / "src", tmp_path / "out", **options)
    with pytest.warns(UserWarning, match="skipped 2 files"):
        report = fastrec.write_dir(tmp_path / "src", tmp_path / "out", on_error="skip", **options)
    assert [path[-5:] for path, _ in report.skipped] == list(dark)
    assert sorted(fastrec.Dataset(tmp_path / "out")[:]["path"]) == sorted(ordinary)


def test_a_range_that_blackens_an_8_bit_image_is_refused():
    with pytest.raises(fastrec.ImageError, match="nearly black"):
        convert(JPEG, value_range=(0, 4095))


def test_the_pages_and_bands_of_a_tiff_are_not_dropped():
    pages = encoded(RGB, "TIFF", save_all=True, append_images=[Image.fromarray(~RGB)])
    with pytest.raises(fastrec.ImageError, match="several pages"):
        convert(pages)
    with pytest.raises(fastrec.ImageError, match="bands beside"):
        convert(tiff(np.dstack([RGB, GRAY]), photometric="rgb", extrasamples=["unspecified"]))


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "AVIF", "PPM"])
def test_an_animation_gives_its_first_frame_with_a_note(format):
    first = convert(encoded(RGB, format))
    if format == "PPM":
        file = encoded(RGB, format) * 2
    else:
        file = encoded(RGB, format, save_all=True, append_images=[Image.fromarray(~RGB)])
    with pytest.warns(UserWarning, match="picture.jpg: it has several frames"):
        assert difference(convert(file), first).mean() < 5


def test_the_smaller_copies_in_a_pyramid_are_no_pages(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(RGB)
        writer.write(RGB[::2, ::2], subfiletype=1)
    assert np.array_equal(convert((tmp_path / "a.tif").read_bytes()), RGB)


@pytest.mark.parametrize("spare", [b"\xff\xd0", b"\xff\xd3\xff\xd4\xff\xff\xd5"])
@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}, {"progressive": True}])
def test_spare_restart_markers_do_no_harm(options, spare, tf):
    clean = encoded(RGB, "JPEG", **options)
    file = clean[:-2] + spare + clean[-2:]
    assert np.array_equal(tf.io.decode_image(file), tf.io.decode_image(clean))
    for encoding in ("keep", "raw"):
        assert difference(convert(file, encoding=encoding), decoded(clean)).max() <= 4
