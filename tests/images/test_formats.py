"""Every kind of file comes out as the picture that it shows."""

import io
import warnings

import numpy as np
import pytest
from PIL import Image, ImageOps

import fastrec
from support.image_files import ALPHA, CMYK_JPEG, GRAY, JPEG, RGB, all_files, over
from support.pixels import SIDEWAYS, convert, decoded, difference, encoded, exif, psnr, save

pytestmark = pytest.mark.filterwarnings("ignore:1 note|[0-9]+ notes")

FILES = all_files()


@pytest.mark.parametrize("name", FILES)
def test_file_shows_its_picture_whatever_it_is_called(name):
    file, picture = FILES[name]
    error = difference(convert(file, "picture.jpg", encoding="raw"), picture)
    # Decoders may round differently, and may spread subsampled colour differently.
    assert error.mean() < 0.6
    assert error.max() <= (8 if "jpeg" in name else 1)


@pytest.mark.parametrize("name", FILES)
def test_file_resizes_to_gray_as_in_pillow(name):
    file, picture = FILES[name]
    expected = (
        Image.fromarray(picture.astype(np.uint8)).convert("L").resize((20, 14), Image.BILINEAR)
    )
    assert psnr(convert(file, size=(14, 20), color="gray"), expected) > 35


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    """Each file's stored bytes and its pixels from `Dataset`, with no option given."""
    folder = tmp_path_factory.mktemp("kept")
    save(folder / "src", {f"{name}.jpg": file for name, (file, _) in FILES.items()})
    fastrec.write_dir(folder / "src", folder / "out")
    pairs = zip(fastrec.Records(folder / "out"), fastrec.Dataset(folder / "out"), strict=True)
    return {
        sample["path"].removesuffix(".jpg"): (fastrec.decode_example(record), sample["image"])
        for record, sample in pairs
    }


@pytest.mark.parametrize("name", FILES)
def test_tensorflow_sees_the_picture_in_what_is_kept(tf, kept, name):
    (features, ours), picture = kept[name], FILES[name][1]
    (file,) = features["image"]
    assert tf.io.decode_image(file, channels=3).shape == picture.shape
    assert (features["height"][0], features["width"][0]) == picture.shape[:2]
    if file.startswith(b"\xff\xd8"):
        theirs = tf.io.decode_jpeg(file, channels=3, dct_method="INTEGER_ACCURATE").numpy()
        assert psnr(ours, theirs) >= 45
        assert psnr(ours, picture) >= 33
    else:
        assert np.array_equal(ours, tf.io.decode_image(file, channels=3))
        assert difference(ours, picture).mean() < 0.6


@pytest.mark.parametrize(
    "name",
    [
        *("jpeg_baseline", "jpeg_progressive", "jpeg_gray", "jpeg_cmyk", "jpeg_stereo_pair"),
        *("png_rgb", "png_gray", "png_palette", "png_sixteen_bit", "bmp_rgb"),
    ],
)
def test_ordinary_file_is_kept_byte_for_byte(kept, name):
    assert kept[name][0]["image"] == [FILES[name][0]]


def test_missing_end_marker_is_added_without_loss(kept):
    assert kept["jpeg_no_end_marker"][0]["image"] == [JPEG]
    assert kept["jpeg_cmyk_no_end_marker"][0]["image"] == [CMYK_JPEG]


@pytest.mark.parametrize("orientation", SIDEWAYS)
@pytest.mark.parametrize(
    ("format", "byte_order"),
    [("JPEG", "<"), ("JPEG", ">"), ("PNG", ">"), ("WEBP", "<"), ("TIFF", "<")],
)
def test_orientation_is_applied(format, byte_order, orientation):
    stored = SIDEWAYS[orientation](RGB)
    options = {"quality": 98, "subsampling": 0} if format == "JPEG" else {"lossless": True}
    file = encoded(stored, format, exif=exif(orientation, byte_order), **options)
    assert psnr(convert(file, encoding="raw"), RGB) > 40
    assert psnr(convert(file), RGB) > 33
    assert psnr(convert(file, orient=False), stored) > 40
    expected = ImageOps.fit(Image.fromarray(RGB), (16, 30), Image.BILINEAR)
    assert psnr(convert(file, size=(30, 16), fit="crop"), expected) > 38


@pytest.mark.parametrize("color", ["rgb", "bgr", "gray"])
@pytest.mark.parametrize("encoding", ["raw", "keep"])
@pytest.mark.parametrize("pixels", [RGB, GRAY], ids=["rgb", "gray"])
def test_background_shows_through_transparency(pixels, color, encoding):
    expected = over(pixels, ALPHA, (200, 30, 90)).astype(np.uint8)
    gray = Image.fromarray(expected).convert("L")
    expected = {"rgb": expected, "bgr": expected[..., ::-1], "gray": gray}[color]
    file = encoded(np.dstack([pixels, ALPHA]))
    ours = convert(file, background=(200, 30, 90), color=color, encoding=encoding)
    assert difference(ours, expected).max() == 0


def test_real_orientations_show_one_scene(data, tmp_path):
    fastrec.write_dir(data / "orientation", tmp_path / "out", size=(120, 180))
    samples = list(fastrec.Dataset(tmp_path / "out"))
    assert len(samples) == 9
    for sample in samples:
        upright = ImageOps.exif_transpose(Image.open(data / "orientation" / sample["path"]))
        assert psnr(sample["image"], upright.resize((180, 120), Image.BILINEAR)) > 35


@pytest.mark.parametrize("encoding", ["raw", "keep"])
def test_png_suite_is_read_as_libpng_reads_it(tf, data, tmp_path, encoding):
    paths = sorted((data / "pngsuite").glob("*.png"))
    with warnings.catch_warnings(action="ignore"):
        report = fastrec.write_dir(paths, tmp_path / "out", encoding=encoding, on_error="skip")
    assert sorted(str(path) for path, _ in report.skipped) == [
        str(path) for path in paths if path.name.startswith("x")
    ]
    for sample in fastrec.Dataset(tmp_path / "out"):
        with open(sample["path"], "rb") as source:
            file = source.read()
        rgba = tf.io.decode_png(file, channels=4).numpy()
        if b"tRNS" not in file and Image.open(io.BytesIO(file)).mode not in ("RGBA", "LA"):
            rgba[..., 3] = 255
        assert difference(sample["image"], over(rgba[..., :3], rgba[..., 3])).max() == 0, sample[
            "path"
        ]


def test_library_decoder_agrees_with_pillow_on_real_photographs(data, tmp_path):
    """Zeros in place of the end marker keep a file from the fused path."""
    files = {
        path.name: path.read_bytes() for path in sorted((data / "imagenet").rglob("*.JPEG"))[:40]
    }
    save(
        tmp_path / "src",
        {name: file.removesuffix(b"\xff\xd9") + bytes(99) for name, file in files.items()},
    )
    assert (
        fastrec.write_dir(tmp_path / "src", tmp_path / "out", encoding="raw", orient=False).count
        == 40
    )
    for sample in fastrec.Dataset(tmp_path / "out"):
        assert psnr(sample["image"], decoded(files[sample["path"]])) > 50


def test_gray_jpeg_is_three_equal_channels():
    file = encoded(GRAY, "JPEG")
    assert difference(convert(file, encoding="raw", color="bgr"), decoded(file)).max() == 0
