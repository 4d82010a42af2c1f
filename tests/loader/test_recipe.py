"""The arguments of fastrec's transforms, and how they combine."""

import pickle
import random
import subprocess
import sys

import numpy as np
import pytest

from fastrec import Dataset, Loader, write_dir
from fastrec import transforms as T
from support.loading import photo_folder


@pytest.fixture(scope="module")
def ds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipe")
    photo_folder(folder / "photos", 4)
    write_dir(folder / "photos", folder / "records", size=24)
    return Dataset(folder / "records").to_tuple("image", "label")


def first_batch(ds, transform, **options):
    return next(iter(Loader(ds, 4, transform=transform, **options)))


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("RandomVerticalFlip", {"p": -0.1}, "from 0 to 1"),
        ("Pad", {"padding": (1, 2, 3)}, "padding"),
        ("Pad", {"padding": 1, "fill": 256}, "fill"),
        ("Pad", {"padding": 1, "fill": {"masks": 0}}, "'mask'"),
        ("Pad", {"padding": 1, "padding_mode": "wrap"}, "reflect"),
        ("RandomRotation", {"degrees": -5}, "degrees"),
        ("RandomRotation", {"degrees": (9, 1)}, "degrees"),
        ("RandomRotation", {"degrees": float("nan")}, "finite"),
        ("RandomRotation", {"degrees": 5, "interpolation": "lanczos"}, "bicubic"),
        ("RandomRotation", {"degrees": 5, "center": [1]}, "center"),
        ("RandomAffine", {"degrees": 0, "translate": (0.1, 2)}, "translate"),
        ("RandomAffine", {"degrees": 0, "scale": (0, 1)}, "scale"),
        ("RandomAffine", {"degrees": 0, "shear": (1, 2, 3)}, "shear"),
        ("ScaleJitter", {"target_size": (8, 8), "scale_range": (2, 1)}, "scale_range"),
        ("RandomShortestSize", {"min_size": []}, "min_size"),
        ("RandomZoomOut", {"side_range": (0.5, 2)}, "side_range"),
        ("RandomIoUCrop", {"min_scale": 0.9, "max_scale": 0.5}, "max_scale"),
        ("ColorJitter", {"brightness": -1}, "brightness"),
        ("ColorJitter", {"hue": 0.6}, "hue"),
        ("RandomPhotometricDistort", {"contrast": 0.5}, "contrast"),
        ("Grayscale", {"num_output_channels": 2}, "1 or 3"),
        ("GaussianBlur", {"kernel_size": 4}, "odd"),
        ("GaussianBlur", {"kernel_size": 3, "sigma": 0}, "sigma"),
        ("RandomSolarize", {"threshold": 300}, "threshold"),
        ("RandomErasing", {"value": "noise"}, "random"),
        ("RandomErasing", {"scale": (0.5, 2)}, "scale"),
        ("RandAugment", {"magnitude": 31}, "magnitude"),
        ("TrivialAugmentWide", {"num_magnitude_bins": 1}, "num_magnitude_bins"),
        ("AutoAugment", {"policy": "mnist"}, "cifar10"),
        ("RandomChoice", {"transforms": [T.CenterCrop(1)], "p": [1, 2]}, "weight"),
        ("Views", {}, "at least one"),
        ("MixUp", {"alpha": 0}, "alpha"),
        ("Normalize", {"mean": 0, "std": 1, "dtype": "float64"}, "float16"),
    ],
    ids=str,
)
def test_a_bad_argument_fails_when_the_transform_is_made(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(T, name)(**arguments)


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ([T.Normalize(0, 1), T.ColorJitter(0.1)], "cannot follow Normalize"),
        ([T.Normalize(0, 1), T.Views(T.RandomRotation(9))], "cannot follow Normalize"),
        ([T.RandomApply([T.Normalize(0, 1)])], "differ in type"),
        ([T.RandomApply([T.Grayscale()])], "differ in type"),
        ([T.MixUp(), T.RandomErasing()], "RandomErasing must come before"),
        ([T.RandomChoice([T.MixUp(), T.CenterCrop(8)])], "CenterCrop must come before"),
        ([T.Views(T.CenterCrop(8)), T.CutMix()], "with Views"),
        ([T.Views(T.Views(T.CenterCrop(8)))], "one Views"),
        ([T.MixUp(num_classes=2), T.CutMix(num_classes=3)], "agree"),
    ],
)
def test_an_order_that_cannot_run_fails_when_the_loader_is_made(ds, recipe, message):
    with pytest.raises(ValueError, match=message):
        Loader(ds, 4, transform=recipe)


