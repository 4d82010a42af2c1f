"""lightly's transforms, against calling them."""

import numpy as np
import pytest
import torch
from lightly import transforms as lightly
from lightly.data import LightlyDataset
from PIL import Image

import fastrec
from support.loading import photo, photo_folder
from support.recipes import (
    DRAWS,
    LARGEST_GAP,
    SMALL,
    gap,
    one_image,
    our_images,
    outcome_distance,
    python_steps,
    seed_all,
    traits,
)


@pytest.mark.parametrize(
    "step",
    [
        *(lightly.GaussianBlur(prob=1, sigmas=(it, it)) for it in (0, 0.1, 0.6, 1.3, 2, 7)),
        lightly.RandomSolarization(1, 100),
        lightly.RandomRotate(1, 90),
        lightly.RandomRotateDegrees(1, (25, 25)),
    ],
)
@pytest.mark.parametrize("size", [(91, 140), (2, 30)], ids=str)
def test_each_step_is_native_and_within_a_level_and_a_half(tmp_path, step, size):
    pixels = photo(1, *size)
    assert python_steps(step) == []
    assert outcome_distance(one_image(tmp_path, pixels), pixels, step, step, 1) <= 1.5


@pytest.mark.parametrize(
    "recipe",
    [
        lightly.SimCLRTransform(24, rr_prob=0.3),
        lightly.MoCoV2Transform(24, rr_prob=0.5, rr_degrees=30),
        lightly.DINOTransform(24, local_crop_size=12, n_local_views=1),
        lightly.MAETransform(24),
    ],
    ids=lambda it: type(it).__name__,
)
def test_each_view_is_native_and_has_the_librarys_distribution(tmp_path, recipe):
    assert python_steps(recipe) == []
    seed_all(0)
    theirs = [recipe(Image.fromarray(SMALL)) for _ in range(DRAWS)]
    ours = our_images(one_image(tmp_path, SMALL), recipe, DRAWS)
    assert len(ours[0]) == len(theirs[0])
    for view in range(len(ours[0])):
        drawn = ([traits(np.asarray(views[view])) for views in it] for it in (ours, theirs))
        assert gap(*drawn) < LARGEST_GAP


def test_lightlys_dataset_takes_an_image_folder(tmp_path):
    photo_folder(tmp_path, 4)
    recipe = lightly.MoCoV1Transform(16)
    ds = LightlyDataset.from_torch_dataset(fastrec.ImageFolder(tmp_path), recipe)
    ((views, labels, _),) = torch.utils.data.DataLoader(ds, 4)
    assert python_steps(recipe) == [] and labels.tolist() == [0, 0, 1, 1]
    assert [view.shape for view in views] == [(4, 3, 16, 16)] * 2
