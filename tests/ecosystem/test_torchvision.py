"""Each transform against torchvision's of the same name and arguments."""

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import stats
from torchvision import transforms as theirs

import fastrec
from fastrec import transforms as ours
from support.loading import dataset_of, encoded, photo


def load(tmp_path, pixels, transform, count=1):
    ds = dataset_of(tmp_path / "d.tfrecord", [{"image": encoded(pixels)}])
    return next(iter(fastrec.Loader(ds, count, sampler=[0] * count, transform=transform)))["image"]


@pytest.mark.parametrize("size", [(91, 140), (139, 90)], ids=str)
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Resize", [50]),
        ("Resize", [[200]]),
        ("Resize", [(33, 71)]),
        ("Resize", [60, theirs.InterpolationMode.BICUBIC, 70]),
        ("Resize", [47, Image.Resampling.NEAREST]),
        ("CenterCrop", [64]),
        ("CenterCrop", [(63, 65)]),
        ("CenterCrop", [(100, 121)]),
        ("RandomHorizontalFlip", [1.0]),
        ("RandomHorizontalFlip", [0.0]),
        # No area fits, so both fall back on the centre.
        ("RandomResizedCrop", [40, (2.0, 3.0)]),
    ],
    ids=str,
)
def test_fixed_outcomes_agree(tmp_path, size, name, arguments):
    pixels = photo(1, *size)
    expected = np.asarray(getattr(theirs, name)(*arguments)(Image.fromarray(pixels)))
    image = load(tmp_path, pixels, getattr(ours, name)(*arguments))[0]
    np.testing.assert_allclose(image.astype(int), expected, atol=2)


def test_normalize_and_channels_first_are_to_tensor_and_normalize(tmp_path):
    statistics = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    expected = theirs.Normalize(*statistics)(theirs.ToTensor()(Image.fromarray(photo(0))))
    image = load(tmp_path, photo(0), [ours.Normalize(*statistics), ours.ChannelsFirst()])[0]
    np.testing.assert_array_equal(image, expected.numpy(), strict=True)


@pytest.mark.parametrize(
    "options",
    [
        {"size": 3},
        {"size": (4, 5), "padding": (1, 2), "fill": (9, 8, 7)},
        {"size": 7, "pad_if_needed": True},
        {"size": 5, "padding": 2, "padding_mode": "reflect"},
    ],
    ids=str,
)
def test_random_crop_has_the_same_outcomes(tmp_path, options):
    torch.manual_seed(0)
    pixels = photo(0, 5, 6)
    crop, picture = theirs.RandomCrop(**options), Image.fromarray(pixels)
    images = load(tmp_path, pixels, ours.RandomCrop(**options), 500)
    assert {image.tobytes() for image in images} == {crop(picture).tobytes() for _ in range(500)}


def test_random_resized_crop_draws_areas_from_the_same_distribution(tmp_path):
    torch.manual_seed(0)
    grid = np.dstack([*np.mgrid[:50, :80], np.zeros((50, 80))]).astype(np.uint8)
    images = load(tmp_path, grid, ours.RandomResizedCrop(80, interpolation="nearest"), 2000)
    corner, far_corner = images[:, 0, 0, :2], images[:, -1, -1, :2]
    areas = np.hstack([corner, far_corner + 1 - corner])
    draw, picture = theirs.RandomResizedCrop.get_params, Image.fromarray(grid)
    expected = np.array([draw(picture, (0.08, 1), (3 / 4, 4 / 3)) for _ in range(2000)])
    for side in range(4):
        assert stats.ks_2samp(areas[:, side], expected[:, side]).pvalue > 0.001
