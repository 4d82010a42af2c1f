"""Random transforms have torchvision's distributions, and keep annotations on their objects."""

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.models import ResNet18_Weights
from torchvision.transforms import v2

import fastrec
from support.loading import dataset_of, encoded
from support.recipes import (
    BOXES,
    DRAWS,
    LARGEST_GAP,
    described,
    gap,
    gap_between,
    one_image,
    our_images,
    samples,
    scene,
    their_images,
)
from support.recipes import SMALL as PIXELS


@pytest.fixture(scope="module")
def ds(tmp_path_factory):
    return one_image(tmp_path_factory.mktemp("draws"), PIXELS)


@pytest.fixture(scope="module")
def annotated(tmp_path_factory):
    return scene(tmp_path_factory.mktemp("scene"))


@pytest.mark.parametrize(
    "recipe",
    [
        v2.RandomVerticalFlip(0.3),
        v2.RandomRotation((-20, 70), expand=True),
        v2.RandomAffine(10, translate=(0.4, 0.1)),
        v1.RandomAffine(0, scale=(0.4, 1.2), shear=(-5, 30, 0, 20)),
        v2.ScaleJitter((40, 30), (0.3, 2)),
        v2.RandomShortestSize([10, 20, 50], 60),
        v2.RandomResize(10, 14),
        v2.RandomZoomOut(side_range=(1, 3), p=0.7),
        v2.ColorJitter(0.6, 0.6, 0.6, 0.2),
        v2.RandomPhotometricDistort(),
        v2.RandomChannelPermutation(),
        v1.RandomGrayscale(0.4),
        v2.GaussianBlur(9, (0.2, 1.5)),
        v2.RandomErasing(0.8),
        v2.RandAugment(2, 15),
        v1.RandAugment(1, 25),
        v2.TrivialAugmentWide(),
        v2.AutoAugment(),
        v1.AutoAugment(v1.AutoAugmentPolicy.CIFAR10),
        v2.AutoAugment(v1.AutoAugmentPolicy.SVHN),
        v2.RandomApply([v2.RandomInvert(1), v2.RandomHorizontalFlip()], 0.7),
        v2.RandomChoice([v2.RandomInvert(1), v2.CenterCrop(9), v2.Identity()], [6, 1, 3]),
        v2.RandomOrder([v2.RandomInvert(1), v2.Pad(9)]),
    ],
    ids=described,
)
def test_outcomes_are_distributed_as_torchvisions(ds, recipe):
    assert gap_between(ds, recipe, recipe) < LARGEST_GAP


def test_another_distribution_would_be_noticed(ds):
    assert gap_between(ds, v2.ColorJitter(0.3), v2.ColorJitter(0.6)) > LARGEST_GAP


@pytest.mark.parametrize(
    "recipe", [v2.TrivialAugmentWide(3, fill=90), v1.RandAugment(1, 20)], ids=described
)
def test_a_policy_has_torchvisions_outcomes_and_no_others(ds, recipe):
    ours, theirs = (
        np.unique(np.reshape(images, (len(images), -1)), axis=0).astype(np.float32)
        for images in (our_images(ds, recipe, 900), their_images(PIXELS, recipe, 900))
    )
    distances = np.abs(ours[:, None] - theirs).mean(axis=2)
    assert len(theirs) > 20
    assert max(distances.min(axis=0).max(), distances.min(axis=1).max()) <= 1.5


def test_erasing_with_noise_is_standard_normal(ds):
    erase = v1.RandomErasing(1, (0.5, 0.6), (1, 1), "random")
    recipe = [v1.ToTensor(), v1.Normalize(-100, 1), erase]
    values = np.array(our_images(ds, recipe, 20))
    noise = values[values < 50]
    assert len(noise) > 20_000
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.03)


def test_iou_crops_are_distributed_as_torchvisions(annotated):
    recipe = v2.Compose([v2.RandomIoUCrop(trials=5), v2.SanitizeBoundingBoxes()])
    picture = Image.fromarray(annotated[0]["image"])
    boxes = tv_tensors.BoundingBoxes(BOXES.astype("f4"), format="XYXY", canvas_size=(64, 80))
    torch.manual_seed(0)
    theirs = []
    for _ in range(DRAWS):
        image, target = recipe(picture, {"boxes": boxes, "labels": torch.tensor([1, 2])})
        theirs.append([*image.size[::-1], target["labels"].sum(), *target["boxes"][0]])
    ours = [
        [*it["image"].shape[:2], it["box_labels"].sum(), *it["boxes"][0]]
        for it in samples(annotated, recipe, DRAWS)
    ]
    assert gap(ours, theirs, 0.01) < LARGEST_GAP


