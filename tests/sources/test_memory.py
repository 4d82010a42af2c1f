"""Arrays, Pillow images and the bytes of files."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fastrec
from support.writing import Inline, Interrupted, stored

PIXELS = np.random.default_rng(0).integers(0, 256, (5, 9, 7, 4), np.uint8)


def images_of(src, dst, **options):
    fastrec.write_dir(src, dst, shuffle=False, **options)
    return [sample["image"].tolist() for sample in fastrec.Dataset(dst)]


@pytest.mark.parametrize("channels", [0, slice(1), slice(2), slice(3), slice(4)], ids=str)
@pytest.mark.parametrize("options", [{}, {"size": (4, 6)}], ids=str)
def test_arrays_give_what_their_png_files_give(channels, options):
    array = PIXELS[..., channels]
    for number, pixels in enumerate(array):
        Image.fromarray(pixels.squeeze()).save(f"{number}.png")
    expected = images_of("*.png", "files", **options)
    assert images_of(array, "array", **options) == expected
    assert images_of(iter(array), "each", executor=Inline(), **options) == expected


def test_positions_are_the_paths_and_sequences_are_parallel():
    report = fastrec.write_dir(PIXELS, "out", labels=np.arange(5, dtype=np.uint8) * 2)
    assert [int(path) * 2 for path in stored(report.shards)] == stored(report.shards, "label")


def test_bytes_are_files(files, folder):
    assert images_of(list(files.values()), "out", size=9) == images_of(folder, "folder", size=9)
    assert stored(fastrec.write_dir([bytes(folder / "cat/000.png")], "path").shards)[0].endswith(
        "png"
    )


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "I;16"])
@pytest.mark.parametrize("orientation", [1, 6])
def test_a_pillow_image_gives_what_its_file_gives(mode, orientation):
    deep = Image.fromarray(PIXELS[0, ..., 0].astype(np.uint16) * 257)
    image, exif = deep if mode == "I;16" else Image.fromarray(PIXELS[0]).convert(mode), Image.Exif()
    exif[0x0112] = orientation
    image.save("a.png", exif=exif)
    with Image.open("a.png") as opened:
        assert images_of([opened] * 40, "out", size=5) == images_of(["a.png"], "file", size=5) * 40


def test_bad_items_are_named_by_position(files):
    cut = Image.open(io.BytesIO(files["cat/002.jpg"][:700]))
    items = [PIXELS[0], None, PIXELS[0] / 2, b"\0 no image", np.zeros((0, 4), np.uint8), cut]
    with pytest.warns(UserWarning, match="skipped 5"):
        report = fastrec.write_dir(items, "out", on_error="skip")
    assert [path for path, _ in report.skipped] == list("12345")


@pytest.mark.parametrize(
    ("src", "error", "match"),
    [
        (PIXELS.astype(np.int64), TypeError, "int64"),
        (PIXELS.transpose(0, 3, 1, 2), ValueError, "channels first"),
        (PIXELS[0, 0], ValueError, "shape"),
        ([PIXELS[0], "a.jpg"], TypeError, "mixes"),
        (b"\xff\xd8\0", TypeError, "one image"),
        ([b"P2 " * 9999], ValueError, "zero byte"),
        ("/9j/" * 9999, ValueError, "characters"),
    ],
    ids=range(7),
)
def test_a_wrong_source_gets_a_short_error(src, error, match):
    with pytest.raises(error, match=match) as caught:
        fastrec.write_dir(src, "out")
    assert len(str(caught.value)) < 300 and not Path("out").exists()


def test_one_colour_image_is_not_taken_for_many_grey_ones():
    with pytest.raises(ValueError, match=r"\[src\].*src\[\.\.\., None\]"):
        fastrec.write_dir(PIXELS[0], "out")
    assert fastrec.write_dir(PIXELS[0][..., None], "out").count == len(PIXELS[0])


def test_the_shards_of_another_array_are_not_resumed_and_an_append_compares_pixels():
    with pytest.raises(Interrupted):
        fastrec.write_dir(PIXELS[:4], "out", shards=2, executor=Inline(1))
    with pytest.warns(UserWarning, match="afresh"):
        assert fastrec.write_dir(255 - PIXELS[:4], "out", shards=2).resumed == 0
    longer = 255 - PIXELS
    longer[1, 0, 0, 0] ^= 1
    report = fastrec.write_dir(longer, "out", if_exists="append")
    assert (report.added, report.skipped) == (2, [])
