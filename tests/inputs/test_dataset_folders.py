"""Annotated datasets in the folders that they are published in."""

import json

import pytest

import fastrec
from fastrec._cli import main
from support.inputs import make_folder, mask

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

BOX = "<name>dog</name><bndbox><xmin>1</xmin><ymin>2</ymin><xmax>8</xmax><ymax>9</ymax></bndbox>"
XML = f"<annotation><object>{BOX}</object></annotation>"
VOC = {
    "JPEGImages/1.jpg": None,
    "Annotations/1.xml": XML,
    "SegmentationClass/1.png": mask(3),
    "ImageSets/Main/train.txt": "1",
}


def coco(name, annotations):
    images, categories = [{"id": 1, "file_name": name}], [{"id": 1, "name": "dog"}]
    return json.dumps({"images": images, "categories": categories, "annotations": annotations})


@pytest.mark.parametrize("classes", [None, ["cat", "dog"]])
def test_the_folders_of_pascal_voc_are_no_classes(convert, src, classes):
    masks = make_folder(src, VOC) / "SegmentationClass"
    result = convert(src, masks=masks, classes=classes, labels=None)
    assert (result.labels, result.report.classes) == ([-1], classes or [])
    result = convert(src, masks=masks, boxes=src / "Annotations", classes=classes)
    assert (result.labels, result.report.classes) == ([-1], classes or ["dog"])
    assert result.column("box_labels") == [[1 if classes else 0]]


def test_classes_that_name_no_folder_are_for_the_boxes(convert, src):
    make_folder(src, {"may/1.jpg": None, "may/1.xml": XML, "june/2.jpg": None, "june/2.xml": XML})
    result = convert(src, boxes=src, classes=["cat", "dog"])
    assert (result.labels, result.column("box_labels")) == ([-1, -1], [[1], [1]])


def test_a_split_with_one_class_folder_gets_the_training_label(convert, tmp_path):
    stems = ["train/day/1", "train/night/2", "val/night/3"]
    make_folder(tmp_path, {f"{s}.{e}": c for s in stems for e, c in [("jpg", None), ("xml", XML)]})
    train, val = tmp_path / "train", tmp_path / "val"
    convert(train, tmp_path / "records", boxes=train)
    result = convert(val, boxes=val, classes=tmp_path / "records")
    assert (result.labels, result.report.classes) == ([1], ["day", "night"])


@pytest.mark.parametrize("argument", ["labels", "masks", "boxes"])
def test_annotations_of_another_split_are_refused(convert, tmp_path, argument):
    box = {"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4]}
    files = {"labels": "train/1.jpg,dog", "masks/train/1.png": mask(1)}
    make_folder(tmp_path, {**files, "boxes": coco("train/1.jpg", [box])})
    make_folder(tmp_path, ["val2017/1.jpg", "training/1.jpg", "dev/photos/1.jpg"])
    options = {argument: tmp_path / argument}
    with pytest.raises(fastrec.Error, match=r"folder 'train', but .*val2017.*another split"):
        convert(tmp_path / "val2017", **options)
    convert(tmp_path / "training", **options)
    convert(tmp_path / "dev/photos", **options)


@pytest.mark.parametrize("folder", ["truth", "src/truth"])
def test_a_template_may_start_from_the_working_directory(convert, tmp_path, monkeypatch, folder):
    monkeypatch.chdir(make_folder(tmp_path, {"src/1.jpg": None, f"{folder}/1_gt.png": mask(4)}))
    result = convert("src", masks=folder + "/{stem}_gt.png")
    assert (result.masks, result.report.classes) == ({"1.jpg": 4}, [])


def test_a_template_prefers_the_folder_beside_the_image(convert, tmp_path, monkeypatch):
    files = {"src/1.jpg": None, "src/truth/1.png": mask(1), "truth/1.png": mask(2)}
    monkeypatch.chdir(make_folder(tmp_path, files))
    assert convert("src", masks="truth/{stem}.png").masks == {"1.jpg": 1}


@pytest.mark.parametrize(
    "body",
    [
        f"<objects><item>{BOX}</item></objects>",
        f"<outputs><object><item>{BOX}</item></object></outputs>",
        f"<object>{BOX}<part>{BOX}</part></object>",
        f"<object>{BOX}</object><bndbox><xmin/></bndbox>",
        BOX,
    ],
)
def test_a_box_is_found_whatever_element_holds_it(convert, src, body):
    make_folder(src, {"1.jpg": None, "1.xml": f"<annotation>{body}</annotation>"})
    assert convert(src, boxes=src).column("boxes") == [[1, 2, 8, 9]]


def test_a_coco_file_without_annotations_is_a_test_split(convert, src):
    make_folder(src, {"1.jpg": None, "a.json": coco("1.jpg", [])})
    assert convert(src, boxes=src / "a.json").column("boxes") == [[]]


def test_an_id_that_counts_rows_does_not_pass_for_the_images_numbers(convert, src):
    make_folder(src, ["1.jpg", "2.jpg", "3.jpg"])
    make_folder(src, {"a.csv": "id,scan,label\n1,3,7\n2,1,8\n3,2,9\n"})
    with pytest.raises(fastrec.Error, match="any of the columns 'id', 'scan'"):
        convert(src, labels=src / "a.csv")
    assert convert(src, labels=fastrec.LabelFile(src / "a.csv", image="scan")).labels == [8, 9, 7]
    make_folder(src, {"a.csv": "id,age,label\n1,3,7\n2,1,8\n3,3,9\n"})
    assert convert(src, labels=src / "a.csv").labels == [7, 8, 9]


def test_a_sequence_from_class_folders_is_told_that_it_has_no_labels(convert, src):
    make_folder(src, ["cat/1.jpg"])
    with pytest.raises(fastrec.Error, match="takes no labels from its folders"):
        convert([src / "cat/1.jpg"], classes=["cat", "dog"])
    assert convert([src / "cat/1.jpg"], classes=["cat", "dog"], labels=None).labels == [-1]


def test_the_command_can_leave_the_folders_out_of_the_labels(src, tmp_path):
    make_folder(src, ["may/1.jpg", "june/2.jpg"])
    assert main(["write", str(src), str(tmp_path / "out"), "--labels", "none"]) == 0
    assert fastrec.Dataset(tmp_path / "out").labels.tolist() == [-1, -1]
