"""Our own kernels for common PNGs, LZW TIFFs and resizing, against Pillow and the libraries."""

import hashlib
import os
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fastrec
from support.image_files import png_chunk
from support.pixels import convert, decoded, encoded, photo, save

seeds = st.integers(0, 2**32)


def png_of(filtered, width, channels, piece_len=1 << 30, spoil=bytes):
    """Any bytes are valid filtered rows, so this tries every filter on every kind of neighbour."""
    header = struct.pack(">IIBBBBB", width, len(filtered), 8, {3: 2, 4: 6}[channels], 0, 0, 0)
    stream = spoil(zlib.compress(filtered.tobytes(), 1))
    pieces = [stream[at : at + piece_len] for at in range(0, len(stream), piece_len)]
    chunks = [(b"IHDR", header), *((b"IDAT", piece) for piece in pieces), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in chunks)


def filtered_rows(seed, width, height, channels, levels=256):
    rng = np.random.default_rng(seed)
    rows = (rng.integers(0, levels, (height, 1 + width * channels)) - levels // 2).astype(np.uint8)
    rows[:, 0] = rng.choice(5, height, p=[0.1, 0.1, 0.1, 0.2, 0.5])
    return rows


@given(
    seeds,
    st.integers(14, 70) | st.just(900),
    st.integers(1, 26) | st.just(150),
    st.sampled_from([3, 4]),
    st.sampled_from([3, 256]),
    st.sampled_from([97, 8192, 1 << 30]),
)
def test_any_mixture_of_png_filters(seed, width, height, channels, levels, piece_len):
    file = png_of(filtered_rows(seed, width, height, channels, levels), width, channels, piece_len)
    picture = Image.fromarray(decoded(file, "RGBA"))
    expected = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
    error = np.abs(convert(file, encoding="raw").astype(int) - np.asarray(expected)[..., :3])
    assert error.max() <= (channels == 4)


@pytest.mark.parametrize("encoding", ["raw", "keep"])
@pytest.mark.parametrize("fault", ["filter", "adler", "crc", "short", "cut stream"])
def test_a_damaged_png_is_refused(fault, encoding):
    rows = filtered_rows(0, 40, 30, 3)
    rows[17, 0] = 5 if fault == "filter" else 4
    spoil = {
        "adler": lambda stream: stream[:-1] + bytes([stream[-1] ^ 1]),
        "short": lambda _: zlib.compress(rows.tobytes()[:-1]),
        "cut stream": lambda stream: stream[:-200],
    }.get(fault, bytes)
    file = bytearray(png_of(rows, 40, 3, spoil=spoil))
    file[-13] ^= fault == "crc"
    with pytest.raises(fastrec.ImageError, match="PNG"):
        convert(bytes(file), encoding=encoding)


@given(
    seeds,
    st.sampled_from([1, 7, 300]),
    st.integers(1, 120),
    st.sampled_from([(), (3,)]),
    st.sampled_from([1, 2, 7, 256]),
    st.sampled_from([1, 2]),
    st.sampled_from([100, 8192, 1 << 20]),
)
def test_lzw_strips(seed, width, height, bands, levels, predictor, strip_size):
    pixels = np.random.default_rng(seed).integers(0, levels, (height, width, *bands), np.uint8)
    options = {"compression": "tiff_lzw", "tiffinfo": {317: predictor}, "strip_size": strip_size}
    file = encoded(pixels, "TIFF", **options)
    np.testing.assert_array_equal(convert(file, encoding="raw"), decoded(file))


def test_the_portable_code_gives_the_same_compressed_bytes(tmp_path):
    picture = photo(230, 170)
    files = {
        "a.png": encoded(picture),
        "b.tif": encoded(picture, "TIFF", compression="tiff_lzw"),
        "c.jpg": encoded(picture, "JPEG", progressive=True),
        "d.jpg": encoded(picture[..., 0], "JPEG"),
        "e.webp": encoded(picture, "WEBP"),
    }
    program = """
import fastrec, sys
for size, filter in [(64, "bilinear"), (150, "bicubic"), (333, "lanczos")]:
    options = dict(size=size, filter=filter, compression="gzip", threads=int(sys.argv[3]))
    fastrec.write_dir(sys.argv[1], f"{sys.argv[2]}/{size}", **options)
"""
    src, digests = save(tmp_path / "src", files), []
    for portable, threads in (("0", "1"), ("1", "3")):
        command = [sys.executable, "-c", program, src, tmp_path / portable, threads]
        subprocess.run(command, env={**os.environ, "FASTREC_PORTABLE": portable}, check=True)
        shards = sorted((tmp_path / portable).glob("*/*.tfrecord*"))
        digests.append([hashlib.sha256(shard.read_bytes()).digest() for shard in shards])
    assert len(digests[0]) == 3 and digests[0] == digests[1]
