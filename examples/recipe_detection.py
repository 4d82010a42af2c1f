"""Train Mask R-CNN and score it with pycocotools: python recipe_detection.py [IMAGES COCO_FILE]

Without arguments, the example draws some shapes and a COCO file for them. The network is
torchvision's, made small enough to learn those on a CPU.
"""

import contextlib
import io
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from shapes import draw_scenes
from small_network import block
from torch import nn
from torchvision.models.detection import MaskRCNN, faster_rcnn, mask_rcnn
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.ops import MultiScaleRoIAlign
from torchvision.transforms import v2

import fastrec

EPOCHS = 2
SIDE, CHANNELS = 64, 24
TO_INPUT = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
RECIPE = v2.Compose(
    [
        v2.ScaleJitter((SIDE, SIDE), (0.8, 1.2)),
        v2.RandomCrop(SIDE, pad_if_needed=True),
        v2.RandomHorizontalFlip(),
        v2.SanitizeBoundingBoxes(min_size=4),
        *TO_INPUT,
    ]
)


def small_mask_rcnn(classes: int) -> MaskRCNN:
    layers = [block(3, 12), nn.MaxPool2d(2), block(12, CHANNELS), nn.MaxPool2d(2)]
    backbone = nn.Sequential(*layers, block(CHANNELS, CHANNELS))
    backbone.out_channels = CHANNELS
    return MaskRCNN(
        backbone,
        min_size=SIDE,
        max_size=SIDE,
        rpn_anchor_generator=AnchorGenerator(((16, 24),), ((1.0,),)),
        rpn_pre_nms_top_n_train=100,
        rpn_post_nms_top_n_train=16,
        rpn_post_nms_top_n_test=16,
        box_roi_pool=MultiScaleRoIAlign(["0"], 5, 1),
        box_head=faster_rcnn.TwoMLPHead(CHANNELS * 5 * 5, 64),
        box_predictor=faster_rcnn.FastRCNNPredictor(64, classes),
        box_batch_size_per_image=24,
        mask_roi_pool=MultiScaleRoIAlign(["0"], 7, 1),
        mask_head=mask_rcnn.MaskRCNNHeads(CHANNELS, [16], 1),
        mask_predictor=mask_rcnn.MaskRCNNPredictor(16, 16, classes),
    )


@torch.no_grad()
def predict(model: nn.Module, ds: fastrec.Dataset) -> list[dict]:
    """The detections as COCO's results: with the file's own ids, and in its pixels."""
    results, category_ids = [], ds.box_category_ids
    for images, targets in fastrec.Loader(ds, 16, transform=TO_INPUT, output="torch"):
        for found, target in zip(model(images), targets, strict=True):
            boxes = ds.source_boxes(target["index"], found["boxes"]).tolist()
            masks = (found["masks"][:, 0] > 0.5).numpy().astype(np.uint8)
            rows = zip(boxes, masks, found["labels"], found["scores"].tolist(), strict=True)
            results += [
                {
                    "image_id": target["image_id"],
                    "category_id": category_ids[label],
                    "bbox": [x, y, right - x, bottom - y],
                    "segmentation": coco_mask.encode(np.asfortranarray(mask)),
                    "score": score,
                }
                for (x, y, right, bottom), mask, label, score in rows
            ]
    return results


def average_precision(file: Path, ds: fastrec.Dataset, results: list[dict], kind: str) -> float:
    """At an overlap of a half. `kind` is "bbox" or "segm"."""
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(file)
        evaluation = COCOeval(truth, truth.loadRes(results), kind)
        evaluation.params.imgIds = list(ds.column("image_id"))
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation.stats[1]


def main(work: Path) -> None:
    photos, file = map(Path, sys.argv[1:]) if len(sys.argv) > 1 else draw_scenes(work, 120)
    fastrec.write_dir(photos, work / "records", boxes=file)
    train, validation = fastrec.Dataset(work / "records").to_detection(masks=True).split(0.8, 0.2)
    batches = fastrec.Loader(train, 4, True, transform=RECIPE, output="torch")

    torch.manual_seed(0)
    model = small_mask_rcnn(len(train.box_classes))
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 8e-3, EPOCHS * len(batches))
    for _ in range(EPOCHS):
        for images, targets in batches:
            optimizer.zero_grad()
            sum(model(images, targets).values()).backward()
            optimizer.step()
            schedule.step()
    results = predict(model.eval(), validation)
    for kind in ("bbox", "segm"):
        print(f"{kind}: validation AP50 {average_precision(file, validation, results, kind):.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
