"""What describes an image moves with it, or is refused; masks are padded with no object."""

import numpy as np
import pytest

import fastrec
from fastrec import Dataset, Loader
from fastrec import transforms as T
from fastrec.features import Fixed, Image, Mask, Ragged, Raw
from support.loading import damage_record, dataset_of, encoded, photo

pytestmark = pytest.mark.filterwarnings("error")

IMAGE = {"image/encoded": encoded(photo(0, 12, 20))}
PLANE = np.eye(12, 20, dtype=np.uint8)
MASK_KEY = "image/segmentation/class/encoded"
FLIP = T.RandomHorizontalFlip(1)


def first(ds, transform, **options):
    return next(iter(Loader(ds, None, transform=transform, **options)))


@pytest.mark.parametrize(
    ("key", "value", "declared"),
    [
        ("image/object/keypoint/y", [0.5], None),
        ("image/object/mask", [encoded(PLANE)] * 2, None),
        ("segmentation_mask", encoded(PLANE[:5]), None),
        ("sharp", encoded(photo(1, 12, 20)), None),
        ("boxes", [1.0, 2.0, 8.0, 9.0], None),
        ("mask", PLANE.tobytes(), None),
        ("landmarks/nose_x", [7], None),
        ("x_min", [3], None),
        *((key, [3, 9], None) for key in ("keypoints2d", "joints_2d", "bbox_coords", "kpts")),
        ("boundingBox", [1, 2, 8, 9], None),
        ("image/object/bbox/ymax", [0.5], Ragged("float32")),
        ("gt_bboxes", np.float32([1, 2, 8, 9]).tobytes(), Raw("float32")),
        ("truth", PLANE.tobytes(), Raw("uint8", (12, 20))),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_what_would_stay_behind_is_refused_by_name(tmp_path, key, value, declared):
    features = declared and {"image": Image("image/encoded"), key: declared}
    ds = dataset_of(tmp_path / "d.tfrecord", [IMAGE | {key: value}], features)
    for view in (ds, ds.to_tuple(key, "image")):
        for recipe in (FLIP, T.CenterCrop(8), T.Views(T.Grayscale(), T.Pad(1))):
            with pytest.raises(ValueError, match=f"feature '{key}'.*would not move"):
                first(view, recipe, on_error="skip")
    assert key in first(ds, [T.ColorJitter(0.5), T.Normalize(0, 1)])
    np.testing.assert_array_equal(first(ds.to_tuple("image"), FLIP)[0], photo(0, 12, 20)[:, ::-1])


def test_what_holds_no_place_is_passed_on(tmp_path):
    others = {
        "num_boxes": 3,
        "landmark": "Eiffel Tower",
        "landmark_id": 7,
        "depth": 3,
        "attention_mask": [1] * 77,
        "x": [0.5, 4.0],
        "box_width": 2.5,
        "image/object/keypoint/visibility": [1, 2],
        "image/object/keypoint/x": [],
        "logo": encoded(photo(0, 4, 4)),
    }
    assert others.keys() < first(dataset_of(tmp_path / "d.tfrecord", [IMAGE | others]), FLIP).keys()


def test_fractions_of_the_sides_stay_true_under_a_resize_and_pixels_do_not(tmp_path):
    record = IMAGE | {"bbox": [0.0, 0.25, 0.5, 1.0], "keypoints": [3.0, 9.0]}
    ds = dataset_of(tmp_path / "d.tfrecord", [record])
    assert first(ds.to_tuple("image", "bbox"), T.Resize((7, 9)))[1].tolist() == record["bbox"]
    with pytest.raises(ValueError, match="keypoints"):
        first(ds, T.Resize((7, 9)))


def test_write_dir_leaves_no_coordinates_behind(tmp_path):
    record = IMAGE | {"bbox": [0.0, 0.25, 0.5, 1.0], "keypoints": [3.0, 9.0]}
    ds = dataset_of(tmp_path / "d.tfrecord", [record])
    with pytest.raises(fastrec.ImageError, match=r"keypoints.*would not move"):
        fastrec.write_dir(ds, tmp_path / "resized", size=8)
    fastrec.write_dir(ds, tmp_path / "as it is")
    assert Dataset(tmp_path / "as it is")[0]["keypoints"].tolist() == record["keypoints"]
    images, extra = [photo(0, 12, 20)], {"bbox": [record["bbox"]]}
    with pytest.raises(fastrec.ImageError, match=r"bbox.*would not move"):
        fastrec.write_dir(images, tmp_path / "cropped", size=8, fit="crop", extra=extra)
    fastrec.write_dir(images, tmp_path / "stretched", size=8, extra=extra)
    assert Dataset(tmp_path / "stretched")[0]["bbox"].tolist() == record["bbox"]


def masked(path, largest_ids, features=None):
    records = [IMAGE | {MASK_KEY: encoded(PLANE * np.uint8(id))} for id in largest_ids]
    return dataset_of(path, records, features)


@pytest.mark.parametrize(
    "features", [None, {"image": Image("image/encoded"), "mask": Mask(MASK_KEY)}]
)
def test_masks_are_padded_with_0_only_where_all_of_the_files_hold_0_and_255(tmp_path, features):
    binary = masked(tmp_path / "a.tfrecord", [255, 0] * 300, features)
    classes = masked(tmp_path / "b.tfrecord", [255] * 599 + [1], features)
    cases = [
        (binary, 0),
        (binary.to_tuple("image", "mask").map(lambda it: {"mask": it[1]}), 0),
        (fastrec.concat([binary, Dataset(binary.files, features)]), 0),
        (classes, 255),
        (classes.subset([0]), 255),
        (fastrec.concat([binary, classes.subset([0])]), 255),
    ]
    turn = T.RandomApply([T.RandomRotation((45, 45))], 1)
    for ds, padding in cases:
        for recipe in (T.Pad(2), T.CenterCrop(30), turn):
            assert first(ds, recipe)["mask"][0, 0] == padding
        assert first(ds, T.Pad(2, {"mask": 9}))["mask"][0, 0] == 9


def test_damage_does_not_hide_what_the_masks_hold(tmp_path):
    for last, padding in ((255, 0), (1, 255)):
        ds = masked(tmp_path / f"{last}.tfrecord", [255, 255, last])
        damage_record(ds.files[0], 1)
        assert first(ds, T.Pad(1))["mask"][0, 0] == padding


def test_a_padding_that_cannot_be_told_is_refused(tmp_path):
    late = dataset_of(tmp_path / "a.tfrecord", [IMAGE, IMAGE | {MASK_KEY: encoded(PLANE)}])
    record = IMAGE | {"a": encoded(PLANE), "b": encoded(PLANE * 255), "n": 0}
    declared = {"image": Image("image/encoded"), "a": Mask(), "b": Mask(), "n": Fixed("int64")}
    two = dataset_of(tmp_path / "b.tfrecord", [record], declared)
    for ds in (late, two):
        with pytest.raises(ValueError, match="a fill such as"):
            list(Loader(ds, None, transform=T.Pad(1)))
        for recipe in (T.Pad(1, {"mask": 0}), T.Pad(1, padding_mode="edge"), T.RandomCrop(4)):
            assert len(list(Loader(ds, None, transform=recipe))) == len(ds)
    assert first(two.to_tuple("image", "b"), T.Pad(1))[1][0, 0] == 0
