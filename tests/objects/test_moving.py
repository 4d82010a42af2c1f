"""Masks and key points go where their image goes, and are dropped with their box."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import fastrec
from fastrec import Loader
from fastrec import transforms as T
from fastrec.features import Boxes, Ragged, Raw
from support.coco import annotations_of, drawn, masks_of, overlap, points_of

HEIGHT, WIDTH = 90, 120
MIRRORED = [0, 2, 1]


def turning(degrees, scale=1.0):
    """Anticlockwise, about the middle."""
    sin, cos = np.sin(np.radians(degrees)) * scale, np.cos(np.radians(degrees)) * scale
    return lambda points: (points - [60, 45]) @ [[cos, -sin], [sin, cos]] + [60, 45]


#: Each transform of the first image, with what it does to points.
MOVES = {
    "none": ([], lambda it: it),
    "mirror": (T.RandomHorizontalFlip(1), lambda it: it * [-1, 1] + [WIDTH, 0]),
    "flip": (T.RandomVerticalFlip(1), lambda it: it * [1, -1] + [0, HEIGHT]),
    "resize": (T.Resize((200, 150)), lambda it: it * [150 / WIDTH, 200 / HEIGHT]),
    "crop": (T.CenterCrop((60, 80)), lambda it: it - [20, 15]),
    "pad": (T.Pad((3, 5, 7, 9)), lambda it: it + [3, 5]),  # noqa: RUF005
    "rotate": (T.RandomRotation((25, 25)), turning(25)),
    "affine": (T.RandomAffine((40, 40), scale=(1.5, 1.5)), turning(-40, 1.5)),
    "jitter": (T.ScaleJitter((120, 120), (2, 2)), lambda it: it * 2),
    "shortest": (T.RandomShortestSize(180), lambda it: it * 2),
    "resized crop": (T.RandomResizedCrop((180, 240), (1, 1), (4 / 3, 4 / 3)), lambda it: it * 2),
}


def assert_moved(sample, coco, move, image_id=700):
    """`move` takes points of the annotated image to the sample's."""
    sides = sample["image"].shape[:2]
    origin, right, down = move(np.array([[0.0, 0], [1, 0], [0, 1]]))
    to_source = np.linalg.inv(
        np.c_[np.r_[right - origin, 0], np.r_[down - origin, 0], [*origin, 1]]
    )
    own, source = annotations_of(coco, image_id), masks_of(coco, image_id)
    for it, mask, found in zip(own, source, sample["box_masks"], strict=True):
        if isinstance(it["segmentation"], list):
            parts = [
                move(np.reshape(part, (-1, 2))).ravel().tolist() for part in it["segmentation"]
            ]
            expected = drawn(parts, *sides)
        else:
            affine = Image.Transform.AFFINE, to_source[:2].ravel().tolist()
            expected = np.asarray(Image.fromarray(mask).transform(sides[::-1], *affine))
        assert overlap(found, expected) >= 0.97
    points = points_of(coco, image_id)
    places = move(points[..., :2])
    is_known = (points[..., 2] > 0) & ((places >= 0) & (places <= sides[::-1])).all(-1)
    points = np.dstack([places, points[..., 2]]) * is_known[..., None]
    expected = points[:, MIRRORED] if np.linalg.det(to_source) < 0 else points
    np.testing.assert_allclose(sample["box_keypoints"], expected, atol=0.01)


@pytest.mark.parametrize("name", MOVES)
def test_each_transform_moves_them(write, coco, name):
    transform, move = MOVES[name]
    assert_moved(next(iter(Loader(write(), None, transform=transform))), coco, move)


FITS = {
    "stretch": lambda it: it * [160 / WIDTH, 160 / HEIGHT],
    "crop": lambda it: (it - [15, 0]) * 160 / HEIGHT,
    "pad": lambda it: it * 160 / WIDTH + [0, 20],
    "shorter": lambda it: it * [213 / WIDTH, 160 / HEIGHT],
    "longer": lambda it: it * 160 / WIDTH,
}


@pytest.mark.parametrize("layout", ["default", "detection"])
@pytest.mark.parametrize("fit", FITS)
def test_each_fit_moves_them_and_source_boxes_goes_back(write, coco, fit, layout):
    ds = write(size=160, fit=fit, layout=layout)
    assert_moved(ds[0], coco, FITS[fit])
    corners = np.array([[20, 10], [100.5, 80]])
    back = ds.subset([1, 0]).source_boxes(1, FITS[fit](corners).reshape(1, 4))
    np.testing.assert_allclose(back, corners.reshape(1, 4), atol=1e-3)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_they_turn_with_a_photograph(write, coco, tmp_path, orientation):
    exif, path = Image.Exif(), tmp_path / "images" / "0.png"
    exif[0x0112] = orientation
    Image.open(path).save(path, exif=exif)
    numbers = Image.fromarray(np.arange(HEIGHT * WIDTH, dtype=np.int32).reshape(HEIGHT, WIDTH))
    numbers.info["exif"] = exif.tobytes()
    turned = np.asarray(ImageOps.exif_transpose(numbers))
    origin, right, down = (np.argwhere(turned == it)[0, ::-1] + 0.5 for it in (0, 1, WIDTH))
    listed = fastrec.open_dir(path.parent, boxes=tmp_path / "coco.json", drawn_on="stored")
    for ds in (listed, write(drawn_on="stored")):
        assert_moved(ds[0], coco, lambda it: (it - 0.5) @ [right - origin, down - origin] + origin)


