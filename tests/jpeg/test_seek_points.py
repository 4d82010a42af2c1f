"""A loader's later epochs crop from seek points, and give the pixels of its first."""

import io
import os

import numpy as np
import pytest
from PIL import Image
from skimage import data as photographs

import fastrec
from fastrec import transforms as T
from support.pixels import encoded, exif

KINDS = [
    {"subsampling": 0},
    {"subsampling": 1, "optimize": True},
    {"subsampling": 2},
    {"subsampling": 2, "restart_marker_blocks": 5},
    {"subsampling": 0, "restart_marker_rows": 1},
    {"progressive": True},
    {"exif": exif(6)},
]
CROP = [T.RandomResizedCrop(96), T.RandomHorizontalFlip()]


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    scene = Image.fromarray(photographs.coffee())
    for number, kind in enumerate(KINDS):
        (folder / f"{number}.jpg").write_bytes(encoded(scene, "JPEG", quality=92, **kind))
    (folder / "grey.jpg").write_bytes(encoded(scene.convert("L"), "JPEG", quality=92))
    return folder


def opened(folder):
    return fastrec.open_dir(folder, labels=None).to_tuple("image")


def epoch(ds, number, transform=CROP, **options):
    loader = fastrec.Loader(ds, len(ds), transform=transform, **options)
    loader.set_epoch(number)
    return next(iter(loader))[0]


@pytest.mark.parametrize("num_workers", [0, 2])
def test_an_epoch_is_the_same_whatever_was_loaded_before(folder, tmp_path, num_workers):
    fastrec.write_dir(folder, tmp_path / "records", labels=None)
    for open_ in (
        lambda: opened(folder),
        lambda: fastrec.Dataset(tmp_path / "records").to_tuple("image"),
    ):
        practised = open_()
        for number in range(12):
            fresh = epoch(open_(), number)
            np.testing.assert_array_equal(epoch(practised, number, num_workers=num_workers), fresh)


def test_a_crop_from_points_has_the_pixels_that_pillow_decodes(folder):
    (folder / f"{len(KINDS) - 1}.jpg").unlink()
    ds = opened(folder)
    expected = [Image.open(path).convert("RGB") for path in sorted(folder.iterdir())]
    expected = np.stack(expected)[:, 150:250, 250:350]
    for number in range(2):
        np.testing.assert_array_equal(epoch(ds, number, [T.CenterCrop(100)]), expected)


def test_a_file_replaced_by_one_of_its_size_and_date_gives_its_own_pixels(tmp_path):
    scenes = [photographs.coffee(), photographs.coffee()[::-1, ::-1]]
    files = [encoded(Image.fromarray(scene), "JPEG", quality=92) for scene in scenes]
    (folder := tmp_path / "photos").mkdir()
    ds, path = None, folder / "photo.jpg"
    for file in [*files, *files]:
        path.write_bytes(file.ljust(max(map(len, files)) + 1, b" "))
        os.utime(path, (1e9, 1e9))
        ds = ds or opened(folder)
        expected = np.asarray(Image.open(io.BytesIO(file)))[150:250, 250:350]
        np.testing.assert_array_equal(epoch(ds, 0, [T.CenterCrop(100)])[0], expected)
