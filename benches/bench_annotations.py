"""Label files, COCO files and masks."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
import tensorflow as tf

import convert_peers as peers
import fastrec
from fastrec._inputs import gather
from fastrec._storage.store import Store
from measure import emptier

ROOT = "memory:///photos"
PAGE = 10_000
BOXES_PER_IMAGE, POINTS_PER_POLYGON = 7, 24  # About what COCO has.


def image_name(number):
    return f"{number:012}.jpg"


@pytest.fixture
def seconds_to_load(monkeypatch):
    """Time listing `count` images and pairing them. The listing is made up, to need no files."""

    def measure(count, **annotations):
        entries = [(f"{ROOT}/{image_name(n)}", False, 100_000, 0, n) for n in range(count)]
        pages = (entries[start : start + PAGE] for start in range(0, count, PAGE))
        fixed = {"stat": (ROOT, True, 0, 0, 0), "open_listing": 0, "close_listing": None}
        monkeypatch.setattr(
            Store,
            "call",
            lambda _, method, *__: fixed[method] if method in fixed else next(pages, []),
        )
        start = time.perf_counter()
        table = gather(ROOT, **annotations).table
        seconds = time.perf_counter() - start
        assert (len(table), len(table.classes)) == (count, 80)
        return seconds

    return measure


def report_growth(figure, what, seconds):
    (few, short), (many, long) = seconds.items()
    figure(f"{what}, {many:,}", f"{long:.2f} s, {long / short:.1f} times as long as {few:,}")


def test_csv(seconds_to_load, figure, tmp_path):
    seconds, path = {}, tmp_path / "labels.csv"
    for count in (100_000, 1_000_000):
        order = np.random.default_rng(0).permutation(count).tolist()
        path.write_text("image,label\n" + "".join(f"{image_name(n)},c{n % 80}\n" for n in order))
        seconds[count] = min(seconds_to_load(count, labels=path) for _ in range(2))
    report_growth(figure, "rows of a CSV file", seconds)


def write_coco(path, count):
    rng = np.random.default_rng(0)
    polygon = json.dumps([rng.uniform(0, 480, 2 * POINTS_PER_POLYGON).round(2).tolist()])
    images = [
        {"id": n, "file_name": image_name(n), "width": 640, "height": 480} for n in range(count)
    ]
    annotations = (
        f'{{"id": {n}, "image_id": {n % count}, "category_id": {n % 80 + 1}, "iscrowd": 0, '
        f'"bbox": [{n % 300}.25, {n % 200}.5, 120.75, 90.0], "segmentation": {polygon}}}'
        for n in rng.permutation(count * BOXES_PER_IMAGE).tolist()
    )
    categories = [{"id": n + 1, "name": f"c{n}"} for n in range(80)]
    head = json.dumps({"images": images, "categories": categories})[:-1]
    path.write_text(f'{head}, "annotations": [{", ".join(annotations)}]}}')


def test_coco(seconds_to_load, figure, tmp_path):
    seconds, path = {}, tmp_path / "instances.json"
    for count in (10_000, 100_000):
        write_coco(path, count)
        seconds[count] = min(seconds_to_load(count, boxes=path) for _ in range(3))
    report_growth(figure, "images of a COCO file", seconds)


def draw_masks(images, folder):
    """For each image a grey PNG with a few outlined objects, as PASCAL VOC's masks have."""
    rng = np.random.default_rng(0)
    for path in peers.list_images(images):
        mask = np.zeros(cv2.imread(path).shape[:2], np.uint8)
        for label in rng.integers(1, 21, 3).tolist():
            outline = [(rng.random((8, 2)) * mask.shape[::-1]).astype(np.int32)]
            cv2.polylines(cv2.fillPoly(mask, outline, label), outline, True, 255, 3)
        target = mask_of(path, images, folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(target), mask, [cv2.IMWRITE_PNG_COMPRESSION, 6])


def mask_of(path, images, masks):
    return masks / Path(path).relative_to(images).with_suffix(".png")


def opencv_pool(read_image, images, masks, dst):
    """Stores the mask's pixels raw, which spares the peer the PNG that fastrec encodes."""

    def record(path):
        mask = cv2.imread(str(mask_of(path, images, masks)), cv2.IMREAD_UNCHANGED)
        mask = cv2.resize(mask, (peers.SIDE, peers.SIDE), interpolation=cv2.INTER_NEAREST)
        message = tf.train.Example()
        message.features.feature["img_raw"].bytes_list.value.append(read_image(path))
        message.features.feature["mask"].bytes_list.value.append(mask.tobytes())
        return message.SerializeToString()

    with ThreadPoolExecutor(peers.THREADS) as threads:
        peers.write_synced(threads.map(record, peers.list_images(images)), dst)


def test_images_with_masks(race, images, tmp_path):
    masks, out = tmp_path / "masks", tmp_path / "out"
    draw_masks(images, masks)
    readers = {"pool: OpenCV": peers.opencv, "pool: OpenCV, reduced decode": peers.opencv_reduced}
    race(
        "photographs with masks to raw",
        len(peers.list_images(images)),
        partial(
            fastrec.write_dir, images, out / "records", size=peers.SIDE, masks=masks, progress=False
        ),
        {
            name: partial(opencv_pool, read, images, masks, out / "peer")
            for name, read in readers.items()
        },
        before=emptier(out),
    )
