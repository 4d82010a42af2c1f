"""YOLO labels as Ultralytics, Roboflow and CVAT export them."""

import numpy as np
import pytest
from PIL import Image

import fastrec
from support.archives import files_of, make_zip
from support.inputs import HEIGHT, WIDTH, make_folder, picture
from support.pixels import encoded, exif

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

LINES = "1 0.5 0.5 0.5 0.5\n0 0.125 0.25 0.25 0.5\n"
BOXES = [("no", [4, 3, 12, 9]), ("yes", [0, 0, 4, 6])]
NAMES = "names: [yes, no]\n"
ULTRALYTICS = {
    "data.yaml": "path: ../datasets/elsewhere\ntrain: images/train\nval: images/val\ntest:\n"
    "names:\n  0: yes\n  1: no\ndownload: |\n  raise SystemExit\n",
    "images/train/a.jpg": None,
    "images/train/b.jpg": None,
    "images/val/a.jpg": None,
    "labels/train/a.txt": LINES,
    "labels/val/a.txt": "",
}
ROBOFLOW = {
    "data.yaml": "train: ../train/images\nval: ../valid/images\nnc: 2\nnames: ['yes', 'no']\n",
    "README.roboflow.txt": "Exported",
    "train/images/a.jpg": None,
    "train/images/b.jpg": None,
    "train/labels/a.txt": LINES.strip(),
    "train/labels/b.txt": "",
    "valid/images/a.jpg": None,
    "valid/labels/a.txt": "",
}
CVAT = {
    "obj.names": "yes\nno\n",
    "obj.data": "classes = 2\n",
    "train.txt": "data/obj_train_data/a.jpg\ndata/obj_train_data/b.jpg\n",
    "obj_train_data/a.jpg": None,
    "obj_train_data/b.jpg": None,
    "obj_train_data/a.txt": LINES,
}
CVAT_ULTRALYTICS = {
    "data.yaml": "path: .\ntrain: train.txt\n" + NAMES,
    "train.txt": "data/images/train/a.jpg\ndata/images/train/b.jpg\n",
    "labels/train/a.txt": LINES,
}
IMAGES = dict.fromkeys(["images/train/a.jpg", "images/train/b.jpg"])


def boxes_of(dst):
    ds = fastrec.Dataset(dst)
    return {
        one["path"].rpartition("/")[2]: [
            (ds.box_classes[label], corners.round(3).tolist())
            for label, corners in zip(one["box_labels"], one["boxes"], strict=True)
        ]
        for one in ds
    }


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(lines, config=NAMES, **options):
    make_folder("set", {"images/a.jpg": None, "labels/a.txt": lines, "data.yaml": config})
    fastrec.write_dir("set/images", "out", boxes="set/data.yaml", if_exists="overwrite", **options)
    return boxes_of("out")["a.jpg"]


@pytest.mark.parametrize(
    ("files", "src", "boxes"),
    [
        (ULTRALYTICS, "images/train", "data.yaml"),
        (ULTRALYTICS, "images/train", "labels/train"),
        (ROBOFLOW, "train/images", "data.yaml"),
        (ROBOFLOW, "train/images", "train/labels"),
        (ROBOFLOW, "train", "train"),
        (CVAT, "obj_train_data", "obj_train_data"),
        (CVAT, ".", "."),
        (CVAT_ULTRALYTICS | IMAGES, "images/train", "data.yaml"),
        (CVAT_ULTRALYTICS | {"../mine/a.jpg": None, "../mine/b.jpg": None}, "../mine", "data.yaml"),
        ({"a.jpg": None, "b.jpg": None, "a.txt": LINES, "classes.txt": "yes\nno"}, ".", "."),
        ({"a.jpg": None, "b.jpg": None, "a.txt": LINES, "data.yaml": NAMES}, ".", "data.yaml"),
    ],
)
def test_each_export_gives_the_same_boxes(files, src, boxes):
    make_folder("set", files)
    report = fastrec.write_dir(f"set/{src}", "out", boxes=f"set/{boxes}")
    assert (boxes_of("out"), report.classes) == ({"a.jpg": BOXES, "b.jpg": []}, ["yes", "no"])


