"""What it costs to recognise each format, and how the time to read its annotations grows."""

import io
import json
import os
import tarfile
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import convert_peers as peers
import fastrec
from fastrec._formats import table
from fastrec._inputs import SampleOptions
from fastrec._inputs.gathering import Gathering
from fastrec._inputs.sources.places import archives_kept_open

BOX = "<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>30</xmax><ymax>40</ymax></bndbox>"


def coco(numbers):
    images = [{"id": n, "file_name": f"{n}.jpg"} for n in numbers]
    boxes = [{"image_id": n, "category_id": 1, "bbox": [1, 2, 30, 40]} for n in numbers]
    return {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "a"}]}


#: For each format, the path of image number n, and the other files for all the numbers.
FOLDERS = {
    "class folders": ("c{n:.1}/{n}.jpg", lambda numbers: {}),
    "caption files": ("{n}.jpg", lambda numbers: {f"{n}.txt": f"Photo of {n}" for n in numbers}),
    "metadata.jsonl": (
        "{n}.jpg",
        lambda numbers: {
            "metadata.jsonl": "\n".join(
                json.dumps({"file_name": f"{n}.jpg", "label": n % 9, "text": "A"}) for n in numbers
            )
        },
    ),
    "YOLO": (
        "images/{n}.jpg",
        lambda numbers: (
            {f"labels/{n}.txt": "0 .5 .5 .2 .2" for n in numbers}
            | {"data.yaml": "train: images\nnames: [a]"}
        ),
    ),
    "COCO": ("images/{n}.jpg", lambda numbers: {"annotations.json": json.dumps(coco(numbers))}),
    "VOC": (
        "JPEGImages/{n}.jpg",
        lambda numbers: {
            f"Annotations/{n}.xml": f"<annotation><object><name>a</name>{BOX}</object></annotation>"
            for n in numbers
        },
    ),
}


def make(kind, folder, photos, count):
    folder.mkdir()
    if kind == "Parquet":
        columns = {"image": [b"\0"] * count, "label": [1] * count, "text": ["A"] * count}
        pq.write_table(pa.table(columns), folder / "0.parquet")
    elif kind == "WebDataset":
        with tarfile.open(folder / "000.tar", "w") as archive:
            for name in (f"{n}.{end}" for n in range(count) for end in ("jpg", "cls", "txt")):
                member = tarfile.TarInfo(name)
                member.size = 1
                archive.addfile(member, io.BytesIO(b"1"))
    else:
        pattern, others = FOLDERS[kind]
        for n in range(count):
            (path := folder / pattern.format(n=str(n))).parent.mkdir(exist_ok=True)
            os.symlink(photos[n % len(photos)], path)
        for name, text in others(range(count)).items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
    return folder


def seconds_to_gather(src):
    start = time.process_time()
    with archives_kept_open(src.parent / "dst"):
        Gathering(src, SampleOptions()).finish()
    return time.process_time() - start


@pytest.mark.parametrize("kind", [*FOLDERS, "WebDataset", "Parquet"])
def test_growth(kind, images, figure, tmp_path):
    photos = peers.shuffled_images(images)
    few, many = (make(kind, tmp_path / str(it), photos, it) for it in (2_000, 20_000))
    pairs = [(seconds_to_gather(few), seconds_to_gather(many)) for _ in range(5)]
    short, long = (sorted(times)[2] for times in zip(*pairs, strict=True))
    figure(f"{kind}, 20,000 images", f"{long:.2f} s, {long / short:.1f} times as long as 2,000")


@pytest.mark.parametrize("kind", FOLDERS)
def test_share_of_recognising(kind, images, figure, tmp_path, monkeypatch):
    src, spent = make(kind, tmp_path / "src", peers.shuffled_images(images), 1_000), []

    def timed(claim):
        def run(contents):
            start = time.perf_counter()
            found = claim(contents)
            spent.append(time.perf_counter() - start)
            return found

        return run

    monkeypatch.setattr(
        table, "FORMATS", [it._replace(claim=timed(it.claim)) for it in table.FORMATS]
    )
    report = fastrec.write_dir(src, tmp_path / "dst", size=227)
    figure(f"recognising {kind}", f"{sum(spent) / report.seconds:.1%} of the conversion")
