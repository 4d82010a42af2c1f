"""Albumentations' transforms in a loader, against calling them."""

import albumentations as A
import cv2
import numpy as np
import pytest
import torch
from albumentations.pytorch import ToTensorV2
from PIL import Image

import fastrec
from support.loading import dataset_of, encoded, photo, photo_folder
from support.recipes import (
    BOXES,
    LARGEST_GAP,
    SMALL,
    distance,
    gap_between,
    one_image,
    our_images,
    outcome_distance,
    python_steps,
    samples,
    scene,
)

pytestmark = pytest.mark.filterwarnings("ignore:ShiftScaleRotate")
PIXELS = photo(1, 91, 140)
TURN = {"rotate": (25, 25), "scale": (0.8, 0.8), "p": 1}


def called(step):
    """The step as a function of a Pillow image, as scripts wrap it."""
    step.set_random_seed(0)
    return lambda image: step(image=np.array(image))["image"]


def named(step):
    return type(step).__name__


@pytest.fixture(scope="module")
def ds(tmp_path_factory):
    return one_image(tmp_path_factory.mktemp("one"), PIXELS)


@pytest.fixture(scope="module")
def annotated(tmp_path_factory):
    return scene(tmp_path_factory.mktemp("scene"))


@pytest.mark.parametrize(
    "step",
    [
        *(A.Resize(40, 190, it) for it in (1, 2, 4, 5, 6)),
        A.LongestMaxSize(77),
        A.SmallestMaxSize([50, 120]),
        A.LongestMaxSize(max_size_hw=(None, 60)),
        A.SmallestMaxSize(max_size_hw=(30, 100)),
        A.CenterCrop(40, 41),
        A.CenterCrop(100, 41, pad_if_needed=True, fill=(9, 80, 200)),
        A.RandomCrop(96, 139, pad_if_needed=True, border_mode=cv2.BORDER_REFLECT),
        A.Crop(3, 10, 100, 51),
        A.PadIfNeeded(120, 20, border_mode=cv2.BORDER_REFLECT_101),
        A.PadIfNeeded(100, 150, position="top_left", fill=77),
        A.HorizontalFlip(),
        A.VerticalFlip(),
        A.Transpose(),
        A.RandomRotate90(),
        *(A.Affine(**TURN, interpolation=it, fill=(255, 0, 90)) for it in (0, 1, 2)),
        *(A.Affine(**TURN, border_mode=it) for it in (1, 2, 4)),
        A.Affine({"x": 1.4, "y": 0.6}, translate_px={"x": 9, "y": -4}, p=1),
        A.Affine(translate_percent={"x": -0.13, "y": 0.21}, shear={"x": 20, "y": -7}, p=1),
        A.ShiftScaleRotate((0.1, 0.1), (0.2, 0.2), (-30, -30), p=1),
        A.RandomBrightnessContrast((0.2, 0.2), (-0.4, -0.4)),
        A.RandomBrightnessContrast((-0.3, -0.3), (0.9, 0.9), p=1),
        A.CoarseDropout((1, 1), (91, 91), (139, 139), fill=(1, 2, 3), p=1),
        A.OneOf([A.Transpose(p=0.3), A.Sequential([A.VerticalFlip(p=1)], p=0.3)], p=1),
    ],
    ids=named,
)
def test_each_step_is_native_and_within_a_level_and_a_half(ds, step):
    assert python_steps(step) == []
    assert outcome_distance(ds, PIXELS, step, called(step), 32) <= 1.5


@pytest.mark.parametrize(
    "steps",
    [
        [A.Normalize(), ToTensorV2()],
        [A.Normalize(0.5, 2, max_pixel_value=1)],
        [A.Resize(30, 30), ToTensorV2()],
    ],
)
def test_conversions_give_the_librarys_types_and_values(tmp_path, steps):
    ds = dataset_of(tmp_path / "d.tfrecord", [{"image": encoded(PIXELS, "JPEG")}])
    recipe, pixels = A.Compose(steps), ds[0]["image"]
    theirs = np.asarray(recipe(image=pixels)["image"])
    assert python_steps(recipe) == python_steps(called(recipe)) == []
    assert distance(*our_images(ds, recipe), theirs) <= (1.5 if theirs.dtype == "uint8" else 1e-5)