@pytest.mark.parametrize("files", [ULTRALYTICS, ROBOFLOW, CVAT, CVAT_ULTRALYTICS | IMAGES])
@pytest.mark.parametrize("is_zipped", [False, True])
def test_each_export_names_its_splits(files, is_zipped):
    others = {name: picture(value=9) for name in files if "val" in name and name.endswith("jpg")}
    src = make_folder("set", files | others)
    reports = fastrec.write_splits(make_zip("set.zip", files_of(src)) if is_zipped else src, "out")
    assert boxes_of("out/train") == {"a.jpg": BOXES, "b.jpg": []}
    assert list(reports) == (["train", "val"] if files in (ULTRALYTICS, ROBOFLOW) else ["train"])


def test_a_split_without_labels_takes_none_from_another():
    make_folder("set", ULTRALYTICS | {"images/test/a.jpg": None})
    fastrec.write_dir("set/images/test", "out", boxes="set/data.yaml")
    assert boxes_of("out") == {"a.jpg": []}


def test_labels_that_match_no_image_are_an_error():
    make_folder("set", ULTRALYTICS | {"images/more/a.jpg": None})
    with pytest.raises(fastrec.Error, match=r"no text file in .*labels.more"):
        fastrec.write_dir("set/images/more", "out", boxes="set/data.yaml")


def test_an_emoji_that_json_wrote_is_one_character():
    files = {"a.jpg": None, "a.txt": "0 .5 .5 1 1", "data.yaml": 'names: ["\\ud83d\\ude42"]'}
    fastrec.write_dir(make_folder("set", files), "out", boxes="set")
    assert list(fastrec.Dataset("out").box_classes) == ["🙂"]


@pytest.mark.parametrize("files", [ULTRALYTICS, ROBOFLOW])
@pytest.mark.parametrize("src", ["set", "set/data.yaml"])
def test_the_splits_of_a_root_are_not_merged(files, src):
    make_folder("set", files)
    with pytest.raises(fastrec.Error, match=r"splits.*write_splits"):
        fastrec.write_dir(src, "out")


@pytest.mark.parametrize("files", [CVAT, CVAT_ULTRALYTICS | IMAGES])
def test_a_root_with_one_split_needs_no_argument(files):
    fastrec.write_dir(make_folder("set", files), "out")
    assert boxes_of("out") == {"a.jpg": BOXES, "b.jpg": []}


def test_classes_of_one_name_keep_their_ids():
    assert [name for name, _ in read(LINES, "names: [a, a]")] == ["a (1)", "a (0)"]


def test_a_yaml_file_of_another_name_is_not_passed_over():
    make_folder("set", {"images/a.jpg": None, "labels/a.txt": LINES, "pets.yaml": "names: [a, b"})
    with pytest.raises(fastrec.Error, match=r"pets\.yaml: this is not valid YAML"):
        fastrec.write_dir("set", "out")
    assert fastrec.write_dir(make_folder("set", {"pets.yaml": NAMES}), "out").classes == [
        "yes",
        "no",
    ]


def test_a_yaml_file_elsewhere_gives_each_image_only_its_own_labels():
    files = {
        "images/train/a.jpg": None,
        "labels/train/a.txt": LINES,
        "images/test/a.jpg": picture(value=1),
    }
    root = make_folder("set", files).absolute()
    config = f"path: {root}\ntrain: images/train\ntest: images/test\nnc: 3"
    reports = fastrec.write_splits(make_folder("configs", {"set.yaml": config}) / "set.yaml", "out")
    assert reports["train"].classes == ["0", "1", "2"]
    assert [len(boxes_of(f"out/{name}")["a.jpg"]) for name in reports] == [2, 0]


def test_repeated_rows_stay():
    assert read(LINES + LINES) == BOXES + BOXES


@pytest.mark.parametrize(
    "lines",
    [
        LINES.replace("\n", "\r\n\r\n"),
        LINES.replace("\n", "\r"),
        LINES.replace(" ", "\t "),
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        "1.0 5e-1 .5 .5 .5\n0.0 0.125 0.25 0.25 0.5",
        "1 .25 .25 .75 .5 .5 .75\n0 0 0 .25 0 .25 .5 0 .5\n",
    ],
)
def test_lines_as_tools_save_them(lines):
    assert read(lines) == BOXES


