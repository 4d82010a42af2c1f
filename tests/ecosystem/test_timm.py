"""What timm and open_clip build, against calling it, and timm's own loader on an ImageFolder."""

import numpy as np
import open_clip
import pytest
import torch
from PIL import Image
from timm import data as timm
from timm.data import auto_augment, transforms
from timm.data.random_erasing import RandomErasing
from torchvision import datasets
from torchvision import transforms as v1

import fastrec
from support.loading import photo, photo_folder
from support.recipes import (
    LARGEST_GAP,
    SMALL,
    distance,
    gap_between,
    one_image,
    our_images,
    outcome_distance,
    python_steps,
    seed_all,
    their_images,
)

PIXELS = photo(1, 91, 140)
#: How large one level is after `Normalize`.
LEVEL = 1 / 57


@pytest.fixture(scope="module")
def ds(tmp_path_factory):
    return one_image(tmp_path_factory.mktemp("timm"), PIXELS)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return one_image(tmp_path_factory.mktemp("small"), SMALL)


@pytest.mark.parametrize("name", sorted(set(auto_augment.NAME_TO_OP) - {"GaussianBlurRand"}))
def test_each_operation_is_within_a_level_and_a_half(ds, name):
    for magnitude, interpolation in (3, Image.NEAREST), (7, Image.BILINEAR), (14, Image.BICUBIC):
        settings = {"translate_const": 31, "img_mean": (124, 16, 204), "magnitude_max": 12}
        op = auto_augment.AugmentOp(name, 1, magnitude, settings | {"interpolation": interpolation})
        assert python_steps(op) == []
        assert outcome_distance(ds, PIXELS, op, op) <= 1.5


EVALUATION = [
    timm.create_transform(48),
    timm.create_transform((3, 40, 56), interpolation="bicubic", crop_pct=0.9),
    timm.create_transform(48, crop_mode="squash", crop_border_pixels=7),
    timm.create_transform(48, crop_mode="border", crop_pct=1),
    timm.create_transform(48, is_training=True, no_aug=True),
    timm.create_transform(48, use_prefetcher=True),
    open_clip.image_transform(48, False),
    open_clip.image_transform((40, 56), False, interpolation="bilinear"),
    open_clip.image_transform(49, False, resize_mode="longest", fill_color=90),
    open_clip.image_transform(48, False, resize_mode="squash"),
    transforms.CenterCropOrPad((120, 77), padding_mode="reflect"),
    transforms.ToNumpy(),
    v1.Compose([v1.PILToTensor(), open_clip.transform.MaybeToTensor()]),
]


@pytest.mark.parametrize("recipe", EVALUATION)
def test_a_fixed_recipe_is_native_and_within_a_level_and_a_half(ds, recipe):
    (ours,), (theirs,) = our_images(ds, recipe), their_images(PIXELS, recipe)
    assert python_steps(recipe) == []
    assert distance(ours, theirs) <= 1.5 * (1 if ours.dtype == np.uint8 else LEVEL)


def training(**settings):
    return timm.create_transform(24, is_training=True, **settings)


def policy(name):
    return training(auto_augment=name, interpolation="random").transforms[2]


def erasing(**settings):
    return v1.Compose([v1.ToTensor(), RandomErasing(0.8, device="cpu", **settings)])


RANDOM = {
    "default": training(),
    "DeiT": training(auto_augment="rand-m9-mstd0.5-inc1", re_prob=0.25, re_mode="pixel"),
    "keeping the ratio": training(train_crop_mode="rkrc", color_jitter=None),
    "cropping at random": training(train_crop_mode="rkrr", scale=(0.5, 2), color_jitter=None),
    "colours": training(color_jitter_prob=0.5, grayscale_prob=0.2, gaussian_blur_prob=0.5),
    "rand": policy("rand-m7-n3-mstd4-p0.9"),
    "uniform": policy("rand-m12-mmax12-mstd101-n1-p1-inc1"),
    "weighted": policy("rand-m9-t3aw-n3-p1"),
    "v0": policy("v0-mstd0.5"),
    "original": policy("originalr"),
    "three": policy("3a"),
    "stretching": transforms.ResizeKeepRatio(
        30, 0.5, "random", 0.7, (0.5, 2), False, 0.7, (0.5, 2)
    ),
    "padding": transforms.RandomCropOrPad((20, 60), fill=200),
    "erasing": erasing(max_count=3),
    "erasing in colour": erasing(mode="rand", min_area=0.2),
    "erasing with noise": erasing(mode="pixel", min_count=2),
    "open_clip": open_clip.image_transform(
        24,
        True,
        aug_cfg={"color_jitter": (0.3,) * 4, "color_jitter_prob": 0.8, "gray_scale_prob": 0.2},
    ),
    "open_clip with timm": open_clip.image_transform(
        24, True, aug_cfg={"use_timm": True, "re_prob": 0.5}
    ),
}


