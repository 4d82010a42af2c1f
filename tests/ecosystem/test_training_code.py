"""Input pipelines in the manner of widely used training code, each run unchanged."""

import random

import numpy as np
import pytest
import torch
from PIL import Image, ImageFilter, ImageOps
from torch.utils.data import DataLoader
from torchvision import datasets, tv_tensors
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2

import fastrec
from support.loading import photo_folder
from support.recipes import (
    DRAWS,
    LARGEST_GAP,
    MEAN,
    SMALL,
    STD,
    gap,
    one_image,
    our_images,
    python_steps,
    samples,
    scene,
    seed_all,
    traits,
)

BICUBIC = InterpolationMode.BICUBIC
TO_INPUT = [v1.ToTensor(), v1.Normalize(MEAN, STD)]


class Preset:
    """torchvision's references wrap their steps like this."""

    def __init__(self, library, *steps):
        self.transforms = library.Compose(list(steps))

    def __call__(self, img):
        return self.transforms(img)


def reference(library, policy):
    to_float = v1.ConvertImageDtype(torch.float) if library is v1 else v2.ToDtype(torch.float, True)
    start = [library.RandomResizedCrop(16, antialias=True), library.RandomHorizontalFlip(), policy]
    end = [
        library.PILToTensor(),
        to_float,
        library.Normalize(MEAN, STD),
        library.RandomErasing(0.1),
    ]
    return Preset(library, *start, *end)


class Blur:
    def __init__(self, p=1.0):
        self.p = p

    def __call__(self, image):
        if random.random() > self.p:
            return image
        return image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2)))


class Solarize(Blur):
    def __call__(self, image):
        return ImageOps.solarize(image) if random.random() < self.p else image


class TwoCrops:
    def __init__(self, first, second=None):
        self.first, self.second = first, second

    def __call__(self, image):
        return [self.first(image), (self.first if self.second is None else self.second)(image)]


