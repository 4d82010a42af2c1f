"""torchvision's own objects in a loader, with nothing left to chance, against calling them."""

import numpy as np
import pytest
import torch
from torchvision import models, tv_tensors
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2

import fastrec
from fastrec import transforms as T
from support.loading import photo
from support.recipes import MEAN, STD, distance, one_image, our_images, their_images

PIXELS = photo(1, 91, 140)
BILINEAR, BICUBIC = InterpolationMode.BILINEAR, InterpolationMode.BICUBIC
#: The name of a transform, and arguments that fix its outcome.
IN_BOTH_VERSIONS = [
    ("Resize", {"size": 50}),
    ("Resize", {"size": (120, 33), "interpolation": BICUBIC}),
    ("CenterCrop", {"size": (100, 61)}),
    ("RandomCrop", {"size": (97, 144), "padding": (1, 2, 3, 4), "fill": (9, 80, 200)}),
    ("RandomResizedCrop", {"size": 40, "scale": (2, 3)}),
    ("RandomHorizontalFlip", {"p": 1}),
    ("RandomVerticalFlip", {"p": 1}),
    ("Pad", {"padding": (1, 20, 3, 4), "fill": 77}),
    ("Pad", {"padding": (9, -7), "fill": 200}),
    ("Pad", {"padding": 30, "padding_mode": "reflect"}),
    ("Pad", {"padding": (8, 30), "padding_mode": "edge"}),
    ("RandomRotation", {"degrees": (25, 25)}),
    ("RandomRotation", {"degrees": (90, 90), "expand": True}),
    ("RandomRotation", {"degrees": (-33, -33), "expand": True, "interpolation": BILINEAR}),
    ("RandomRotation", {"degrees": (70, 70), "center": [30, 50], "fill": (255, 0, 90)}),
    ("RandomRotation", {"degrees": (10, 10), "interpolation": BICUBIC}),
    ("RandomAffine", {"degrees": (20, 20), "scale": (0.7, 0.7), "interpolation": BILINEAR}),
    ("RandomAffine", {"degrees": 0, "shear": (15, 15, -8, -8), "fill": 128}),
    ("RandomAffine", {"degrees": (5, 5), "scale": (1.6, 1.6), "center": [10, 20]}),
    ("ColorJitter", {"brightness": (1.4, 1.4)}),
    ("ColorJitter", {"contrast": (0.5, 0.5)}),
    ("ColorJitter", {"saturation": (1.8, 1.8)}),
    ("ColorJitter", {"hue": (-0.2, -0.2)}),
    ("Grayscale", {}),
    ("Grayscale", {"num_output_channels": 3}),
    ("RandomGrayscale", {"p": 1}),
    ("GaussianBlur", {"kernel_size": 23, "sigma": 2.0}),
    ("GaussianBlur", {"kernel_size": (1, 9), "sigma": 4.0}),
    ("RandomSolarize", {"threshold": 120, "p": 1}),
    ("RandomPosterize", {"bits": 2, "p": 1}),
    ("RandomInvert", {"p": 1}),
    ("RandomEqualize", {"p": 1}),
    ("RandomAutocontrast", {"p": 1}),
    ("RandomAdjustSharpness", {"sharpness_factor": 4, "p": 1}),
]
IN_V2 = [
    ("ScaleJitter", {"target_size": (100, 50), "scale_range": (1.5, 1.5)}),
    ("RandomShortestSize", {"min_size": 70, "max_size": 100}),
    ("RandomResize", {"min_size": 60, "max_size": 61}),
    ("RandomZoomOut", {"side_range": (1, 1), "p": 1}),
    ("RGB", {}),
    ("Identity", {}),
]
FIXED = [(v1, *case) for case in IN_BOTH_VERSIONS] + [(v2, *it) for it in IN_BOTH_VERSIONS + IN_V2]
TO_FLOAT = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
TURN = {"degrees": (30, 30), "interpolation": BILINEAR}


@pytest.fixture(scope="module")
def ds(tmp_path_factory):
    return one_image(tmp_path_factory.mktemp("pixels"), PIXELS)


@pytest.mark.parametrize(
    ("library", "name", "arguments"), FIXED, ids=lambda it: getattr(it, "__name__", str(it))
)
def test_each_transform_is_within_a_level_and_a_half(ds, library, name, arguments):
    theirs = getattr(library, name)(**arguments)
    (ours,) = our_images(ds, theirs)
    assert distance(ours, *their_images(PIXELS, theirs)) <= 1.5
    if name in T.__all__:
        np.testing.assert_array_equal(our_images(ds, getattr(T, name)(**arguments))[0], ours)