def test_what_a_crop_has_cut_off_does_not_come_back_in_padding(write, coco):
    sample = next(iter(Loader(write(), None, transform=[T.CenterCrop((60, 80)), T.Pad((20, 15))])))
    is_shown = sample["image"].any(axis=2)
    np.testing.assert_array_equal(sample["box_masks"], masks_of(coco, 700) * is_shown)
    x, y, seen = sample["box_keypoints"].reshape(-1, 3).T
    assert is_shown[y.astype(int), x.astype(int)].tolist() == (seen > 0).tolist()


def test_a_polygon_ends_at_the_edge_of_its_image(write, coco):
    coco["annotations"][2]["segmentation"] = [[-20, -20, 140, -20, 140, 110, -20, 110]]
    sample = write(size=120, fit="pad", background=(0, 0, 0))[0]
    np.testing.assert_array_equal(sample["box_masks"][2], sample["image"].any(axis=2))


STEPS = [
    T.RandomHorizontalFlip(),
    T.RandomVerticalFlip(),
    T.RandomCrop(48, pad_if_needed=True),
    T.RandomResizedCrop(64, (0.2, 1)),
    T.RandomRotation(60, expand=True),
    T.RandomAffine(20, translate=(0.3, 0.3), shear=10),
    T.RandomZoomOut(side_range=(1, 1.5)),
    T.RandomIoUCrop(),
    T.ScaleJitter((100, 100), (0.7, 1.5)),
]


@pytest.fixture
def numbered(write, coco):
    """Each object is a rectangle whose class, area, crowd flag and visibility tell which it is."""
    coco["categories"] = [{"id": n, "name": str(n), "keypoints": ["middle"]} for n in range(12)]
    coco["annotations"] = [
        {
            "image_id": 700,
            "category_id": n,
            "iscrowd": n % 2,
            "bbox": [x, y, 24, 24],
            "area": 24 * 24 * (n + 1) / 16,
            "segmentation": [[x, y, x + 24, y, x + 24, y + 24, x, y + 24]],
            "keypoints": [x + 12, y + 12, n + 1],
        }
        for n in range(12)
        for x, y in [(n % 4 * 30 + 3, n // 4 * 30 + 3)]
    ]
    return write(extra={"objects/number": lambda path: list(range(12 * (path == "0.png")))})


@given(steps=st.lists(st.sampled_from(STEPS), min_size=1, max_size=4), seed=st.integers(0, 2**32))
def test_every_field_of_an_object_stays_with_its_box(numbered, steps, seed):
    sample = next(iter(Loader(numbered, None, transform=steps, seed=seed, num_workers=0)))
    boxes, labels = sample["boxes"], sample["box_labels"]
    assert sample["objects/number"].tolist() == labels.tolist()
    assert sample["box_crowd"].tolist() == (labels % 2).tolist()
    areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)
    np.testing.assert_allclose(sample["box_areas"], areas * (labels + 1) / 16, rtol=1e-3)
    assert sample["box_masks"].shape == (len(boxes), *sample["image"].shape[:2])
    fields = zip(boxes, labels, sample["box_masks"], sample["box_keypoints"][:, 0], strict=True)
    for box, label, mask, (x, y, seen) in fields:
        places = np.argwhere(mask)[:, ::-1] + 0.5
        assert ((places > box[:2] - 0.5) & (places < box[2:] + 0.5)).all()
        assert (x, y, seen) == (0, 0, 0) or seen == label + 1
        assert not seen or np.abs(places - [x, y]).max(axis=1).min() < 1.5


@pytest.mark.parametrize(
    ("declared", "stored"),
    [
        (Boxes("b", "xywh"), {"b": [2, 4, 6, 8, 30, 1, 5, 5]}),
        (Boxes("b", "cxcywh"), {"b": [5.0, 8, 6, 8, 32.5, 3.5, 5, 5]}),
        (Boxes("b", "yxyx", relative=True), {"b": [0.2, 0.05, 0.6, 0.2, 0.05, 0.75, 0.3, 0.875]}),
        (Boxes(list("abcd")), {"a": [2, 30], "b": [4, 1], "c": [8, 35], "d": [12, 6]}),
    ],
    ids=repr,
)
def test_anyones_boxes_can_be_declared(tmp_path, declared, stored):
    with fastrec.Writer(tmp_path / "d.tfrecord") as writer:
        writer.write({"pixels": bytes(20 * 40), "kinds": [7, 9], **stored})
    features = {"pixels": Raw("uint8", (20, 40, 1)), "found": declared}
    ds = fastrec.Dataset(
        tmp_path / "d.tfrecord", features | {"box_kinds": Ragged("int32", key="kinds")}
    )
    np.testing.assert_allclose(ds[0]["found"], [[2, 4, 8, 12], [30, 1, 35, 6]], atol=1e-4)
    left_half = [T.Pad((20, 0, 0, 0)), T.CenterCrop(20), T.RandomHorizontalFlip(1)]
    batch = next(iter(Loader(ds, transform=left_half)))
    np.testing.assert_allclose(batch["found"][0], [[12, 4, 18, 12]], atol=1e-4)
    assert batch["box_kinds"][0].tolist() == [7]
    unsure = fastrec.Dataset(tmp_path / "d.tfrecord", features | {"kinds": Ragged("int32")})
    with pytest.raises(ValueError, match=r"'kinds'.*starts with box_"):
        next(iter(Loader(unsure, transform=left_half)))


def test_masks_in_reused_memory_start_empty(write, coco):
    view, larger = write().to_detection(masks=True), T.Resize((180, 240))
    view.transform = larger
    expected = [target["masks"].copy() for _, target in view]
    view.transform = None
    order = [0, 1, 1, 0, 2, 1, 0] * 3
    for index, (_, targets) in zip(
        order, Loader(view, sampler=order, transform=larger), strict=True
    ):
        np.testing.assert_array_equal(targets[0]["masks"], expected[index])