def test_a_polygon_becomes_the_box_around_it():
    rng = np.random.default_rng(0)
    polygons = [rng.random((count, 2)).round(4) for count in rng.integers(3, 30, 40)]
    found = read("".join(f"0 {' '.join(map(str, points.flat))}\n" for points in polygons))
    expected = [np.r_[points.min(0), points.max(0)] * ((WIDTH, HEIGHT) * 2) for points in polygons]
    np.testing.assert_allclose([corners for _, corners in found], expected, atol=1e-3)


def test_key_points_are_no_polygon():
    lines = LINES.replace("\n", " 0.9 0.9 2 0 0 0\n")
    assert read(lines, NAMES + "kpt_shape: [2, 3]\n") == BOXES
    with pytest.raises(fastrec.ImageError, match="kpt_shape"):
        read(lines)


def test_a_track_id_is_left_out_with_a_warning():
    with pytest.warns(UserWarning, match="track id"):
        assert read(LINES.replace("\n", " 17\n")) == BOXES


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (LINES + "0 0.5 0.5\n", "line 3: it has 3 values"),
        ("0 8 6 4 4", "8 is not a fraction"),
        ("cat 0.5 0.5 0.1 0.1", '"cat" is not a plain number'),
        ("0 0,5 0,5 0,1 0,1", "points in decimals"),
        ("0 nan 0.5 0.1 0.1", "not a plain number"),
        ("-1 0.5 0.5 0.1 0.1", "not a class number"),
        ("2 0.5 0.5 0.1 0.1", "class number 2, but .*data.yaml names only 0 to 1"),
    ],
)
def test_a_bad_line_is_named(lines, message):
    with pytest.raises(fastrec.ImageError, match=f"a.txt: .*{message}"):
        read(lines)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("names: [a, b", "not valid YAML"),
        ("epochs: 3", "no `names`"),
        ("nc: 3\n" + NAMES, "`nc` is 3"),
        ("names: {a: 0}", "must be class numbers"),
        ("names: {0: a, 0: b, 1: c}", "twice"),
        ("names: a b", "must be a list"),
    ],
)
def test_a_bad_config_is_named(config, message):
    with pytest.raises(fastrec.Error, match=f"data.yaml: .*{message}"):
        read(LINES, config)


def test_labels_without_an_image_are_reported():
    make_folder("set", {"labels/ghost.txt": LINES})
    with pytest.raises(fastrec.ImageError, match=r"no image for the labels in ghost\.txt"):
        read(LINES)


@pytest.mark.parametrize(
    ("options", "classes", "labels"),
    [
        ({}, ["0", "1"], [1, 0]),
        ({"classes": ["x", "y", "z"]}, ["x", "y", "z"], [1, 0]),
        ({"classes": ["x", "y"], "layout": "detection"}, ["background", "x", "y"], [2, 1]),
        (
            {"classes": ["background", "x", "y"], "layout": "detection"},
            ["background", "x", "y"],
            [2, 1],
        ),
    ],
)
def test_class_numbers_without_a_file_of_names(options, classes, labels):
    make_folder("set", {"a.jpg": None, "a.txt": LINES})
    assert fastrec.write_dir("set", "out", boxes="set", **options).classes == classes
    assert fastrec.Dataset("out")[0]["box_labels"].tolist() == labels


def test_fractions_are_of_the_upright_photograph_unless_told():
    turned = encoded(Image.new("RGB", (WIDTH, HEIGHT)), "JPEG", exif=exif(6))
    make_folder("set", {"a.jpg": turned, "a.txt": "0 0.25 0.125 0.5 0.25"})
    fastrec.write_dir("set", "upright", boxes="set")
    fastrec.write_dir("set", "stored", boxes="set", drawn_on="stored")
    assert boxes_of("upright")["a.jpg"] == [("0", [0, 0, 6, 4])]
    assert boxes_of("stored")["a.jpg"] == [("0", [9, 0, 12, 8])]
