"""Small datasets in each format, with what they must convert to."""

import json

import numpy as np

import fastrec

from .inputs import mask, picture

BOX = [4, 3, 12, 9]
_LINE = "{} 0.5 0.5 0.5 0.5\n"


def xml(name):
    corners = zip(("xmin", "ymin", "xmax", "ymax"), BOX, strict=True)
    box = "".join(f"<{tag}>{value}</{tag}>" for tag, value in corners)
    return f"<annotation><object><name>{name}</name><bndbox>{box}</bndbox></object></annotation>"


def coco(names, category=1, captions=()):
    images = [{"id": n, "file_name": name} for n, name in enumerate(names)]
    if captions:
        annotations = [{"image_id": 0, "caption": text} for text in captions]
        return json.dumps({"images": images, "annotations": annotations})
    boxes = [{"image_id": it["id"], "category_id": category, "bbox": [4, 3, 8, 6]} for it in images]
    categories = [{"id": 1, "name": "ant"}, {"id": 2, "name": "bee"}]
    return json.dumps({"images": images, "annotations": boxes, "categories": categories})


def described(sample, ds):
    """The annotations of one sample, with names for numbers."""
    found = {key: sample[key] for key in ("caption", "captions") if key in sample}
    if sample.get("label", -1) >= 0:
        found["label"] = ds.classes[sample["label"]] if ds.classes else sample["label"]
    if "labels" in sample:
        found["labels"] = [(ds.classes or range(99))[at] for at in np.flatnonzero(sample["labels"])]
    if "mask" in sample:
        found["mask"] = np.unique(sample["mask"]).item()
    if "boxes" in sample:
        names = [ds.box_classes[label] for label in sample["box_labels"]]
        found["boxes"] = list(zip(names, sample["boxes"].round(2).tolist(), strict=True))
    return found


def samples_of(dataset):
    """The annotations of each image, by the name of its file."""
    ds = dataset if isinstance(dataset, fastrec.Dataset) else fastrec.Dataset(dataset)
    return {sample["path"].rpartition("/")[2]: described(sample, ds) for sample in ds}


_A, _B = picture(value=10), picture(value=200)
_ANT, _BEE = {"boxes": [("ant", BOX)]}, {"boxes": [("bee", BOX)]}
_BOXES = {"train": {"a.jpg": _ANT}, "val": {"b.jpg": _BEE}}
_LABELS = {"train": {"a.jpg": {"label": "ant"}}, "val": {"b.jpg": {"label": "bee"}}}

