"""The fused JPEG path against Pillow, and so against libjpeg-turbo."""

import io
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage import data as photographs

import fastrec

SCENES = [photographs.astronaut(), photographs.coffee(), photographs.chelsea()]
SAMPLINGS = {
    "4:4:4": cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
    "4:2:2": cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422,
    "4:2:0": cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420,
    "4:4:0": cv2.IMWRITE_JPEG_SAMPLING_FACTOR_440,
    "4:1:1": cv2.IMWRITE_JPEG_SAMPLING_FACTOR_411,
}
FILTERS = {
    "bilinear": Image.Resampling.BILINEAR,
    "bicubic": Image.Resampling.BICUBIC,
    "lanczos": Image.Resampling.LANCZOS,
    "area": Image.Resampling.BOX,
}


def jpeg(rgb, sampling="4:2:0", quality=90, progressive=False, optimize=False, restart=0):
    settings = {
        cv2.IMWRITE_JPEG_SAMPLING_FACTOR: SAMPLINGS.get(sampling, SAMPLINGS["4:4:4"]),
        cv2.IMWRITE_JPEG_QUALITY: quality,
        cv2.IMWRITE_JPEG_PROGRESSIVE: int(progressive),
        cv2.IMWRITE_JPEG_OPTIMIZE: int(optimize),
        cv2.IMWRITE_JPEG_RST_INTERVAL: restart,
    }
    pixels = rgb[..., 1] if sampling == "gray" else rgb[..., ::-1]
    flags = [number for setting in settings.items() for number in setting]
    return cv2.imencode(".jpg", pixels, flags)[1].tobytes()


def codings(qualities):
    return st.fixed_dictionaries(
        {
            "sampling": st.sampled_from([*SAMPLINGS, "gray"]),
            "quality": qualities,
            "progressive": st.booleans(),
            "optimize": st.booleans(),
            "restart": st.sampled_from([0, 0, 1, 5, 64]),
        }
    )


def save(folder, files):
    paths = [folder / f"{index}.jpg" for index in range(len(files))]
    for path, file in zip(paths, files, strict=True):
        path.write_bytes(file)
    return paths


def convert(paths, folder, **options):
    fastrec.write_dir(paths, folder / "records", shuffle=False, if_exists="overwrite", **options)
    return fastrec.Dataset(folder / "records")


def pillow(file):
    return Image.open(io.BytesIO(file)).convert("RGB")


def psnr(ours, theirs):
    error = np.mean((np.asarray(ours, np.float32) - np.asarray(theirs, np.float32)) ** 2)
    return 10 * np.log10(255**2 / max(error, 1e-6))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("jpeg")


@given(
    height=st.integers(1, 20) | st.integers(20, 300),
    width=st.integers(1, 20) | st.integers(20, 300),
    coding=codings(st.integers(5, 100)),
)
def test_stored_jpegs_decode_to_the_very_bytes_of_libjpeg(folder, height, width, coding):
    saturated = np.random.default_rng(0).integers(0, 2, (height, width, 3), np.uint8) * 255
    files = [jpeg(scene[:height, :width], **coding) for scene in (*SCENES, saturated)]
    for sample, file in zip(convert(save(folder, files), folder), files, strict=True):
        np.testing.assert_array_equal(sample["image"], pillow(file))


@given(
    height=st.integers(16, 600),
    width=st.integers(16, 600),
    coding=codings(st.integers(50, 100)),
    filter=st.sampled_from(list(FILTERS)),
)
def test_resizing_matches_a_full_decode_and_resize(folder, height, width, coding, filter):
    files = [jpeg(scene, **coding) for scene in SCENES]
    ours = convert(save(folder, files), folder, size=(height, width), filter=filter)
    for sample, file in zip(ours, files, strict=True):
        assert psnr(sample["image"], pillow(file).resize((width, height), FILTERS[filter])) > 38


@pytest.mark.parametrize("name", ["imagenet", "large"])
def test_real_photographs_hold_the_quality_floor(data, tmp_path, name):
    paths = sorted((data / name).iterdir())
    expected = [pillow(path.read_bytes()).resize((227, 227), FILTERS["bilinear"]) for path in paths]

    def scores(**options):
        images = convert(paths, tmp_path, size=227, **options)[:]["image"]
        return [psnr(*pair) for pair in zip(images, expected, strict=True)]

    default = scores()
    assert np.median(default) >= 40
    assert min(default) >= 30
    assert np.median(scores(exact=True)) >= 50


@pytest.mark.parametrize(("quality", "subsampling"), [(60, "4:2:0"), (90, "4:4:4"), (98, "4:4:4")])
def test_written_jpegs_are_as_good_and_as_small_as_libjpegs(tmp_path, quality, subsampling):
    paths = save(tmp_path, [jpeg(scene, "4:4:4", 100) for scene in SCENES])
    originals = convert(paths, tmp_path, size=227)[:]["image"]
    convert(paths, tmp_path, size=227, encoding="jpeg", quality=quality)
    for record, pixels in zip(fastrec.Records(tmp_path / "records"), originals, strict=True):
        [ours], theirs = fastrec.decode_example(record)["image"], io.BytesIO()
        Image.fromarray(pixels).save(theirs, "JPEG", quality=quality, subsampling=subsampling)
        assert psnr(pillow(ours), pixels) > psnr(pillow(theirs.getvalue()), pixels) - 0.1
        assert len(ours) <= len(theirs.getvalue())


@pytest.mark.parametrize("progressive", [False, True])
def test_a_truncated_file_fails_alone_though_its_end_is_not_needed(tmp_path, progressive):
    good = jpeg(SCENES[0], progressive=progressive)
    paths = save(tmp_path, [good, good[: len(good) * 9 // 10], good])
    with pytest.warns(UserWarning, match="1"):
        report = fastrec.write_dir(
            paths, tmp_path / "out", size=(4, 16), fit="crop", on_error="skip"
        )
    [(path, reason)] = report.skipped
    assert (report.count, os.fspath(path)) == (2, os.fspath(paths[1]))
    assert "truncated" in reason


def test_bytes_depend_neither_on_avx2_nor_on_threads(tmp_path):
    files = [
        jpeg(scene, sampling, progressive=progressive)
        for scene in SCENES
        for sampling in (*SAMPLINGS, "gray")
        for progressive in (False, True)
    ]
    (tmp_path / "photos").mkdir()
    save(tmp_path / "photos", files)
    program = """
import sys, fastrec
for name, options in enumerate([{}, {"exact": True}, {"encoding": "jpeg"}]):
    dst = f"{sys.argv[1]}/{name}.tfrecord"
    fastrec.write_dir("photos", dst, size=100, threads=int(sys.argv[2]), **options)
"""

    def run(name, threads, portable):
        environment = {**os.environ, "FASTREC_PORTABLE": portable}
        command = [sys.executable, "-c", program, name, threads]
        subprocess.run(command, cwd=tmp_path, env=environment, check=True)
        return [(tmp_path / name / f"{index}.tfrecord").read_bytes() for index in range(3)]

    assert run("best", "1", "0") == run("portable", "5", "1")
