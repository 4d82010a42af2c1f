"""Targets for detection models, padded batches, and the way back to a score."""

import json
import pickle

import numpy as np
import pytest
from PIL import Image

import fastrec
from fastrec import Loader
from fastrec import transforms as T
from support.coco import (
    CATEGORIES,
    COCO,
    POINT_NAMES,
    COCOeval,
    annotations_of,
    drawn,
    masks_of,
    points_of,
)

KEYS = ["boxes", "labels", "image_id", "area", "iscrowd", "orig_size", "index"]


def score_of_truth(ds, file):
    view, results = ds.to_detection(), []
    for _, targets in Loader(view, 2, shuffle=True):
        for target in targets:
            boxes = view.source_boxes(target["index"], target["boxes"])
            results += [
                {
                    "image_id": target["image_id"],
                    "category_id": view.box_category_ids[label],
                    "bbox": [x, y, right - x, bottom - y],
                    "score": 1.0,
                }
                for (x, y, right, bottom), label in zip(
                    boxes.tolist(), target["labels"], strict=True
                )
            ]
    truth = COCO(file)
    truth.dataset.setdefault("info", {})
    # pycocotools takes an annotation with the id 0 for no match.
    for it in truth.dataset["annotations"]:
        it["id"] += 1
    truth.createIndex()
    evaluation = COCOeval(truth, truth.loadRes(results), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation.stats[0]


@pytest.mark.parametrize("layout", ["default", "detection"])
def test_the_ground_truth_scores_full_marks(write, tmp_path, layout):
    ds = write(size=320, fit="pad", layout=layout)
    assert score_of_truth(ds, tmp_path / "coco.json") > 0.99


@pytest.mark.parametrize("file", ["coco_keypoints/person_keypoints", "coco_panoptic/instances_rle"])
def test_real_ground_truth_scores_full_marks(data, tmp_path, file):
    path = data / f"{file}.json"
    fastrec.write_dir(path.parent / "images", tmp_path / "out", boxes=path, size=320, fit="pad")
    assert score_of_truth(fastrec.Dataset(tmp_path / "out"), path) > 0.99


@pytest.mark.parametrize("layout", ["default", "detection", "tfds"])
def test_a_target_is_torchvisions(write, coco, layout):
    view = pickle.loads(pickle.dumps(write(layout=layout).to_detection(masks=True, keypoints=True)))
    assert view.box_classes == ["background", *CATEGORIES.values()]
    assert view.box_category_ids == [0, *CATEGORIES]
    images, targets = next(iter(Loader(view, 3)))
    for index, (image, target) in enumerate(zip(images, targets, strict=True)):
        assert sorted(target) == sorted([*KEYS, "masks", "keypoints"])
        own = annotations_of(coco, target["image_id"])
        assert [view.box_category_ids[it] for it in target["labels"]] == [
            it["category_id"] for it in own
        ]
        assert target["iscrowd"].tolist() == [it["iscrowd"] for it in own]
        assert target["area"].tolist() == [it["area"] for it in own]
        assert (target["index"], *target["orig_size"]) == (index, *image.shape[:2])
        np.testing.assert_array_equal(target["masks"], masks_of(coco, target["image_id"]))
        np.testing.assert_allclose(target["keypoints"], points_of(coco, target["image_id"]), 1e-5)
        np.testing.assert_equal(view[index], (image, target))
    assert targets[2]["boxes"].shape == (0, 4)


def test_a_target_has_only_what_was_asked_for_and_the_size_of_its_source(write):
    view = write(size=32).to_detection()
    assert list(view[1][1]) == KEYS
    assert view[1][1]["orig_size"].tolist() == [130, 80]
    view.target_transform = lambda target: target["image_id"]
    assert [target for _, target in view] == next(iter(Loader(view, 3)))[1] == [700, 687, 674]


def test_what_a_dataset_lacks_is_refused(write, coco, tmp_path):
    for it in coco["annotations"]:
        del it["segmentation"]
    with pytest.raises(ValueError, match="no box_masks"):
        write().to_detection(masks=True)
    with pytest.raises(ValueError, match="with boxes"):
        fastrec.open_dir(tmp_path / "images").to_detection()
    with pytest.raises(ValueError, match="orient=False"):
        write(size=32, orient=False).source_boxes(0, [[1, 2, 3, 4]])


@pytest.mark.parametrize("form", ["dict", "tuple", "detection"])
def test_a_batch_is_padded_to_its_largest(write, form):
    ds = write()
    views = {"tuple": ds.to_tuple("image", "box_masks"), "detection": ds.to_detection(masks=True)}
    recipe = T.Compose([T.ChannelsFirst(), T.PadToLargest(32)])
    batch = next(iter(Loader(views.get(form, ds), 3, transform=recipe)))
    if form == "dict":
        assert batch["image_id"].tolist() == [700, 687, 674]
        batch = batch["image"], batch["box_masks"], batch["pixel_mask"]
    elif form == "detection":
        batch = batch[0], *([it[key] for it in batch[1]] for key in ("masks", "pixel_mask"))
    assert batch[0].shape == (3, 3, 160, 128)
    for sample, image, masks, pixel_mask in zip(ds, *batch, strict=True):
        height, width, _ = sample["image"].shape
        margins = (0, 160 - height), (0, 128 - width)
        np.testing.assert_array_equal(
            image.transpose(1, 2, 0), np.pad(sample["image"], (*margins, (0, 0)))
        )
        np.testing.assert_array_equal(masks, np.pad(sample["box_masks"], ((0, 0), *margins)))
        np.testing.assert_array_equal(pixel_mask, np.pad(np.ones((height, width)), margins))


def test_padding_must_come_last_in_a_loader(write):
    ds = write()
    with pytest.raises(ValueError, match="must be the last"):
        Loader(ds, 2, transform=[T.PadToLargest(), T.RandomHorizontalFlip()])
    with pytest.raises(ValueError, match="no collate_fn"):
        Loader(ds, 2, transform=T.PadToLargest(), collate_fn=list)
    ds.transform = T.PadToLargest()
    with pytest.raises(ValueError, match="needs a Loader"):
        ds[0]


@pytest.mark.parametrize("layout", ["default", "detection"])
def test_pycocotools_loads_an_export(write, coco, tmp_path, layout):
    write(layout=layout).export(tmp_path / "exported")
    found = COCO(tmp_path / "exported" / "annotations.json")
    assert found.dataset["categories"] == coco["categories"]
    assert found.dataset["images"] == coco["images"]
    for it, own in zip(found.dataset["annotations"], coco["annotations"], strict=True):
        image = found.imgs[it["image_id"]]
        assert Image.open(tmp_path / "exported" / image["file_name"]).height == image["height"]
        for key in (
            "image_id",
            "category_id",
            "bbox",
            "area",
            "iscrowd",
            "keypoints",
            "num_keypoints",
        ):
            np.testing.assert_allclose(it[key], own[key], atol=1e-3)
        sides = image["height"], image["width"]
        np.testing.assert_array_equal(
            drawn(it["segmentation"], *sides), drawn(own["segmentation"], *sides)
        )


def test_show_draws_masks_and_key_points_and_info_lists_them(write, coco, cli):
    def sheets(ds):
        extras = {"masks": "box_masks" in ds[0], "keypoints": "box_keypoints" in ds[0]}
        return [np.asarray(it.show()) for it in (ds, Loader(ds.to_detection(**extras)))]

    whole = write()
    facts = json.loads(cli("info", "--json", whole.files[0]).stdout)
    assert (facts["box_masks"], facts["keypoint_names"]) == (True, POINT_NAMES)
    assert facts["box_category_ids"] == list(CATEGORIES)
    before = sheets(whole)
    for key, least in (("segmentation", 2000), ("keypoints", 100)):
        for it in coco["annotations"] + coco["categories"]:
            it.pop(key, None)
        after = sheets(write())
        assert all((a != b).any(axis=2).sum() > least for a, b in zip(before, after, strict=True))
        before = after


def test_source_boxes_follows_each_of_several_datasets(write, coco, tmp_path):
    parts = [write("a", size=40), write("b"), write("c", size=50, fit="pad")]
    x, y, width, height = coco["annotations"][0]["bbox"]
    view = fastrec.concat(parts).to_detection().subset([6, 3, 0])
    assert [target["index"] for _, target in view] == [6, 3, 0]
    for _, target in view:
        boxes = view.source_boxes(target["index"], target["boxes"])
        np.testing.assert_allclose(boxes[0], [x, y, x + width, y + height], atol=1e-3)
        assert target["orig_size"].tolist() == [90, 120]
    together = fastrec.Dataset([tmp_path / "a", tmp_path / "b"])
    assert together.source_boxes(3, [[1, 2, 3, 4]]).tolist() == [[1, 2, 3, 4]]
    with pytest.raises(ValueError, match=r"fastrec\.concat"):
        together.source_boxes(0, [[1, 2, 3, 4]])
