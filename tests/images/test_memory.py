"""Large and oddly shaped images wait their turn or are refused; none aborts the process."""

import json
import struct

import numpy as np
import pytest
from PIL import Image

from support.image_files import JPEG, tiff
from support.limits import black_png, run_limited
from support.pixels import convert, difference, encoded, photo, save

pytestmark = pytest.mark.linux


def test_sixteen_pngs_of_100_megapixels_convert_on_16_threads_in_2_gb(tmp_path):
    file = black_png(10_000, 10_000, channels=3)
    save(tmp_path / "src", {f"{number}.png": file for number in range(16)})
    code = "print(fastrec.write_dir('src', 'out', size=224, threads=16).count)"
    assert run_limited(code, tmp_path, total=2000) == "16"


def test_large_files_wait_their_turn_to_be_read(tmp_path):
    first = tmp_path / "src" / "0.pgm"
    save(tmp_path, {first: b"P5 7000 7000 255\n"})
    with first.open("r+b") as file:
        file.truncate(first.stat().st_size + 7000 * 7000)
    for number in range(1, 12):
        first.with_stem(str(number)).hardlink_to(first)
    code = "print(fastrec.write_dir('src', 'out', size=8, filter='nearest', threads=12).count)"
    assert run_limited(code, tmp_path, spare=350) == "12"


def test_finished_records_leave_room_for_the_one_that_they_wait_for(tmp_path):
    save(tmp_path / "src", {f"{number}.png": black_png(3000, 3000, 3) for number in range(12)})
    code = "print(fastrec.write_dir('src', 'out', encoding='raw', threads=12).count)"
    assert run_limited(code, tmp_path, spare=220) == "12"


def test_more_threads_than_memory_allows_are_not_started(tmp_path):
    save(tmp_path / "src", {f"{number}.jpg": JPEG for number in range(400)})
    code = "print(fastrec.write_dir('src', 'out', encoding='raw', threads=400).count)"
    assert run_limited(code, tmp_path, spare=200) == "400"


def riff_chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def webp_canvas(width, height, tail=b""):
    sides = (width - 1).to_bytes(3, "little") + (height - 1).to_bytes(3, "little")
    dot = encoded(Image.new("RGBA", (1, 1)), "WEBP", lossless=True)[12:]
    flags = b"\x1a" if tail else b"\x12"
    chunks = [(b"VP8X", flags + bytes(3) + sides), (b"ANIM", bytes(6)), (b"ANMF", bytes(16) + dot)]
    body = b"WEBP" + b"".join(riff_chunk(*chunk) for chunk in chunks) + tail
    return riff_chunk(b"RIFF", body)


def gif_canvas(width, height):
    file = encoded(Image.new("P", (1, 1)), "GIF")
    return file[:6] + struct.pack("<HH", width, height) + file[10:]


def with_tiff_tags(file, values, counts=()):
    """A little-endian TIFF with other values, or other counts of values, for some tags."""
    file, start = bytearray(file), int.from_bytes(file[4:8], "little")
    for at in range(start + 2, start + 2 + 12 * file[start], 12):
        tag = int.from_bytes(file[at : at + 2], "little")
        if tag in values:
            struct.pack_into("<HII", file, at + 2, 4, 1, values[tag])
        if tag in counts:
            struct.pack_into("<I", file, at + 4, counts[tag])
    return bytes(file)


def hollow_tiff(width, height):
    file = tiff(np.zeros((2, 2, 3)), photometric="rgb", compression="zlib")
    return with_tiff_tags(file, {256: width, 257: height, 278: height})


def with_scan(jpeg, data):
    return jpeg[: jpeg.index(b"\xff\xda") + 14] + data + b"\xff\xd9"


def test_images_past_the_memory_are_refused_and_the_rest_are_written(tmp_path):
    files = {
        "canvas.webp": webp_canvas(9000, 9000),
        "canvas.gif": gif_canvas(20_000, 20_000),
        "deep.png": black_png(9000, 9000, 3, 16),
        "one_row.png": black_png(60_000_000, 1, 4),
        "one_bit.png": black_png(22_000, 22_000, 1, 1),
        "hollow.tif": hollow_tiff(20_000, 20_000),
        "long_list.tif": with_tiff_tags(hollow_tiff(2, 2), {}, {259: 8_000_000}),
        "exif.webp": webp_canvas(9, 9, b"EXIF\xf0\xff\xff\xff"),
        "good.jpg": JPEG,
    }
    save(tmp_path / "src", files)
    code = """
report = fastrec.write_dir("src", "out", size=8, on_error="skip", threads=4)
print(*(path[4:] for path, reason in report.skipped if reason.startswith("too large")))
assert report.count >= 1 and report.count + len(report.skipped) == 9
"""
    assert run_limited(code, tmp_path, spare=300).split() == sorted(list(files)[:-2])


@pytest.mark.parametrize("side", [16, 1200])
def test_a_scan_of_nonsense_takes_no_more_memory_than_a_valid_one_could(tmp_path, side):
    jpeg = encoded(photo(side, side), "JPEG")
    save(tmp_path / "src", {"ones.jpg": with_scan(jpeg, b"\xff\x00" * 150_000), "good.jpg": JPEG})
    code = """
before = status("VmHWM")
report = fastrec.write_dir("src", "out", size=side, on_error="skip")
print(len(report.skipped), status("VmHWM") - before)
"""
    skipped, growth = run_limited(f"side = {side}\n{code}", tmp_path, spare=2000).split()
    assert skipped == "1" and int(growth) < 120


