"""No image gets into two splits by way of a copy, an append or a split of an earlier call."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

import fastrec
from support.archives import files_of, make_table, make_tar, make_zip
from support.inputs import make_folder
from support.pixels import encoded
from support.writing import snapshot

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

HALVES = {"train": 0.5, "val": 0.5}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pixels(values):
    """For each value, an image of that shade."""
    return np.tile(np.array(values, np.uint8)[:, None, None], (1, 4, 4))


def files(values, start=0):
    return {f"{n}.png": encoded(image) for n, image in enumerate(pixels(values), start)}


def parquet(values, start):
    pq.write_table(make_table(list(files(values, start).items())), f"{start}.parquet")
    return f"{start}.parquet"


def dataset(values, start):
    fastrec.write_dir(make_folder(f"{start}", files(values, start)), f"{start}-records")
    return fastrec.Dataset(f"{start}-records")


SOURCES = {
    "folder": lambda values, start: make_folder(f"{start}", files(values, start)),
    "paths": lambda values, start: sorted(make_folder(f"{start}", files(values, start)).iterdir()),
    "zip": lambda values, start: make_zip(f"{start}.zip", files(values, start)),
    "tar.gz": lambda values, start: make_tar(f"{start}.tar.gz", files(values, start), "w:gz"),
    "parquet": parquet,
    "table": lambda values, start: make_table(list(files(values, start).items())),
    "dataset": dataset,
    "array": lambda values, _: pixels(values),
    "pillow": lambda values, _: list(map(Image.fromarray, pixels(values))),
    "bytes": lambda values, _: list(files(values).values()),
}


def shades(split):
    return sorted(int(sample["image"][0, 0, 0]) for sample in fastrec.Dataset(split))


@pytest.mark.parametrize("kind", SOURCES)
def test_copies_stay_together_and_a_later_one_joins_them(kind):
    first, second = [*range(12)] * 2, [*range(15, 5, -1), 14, 15]
    fastrec.write_splits(SOURCES[kind](first, 0), "out", fractions=HALVES)
    train, val = shades("out/train"), shades("out/val")
    assert len(train) == len(val) == 12 and set(train).isdisjoint(val)
    for src in [SOURCES[kind](second, 100)] * 2:
        fastrec.write_splits(src, "out", fractions=HALVES, if_exists="append")
        assert set(shades("out/train")).isdisjoint(shades("out/val"))
        assert sorted(shades("out/train") + shades("out/val")) == sorted(first + second)


def test_images_without_copies_are_divided_as_a_dataset_splits():
    labels = [n % 3 for n in range(50)]
    options = {"labels": labels, "shuffle": False, "seed": 5}
    fastrec.write_splits(pixels(range(50)), "out", fractions={"a": 0.7, "b": 0.3}, **options)
    fastrec.write_dir(pixels(range(50)), "whole", **options)
    views = fastrec.Dataset("whole").split(0.7, 0.3, seed=5, stratify=labels)
    for name, view in zip("ab", views, strict=True):
        assert fastrec.Dataset(f"out/{name}").column("path") == view.column("path")


def test_one_image_and_its_copies_cannot_fill_two_splits():
    with pytest.raises(ValueError, match=r"4 images \(1 without their copies\) are too few"):
        fastrec.write_splits(pixels([7] * 4), "out", fractions=HALVES)


def test_records_of_a_writer_do_not_hide_the_images_of_a_split():
    fastrec.write_splits(make_folder("in", files(range(8))), "out", fractions=HALVES)
    with fastrec.Writer("out/train", if_exists="append") as writer:
        writer.write(b"more")
    reports = fastrec.write_splits("in", "out", fractions=HALVES, if_exists="append")
    assert [report.added for report in reports.values()] == [0, 0]


@pytest.mark.parametrize("if_exists", ["overwrite", "append"])
def test_an_earlier_split_that_has_the_images_must_be_named(if_exists, place):
    make_folder("in", files(range(8)))
    fastrec.write_splits("in", place("out"), fractions={"train": 0.5, "val": 0.25, "test": 0.25})
    before = snapshot("out")
    renamed = make_folder("renamed", files(range(8), 100))
    with pytest.raises(ValueError, match=r"out/test is a split .* name 'test' in src or fractions"):
        fastrec.write_splits(renamed, place("out"), fractions=HALVES, if_exists=if_exists)
    assert snapshot("out") == before
    shutil.move("out/test", "kept")
    fastrec.write_splits(renamed, place("out"), fractions=HALVES, if_exists=if_exists)


def test_other_splits_and_files_stay_if_they_have_none_of_the_images(place):
    fastrec.write_splits({"test": pixels([200, 201])}, place("out"))
    fastrec.write_dir(pixels(range(8)), place("out/whole"))
    before = files_of(make_folder("out", {"notes.txt": "mine", "plots/a.txt": "mine"}))
    for seed, if_exists in enumerate(["error", "overwrite", "append"]):
        options = {"fractions": HALVES, "seed": seed, "if_exists": if_exists}
        fastrec.write_splits(pixels(range(8)), place("out"), **options)
    assert before.items() <= files_of(Path("out")).items()
    with pytest.raises(ValueError, match="out/test is a split"):
        fastrec.write_splits({"val": pixels([200])}, place("out"), if_exists="overwrite")


def test_a_split_that_is_added_by_name_gets_the_warning_for_copies():
    fastrec.write_splits({"train": pixels([1, 2])}, "out")
    with pytest.warns(UserWarning, match="1 image is in more than one split"):
        fastrec.write_splits({"test": pixels([2, 3])}, "out")
