"""Objects with masks, on generated annotations of COCO's density."""

import json
import os
from functools import partial

import numpy as np
import torch
from PIL import Image
from pycocotools.coco import COCO
from torch.utils.data import DataLoader
from torchvision import datasets, tv_tensors
from torchvision.transforms import v2

import fastrec
from corpus import distinct_copies
from fastrec._bench.files import list_images
from fastrec._native.inputs import read_coco
from measure import peak_megabytes

#: About what COCO's training set has.
OBJECTS, CORNERS, ANNOTATIONS = 7, 24, 860_000
SIDE, BATCH_SIZE = 1024, 8
CATEGORIES = [{"id": n + 1, "name": f"c{n}"} for n in range(80)]
JITTER = [
    v2.ScaleJitter((SIDE, SIDE), (0.1, 2.0)),
    v2.RandomCrop(SIDE, pad_if_needed=True, fill={tv_tensors.Mask: 0, "others": 114}),
    v2.RandomHorizontalFlip(),
    v2.SanitizeBoundingBoxes(),
]


def annotation(rng, width, height):
    """A blob. As in COCO, most are small, and a few cover much of the image."""
    radius = np.exp(rng.uniform(np.log(8), np.log(min(width, height) / 2)))
    angles = np.linspace(0, 2 * np.pi, CORNERS, endpoint=False)
    arms = radius * rng.uniform(0.7, 1, (CORNERS, 1)) * np.c_[np.cos(angles), np.sin(angles)]
    corners = (rng.uniform(radius, np.array([width, height]) - radius) + arms).round(2)
    return {
        "segmentation": [corners.ravel().tolist()],
        "area": round(2.2 * radius**2, 4),
        "iscrowd": 0,
        "bbox": np.r_[corners.min(0), np.ptp(corners, axis=0)].round(2).tolist(),
        "category_id": int(rng.integers(1, 81)),
    }


def annotate(images, file, has_masks=True):
    rng, entries, annotations = np.random.default_rng(0), [], []
    for number, path in enumerate(list_images(images)):
        width, height = Image.open(path).size
        name = os.path.relpath(path, images)
        entries.append({"id": number, "file_name": name, "width": width, "height": height})
        for _ in range(OBJECTS):
            one = annotation(rng, width, height) | {"id": len(annotations), "image_id": number}
            annotations.append(one if has_masks else one | {"segmentation": []})
    content = {"images": entries, "annotations": annotations, "categories": CATEGORIES}
    file.write_text(json.dumps(content))
    return file


def records(images, file):
    fastrec.write_dir(images, file.with_suffix(""), boxes=file, labels=None, progress=False)
    return fastrec.Dataset(file.with_suffix(""))


def epoch(loader):
    for _ in loader:
        pass


def loading(view, steps):
    recipe = v2.Compose([v2.ToImage(), *steps])
    return partial(epoch, fastrec.Loader(view, BATCH_SIZE, True, transform=recipe, output="torch"))


def as_lists(samples):
    return tuple(zip(*samples, strict=True))


def test_masks_under_large_scale_jitter(race, images, tmp_path):
    # The peers take some 50 ms over each image.
    distinct_copies(images, tmp_path / "images", 6 * BATCH_SIZE * os.cpu_count())
    images = tmp_path / "images"
    file, peers = annotate(images, tmp_path / "masks.json"), {}
    recipes = {"tensors": [v2.ToImage(), *JITTER], "Pillow": [*JITTER, v2.ToImage()]}
    for name, steps in recipes.items():
        theirs = datasets.CocoDetection(images, file, transforms=v2.Compose(steps))
        theirs = datasets.wrap_dataset_for_transforms_v2(theirs, ["boxes", "labels", "masks"])
        options = {"num_workers": os.cpu_count(), "persistent_workers": True}
        loader = DataLoader(theirs, BATCH_SIZE, True, collate_fn=as_lists, **options)
        peers[f"CocoDetection, {name}"] = partial(epoch, loader)
    torch.manual_seed(0)
    view = records(images, file).to_detection(masks=True)
    race("instance masks, large-scale jitter to 1024", len(view), loading(view, JITTER), peers)


def test_boxes_beside_masks(race, images, tmp_path):
    shaped, plain = (
        records(images, annotate(images, tmp_path / f"{has_masks}.json", has_masks)).to_detection()
        for has_masks in (True, False)
    )
    # The less that is done to the image, the more the masks could cost.
    flip = [v2.RandomHorizontalFlip()]
    peers = {"the same dataset without masks": loading(plain, flip)}
    race("boxes alone, from a dataset with masks", len(plain), loading(shaped, flip), peers)


def write_large_file(file, annotations):
    rng, count = np.random.default_rng(0), annotations // OBJECTS
    kinds = [json.dumps(annotation(rng, 640, 480))[:-1] for _ in range(5000)]
    entries = [
        {"id": n, "file_name": f"{n:012}.jpg", "width": 640, "height": 480} for n in range(count)
    ]
    with file.open("w") as out:
        out.write(json.dumps({"images": entries, "categories": CATEGORIES})[:-1])
        for n in range(annotations):
            out.write(", " if n else ', "annotations": [')
            out.write(f'{kinds[n % len(kinds)]}, "id": {n}, "image_id": {n * 7919 % count}}}')
        out.write("]}")


def test_reading_a_large_file(race, figure, tmp_path):
    file, raced = tmp_path / "large.json", ANNOTATIONS // 4
    write_large_file(file, raced)
    ours = partial(read_coco, str(file), None, None)
    race(f"{raced:,} annotations of a COCO file", raced, ours, {"pycocotools": partial(COCO, file)})
    write_large_file(file, ANNOTATIONS)
    programs = {
        "fastrec": "from fastrec._native.inputs import read_coco as f; f(sys.argv[1], None, None)",
        "pycocotools": "from pycocotools.coco import COCO; COCO(sys.argv[1])",
    }
    for name, program in programs.items():
        peak = peak_megabytes(f"import sys; {program}", file)
        figure(f"memory to read {ANNOTATIONS:,} annotations, {name}", f"{peak:,.0f} MB")