def test_the_loader_raises_for_an_image_past_the_memory(tmp_path):
    save(tmp_path, {"canvas.webp": webp_canvas(9000, 9000)})
    code = """
with fastrec.Writer("one.tfrecord") as writer:
    writer.write({"image": open("canvas.webp", "rb").read()})
ds = fastrec.Dataset("one.tfrecord", {"image": fastrec.features.Image()})
try:
    next(iter(fastrec.Loader(ds, transform=fastrec.transforms.Resize((8, 8)))))
except fastrec.Error as error:
    print(error)
"""
    assert "too large" in run_limited(code, tmp_path, spare=500)


@pytest.mark.parametrize(
    ("filter", "oracle"),
    [("bilinear", Image.BILINEAR), ("lanczos", Image.LANCZOS), ("area", Image.BOX)],
)
@pytest.mark.parametrize(
    ("shape", "size"),
    [((2, 800_000), (9, 4000)), ((800_000, 2), (4000, 9)), ((3, 9000), (9000, 3))],
)
def test_thin_images_are_resized_as_pillow_does(shape, size, filter, oracle):
    # Middle levels never overshoot, so the order of the two passes does not matter.
    picture = Image.fromarray(photo() // 2 + 64).resize(shape[::-1], Image.NEAREST)
    ours = convert(encoded(picture, "PPM"), size=size, filter=filter)
    assert difference(ours, picture.resize(size[::-1], oracle)).max() <= 2


def odd_shape(rng, most_pixels, longest):
    long = int(np.exp(rng.uniform(0, np.log(longest))))
    short = int(np.exp(rng.uniform(0, np.log(max(1, min(longest, most_pixels // long))))))
    return (long, short) if rng.integers(2) else (short, long)


def odd_files(rng):
    """Real pictures in every codec, and files that claim up to 500 megapixels."""
    kinds = [
        ("JPEG", 65_500, ["L", "RGB", "CMYK"], {}),
        ("JPEG", 65_500, ["L", "RGB"], {"progressive": True}),
        ("PNG", 100_000, ["1", "P", "LA", "RGBA", "I;16"], {"compress_level": 1}),
        ("WEBP", 16_383, ["RGB", "RGBA"], {"method": 0}),
        ("BMP", 65_535, ["1", "P", "RGB"], {}),
        ("GIF", 65_535, ["P"], {}),
        ("TIFF", 100_000, ["1", "CMYK", "RGBA", "F"], {"compression": "tiff_lzw"}),
        ("PPM", 100_000, ["L", "RGB"], {}),
        ("QOI", 2000, ["RGB"], {}),
    ]
    for format, longest, modes, options in kinds:
        most = 2000 if format == "QOI" else 100_000
        picture = Image.new(rng.choice(modes), odd_shape(rng, most, longest))
        yield True, encoded(picture, format, **options)
    yield False, black_png(*odd_shape(rng, 3e8, 3e8), rng.integers(1, 5), rng.choice([8, 16]))
    yield False, webp_canvas(*odd_shape(rng, 5e8, 2**24))
    yield False, gif_canvas(*odd_shape(rng, 5e8, 65_535))
    yield False, hollow_tiff(*odd_shape(rng, 5e8, 5e8))


def test_odd_shapes_and_sizes_never_abort(tmp_path):
    rng, rounds = np.random.default_rng(0), []
    for number in range(10):
        files = enumerate(odd_files(rng))
        names = {f"{'real' if real else 'huge'}{index}.png": file for index, (real, file) in files}
        save(tmp_path / str(number), names)
        size = odd_shape(rng, 200_000, 60_000)
        fit = str(rng.choice(["stretch", "crop", "pad", "shorter", "longer"]))
        rounds.append(
            {
                "src": str(number),
                "size": size if fit in ("stretch", "crop", "pad") else min(size),
                "fit": fit,
                "filter": str(rng.choice(["nearest", "bilinear", "bicubic", "lanczos", "area"])),
                "antialias": bool(rng.integers(2)),
                "color": str(rng.choice(["rgb", "gray"])),
                "encoding": str(rng.choice(["raw", "jpeg", "png"])),
            }
        )
    save(tmp_path, {"rounds.json": json.dumps(rounds)})
    code = """
import json, PIL.Image
skipped = []
for options in json.load(open("rounds.json")):
    options.update(dst="out", if_exists="overwrite", on_error="skip", threads=4)
    report = fastrec.write_dir(**options)
    assert report.count + len(report.skipped) == 13
    skipped += [(options["fit"], *line) for line in report.skipped]
print(json.dumps(skipped))
"""
    skipped = json.loads(run_limited(code, tmp_path, spare=200))
    assert any("no memory" in reason for _, _, reason in skipped)
    for fit, path, reason in skipped:
        # Enlarging a thin picture's shorter side can make it huge.
        assert "huge" in path or (fit == "shorter" and reason.startswith("too large")), reason


@pytest.mark.parametrize(
    "record", ["bytes(n)", "memoryview(bytes(n))", "{'a': bytes(n)}", "{'a': np.zeros(n, 'uint8')}"]
)
def test_a_record_past_the_limit_is_refused_before_it_is_copied(tmp_path, record):
    code = f"""
n = 2**31 + 1
with fastrec.Writer("a.tfrecord") as writer:
    try:
        writer.write({record})
    except ValueError as error:
        print(error)
    writer.write(b"small")
assert list(fastrec.Records("a.tfrecord")) == [b"small"]
"""
    assert "over the limit of 2 GiB" in run_limited(code, tmp_path, spare=2500)