@pytest.mark.parametrize("mixer", [v2.MixUp(alpha=0.4, num_classes=2), v2.CutMix(num_classes=2)])
def test_mixing_has_torchvisions_weights_in_pixels_and_labels(tmp_path, mixer):
    flat = [np.full((12, 16, 3), level, np.uint8) for level in (0, 255)]
    records = [{"image": encoded(it), "label": label} for label, it in enumerate(flat)]
    ds = dataset_of(tmp_path / "d.tfrecord", records).to_tuple("image", "label")
    loader = fastrec.Loader(ds, 2, sampler=[0, 1] * DRAWS, transform=[v1.ToTensor(), mixer])
    images, labels = map(np.array, zip(*loader, strict=True))
    assert (labels.shape, labels.dtype) == ((DRAWS, 2, 2), np.float32)
    np.testing.assert_allclose(images.mean(axis=(2, 3, 4)), labels[..., 1], atol=1e-5)
    np.testing.assert_allclose(labels.sum(axis=2), 1, atol=1e-6)
    torch.manual_seed(0)
    theirs = [mixer(torch.zeros(2, 3, 12, 16), torch.arange(2))[1][0] for _ in range(DRAWS)]
    assert gap(labels[:, 0], np.array(theirs), 1e-6) < LARGEST_GAP


@pytest.mark.parametrize(
    "step",
    [
        v2.RandomVerticalFlip(),
        v2.Pad((3, 9, -12, 5)),
        v2.RandomRotation(180, expand=True),
        v2.RandomAffine(30, (0.05, 0.05), (0.4, 0.6), 10),
        v2.ScaleJitter((80, 80), (0.6, 2)),
        v2.RandomShortestSize([50, 90]),
        v2.RandomResize(50, 99),
        v2.RandomZoomOut(),
        v2.Compose([v2.RandomZoomOut(), v2.Resize(70), v2.RandomRotation(40, expand=True)]),
    ],
    ids=described,
)
def test_masks_and_boxes_stay_on_their_objects(annotated, step):
    for sample in samples(annotated, step, 30):
        image, mask = sample["image"], sample["mask"]
        assert sample["box_labels"].tolist() == [1, 2]
        assert set(np.unique(mask)) <= {0, 1, 2, 255}
        for label, box in enumerate(sample["boxes"], 1):
            inside, painted = mask == label, image[..., label - 1] > 127
            assert (inside & painted).sum() > 0.85 * (inside | painted).sum()
            rows, columns = np.nonzero(inside)
            extent = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
            np.testing.assert_allclose(box, extent, atol=2.5)


@pytest.mark.parametrize("before", [v2.Identity(), v2.ToImage(), v2.PILToTensor()], ids=described)
@pytest.mark.parametrize(
    "fill",
    [
        0,
        7,
        {"others": 7},
        {tv_tensors.Mask: 3, "others": 7},
        {tv_tensors.Image: 7, "others": 0},
        {tv_tensors.Image: 7, torch.Tensor: 8, Image.Image: 9, tv_tensors.Mask: None},
    ],
    ids=range(6),
)
def test_images_and_masks_are_padded_as_torchvision_pads_them(annotated, before, fill):
    stored = annotated[0]
    for step in (v2.Pad(4, fill), v2.RandomRotation((45, 45), fill=fill), v2.CenterCrop(99)):
        image, mask = step(
            before(Image.fromarray(stored["image"])), tv_tensors.Mask(stored["mask"])
        )
        (sample,) = samples(annotated, [before, step])
        assert sample["image"][0, 0, 0] == np.asarray(image)[0, 0, 0]
        assert sample["mask"][0, 0] == mask[0, 0]


def test_a_policy_with_other_operations_runs_in_python(ds, monkeypatch):
    own = v2.TrivialAugmentWide()
    own._AUGMENTATION_SPACE = {"Identity": own._AUGMENTATION_SPACE["Identity"]}
    assert (np.array(our_images(ds, own, 20)) == PIXELS).all()
    monkeypatch.delitem(v2.TrivialAugmentWide._AUGMENTATION_SPACE, "Equalize")
    (line,) = fastrec.transforms.explain(v2.TrivialAugmentWide())
    assert "Python, since its operations have been changed" in line


@pytest.mark.parametrize("scale", [False, True])
def test_a_models_preset_takes_a_tensor(annotated, scale):
    floats = [v2.ToDtype(torch.float32, scale=True)] * scale
    recipe = v2.Compose([v2.ToImage(), *floats, ResNet18_Weights.DEFAULT.transforms()])
    (sample,) = samples(annotated, recipe)
    expected = recipe(Image.fromarray(annotated[0]["image"]))
    np.testing.assert_allclose(sample["image"], expected, atol=0.05)


def test_sanitizing_drops_small_boxes_with_their_labels(annotated):
    (sample,) = samples(annotated, [v2.Pad((-33, 0, 0, 0)), v2.SanitizeBoundingBoxes(8)])
    assert sample["box_labels"].tolist() == [2]
    np.testing.assert_allclose(sample["boxes"], [[15, 30, 43, 60]], atol=1e-3)


def test_a_v2_transform_in_map_moves_masks_and_boxes_too(annotated):
    flip, options = v2.RandomHorizontalFlip(1), {"batch_size": None, "output": "torch"}
    (mapped,) = fastrec.Loader(annotated.map(flip), transform=v2.ToImage(), **options)
    (native,) = fastrec.Loader(annotated, transform=[v2.ToImage(), flip], **options)
    for name in ("image", "mask", "boxes"):
        np.testing.assert_allclose(mapped[name], native[name], atol=1e-4)
