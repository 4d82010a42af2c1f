"""All that an annotation file says of its objects comes back, as pycocotools reads it."""

import hashlib
import json
import pickle
import platform
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fastrec
from fastrec import transforms as T
from support.coco import (
    CATEGORIES,
    POINT_NAMES,
    annotations_of,
    drawn,
    masks_of,
    overlap,
    points_of,
    polygon,
)

LAYOUTS = ["default", "imagenet", "detection", "deeplab", "tfds"]
IS_X86 = platform.machine().lower() in ("x86_64", "amd64")


def assert_holds(ds, coco):
    assert sorted(ds.column("image_id")) == sorted(it["id"] for it in coco["images"])
    for sample in ds:
        own = annotations_of(coco, sample["image_id"])
        assert sample["box_masks"].dtype == np.uint8
        np.testing.assert_array_equal(sample["box_masks"], masks_of(coco, sample["image_id"]))
        np.testing.assert_allclose(sample["box_areas"], [it["area"] for it in own], rtol=1e-5)
        ids = [ds.box_category_ids[label] for label in sample["box_labels"]]
        assert ids == [it["category_id"] for it in own]
        if "keypoints" in coco["categories"][0]:
            points = points_of(coco, sample["image_id"])
            assert sample["box_keypoints"].shape == points.shape
            np.testing.assert_allclose(sample["box_keypoints"], points, atol=1e-3)
    assert ds.keypoint_names == coco["categories"][0].get("keypoints", [])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_keeps_all_and_hands_it_on(write, coco, tmp_path, layout):
    ds = write(layout=layout)
    assert_holds(ds, coco)
    fastrec.write_dir(ds, tmp_path / "again")
    assert_holds(fastrec.Dataset(tmp_path / "again"), coco)


def test_files_where_they_lie_views_and_copies_have_it_too(write, coco, tmp_path):
    listed = fastrec.open_dir(tmp_path / "images", boxes=tmp_path / "coco.json")
    ds = write()
    ds.save(tmp_path / "saved")
    fastrec.write_dir(ds.map(dict), tmp_path / "mapped")
    joined = fastrec.concat([ds.subset([0]), write().subset([1, 2])])
    copies = [fastrec.Dataset(tmp_path / name) for name in ("saved", "mapped")]
    for each in (listed, pickle.loads(pickle.dumps(listed)), joined, *copies):
        assert_holds(each, coco)


@pytest.mark.parametrize("file", ["coco_keypoints/person_keypoints", "coco_panoptic/instances_rle"])
def test_real_annotations(data, tmp_path, file):
    path = data / f"{file}.json"
    fastrec.write_dir(path.parent / "images", tmp_path / "out", boxes=path)
    assert_holds(fastrec.Dataset(tmp_path / "out"), json.loads(path.read_text()))


def random_polygons(seed, digits):
    rng = np.random.default_rng(seed)
    return [[rng.uniform(-15, 55, 2 * rng.integers(3, 9)).round(it).tolist()] for it in digits]