#: Each format's files, the samples of each split (None if it has none), and the files not used.
DOWNLOADS = {
    "class folders with a prefix": (
        {"bugs_train/ant/a.jpg": _A, "bugs_val/bee/b.jpg": _B, "bugs_val/ant/.keep": ""},
        {f"bugs_{name}": samples for name, samples in _LABELS.items()},
        ["bugs_val/ant/.keep"],
    ),
    "captions": (
        {"set/ant/a.jpg": _A, "set/ant/a.txt": "An ant\n", "set/bee/b.jpg": _B}
        | {"set/bee/b.txt": "2 bees"},
        {
            None: {
                "a.jpg": {"label": "ant", "caption": "An ant"},
                "b.jpg": {"label": "bee", "caption": "2 bees"},
            }
        },
        [],
    ),
    "metadata.csv": (
        {"x/a.jpg": _A, "y/b.jpg": _B, "m/1.png": mask(1), "m/2.png": mask(2)}
        | {
            "metadata.csv": "file_name,text,age,mask_file_name,label\n"
            'x/a.jpg,"One, two",3,m/1.png,7\ny/b.jpg,Three,4,m/2.png,8\nx/a.jpg,Four,3,m/1.png,7\n'
        },
        {
            None: {
                "a.jpg": {
                    "label": 7,
                    "mask": 1,
                    "caption": "One, two",
                    "captions": ["One, two", "Four"],
                },
                "b.jpg": {"label": 8, "mask": 2, "caption": "Three", "captions": ["Three"]},
            }
        },
        ["metadata.csv#age"],
    ),
    "one metadata.jsonl for all splits": (
        {"train/a.jpg": _A, "val/b.jpg": _B}
        | {
            "metadata.jsonl": '{"file_name": "train/a.jpg", "label": "ant"}\n'
            '{"file_name": "val/b.jpg", "label": "bee"}\n'
        },
        _LABELS,
        [],
    ),
    "Roboflow's classes": (
        {"train/a.jpg": _A, "train/_classes.csv": "filename, ant, bee\na.jpg, 1, 1\n"}
        | {"val/b.jpg": _B, "val/_classes.csv": "filename, ant, bee\nb.jpg, 0, 1\n"},
        {"train": {"a.jpg": {"labels": ["ant", "bee"]}}, "val": {"b.jpg": {"labels": ["bee"]}}},
        [],
    ),
    "COCO": (
        {"train2017/a.jpg": _A, "val2017/b.jpg": _B}
        | {"annotations/instances_train2017.json": coco(["a.jpg"])}
        | {"annotations/person_keypoints_train2017.json": coco(["a.jpg"], 2)}
        | {"annotations/captions_train2017.json": coco(["a.jpg"], captions=["One ", "Two"])}
        | {"annotations/instances_val2017.json": coco(["b.jpg"], 2)},
        {
            "train2017": {"a.jpg": _ANT | {"caption": "One", "captions": ["One", "Two"]}},
            "val2017": {"b.jpg": _BEE},
        },
        ["annotations/person_keypoints_train2017.json"],
    ),
    "COCO with one folder": (
        {"images/a.jpg": _A, "images/b.jpg": _B, "images/c.jpg": _B}
        | {"train.json": coco(["a.jpg"]), "val.json": coco(["b.jpg"], 2)},
        _BOXES,
        ["images/c.jpg"],
    ),
    "COCO without splits": (
        {"JPEGImages/a.jpg": _A, "annotations.json": coco(["JPEGImages/a.jpg"])},
        {None: {"a.jpg": _ANT}},
        [],
    ),
    "VOC": (
        {
            f"VOC2012/{name}": content
            for name, content in {
                **{"JPEGImages/a.jpg": _A, "JPEGImages/b.jpg": _B, "JPEGImages/c.jpg": _B},
                **{"Annotations/a.xml": xml("ant"), "Annotations/b.xml": xml("bee")},
                **{"SegmentationClass/a.png": mask(3), "ImageSets/Segmentation/val.txt": "a\n"},
                **{"ImageSets/Main/train.txt": "a\n", "ImageSets/Main/val.txt": "b\r\n"},
                **{"ImageSets/Main/trainval.txt": "a\nb\n", "ImageSets/Main/ant_val.txt": "b -1"},
            }.items()
        },
        _BOXES,
        [
            f"VOC2012/{name}"
            for name in (
                *("JPEGImages/c.jpg", "SegmentationClass/a.png", "ImageSets/Segmentation/val.txt"),
                *("ImageSets/Main/trainval.txt", "ImageSets/Main/ant_val.txt"),
            )
        ],
    ),
    "VOC without splits": (
        {"JPEGImages/a.jpg": _A, "Annotations/a.xml": xml("ant")}
        | {"SegmentationClass/a.png": mask(3), "SegmentationObject/a.png": mask(1)},
        {None: {"a.jpg": _ANT | {"mask": 3}}},
        ["SegmentationObject/a.png"],
    ),
    "VOC beside the images": (
        {"train/a.jpg": _A, "train/a.xml": xml("ant"), "val/b.jpg": _B, "val/b.xml": xml("bee")},
        _BOXES,
        [],
    ),
    "YOLO": (
        {"bugs.yaml": "path: .\nTrain: Train.txt\nval: Images/val\nnames: {0: ant, 1: bee}\n"}
        | {"Train.txt": "./Images/train/a.jpg\n", "Images/train/a.jpg": _A, "Images/val/b.jpg": _B}
        | {"Labels/train/a.txt": _LINE.format(0), "Labels/val/b.txt": _LINE.format(1)}
        | {"Images/train/c.jpg": _A},
        {"Train": _BOXES["train"], "val": _BOXES["val"]},
        ["Images/train/c.jpg"],
    ),
    "YOLO beside the images": (
        {"a.jpg": _A, "a.txt": _LINE.format(1), "b.jpg": _B, "classes.txt": "ant\nbee\n"},
        {None: {"a.jpg": _BEE, "b.jpg": {"boxes": []}}},
        [],
    ),
}
