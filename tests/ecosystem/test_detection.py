"""Objects through torchvision's and Albumentations' own transforms."""

import albumentations as A
import numpy as np
import pytest
import torch
from torchvision import datasets, tv_tensors
from torchvision.transforms import v2

import fastrec
from fastrec import Loader
from fastrec import transforms as T
from support.coco import make_coco, masks_of, overlap, points_of

MIRRORED = [0, 2, 1]
TO_FLOATS = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("coco")
    coco = make_coco(folder, sizes=[(240, 320), (64, 64)], counts=[6, 0])
    fastrec.write_dir(folder / "images", folder / "out", boxes=folder / "coco.json", shuffle=False)
    return folder, coco


@pytest.fixture
def view(folder):
    return fastrec.Dataset(folder[0] / "out").to_detection(masks=True, keypoints=True)


def in_python(step):
    """The same transform, as a class that fastrec does not know."""
    step.__class__ = type("Own", (type(step),), {})
    return step


MOVES = {
    "mirror": lambda: v2.RandomHorizontalFlip(1),
    "resize": lambda: v2.Resize((300, 500)),
    "crop": lambda: v2.CenterCrop((150, 200)),
    "pad": lambda: v2.Pad((3, 5, 7, 9)),
    "rotate": lambda: v2.RandomRotation((25, 25), expand=True),
    "affine": lambda: v2.RandomAffine((10, 10), scale=(1.2, 1.2), shear=(8, 8)),
    "jitter": lambda: v2.ScaleJitter((320, 320), (1.5, 1.5)),
}


@pytest.mark.parametrize("way", ["native", "in Python", "after Python"])
@pytest.mark.parametrize("name", MOVES)
def test_a_target_is_what_torchvision_makes_of_its_own(folder, view, name, way):
    root, coco = folder
    theirs = datasets.CocoDetection(root / "images", root / "coco.json")
    theirs = datasets.wrap_dataset_for_transforms_v2(theirs, ["boxes", "masks"])
    image, expected = theirs[theirs.ids.index(700)]
    points = points_of(coco, 700)
    expected["points"] = tv_tensors.KeyPoints(points[..., :2], canvas_size=(240, 320))
    image, expected = MOVES[name]()(image, expected)

    steps = {
        "native": [MOVES[name]()],
        "in Python": [in_python(MOVES[name]())],
        "after Python": [in_python(v2.RandomInvert(0)), MOVES[name]()],
    }
    view.transform = v2.Compose([*steps[way], *TO_FLOATS])
    assert ("Python" in str(T.explain(view.transform))) == (way != "native")
    found, target = view[0]
    assert found.shape == (3, image.height, image.width)
    assert (type(target["masks"]), target["masks"].dtype) == (tv_tensors.Mask, torch.uint8)
    np.testing.assert_allclose(target["boxes"], expected["boxes"], atol=1)
    # torchvision moves the pixels of a drawn mask, which blurs its outline by half a pixel.
    assert overlap(target["masks"].numpy(), expected["masks"].numpy()) > 0.93
    places = expected["points"].numpy()
    is_known = (points[..., 2] > 0) & ((places >= 0) & (places < image.size)).all(-1)
    points = np.dstack([places, points[..., 2]]) * is_known[..., None]
    expected = points[:, MIRRORED] if name == "mirror" else points
    np.testing.assert_allclose(target["keypoints"], expected, atol=1.001)
    assert view[1][1]["masks"].shape == (0, *view[1][0].shape[1:])


RECIPES = {
    "lsj": [
        v2.ScaleJitter((256, 256)),
        v2.RandomCrop(256, pad_if_needed=True, fill={tv_tensors.Image: 114, "others": 0}),
    ],
    "multiscale": [v2.RandomShortestSize((160, 192), 333)],
    "ssd": [v2.RandomPhotometricDistort(), v2.RandomZoomOut(), v2.RandomIoUCrop()],
}


@pytest.mark.parametrize("name", RECIPES)
def test_the_reference_recipes_run_natively(view, name):
    ending = [
        v2.ConvertBoundingBoxFormat("XYXY"),
        v2.ClampKeyPoints(),
        v2.SanitizeBoundingBoxes(labels_getter=lambda it: (it[1]["labels"], it[1]["keypoints"])),
        v2.ToPureTensor(),
    ]
    recipe = v2.Compose(
        [v2.ToImage(), *RECIPES[name], v2.RandomHorizontalFlip(), *TO_FLOATS, *ending]
    )
    assert "Python" not in str(T.explain(recipe))
    images, targets = next(iter(Loader(view, 2, transform=recipe, output="torch")))
    for image, target in zip(images, targets, strict=True):
        count = len(target["labels"])
        assert target["masks"].shape == (count, *image.shape[1:])
        assert (target["boxes"].shape, target["keypoints"].shape) == ((count, 4), (count, 3, 3))


@pytest.mark.parametrize("is_native", [True, False])
@pytest.mark.parametrize("format", ["XYXY", "XYWH", "CXCYWH"])
def test_boxes_come_in_each_format(view, format, is_native):
    convert, flip = v2.ConvertBoundingBoxFormat(format), v2.RandomHorizontalFlip(1)
    stored = tv_tensors.BoundingBoxes(view[0][1]["boxes"], format="XYXY", canvas_size=(240, 320))
    expected = flip(convert(stored))
    steps = [*TO_FLOATS, convert, flip] if is_native else [*TO_FLOATS, in_python(flip), convert]
    view.transform = steps
    boxes = view[0][1]["boxes"]
    assert boxes.format == expected.format
    np.testing.assert_allclose(boxes, expected, atol=1e-3)
    images, targets = next(iter(Loader(view, 2, transform=T.PadToLargest(32))))
    assert (images.shape, targets[1]["pixel_mask"].sum()) == ((2, 3, 256, 320), 64 * 64)
    np.testing.assert_allclose(targets[0]["boxes"], expected, atol=1e-3)


@pytest.mark.parametrize("way", ["native", "alone", "composed"])
def test_albumentations_moves_them(folder, view, way):
    flip = A.HorizontalFlip(p=1) if way == "native" else in_python(A.HorizontalFlip(p=1))
    params = A.BboxParams("pascal_voc", ["labels"], min_area=1)
    view.transform = A.Compose([flip], params) if way == "composed" else flip
    target, points = view[0][1], points_of(folder[1], 700)[:, MIRRORED]
    points[..., 0] = np.where(points[..., 2], 320 - points[..., 0], 0)
    np.testing.assert_allclose(target["keypoints"], points, atol=1e-3)
    assert overlap(target["masks"], masks_of(folder[1], 700)[..., ::-1]) > 0.97