class Dino:
    def __init__(self):
        colours = [
            v1.RandomApply([v1.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
            v1.RandomGrayscale(0.2),
        ]
        shared, self.count = v1.Compose([v1.RandomHorizontalFlip(), *colours]), 2

        def view(side, scale, *more):
            crop = v1.RandomResizedCrop(side, scale, interpolation=BICUBIC)
            return v1.Compose([crop, shared, *more, v1.Compose(TO_INPUT)])

        self.first, self.second = view(16, (0.4, 1), Blur()), view(16, (0.4, 1), Solarize(0.2))
        self.local = view(8, (0.05, 0.4), Blur(0.5))

    def __call__(self, image):
        crops = []
        crops.append(self.first(image))
        crops.append(self.second(image))
        for _ in range(self.count):
            crops.append(self.local(image))
        return crops


class MaybeToTensor(v1.ToTensor):
    def __call__(self, picture):
        return picture if isinstance(picture, torch.Tensor) else super().__call__(picture)


class SometimesBlur(v1.RandomApply):
    def __init__(self, p):
        super().__init__([v1.GaussianBlur(9)], p)


class DinoV2(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.geometry = v1.RandomResizedCrop(16)
        self.finish = v1.Compose([SometimesBlur(0.5), MaybeToTensor(), v1.Normalize(MEAN, STD)])

    def forward(self, image):
        output = {"global_crops": [self.finish(self.geometry(image)) for _ in range(2)]}
        output["global_crops_teacher"] = list(output["global_crops"])
        return output | {"offsets": ()}


class OwnCrop(v1.RandomResizedCrop):
    @staticmethod
    def get_params(image, scale, ratio):
        side = int(min(image.size) * torch.empty(1).uniform_(0.5, 1).item())
        return 0, 0, side, side


def to_rgb(image):
    return image.convert("RGB")


def halved_until(image, side):
    while min(image.size) >= 2 * side:
        image = image.resize([it // 2 for it in image.size], Image.Resampling.BOX)
    return Image.fromarray(np.array(image)[:side, :side])


def contrastive(*more):
    jitter = v1.RandomApply([v1.ColorJitter(0.4, 0.4, 0.4, 0.1)], 0.8)
    start = [v1.RandomResizedCrop(16, (0.2, 1)), jitter, v1.RandomGrayscale(0.2)]
    return v1.Compose([*start, *more, v1.RandomHorizontalFlip(), *TO_INPUT])


#: Each pipeline, and the steps of it that run in Python.
PIPELINES = {
    "reference, v1": (reference(v1, v1.TrivialAugmentWide()), []),
    "reference, v2": (reference(v2, v2.RandAugment(interpolation=BICUBIC)), []),
    "reference, AugMix": (reference(v2, v2.AugMix(mixture_width=1, chain_depth=1)), ["AugMix"]),
    "reference, tensors": (
        Preset(v2, v2.PILToTensor(), v2.Resize(20), v2.CenterCrop(16), v2.ToPureTensor()),
        [],
    ),
    "CLIP": (v1.Compose([v1.Resize(16, BICUBIC), v1.CenterCrop(16), to_rgb, *TO_INPUT]), []),
    "diffusers": (
        v1.Compose([to_rgb, v1.Resize(16), v1.RandomCrop(16), v1.Lambda(lambda x: x), *TO_INPUT]),
        [],
    ),
    "DiT": (v1.Compose([v1.Lambda(lambda it: halved_until(it, 12)), *TO_INPUT]), ["<lambda>"]),
    "MAE": (v1.Compose([OwnCrop(16), v1.RandomHorizontalFlip(), *TO_INPUT]), ["OwnCrop"]),
    "DeiT": (
        contrastive(v1.RandomChoice([v1.Grayscale(3), Solarize(), Blur()])),
        ["Solarize", "Blur"],
    ),
    "SimCLR": (TwoCrops(contrastive(v1.GaussianBlur(3))), []),
    "MoCo": (TwoCrops(contrastive(v1.RandomApply([Blur()])), contrastive()), ["Blur"]),
    "DINO": (Dino(), ["Blur", "Solarize", "Blur", "Blur"]),
    "scaled by hand": (
        v1.Compose([v1.CenterCrop(16), v1.ToTensor(), lambda it: 2 * it - 1, v1.RandomErasing()]),
        ["<lambda>", "RandomErasing"],
    ),
}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    photo_folder(folder, 4, "jpg")
    return folder


def outline(batch):
    if isinstance(batch, dict):
        return {key: outline(value) for key, value in batch.items()}
    return (batch.shape, batch.dtype) if torch.is_tensor(batch) else list(map(outline, batch))


@pytest.mark.parametrize("recipe", [*(it for it, _ in PIPELINES.values()), DinoV2()])
def test_both_loaders_give_the_batches_shapes_and_types_of_torchvisions_folder(photos, recipe):
    (expected,) = DataLoader(datasets.ImageFolder(photos, recipe), 4)
    ds = fastrec.ImageFolder(photos, recipe)
    for (batch,) in DataLoader(ds, 4), fastrec.Loader(ds, 4):
        assert outline(batch) == outline(expected)


@pytest.mark.parametrize("name", PIPELINES)
def test_only_the_scripts_own_steps_run_in_python(name):
    recipe, in_python = PIPELINES[name]
    assert python_steps(recipe) == in_python


@pytest.mark.parametrize("name", ["MAE", "DeiT", "MoCo", "DINO"])
def test_the_first_view_has_the_scripts_distribution(tmp_path, name):
    recipe, _ = PIPELINES[name]
    seed_all(0)
    theirs = [recipe(Image.fromarray(SMALL)) for _ in range(DRAWS)]
    ds = one_image(tmp_path, SMALL)
    ds.transform = recipe
    ours = [sample["image"] for sample in ds.__getitems__([0] * DRAWS)]
    first = ([it[0] if isinstance(it, list) else it for it in images] for images in (ours, theirs))
    assert gap(*([traits(it.numpy()) for it in images] for images in first)) < LARGEST_GAP


def test_a_wrapper_that_draws_from_torch_keeps_drawing(tmp_path):
    flip = v2.RandomVerticalFlip(1)
    images = our_images(
        one_image(tmp_path, SMALL), lambda it: flip(it) if torch.rand(1) < 0.5 else it, 40
    )
    assert len(np.unique(images, axis=0)) == 2


class PadIfSmaller(v2.Transform):
    def make_params(self, inputs):
        height, width = v2.query_size(inputs)
        return {"padding": [0, 0, max(70 - width, 0), max(70 - height, 0)]}

    def transform(self, value, params):
        fill = 255 if isinstance(value, tv_tensors.Mask) else 0
        return v2.functional.pad(value, params["padding"], fill)


class PairPreset(Preset):
    def __call__(self, img, target):
        return self.transforms(img, target)


@pytest.mark.parametrize("before", [v2.Identity(), v2.ToImage()])
def test_a_v2_transform_of_the_scripts_own_moves_masks_and_boxes(tmp_path, before):
    ds, crop = scene(tmp_path), v2.Pad((0, 0, -34, 0))
    after = [
        v2.RandomHorizontalFlip(1),
        v2.ToImage(),
        v2.ToDtype({tv_tensors.Mask: torch.int64, "others": None}),
    ]
    own = PairPreset(v2, before, crop, PadIfSmaller(), *after)
    native = PairPreset(
        v2, before, crop, v2.Pad((0, 0, 24, 6), {tv_tensors.Mask: 255, "others": 0}), *after
    )
    assert (python_steps(own), python_steps(native)) == (["PadIfSmaller"], [])
    (ours,), (expected,) = samples(ds, own), samples(ds, native)
    assert ours.keys() == expected.keys() and ours["box_labels"].tolist() == [1]
    for name, value in expected.items():
        np.testing.assert_allclose(ours[name], value, atol=1e-4, strict=True)
    (cut,) = samples(ds, [PadIfSmaller(), v2.Pad((-44, 0, 0, 0))])
    assert cut["box_labels"].tolist() == [2]
    with pytest.raises(ValueError, match=r"RandomPerspective.*boxes and masks"):
        fastrec.Loader(ds, transform=v1.RandomPerspective())