@pytest.mark.parametrize("name", RANDOM)
def test_a_random_recipe_is_native_and_has_the_librarys_distribution(small, name):
    assert python_steps(RANDOM[name]) == []
    assert gap_between(small, RANDOM[name], RANDOM[name]) < LARGEST_GAP


def test_another_policy_would_be_noticed(small):
    assert gap_between(small, policy("rand-m9-p1"), policy("rand-m9-p1-inc1")) > LARGEST_GAP


def test_what_is_not_exactly_timms_runs_in_python(ds):
    class Derived(auto_augment.RandAugment):
        pass

    changed, later = policy("rand-m9-p1"), transforms.RandomResizedCropAndInterpolation(24)
    for op in changed.ops:
        op.aug_fn = lambda image, *args, **kwargs: image.point(lambda level: 7)
    later.setting_of_a_later_version = True
    for step in Derived(policy("rand-m9").ops), changed, later, policy("augmix-m3"):
        recipe = [v1.Resize(30), step, v1.CenterCrop(20)]
        assert python_steps(recipe) == [type(step).__name__]
        assert our_images(ds, recipe)[0].shape == (20, 20, 3)
    assert (our_images(ds, changed)[0] == 7).all()


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for number, path in enumerate(photo_folder(folder, 16, "jpg")):
        # The second class is blue, so that there is something to learn.
        Image.fromarray(np.asarray(Image.open(path))[..., :: 1 if number < 8 else -1]).save(path)
    return folder


@pytest.mark.parametrize("use_prefetcher", [True, False])
def test_create_loader_evaluates_as_on_torchvisions_folder(photos, use_prefetcher):
    options = {"use_prefetcher": use_prefetcher, "num_workers": 0, "device": torch.device("cpu")}
    (ours,), (theirs,) = (
        timm.create_loader(kind(photos), (3, 32, 32), 16, **options)
        for kind in (fastrec.ImageFolder, datasets.ImageFolder)
    )
    assert torch.equal(ours[1], theirs[1])
    assert distance(ours[0].numpy(), theirs[0].numpy()) <= 1.5 * LEVEL


@pytest.mark.parametrize("use_prefetcher", [True, False])
def test_create_loader_trains_with_mixup(photos, use_prefetcher):
    seed_all(0)
    mixing = {"mixup_alpha": 0.2, "cutmix_alpha": 1.0, "num_classes": 2}
    loader = timm.create_loader(
        fastrec.ImageFolder(photos),
        (3, 16, 16),
        8,
        is_training=True,
        auto_augment="rand-m3-mstd0.5-inc1-p0.2",
        re_prob=0.25,
        use_prefetcher=use_prefetcher,
        collate_fn=timm.FastCollateMixup(**mixing) if use_prefetcher else None,
        device=torch.device("cpu"),
    )
    mix, model = timm.Mixup(**mixing), torch.nn.Linear(3, 2)
    optimizer = torch.optim.SGD(model.parameters(), 0.3)
    for _ in range(8):
        for images, labels in loader:
            images, labels = (images, labels) if use_prefetcher else mix(images, labels)
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images.mean((2, 3))), labels).backward()
            optimizer.step()
    images, labels = fastrec.ImageFolder(photos, timm.create_transform(16))[:]
    assert torch.equal(model(images.mean((2, 3))).argmax(1), torch.as_tensor(labels))