@pytest.mark.parametrize(
    "step",
    [
        A.RandomResizedCrop((20, 24), scale=(0.2, 1)),
        A.RandomSizedCrop((5, 35), (20, 24), 1.5),
        A.RandomCrop(10, 50, pad_if_needed=True, p=0.7),
        A.ShiftScaleRotate(0.2, 0.4, 60, p=0.8),
        A.Affine((0.5, 1.5), translate_px=(-3, 9), shear=(-5, 30), keep_ratio=True, p=1),
        A.RandomBrightnessContrast(0.3, (-0.1, 0.6), p=0.7),
        A.CoarseDropout((1, 4), (0.1, 0.5), (0.2, 0.3), p=0.8),
        A.CoarseDropout((2, 3), (4, 40), (8, 12), fill=255, p=1),
        A.OneOf([A.Transpose(p=0.1), A.CenterCrop(9, 9, p=0.3)], p=0.6),
        A.Compose([A.RandomRotate90(), A.HorizontalFlip(p=0.2)], p=0.7),
    ],
    ids=named,
)
def test_outcomes_are_distributed_as_the_librarys(tmp_path, step):
    assert python_steps(step) == []
    assert gap_between(one_image(tmp_path, SMALL), step, called(step)) < LARGEST_GAP


class Derived(A.HorizontalFlip):
    pass


@pytest.mark.parametrize(
    "step",
    [
        Derived(p=1),
        A.ToSepia(p=1),
        A.Resize(30, 30, cv2.INTER_NEAREST),
        A.Resize(30, 30, area_for_downscale="image"),
        A.Affine(**TURN, fit_output=True),
        A.Affine(**TURN, border_mode=cv2.BORDER_WRAP),
        A.RandomBrightnessContrast((0.2, 0.2), (0, 0), brightness_by_max=False, p=1),
        A.Normalize(normalization="image"),
    ],
    ids=named,
)
def test_any_other_step_or_setting_runs_in_python_between_native_steps(ds, step):
    recipe = A.Compose([A.VerticalFlip(p=1), step, A.Transpose(p=1), ToTensorV2()])
    assert python_steps(recipe) == [named(step)]
    assert distance(*our_images(ds, recipe), recipe(image=PIXELS)["image"].numpy()) == 0


def test_another_version_runs_in_python(monkeypatch):
    monkeypatch.setattr(A, "__version__", "2.0.9")
    assert python_steps(A.Compose([A.HorizontalFlip()])) == ["Compose"]


@pytest.mark.parametrize(
    "steps",
    [
        [A.RandomRotate90(), A.Transpose(), A.RandomCrop(50, 50), A.ShiftScaleRotate(p=1)],
        [A.RandomCrop(60, 60), A.D4(), A.CenterCrop(44, 44), A.Rotate(20, p=1), A.VerticalFlip()],
        [A.OneOf([A.D4(), A.Transpose()], p=1), A.Crop(0, 0, 30, 30)],
    ],
)
def test_masks_and_boxes_stay_on_their_objects(annotated, steps):
    for sample in samples(annotated, A.Compose(steps), 20):
        image, mask = sample["image"], sample["mask"]
        assert ((image[..., :2] > 127) @ [1, 2] != mask).mean() < 0.02
        assert set(np.unique(mask)) <= {0, *sample["box_labels"]}
        for box, label in zip(sample["boxes"], sample["box_labels"], strict=True):
            points = np.argwhere(mask == label)[:, ::-1] + 0.5
            assert (points >= box[:2] - 1).all() and (points <= box[2:] + 1).all()


def test_bbox_params_are_honoured(annotated):
    def recipe(format, **limits):
        params = A.BboxParams(format, label_fields=["classes"], **limits)
        return A.Compose([A.Crop(0, 0, 52, 64)], bbox_params=params)

    (kept,) = samples(annotated, recipe("pascal_voc"))
    (filtered,) = samples(annotated, recipe("pascal_voc", min_visibility=0.5))
    assert kept["box_labels"].tolist() == [1, 2] and filtered["box_labels"].tolist() == [1]
    np.testing.assert_allclose(filtered["boxes"], BOXES[:1], atol=1e-3)
    with pytest.raises(ValueError, match=r"'coco'.*'pascal_voc'"):
        samples(annotated, recipe("coco"))


def test_python_steps_repeat_with_any_threads_and_differ_among_workers(tmp_path):
    (path, *_) = photo_folder(tmp_path, 2)
    recipe = A.Compose([A.CenterCrop(24, 24), A.GaussNoise(p=1)])
    ds = fastrec.ImageFolder(tmp_path, called(recipe)).subset([0] * 8)
    alone, together = (next(iter(fastrec.Loader(ds, 8, num_workers=it)))[0] for it in (0, 3))
    np.testing.assert_array_equal(alone, together)
    forked = [images for images, _ in torch.utils.data.DataLoader(ds, 2, num_workers=2)]
    assert len(np.unique(alone, axis=0)) == len(torch.cat(forked).unique(dim=0)) == 8
    recipe.transforms[1].p = 0
    np.testing.assert_array_equal(ds[0][0], called(recipe)(Image.open(path)))
