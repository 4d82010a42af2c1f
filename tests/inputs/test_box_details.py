"""What an annotation says besides a box's corners: rotation, crowds, area and the way it lies."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest

import fastrec
from support.inputs import make_folder
from support.pixels import encoded, exif, photo

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

PLAIN, CROWD = {"bbox": [0, 0, 8, 8]}, {"bbox": [40, 20, 20, 20], "iscrowd": 1}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(annotations, name="a.jpg", orientation=1, stated=(), categories=("thing",), **options):
    coco = {
        "images": [{"id": 1, "file_name": name, **dict(stated)}],
        "annotations": [
            {"image_id": 1, "category_id": len(categories), **one} for one in annotations
        ],
        "categories": [{"id": n, "name": one} for n, one in enumerate(categories, 1)],
    }
    image = encoded(photo(100, 60), "JPEG", exif=exif(orientation))
    stored = name.replace("%20", " ")
    make_folder(stored[0], {stored: image, "coco.json": json.dumps(coco)})
    fastrec.write_dir(stored[0], "out", boxes=f"{stored[0]}/coco.json", shuffle=False, **options)
    return fastrec.Dataset("out")


@pytest.mark.parametrize("form", ["cvat", "detectron2", "voc"])
def test_a_rotated_box_becomes_the_box_around_it(form):
    angles = np.random.default_rng(0).uniform(-360, 360, 20).round(2).tolist()
    if form == "cvat":
        ds = write([{"bbox": [35, 25, 30, 10], "attributes": {"rotation": a}} for a in angles])
    elif form == "detectron2":
        ds = write([{"bbox": [50, 30, 30, 10, a], "bbox_mode": 4} for a in angles])
    else:
        box = "<bndbox><xmin>35</xmin><ymin>25</ymin><xmax>65</xmax><ymax>35</ymax></bndbox>"
        turn = "<attribute><name>rotation</name><value>{}</value></attribute>"
        turn = f"<attributes>{turn}</attributes>"
        objects = "".join(f"<object><name>x</name>{box}{turn.format(a)}</object>" for a in angles)
        files = {
            "a.png": encoded(photo(100, 60)),
            "a.xml": f"<annotation>{objects}</annotation>",
        }
        fastrec.write_dir(make_folder("in", files), "out", boxes="in")
        ds = fastrec.Dataset("out")
    points = [cv2.boxPoints(((50, 30), (30, 10), angle)) for angle in angles]
    expected = [np.r_[four.min(0), four.max(0)] for four in points]
    np.testing.assert_allclose(ds[0]["boxes"], expected, atol=1e-3)


@pytest.mark.parametrize("attributes", [{"rotation": 0.0}, {"rotation": "left"}, [1], None])
def test_other_attributes_leave_a_box_alone(attributes):
    assert write([{**PLAIN, "attributes": attributes}])[0]["boxes"].tolist() == [[0, 0, 8, 8]]


@pytest.mark.parametrize("layout", ["default", "detection", "tfds"])
def test_what_is_parallel_to_the_boxes_is_dropped_with_them(layout):
    extra = {"objects/note": lambda _: ["edge", "middle"], "sides": lambda _: [100, 60]}
    with pytest.warns(UserWarning, match="outside the crop"):
        sample = write([PLAIN, CROWD], size=60, fit="crop", layout=layout, extra=extra)[0]
    np.testing.assert_allclose(sample["boxes"], [[20, 20, 40, 40]], atol=1e-4)
    stored = fastrec.decode_example(fastrec.Records("out")[0])
    assert [list(stored[key]) for key in ("box_crowd", *extra)] == [[1], [b"middle"], [100, 60]]


def test_an_append_keeps_the_datasets_own_features():
    write([CROWD])
    assert np.ravel(write([PLAIN], "b.jpg", if_exists="append")[1]["box_crowd"]).tolist() == [0]
    assert "box_crowd" not in write([PLAIN], if_exists="overwrite")[0]
    with pytest.raises(fastrec.ImageError, match="crowd region"):
        write([CROWD], "b.jpg", if_exists="append")
    with pytest.raises(ValueError, match='drawn_on is None there but "upright" here'):
        write([PLAIN], "c.jpg", if_exists="append", drawn_on="upright")


def test_a_feature_called_box_crowd_is_never_hidden():
    extra = {"box_crowd": lambda _: 7}
    assert write([PLAIN], extra=extra)[0]["box_crowd"] == 7
    with pytest.raises(ValueError, match="box_crowd"):
        write([CROWD], extra=extra, if_exists="overwrite")


@pytest.mark.parametrize(("size", "areas"), [(None, [90.5, 64]), ((30, 50), [22.625, 16])])
def test_cocos_own_area_is_scaled_with_the_image(size, areas):
    write([{"bbox": [10.3, 10.7, 30.1, 20.9], "area": 90.5}, PLAIN], layout="detection", size=size)
    assert fastrec.decode_example(fastrec.Records("out")[0])["image/object/area"].tolist() == areas


def test_source_ids_are_distinct_numbers_through_appends_and_workers():
    write([PLAIN], layout="detection")
    make_folder(
        "more",
        {f"{n}.{end}": it for n in "bcd" for end, it in [("jpg", None), ("xml", "<annotation/>")]},
    )
    with ThreadPoolExecutor(1) as executor:
        options = {"layout": "detection", "shards": 2, "executor": executor, "if_exists": "append"}
        fastrec.write_dir("more", "out", boxes="more", **options)
    ids = [int(text) for (text,) in fastrec.Dataset("out")[:]["image/source_id"]]
    assert (ids[0], len(set(ids))) == (1, 4) and max(ids) < 2**31


def test_tfds_is_told_of_lists_that_its_first_record_does_not_show():
    def features(name, **options):
        extra = {"objects/area": lambda _: 1.0, "tags": lambda path: [1] * (1 + (path == "b.jpg"))}
        write([PLAIN], name, layout="tfds", extra=extra, **options)
        described = json.loads(Path("out/features.json").read_text())["featuresDict"]["features"]
        return ["sequence" in described[key] for key in extra]

    assert features("a.jpg") == [True, False]
    assert (
        features("b.jpg", if_exists="append")
        == features("c.jpg", if_exists="append")
        == [True, True]
    )


@pytest.mark.parametrize("line_break", "\n\r\x0b\x1c\x85\u2028")
def test_no_class_name_splits_a_line_of_tfds(line_break):
    image = np.zeros((1, 8, 8), np.uint8)
    fastrec.write_dir(image, "out", labels=[f"a{line_break}b"], layout="tfds")
    assert not Path("out/label.labels.txt").exists()


def test_the_label_map_never_names_id_zero():
    write([PLAIN], categories=["__background__", "thing"], layout="detection")
    assert Path("out/label_map.pbtxt").read_text() == 'item {\n  id: 1\n  name: "thing"\n}\n'
    with pytest.raises(fastrec.Error, match=r"label 0 .* is the background"):
        fastrec.write_dir(["a/a.jpg"], "ints", labels=[0], classes=["x", "y"], layout="detection")


@pytest.mark.parametrize(
    ("stated", "bbox", "corner"),
    [
        ({"width": 100, "height": 60}, [1, 1, 9, 9], [50, 1]),
        ({}, [50, 1, 40, 9], [50, 50]),
        ({"width": 60, "height": 100}, [1, 1, 9, 9], [1, 1]),
        ({}, [1, 50, 9, 40], [1, 50]),
    ],
)
def test_sizes_and_boxes_show_how_a_turned_photograph_was_annotated(stated, bbox, corner):
    assert write([{"bbox": bbox}], "a.jpg", 6, stated)[0]["boxes"][0, :2].tolist() == corner


@pytest.mark.parametrize(
    ("orientation", "stated", "bbox"),
    [
        (3, {"width": 100, "height": 60}, [1, 1, 9, 9]),
        (6, {}, [1, 1, 9, 9]),
        (6, {"width": 100, "height": 60}, [1, 50, 9, 40]),
    ],
)
def test_where_they_do_not_show_it_drawn_on_must(orientation, stated, bbox):
    arguments = [{"bbox": bbox}], "a.jpg", orientation, stated
    with pytest.raises(fastrec.ImageError, match="drawn_on"):
        write(*arguments)
    x, y, width, height = bbox
    upright = write(*arguments, drawn_on="upright", if_exists="overwrite")
    assert upright[0]["boxes"].tolist() == [[x, y, x + width, y + height]]


def test_a_percent_encoded_name_finds_its_image():
    assert write([PLAIN], "my%20cat.jpg")[0]["path"] == "my cat.jpg"