def filled(folder, shapes):
    Image.new("L", (41, 29)).save(folder / "a.png")
    objects = [
        {"image_id": 1, "category_id": 1, "bbox": [2, 2, 9, 9], "segmentation": it} for it in shapes
    ]
    content = {"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1}]}
    (folder / "a.json").write_text(json.dumps(content | {"annotations": objects}))
    return fastrec.open_dir(folder, boxes=folder / "a.json")[0]["box_masks"]


@pytest.mark.skipif(not IS_X86, reason="here pycocotools fuses multiply-adds, and rounds otherwise")
@given(seed=st.integers(0, 2**32), digits=st.sampled_from([0, 1, 2, 4]))
def test_any_polygon_has_the_pixels_of_pycocotools(tmp_path, seed, digits):
    shapes = random_polygons(seed, [digits] * 20)
    np.testing.assert_array_equal(filled(tmp_path, shapes), [drawn(it, 29, 41) for it in shapes])


def test_every_platform_draws_polygons_as_pycocotools_does_on_x86(tmp_path):
    """The digest is of pycocotools' masks there. On Arm it draws five of these a pixel apart."""
    shapes = random_polygons(0, [0, 1, 2, 4] * 500)
    masks = filled(tmp_path, shapes)
    assert hashlib.sha256(masks.tobytes()).hexdigest()[:16] == "811bc7c0107a7695"
    differences = (masks != [drawn(it, 29, 41) for it in shapes]).sum(axis=(1, 2))
    assert differences.max() <= (0 if IS_X86 else 1)


@pytest.mark.parametrize("layout", ["default", "detection"])
def test_ids_that_are_text_stay_text(write, coco, layout):
    names = {700: "007", 687: "a b", 674: "12"}
    for image in coco["images"]:
        image["id"] = names[image["id"]]
    for it in coco["annotations"]:
        it["image_id"] = names[it["image_id"]]
    assert write(layout=layout).column("image_id") == list(names.values())


def test_an_extra_feature_keeps_the_name_image_id(write):
    ds = write(extra={"image_id": {"0.png": "x", "1.png": "y", "2.png": "z"}})
    assert ds[1]["image_id"] == ds.to_tuple("image_id")[1][0] == [b"y"]
    assert ds.to_detection()[1][1]["image_id"] == 687


def test_categories_with_other_key_points_are_joined_by_name(write, coco):
    first = coco["annotations"][0]
    coco["categories"].append({"id": 99, "name": "fish", "keypoints": ["tail", "nose"]})
    first |= {"category_id": 99, "keypoints": [5, 6, 2, 7, 8, 1]}
    ds = write()
    assert ds.keypoint_names == [*POINT_NAMES, "tail"]
    assert ds[0]["box_keypoints"][0].tolist() == [[7, 8, 1], [0, 0, 0], [0, 0, 0], [5, 6, 2]]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"segmentation": [[1, 2, 3, 4, 5, 6, 7]]}, "odd number of coordinates"),
        ({"segmentation": [[1, 2, 3, None, 5, 6]]}, "neither polygons nor run lengths"),
        ({"segmentation": {"size": [90, 120], "counts": [5, 5]}}, "add up to 10"),
        ({"segmentation": {"size": [90, 120], "counts": "55"}}, "add up to 10"),
        ({"segmentation": {"size": [90, 120], "counts": "5 \x7f"}}, "damaged"),
        ({"segmentation": {"size": [90, 120], "counts": [-1, 10801]}}, "not whole numbers"),
        ({"segmentation": {"size": [120, 90], "counts": [10800]}}, "but its image is"),
        ({"segmentation": {"counts": [10800]}}, "without a size"),
        ({"keypoints": [1, 2, 2, 3]}, "each key point has three"),
        ({"keypoints": [1, 2, 2]}, "1 key points, but its category has 3"),
    ],
)
def test_a_bad_annotation_is_named_with_its_file(write, coco, change, cause):
    coco["annotations"][2] |= change
    with pytest.raises(fastrec.ImageError, match=rf"coco\.json.*annotation with id 3 .*{cause}"):
        write()
    with pytest.warns(UserWarning, match="skipped 1"):
        assert len(write(on_error="skip")) == 2


def test_a_panoptic_file_is_refused(write, coco):
    coco["annotations"] = [{"image_id": 700, "file_name": "0.png", "segments_info": []}]
    with pytest.raises(fastrec.Error, match=r"coco\.json: annotation number 1 .*panoptic"):
        write(on_error="skip")


def test_an_append_matches_the_dataset(write, coco, tmp_path):
    last = tmp_path / "images" / "1.png"
    last.rename(tmp_path / "1.png")
    with pytest.warns(UserWarning, match="skipped"):
        write("grown", on_error="skip")
    (tmp_path / "1.png").rename(last)
    assert_holds(write("grown", if_exists="append"), coco)
    coco["annotations"][2]["segmentation"][0][0] += 1
    with pytest.raises(fastrec.ImageError, match="other boxes"):
        write("grown", if_exists="append")
    coco["categories"][0]["keypoints"] = ["a", "b", "c"]
    with pytest.raises(ValueError, match="key points"):
        write("grown", if_exists="append")


def test_masks_are_not_lost_to_a_dataset_without_them(write, coco):
    shapes = [it.pop("segmentation") for it in coco["annotations"]]
    assert "box_masks" not in write("plain")[0]
    coco["annotations"][0]["segmentation"] = shapes[0]
    with pytest.raises(ValueError, match="these objects have masks"):
        write("plain", if_exists="append")
    assert write()[0]["box_masks"].any(axis=(1, 2)).tolist() == [True] + [False] * 5


@pytest.mark.parametrize("tool", ["cvat", "detectron2"])
def test_a_turned_box_is_its_own_mask(write, coco, tool):
    box = {"image_id": 700, "category_id": 3, "bbox": [30, 35, 60, 20]}
    turned = {
        "cvat": {"attributes": {"rotation": 30}, "segmentation": []},
        "detectron2": {"bbox": [60, 45, 60, 20, -30], "bbox_mode": 4},
    }
    coco["annotations"] = [box | turned[tool], box]
    upright = Image.new("L", (120, 90))
    upright.paste(1, (30, 35, 90, 55))
    masks = write()[0]["box_masks"]
    assert overlap(masks[0], np.asarray(upright.rotate(-30))) > 0.97
    np.testing.assert_array_equal(masks[1], upright)


def yolo(folder, lines, more=""):
    for name in ("images", "labels"):
        (folder / name).mkdir(exist_ok=True)
    Image.new("RGB", (200, 100)).save(folder / "images" / "a.png")
    (folder / "labels" / "a.txt").write_text(lines)
    (folder / "data.yaml").write_text(f"names: {list(CATEGORIES.values())}\n{more}")
    options = {"boxes": folder / "data.yaml", "if_exists": "overwrite"}
    fastrec.write_dir(folder / "images", folder / "out", **options)
    return fastrec.Dataset(folder / "out")


