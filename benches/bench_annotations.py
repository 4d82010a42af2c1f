"""How the time to load label files and COCO files grows."""

import json
import time

import numpy as np
import pytest

from fastrec._inputs import SampleOptions
from fastrec._inputs.gathering import Gathering
from fastrec._storage.store import Store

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
            "_call",
            lambda _, __, method, *___: fixed[method] if method in fixed else next(pages, []),
        )
        start = time.perf_counter()
        table = Gathering(ROOT, SampleOptions(**annotations)).finish().table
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
