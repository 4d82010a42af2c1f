"""Flips, margins and affine maps against Pillow, alone and merged with their neighbours."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from fastrec import Loader, features
from fastrec import transforms as T
from support.loading import dataset_of, encoded, photo

PHOTO = photo(3, 61, 84)
IDS = (np.arange(61)[:, None] // 5 * 17 + np.arange(84) // 5).astype(np.uint8)
FILTERS = ["nearest", "bilinear", "bicubic"]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """One photograph as raw pixels, as a file and in grey, with a mask."""
    declared = {
        "raw": features.Raw("uint8", PHOTO.shape),
        "file": features.Image(),
        "gray": features.Image(color="gray"),
        "mask": features.Mask(),
    }
    record = {"raw": PHOTO.tobytes(), "file": encoded(PHOTO), "gray": encoded(PHOTO)}
    path = tmp_path_factory.mktemp("scene") / "d.tfrecord"
    return dataset_of(path, [{**record, "mask": encoded(IDS)}], declared)


def loaded(ds, transform):
    return next(iter(Loader(ds, None, transform=transform, num_workers=0)))


def assert_close(ours, theirs, mean):
    theirs = np.asarray(theirs)
    assert ours.squeeze().shape == theirs.squeeze().shape
    assert np.abs(ours.squeeze().astype(int) - theirs.squeeze()).mean() <= mean


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("expand", [False, True])
@pytest.mark.parametrize(
    ("angle", "center"), [(17.5, None), (90, None), (180, None), (-270, None), (-128, (20, 7))]
)
def test_rotation_is_pillows(scene, name, expand, angle, center):
    sample = loaded(scene, T.RandomRotation((angle, angle), name, expand, center, fill=9))

    def rotated(image, name, fill):
        return image.rotate(angle, Image.Resampling[name.upper()], expand, center, None, fill)

    image = Image.fromarray(PHOTO)
    assert_close(sample["raw"], rotated(image, name, (9, 9, 9)), 0.2)
    assert_close(sample["gray"], rotated(image.convert("L"), name, 9), 0.2)
    assert_close(sample["mask"], rotated(Image.fromarray(IDS), "nearest", 255), 0)


@pytest.mark.parametrize("name", FILTERS)
def test_a_shear_and_a_scale_are_pillows(scene, name):
    affine = T.RandomAffine(0, None, (1.3, 1.3), (20, 20), name, center=(0, 0))
    matrix = np.array([1, math.tan(math.radians(20)), 0, 0, 1, 0]) / 1.3
    expected = Image.fromarray(PHOTO).transform(
        (84, 61), Image.Transform.AFFINE, matrix, Image.Resampling[name.upper()]
    )
    assert_close(loaded(scene, affine)["file"], expected, 0.2)


def flipped(transform, method):
    return transform(1), lambda image, fill: image.transpose(method)


def padded(*margins):
    def pad(image, fill):
        return ImageOps.expand(image, margins, fill(7))

    return T.Pad(margins, fill=7), pad


def trimmed(*margins):
    return T.Pad([-margin for margin in margins]), lambda image, _: ImageOps.crop(image, margins)


def turned(angle, expand):
    def turn(image, fill):
        return image.rotate(angle, expand=expand, fillcolor=fill(3))

    return T.RandomRotation((angle, angle), expand=expand, fill=3), turn


def solarized(threshold):
    def solarize(image, fill):
        return image if fill(0) == 255 else ImageOps.solarize(image, threshold)

    return T.RandomSolarize(threshold, 1), solarize


margin = st.integers(0, 4)
steps = st.one_of(
    st.just(flipped(T.RandomHorizontalFlip, Image.Transpose.FLIP_LEFT_RIGHT)),
    st.just(flipped(T.RandomVerticalFlip, Image.Transpose.FLIP_TOP_BOTTOM)),
    st.builds(padded, margin, margin, margin, margin),
    st.builds(trimmed, margin, margin, margin, margin),
    st.builds(turned, st.sampled_from([11, -73, 200]), st.booleans()),
    st.builds(solarized, st.integers(100, 200)),
)


def one_by_one(chain, image, fill):
    for _, step in chain:
        image = step(image, fill)
    return np.asarray(image)


@settings(max_examples=150)
@given(st.lists(steps, min_size=1, max_size=6), st.integers(0, 6), st.booleans())
def test_merged_steps_equal_the_steps_one_by_one(scene, chain, shared, has_views):
    transforms = [transform for transform, _ in chain]
    if has_views:
        transforms[shared:] = [T.Views(T.RandomVerticalFlip(1), transforms[shared:])]
    sample = loaded(scene, transforms)
    if has_views:
        sample = {name: views[1] for name, views in sample.items()}
    image = Image.fromarray(PHOTO)
    expected = one_by_one(chain, image, lambda level: (level,) * 3)
    np.testing.assert_array_equal(sample["raw"], expected)
    np.testing.assert_array_equal(sample["file"], expected)
    gray = one_by_one(chain, image.convert("L"), lambda level: level)
    np.testing.assert_array_equal(sample["gray"][..., 0], gray)
    mask = one_by_one(chain, Image.fromarray(IDS), lambda _: 255)
    np.testing.assert_array_equal(sample["mask"], mask)


@pytest.mark.parametrize("mode", ["edge", "reflect", "symmetric"])
def test_a_crop_of_wide_margins_is_numpys(scene, mode):
    chain = [T.Pad(300, padding_mode=mode), T.Pad([-10, -290, -400, -20])]
    expected = np.pad(PHOTO, ((300, 300), (300, 300), (0, 0)), mode)[290:-20, 10:-400]
    np.testing.assert_array_equal(loaded(scene, chain)["raw"], expected)


def test_margins_that_a_crop_leaves_out_take_no_memory(scene):
    sample = loaded(scene, T.RandomCrop(8, padding=10**7, fill=5))
    assert (sample["file"] == 5).all()
    assert (sample["mask"] == 255).all()


def test_what_a_step_cannot_do_is_named(scene):
    with pytest.raises(ValueError, match=r"61x84.*leaves nothing"):
        loaded(scene, T.Pad(-40))
    with pytest.raises(ValueError, match="8 bits cannot hold 300"):
        loaded(scene, T.Pad(1, fill={"image": 0, "mask": 300}))