def test_yolo_segments_and_turned_boxes(tmp_path):
    rng = np.random.default_rng(0)
    shapes = [(polygon(rng, 50, 40, n) / 100.3).round(6) for n in (3, 4, 12)]
    ds = yolo(tmp_path, "".join(f"2 {' '.join(map(str, it.flat))}\n" for it in shapes))
    for mask, corners in zip(ds[0]["box_masks"], shapes, strict=True):
        assert overlap(mask, drawn([(corners * [200, 100]).ravel().tolist()], 100, 200)) > 0.999
    assert ds.box_category_ids == [0, 1, 2]
    assert ds.to_detection().box_category_ids == [-1, 0, 1, 2]


@pytest.mark.parametrize(
    ("width", "points", "flag"), [(3, ".1 .2 2 .3 .4 1 0 0 0", 1), (2, ".1 .2 .3 .4 0 0", 2)]
)
def test_yolo_poses_swap_by_flip_idx(tmp_path, width, points, flag):
    line, shape = f"0 .5 .5 .9 .9 {points}\n", f"kpt_shape: [3, {width}]\n"
    ds = yolo(tmp_path, line, shape + "flip_idx: [1, 0, 2]")
    np.testing.assert_allclose(
        ds[0]["box_keypoints"], [[[20, 20, 2], [60, 40, flag], [0] * 3]], 1e-6
    )
    ds.transform = T.RandomHorizontalFlip(1)
    np.testing.assert_allclose(
        ds[0]["box_keypoints"], [[[140, 40, flag], [180, 20, 2], [0] * 3]], 1e-6
    )
    with pytest.raises(fastrec.ImageError, match=re.escape("a.txt: line 1: it has")):
        yolo(tmp_path, line, f"kpt_shape: [4, {width}]")
    with pytest.raises(fastrec.Error, match=r"data\.yaml: `flip_idx`"):
        yolo(tmp_path, line, shape + "flip_idx: [1, 1, 2]")


def test_tensorflow_parses_them_as_the_object_detection_api_does(write, coco, tf):
    types = {"mask": tf.string, "area": tf.float32, "keypoint/text": tf.string}
    types |= {f"keypoint/{it}": tf.float32 for it in "xy"}
    types |= {f"keypoint/{it}": tf.int64 for it in ("visibility", "num")}
    spec = {f"image/object/{key}": tf.io.VarLenFeature(it) for key, it in types.items()}
    spec["image/source_id"] = tf.io.VarLenFeature(tf.string)
    records = tf.data.TFRecordDataset(write(layout="detection").files)
    for record, image in zip(records, coco["images"], strict=True):
        parsed = tf.io.parse_single_example(record, spec)
        found = {key.rpartition("/")[2]: it.values.numpy() for key, it in parsed.items()}
        assert int(found["source_id"][0]) == image["id"]
        for file, mask in zip(found["mask"], masks_of(coco, image["id"]), strict=True):
            np.testing.assert_array_equal(tf.io.decode_png(file, channels=1)[..., 0], mask)
        points = points_of(coco, image["id"])
        stored = np.c_[
            found["x"] * image["width"], found["y"] * image["height"], found["visibility"]
        ]
        np.testing.assert_allclose(stored, points.reshape(-1, 3), atol=1e-3)
        assert found["num"].tolist() == (points[..., 2] > 0).sum(1).tolist()
        assert found["text"].tolist() == [name.encode() for name in POINT_NAMES] * len(points)


def test_key_points_of_other_peoples_records_swap_by_their_names(write, coco, tmp_path):
    with fastrec.Writer(tmp_path / "foreign.tfrecord") as writer:
        for record in fastrec.Records(write(layout="detection").files):
            features = fastrec.decode_example(record)
            writer.write({key: it for key, it in features.items() if key.startswith("image/")})
    ds = fastrec.Dataset(tmp_path / "foreign.tfrecord")
    ds.transform = T.RandomHorizontalFlip(1)
    points = points_of(coco, 700)[:, [0, 2, 1]]
    points[..., 0] = np.where(points[..., 2], 120 - points[..., 0], 0)
    np.testing.assert_allclose(ds[0]["box_keypoints"], points, atol=1e-3)
    np.testing.assert_array_equal(ds[0]["box_masks"], masks_of(coco, 700)[..., ::-1])
    assert ds.keypoint_names == POINT_NAMES


@pytest.mark.parametrize("layout", ["default", "detection"])
@pytest.mark.parametrize("batch_size", [None, 1])
def test_tf_data_gives_them(write, tf, layout, batch_size):
    ds = write(layout=layout)
    pairs = zip(ds.to_tensorflow(batch_size), ds.to_tensorflow(native=True), ds, strict=True)
    for loaded, native, sample in pairs:
        masks = loaded["box_masks"][0] if batch_size else loaded["box_masks"]
        np.testing.assert_array_equal(masks, sample["box_masks"], strict=True)
        for name in ("image_id", "box_areas", "box_keypoints"):
            np.testing.assert_allclose(native[name], sample[name], atol=1e-3)
        assert len(native.get("box_shapes", native.get("image/object/mask"))) == len(masks)