def test_grey_images_are_transformed_as_pillows_are(tmp_path):
    grey = PIXELS[..., 1].copy()
    ds = one_image(tmp_path, grey)
    declared = fastrec.Dataset(ds.files, {"image": fastrec.features.Image(color="gray")})
    for name, arguments in IN_BOTH_VERSIONS + IN_V2:
        if not isinstance(arguments.get("fill"), tuple):
            theirs = getattr(v2, name)(**arguments)
            (ours,) = our_images(declared, theirs)
            assert distance(ours, *their_images(grey, theirs)) <= 1.5, theirs


#: Recipes, and how large one level is in what they give.
CONVERTED = {
    "ToTensor": ([v1.ToTensor()], 1 / 255),
    "PILToTensor": ([v1.PILToTensor()], 1),
    "ConvertImageDtype": ([v1.PILToTensor(), v1.ConvertImageDtype(torch.float32)], 1 / 255),
    "ToImage": ([v2.ToImage(), v2.ToPureTensor()], 1),
    "unscaled": ([v2.ToImage(), v2.ToDtype(torch.float32)], 1),
    "half": ([*TO_FLOAT, v2.Normalize(MEAN, STD), v2.ToDtype(torch.float16)], 1 / 57),
    "and back": ([*TO_FLOAT, v2.ToDtype(torch.uint8, scale=True)], 1),
    "to Pillow": ([v1.ToTensor(), v1.ToPILImage(), v1.CenterCrop(9)], 1),
    "by type": ([v2.ToImage(), v2.ToDtype({tv_tensors.Image: torch.float32}, True)], 1 / 255),
    "Normalize": ([v1.ToTensor(), v1.Normalize(torch.tensor(MEAN), torch.tensor(STD))], 1 / 57),
    "in levels": ([v2.ToImage(), v2.ToDtype(torch.float32), v2.Normalize([124], [58])], 1 / 58),
    "twice": ([*TO_FLOAT, v2.Normalize(MEAN, STD), v2.Normalize([1], [2])], 1 / 114),
    "float fill": ([*TO_FLOAT, v2.Pad(20, fill=0.5)], 1 / 255),
    "float threshold": ([*TO_FLOAT, v2.RandomSolarize(0.5, p=1)], 1 / 255),
    "float colours": ([*TO_FLOAT, v2.ColorJitter(saturation=(0.3, 0.3))], 1 / 255),
    "tensor turned": ([v2.ToImage(), v2.RandomAffine(**TURN, scale=(2, 2))], 1),
    "aliased": ([v2.ToImage(), v2.Resize(30, antialias=False)], 1),
    "normalised, padded": ([*TO_FLOAT, v2.Normalize(MEAN, STD), v2.Pad(30)], 1 / 57),
    "normalised, cropped": ([*TO_FLOAT, v2.Normalize(MEAN, STD), v2.CenterCrop(200)], 1 / 57),
    "Sequential": ([v1.PILToTensor(), torch.nn.Sequential(v1.CenterCrop(9))], 1),
    "weights": ([models.ResNet50_Weights.IMAGENET1K_V2.transforms()], 1 / 57),
}


@pytest.mark.parametrize("name", CONVERTED)
def test_the_batch_has_the_shape_type_and_range_that_torchvision_gives(ds, name):
    steps, level = CONVERTED[name]
    recipe = v1.Compose(steps)
    assert distance(*our_images(ds, recipe), *their_images(PIXELS, recipe)) <= 1.5 * level


@pytest.mark.parametrize(
    ("steps", "painted"),
    [
        ([v2.RandomErasing(1, value=(9, 8, 7))], (9, 8, 7)),
        ([v1.ToTensor(), v1.RandomErasing(1, value=0.5)], (0.5,) * 3),
        ([*TO_FLOAT, v2.Normalize(MEAN, STD), v2.RandomErasing(1)], (0, 0, 0)),
        ([*TO_FLOAT, v2.RandomErasing(1), v2.Normalize(MEAN, STD)], -np.divide(MEAN, STD)),
        ([*TO_FLOAT, v2.RandomErasing(1, value=1), v2.RandomVerticalFlip(1)], (1, 1, 1)),
        ([T.Normalize(MEAN, STD), T.RandomErasing(1, value=-9)], (-9, -9, -9)),
        ([T.RandomErasing(1, value=255), T.Normalize(0.5, 0.25)], (2, 2, 2)),
    ],
)
def test_erasing_paints_in_the_units_of_its_place(ds, steps, painted):
    others = [step for step in steps if type(step).__name__ != "RandomErasing"]
    erased, whole = (our_images(ds, it)[0] for it in (steps, others))
    if len(erased) == 3:
        erased, whole = erased.transpose(1, 2, 0), whole.transpose(1, 2, 0)
    changed = erased[(erased != whole).any(axis=2)]
    assert len(changed) > 0.015 * 91 * 140
    np.testing.assert_allclose(changed, np.broadcast_to(painted, changed.shape), atol=1e-5)


