"""Whole published recipes, written for torchvision."""

import pickle

import numpy as np
import psutil
import pytest
import torch
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode, v2

import fastrec
from fastrec.transforms import Views
from support.loading import photo_folder
from support.recipes import MEAN, STD, scene

TO_INPUT = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]
CLASSIFICATION = v2.Compose(
    [
        v2.RandomResizedCrop(48, antialias=True),
        v2.RandomHorizontalFlip(),
        v2.TrivialAugmentWide(interpolation=InterpolationMode.BILINEAR),
        *TO_INPUT,
        v2.RandomErasing(0.5),
        v2.ToPureTensor(),
        v2.RandomChoice([v2.MixUp(alpha=0.2, num_classes=2), v2.CutMix(num_classes=2)]),
    ]
)
SEGMENTATION = v2.Compose(
    [
        v2.RandomResize(30, 120),
        v2.RandomHorizontalFlip(),
        v2.RandomCrop(56, pad_if_needed=True, fill={tv_tensors.Mask: 255, "others": 0}),
        v2.PILToTensor(),
        v2.ToDtype(
            {torch.Tensor: torch.float32, tv_tensors.Mask: torch.int64, "others": None}, True
        ),
        v2.Normalize(MEAN, STD),
        v2.ToPureTensor(),
    ]
)
SSD = v2.Compose(
    [
        v2.RandomPhotometricDistort(),
        v2.RandomZoomOut(fill={tv_tensors.Image: (123, 117, 104), "others": 0}),
        v2.RandomIoUCrop(),
        v2.RandomHorizontalFlip(),
        v2.Resize((60, 60)),
        v2.ToImage(),
        v2.ToDtype(torch.float, scale=True),
        v2.ConvertBoundingBoxFormat(tv_tensors.BoundingBoxFormat.XYXY),
        v2.SanitizeBoundingBoxes(),
        v2.ToPureTensor(),
    ]
)


def self_supervised(size, scale):
    """A view of SimCLR's and of DINO's."""
    return v1.Compose(
        [
            v1.RandomResizedCrop(size, scale, interpolation=InterpolationMode.BICUBIC),
            v1.RandomHorizontalFlip(),
            v1.RandomApply([v1.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
            v1.RandomGrayscale(0.2),
            v1.RandomApply([v1.GaussianBlur(7)]),
            v1.RandomSolarize(128, 0.2),
            v1.ToTensor(),
            v1.Normalize(MEAN, STD),
        ]
    )


DINO = Views(*[self_supervised(48, (0.4, 1))] * 2, *[self_supervised(16, (0.05, 0.4))] * 3)
RECIPES = {
    "classification": (CLASSIFICATION, "label"),
    "dino": (DINO, "label"),
    "segmentation": (SEGMENTATION, "mask"),
    "ssd": (SSD, "boxes"),
}


@pytest.fixture(scope="module")
def loader_of(tmp_path_factory):
    """loader_of(name, count, **options): batches of 4 of `count` records, under that recipe."""
    folder = tmp_path_factory.mktemp("recipes")
    photo_folder(folder / "photos", suffix="jpg")
    fastrec.write_dir(folder / "photos", folder / "records")
    photos, annotated = fastrec.Dataset(folder / "records"), scene(folder).subset([0] * 12)

    def make(name, count=12, **options):
        recipe, target = RECIPES[name]
        ds = (photos if target == "label" else annotated).to_tuple("image", target)
        return fastrec.Loader(ds.subset(range(count)), 4, True, transform=recipe, **options)

    return make


@pytest.mark.parametrize(("output", "kind"), [("numpy", np.ndarray), ("torch", torch.Tensor)])
def test_views_are_a_list_of_batches(loader_of, output, kind):
    views, labels = next(iter(loader_of("dino", output=output)))
    assert type(views) is list and all(isinstance(view, kind) for view in views)
    assert [tuple(view.shape) for view in views] == [(4, 3, 48, 48)] * 2 + [(4, 3, 16, 16)] * 3
    assert labels.shape == (4,)
    assert (views[0] != views[1]).any() and (views[2] != views[3]).any()


def test_batches_suit_pytorchs_losses(loader_of):
    images, labels = next(iter(loader_of("classification", output="torch")))
    assert (images.shape, images.dtype) == ((4, 3, 48, 48), torch.float32)
    assert (labels.shape, labels.dtype) == ((4, 2), torch.float32)
    images, masks = next(iter(loader_of("segmentation", output="torch")))
    assert (images.shape, images.dtype) == ((4, 3, 56, 56), torch.float32)
    assert (masks.shape, masks.dtype) == ((4, 56, 56), torch.int64)
    images, boxes = next(iter(loader_of("ssd", output="torch")))
    assert images.shape == (4, 3, 60, 60) and 0 <= images.min() < images.max() <= 1
    assert all(len(it) and (it[:, 2:] >= it[:, :2] + 1).all() for it in boxes)


@pytest.mark.parametrize("name", RECIPES)
def test_batches_do_not_depend_on_the_threads(loader_of, name):
    alone = list(loader_of(name, num_workers=0))
    np.testing.assert_equal(list(loader_of(name, num_workers=5)), alone)
    np.testing.assert_equal(list(pickle.loads(pickle.dumps(loader_of(name)))), alone)


@pytest.mark.parametrize("name", RECIPES)
def test_a_resumed_run_equals_an_uninterrupted_one(loader_of, name):
    whole, stopped, resumed = loader_of(name, seed=3), loader_of(name, seed=3), loader_of(name)
    expected = [*whole, *whole]
    first = next(iter(stopped))
    resumed.load_state_dict(stopped.state_dict())
    np.testing.assert_equal([first, *resumed, *resumed], expected)


@pytest.mark.parametrize("name", RECIPES)
def test_memory_is_flat_over_100_epochs(loader_of, name):
    loader = loader_of(name, count=4, num_workers=2)

    def memory_after(epochs):
        for _ in range(epochs):
            assert len(list(loader)) == 1
        return psutil.Process().memory_info().rss

    # Keeping each batch's memory would take 11 MB or more.
    settled = memory_after(10)
    assert memory_after(100) - settled < 4e6