def test_mixing_needs_batches_with_labels_and_counts_the_datasets_classes(ds):
    assert first_batch(ds, [T.Normalize(0, 1), T.MixUp()])[1].shape == (4, 2)
    with pytest.raises(ValueError, match="batch_size"):
        Loader(ds, None, transform=T.MixUp())
    with pytest.raises(ValueError, match="with a label"):
        Loader(Dataset(ds.files).to_tuple("image"), 4, transform=T.MixUp())


def test_mixing_comes_before_map_and_collate_fn(ds):
    recipe = [T.Normalize(0, 1), T.CutMix(), T.MixUp()]
    expected = first_batch(ds, recipe)
    np.testing.assert_equal(first_batch(ds.map(tuple), recipe), expected)
    samples = first_batch(ds, recipe, collate_fn=list)
    np.testing.assert_equal(tuple(map(np.array, zip(*samples, strict=True))), expected)


def test_half_floats_are_the_rounded_full_ones(ds):
    full, half = (
        first_batch(ds, T.Normalize(0.4, 0.2, dtype=it))[0] for it in ("float32", np.half)
    )
    np.testing.assert_array_equal(half, full.astype(np.float16), strict=True)


def test_views_share_what_comes_before_and_each_get_what_follows(ds):
    views = T.Views([], [T.RandomHorizontalFlip(1), T.ChannelsFirst()])
    recipe = [T.RandomCrop(9), views, T.Normalize(0, 1)]
    for source in (ds, ds.map(tuple)):
        (plain, mirrored), _ = first_batch(source, recipe)
        assert (plain.shape, plain.dtype) == ((4, 9, 9, 3), np.float32)
        np.testing.assert_array_equal(mirrored, plain[:, :, ::-1].transpose(0, 3, 1, 2))


def test_compose_draws_what_a_list_draws(ds):
    crop, flip = T.RandomResizedCrop(9), T.RandomHorizontalFlip()
    nested = T.Compose([T.Compose([crop]), flip])
    np.testing.assert_equal(first_batch(ds, nested), first_batch(ds, [crop, flip]))


def test_a_pickled_recipe_gives_the_same_batches(ds):
    made = [T.Resize(20), T.RandomCrop(8, 1, fill=9), T.Normalize(0.5, 0.25)]
    loaded = pickle.loads(pickle.dumps(made))
    assert repr(loaded) == repr(made)
    np.testing.assert_equal(first_batch(ds, loaded), first_batch(ds, made))


def test_a_transform_may_be_derived_from_and_changed_between_epochs(ds):
    class Small(T.CenterCrop):
        def __init__(self):
            super().__init__(4)
            self.note = object()

    crop = Small()
    loader = Loader(ds, 4, transform=crop)
    assert next(iter(loader))[0].shape == (4, 4, 4, 3)
    crop.size = (6, 6)
    assert next(iter(loader))[0].shape == (4, 6, 6, 3)


def test_our_own_transforms_import_no_framework(ds):
    program = f"""
import sys, fastrec
recipe = fastrec.transforms.Compose([fastrec.transforms.RandAugment()])
next(iter(fastrec.Loader(fastrec.Dataset({ds.files!r}), transform=recipe)))
assert not {{"torch", "torchvision", "PIL"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("seed", range(40))
def test_a_recipe_that_says_it_fixes_the_size_does(ds, seed):
    """TensorFlow is given static shapes on the strength of what the transforms say."""
    choices = [T.Resize(14), T.Resize((12, 15)), T.CenterCrop(13), T.Pad(2), T.RandomZoomOut()]
    choices += [T.RandomCrop(9, pad_if_needed=True), T.RandomResizedCrop(11), T.RandAugment()]
    choices += [T.RandomRotation(30), T.RandomRotation(30, expand=True), T.ScaleJitter(40)]
    choices += [T.RandomShortestSize([10, 16]), T.RandomAffine(20), T.ColorJitter(0.5)]
    choices += [T.RandomApply([choice]) for choice in choices[:4]]
    rng = random.Random(seed)
    recipe = [T.Resize((20, 24)), *rng.choices(choices, k=2)]
    loader = Loader(ds, None, transform=recipe)
    shapes = {image.shape for _ in range(3) for image, _ in loader}
    assert len(shapes) == 1 or not loader._recipe.fixes_size(False)
    assert Loader(ds, 1, transform=[*recipe, T.CenterCrop(5), T.Pad(1)])._recipe.fixes_size(False)