def test_each_library_keeps_its_meaning_in_a_mixed_list(ds):
    (expected,) = their_images(PIXELS, v2.Compose([*TO_FLOAT, v2.Normalize(MEAN, STD)]))
    for recipe in (
        [v1.ToTensor(), T.Normalize(MEAN, STD)],
        [T.Normalize(MEAN, STD), v2.ToImage()],
        T.Compose([v2.ToImage(), T.Normalize(MEAN, STD), v2.ToDtype(torch.float32, scale=True)]),
    ):
        assert distance(*our_images(ds, recipe), expected) < 1e-6


@pytest.mark.parametrize(
    ("step", "advice"),
    [
        (v2.ToDtype(torch.float32, scale=True), "ToImage"),
        (v2.Resize(30, antialias=False), "ToImage"),
    ],
)
@pytest.mark.filterwarnings("ignore:Anti-alias")
def test_a_setting_that_torchvision_passes_over_gets_a_warning(ds, step, advice):
    with pytest.warns(UserWarning, match=advice) as caught:
        (ours,) = our_images(ds, step)
    assert len(caught) == 1
    assert distance(ours, *their_images(PIXELS, step)) <= 1.5


class Mirror(v2.RandomHorizontalFlip):
    pass


def hooked():
    flip = v2.RandomHorizontalFlip(0)
    flip.register_forward_hook(lambda module, given, image: image.rotate(180))
    return flip


@pytest.mark.parametrize(
    ("steps", "why"),
    [
        ([Mirror(1)], "Mirror: Python"),
        ([v2.RandomApply([v2.RandomPerspective(0, 1)], 1)], "no translation"),
        ([v1.ToTensor(), v1.Lambda(abs)], "abs: Python"),
        ([hooked()], "hook"),
        ([v2.Resize(9, InterpolationMode.HAMMING)], "interpolation"),
        ([v2.ToImage(), v2.Resize(9, InterpolationMode.NEAREST)], "NEAREST_EXACT"),
        ([v2.ToImage(), v2.ToDtype(torch.float64)], "float64"),
        ([*TO_FLOAT, v2.ToDtype(torch.uint8)], "back to uint8"),
        ([*TO_FLOAT, v2.Pad(3, fill=128)], "fill=128"),
        ([*TO_FLOAT, v2.Normalize(MEAN, STD), v2.RandomInvert(1)], "follows Normalize"),
        ([*TO_FLOAT, v2.RandomErasing(0, value=-5), v2.RandomVerticalFlip(1)], "8-bit levels"),
        ([v2.RandomErasing(0, value="random")], "no 8-bit levels"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_a_class_or_a_setting_that_is_not_native_runs_in_python(ds, steps, why):
    recipe = v2.Compose([v2.CenterCrop(40), *steps, v2.RandomHorizontalFlip(1)])
    assert why in str(T.explain(recipe))
    assert distance(*our_images(ds, recipe), *their_images(PIXELS, recipe)) < 1e-6


def test_a_container_may_convert_only_some_images(ds):
    recipe = v2.Compose([v2.RandomApply([v2.ToImage()]), v2.CenterCrop(5)])
    assert {image.shape for image in our_images(ds, recipe, 20)} == {(3, 5, 5), (5, 5, 3)}


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([v2.Normalize(MEAN, STD)], "tensor of floats"),
        ([v1.ToTensor(), v1.ToTensor()], "tensor already"),
        ([v2.ToImage(), v2.ToDtype(torch.float32), v2.RandomInvert()], "scale=True"),
        ([v2.ConvertBoundingBoxFormat("XYWHR")], "XYWHR"),
        ([v2.SanitizeBoundingBoxes(labels_getter=abs)], "labels_getter"),
        ([v2.MixUp(num_classes=2, labels_getter=abs)], "labels_getter"),
        ([v2.RandomIoUCrop()], "boxes"),
    ],
)
def test_a_recipe_that_python_could_not_run_rightly_either_is_an_error(ds, steps, message):
    with pytest.raises(ValueError, match=message):
        fastrec.Loader(ds, transform=v2.Compose(steps))


def test_torchvisions_objects_are_never_called(ds, monkeypatch):
    recipe = v2.Compose([v2.RandomResizedCrop(9), v2.RandAugment(), *TO_FLOAT])
    monkeypatch.setattr(torch.nn.Module, "__call__", None)
    assert our_images(ds, recipe)[0].shape == (3, 9, 9)


@pytest.mark.parametrize("turn", [-0.5, -0.097, 0.003, 0.35])
def test_a_tensors_hue_is_turned_without_pillows_steps(tmp_path, turn):
    vivid = np.random.default_rng(0).integers(0, 256, (37, 67, 3), np.uint8)
    recipe = v2.Compose([*TO_FLOAT, v2.ColorJitter(hue=(turn, turn))])
    (ours,) = our_images(one_image(tmp_path, vivid), recipe)
    np.testing.assert_allclose(ours, *their_images(vivid, recipe), atol=0.6 / 255)
