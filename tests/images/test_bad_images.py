"""A file that cannot be read rightly is an error that names it and says why."""

import struct
import warnings
import zlib

import numpy as np
import pytest

import fastrec
from support.image_files import (
    CMYK_JPEG,
    FIXTURES,
    GRAY,
    JPEG,
    PROGRESSIVE,
    RGB,
    all_files,
    png_chunk,
    tiff,
)
from support.pixels import convert, difference, encoded, save

PNG = encoded(RGB)
LZW_TIFF = encoded(RGB, "TIFF", compression="tiff_lzw")
WAYS = [{}, {"size": 8}, {"size": 8, "fit": "crop", "exact": True}]


def claiming_png(width, height):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return PNG[:8] + header + png_chunk(b"IDAT", zlib.compress(bytes(99))) + PNG[-12:]


def with_frame(marker=0xC0, precision=8, height=50, width=75):
    at = JPEG.index(b"\xff\xc0")
    frame = struct.pack(">BBHBHH", 0xFF, marker, 17, precision, height, width)
    return JPEG[:at] + frame + JPEG[at + 9 :]


def halved(file):
    return file[: len(file) // 2]


BAD = {
    "nothing.jpg": (b"", "empty"),
    "page.jpg": (b"\n<!DOCTYPE html><title>404</title>", "not an image.*HTML"),
    "pointer.png": (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "zeros.jpg": (bytes(999), "not an image"),
    "phone.heic": (b"\0\0\0\x18ftypheic" + bytes(99), "unsupported.*HEIC"),
    "renamed_heic.jpg": (b"\0\0\0\x18ftypheic" + bytes(99), "unsupported.*HEIC"),
    "no_extension": (b"\0\0\0\x1cftypavif" + bytes(99), "unsupported.*AVIF"),
    "codestream.jxl": (b"\xff\x0a" + bytes(range(99)), "unsupported.*JXL"),
    "film.exr": (b"\x76\x2f\x31\x01" + bytes(99), "unsupported.*OpenEXR"),
    "too_bright.pgm": (b"P5 2 1 9\n\x09\x0a", "corrupt.*above 9"),
    "words.pgm": (b"P2 2 1 9\n1 two", "corrupt.*number"),
    "shifted.pgm": (b"P5\r\n2 1\r\n255\r\n\x01\x02", "corrupt.*line ends"),
    "data_after_spare_restart.jpg": (JPEG[:-2] + b"\xff\xd0\x12\x34\xff\xd9", "corrupt"),
    "thumbnail_first.nef": (tiff(RGB, subfiletype=1), "unsupported.*raw"),
    "preview_first.arw": (tiff(RGB), "unsupported.*raw"),
    "renamed_dng.tif": (tiff(RGB, extratags=[(50706, "B", 4, (1, 4, 0, 0))]), "unsupported.*raw"),
    "twelve_bit.jpg": (with_frame(0xC1, precision=12), "unsupported.*12 bits"),
    "hierarchical.jpg": (with_frame(0xC5), "unsupported"),
    "depth_map.tif": (tiff(GRAY.astype(np.float32)), "unsupported.*outside 0 to 1"),
    "signed.tif": (tiff(GRAY.astype(np.int16)), "unsupported.*signed"),
    "bands.tif": (
        tiff(np.zeros((9, 9, 6), np.uint8), planarconfig="contig"),
        "unsupported.*bands.*keep",
    ),
    "cut_in_its_depths.tif": (
        LZW_TIFF[: LZW_TIFF.rindex(b"\x08\0\x08\0\x08\0") + 3],
        "truncated",
    ),
    "huge.png": (claiming_png(60_000, 60_000), "too large"),
    "huge.jpg": (with_frame(height=65_000, width=65_000), "too large"),
    "hollow.png": (claiming_png(20_000, 20_000), "truncated"),
    "hollow.jpg": (with_frame(height=20_000, width=20_000), "truncated"),
    "cut_then_zeros.jpg": (halved(JPEG) + bytes(9999), "truncated"),
    "cut_then_ended.jpg": (halved(JPEG) + b"\xff\xd9", "corrupt"),
    "cut_between_scans.jpg": (PROGRESSIVE[: PROGRESSIVE.rindex(b"\xff\xc4")], "truncated"),
    "cut_cmyk.jpg": (CMYK_JPEG[:-9], "truncated"),
    "cut_arithmetic.jpg": ((FIXTURES / "arithmetic.jpg").read_bytes()[:-30], "truncated"),
    "marker_in_the_data.jpg": (JPEG[:-300] + b"\xff\x55" + JPEG[-298:], "corrupt"),
    "flipped.png": (PNG[:99] + bytes([PNG[99] ^ 1]) + PNG[100:], "corrupt"),
    **{
        f"cut.{format.lower()}": (halved(encoded(RGB, format)), "truncated")
        for format in ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM")
    },
}


@pytest.mark.parametrize("options", WAYS, ids=["keep", "fused", "exact"])
@pytest.mark.parametrize("name", BAD)
def test_error_names_the_file_and_the_cause(tmp_path, name, options):
    file, cause = BAD[name]
    save(tmp_path / "src", {name: file, "good.jpg": JPEG})
    with pytest.raises(fastrec.ImageError, match=cause) as raised:
        fastrec.write_dir(tmp_path / "src", tmp_path / "out", **options)
    assert str(raised.value.path).endswith(name)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("options", WAYS, ids=["keep", "fused", "exact"])
def test_bad_files_leave_their_neighbours_whole(tmp_path, options):
    good = {f"{name}-good.jpg": JPEG for name in BAD}
    save(tmp_path / "src", good | {name: file for name, (file, _) in BAD.items()})
    with pytest.warns(UserWarning, match="skipped|left out"):
        report = fastrec.write_dir(tmp_path / "src", tmp_path / "out", on_error="skip", **options)
    assert (report.count, len(report.skipped)) == (len(good), len(BAD))
    expected = convert(JPEG, **options)
    assert all(np.array_equal(it["image"], expected) for it in fastrec.Dataset(tmp_path / "out"))


@pytest.mark.parametrize("encoding", ["keep", "raw"])
def test_end_marker_does_not_hide_a_cut_in_the_last_scan(encoding):
    with pytest.raises(fastrec.ImageError, match="corrupt"):
        convert(PROGRESSIVE[:-60] + b"\xff\xd9", encoding=encoding)


def write_skipping(folder, files):
    save(folder / "src", files)
    with warnings.catch_warnings(action="ignore"):
        return fastrec.write_dir(folder / "src", folder / "out", encoding="raw", on_error="skip")


def test_cut_file_is_refused_or_whole(tmp_path):
    originals, rng = all_files(), np.random.default_rng(0)
    files = {
        f"{name}/{length}.jpg": file[:length]
        for name, (file, _) in originals.items()
        for length in (
            len(file),
            *rng.integers(len(file), size=6),
            *range(len(file) - 6, len(file)),
        )
    }
    write_skipping(tmp_path, files)
    samples = {sample["path"]: sample for sample in fastrec.Dataset(tmp_path / "out")}
    for path, sample in samples.items():
        name = sample["class_name"]
        whole = samples[f"{name}/{len(originals[name][0])}.jpg"]
        assert difference(sample["image"], whole["image"]).max() <= 3, path


def test_damaged_headers_never_crash_a_decoder(tmp_path, capfd):
    rng, files = np.random.default_rng(0), {}
    for name, (file, _) in all_files().items():
        for attempt in range(10):
            damaged = bytearray(file)
            damaged[rng.integers(min(len(file), 200))] ^= 1 << rng.integers(8)
            files[f"{name}_{attempt}.jpg"] = damaged
    save(tmp_path / "src", files)
    with pytest.warns(UserWarning):
        report = fastrec.write_dir(tmp_path / "src", tmp_path / "out", size=8, on_error="skip")
    assert report.count + len(report.skipped) == len(files)
    assert "panicked" not in capfd.readouterr().err
