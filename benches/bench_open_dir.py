"""Loading images where they lie, against the same files in records, and what opening costs."""

import itertools
import os
import pickle
import shutil
import sys
import time

import pytest

import fastrec
from fastrec._bench.files import list_images
from fastrec.transforms import RandomHorizontalFlip, RandomResizedCrop
from measure import peak_megabytes

COUNT, MILLION, CLASSES = 2048, 1_000_000, 1000


def epoch_of(ds):
    recipe = [RandomResizedCrop(224), RandomHorizontalFlip()]
    loader = fastrec.Loader(ds.to_tuple("image", "label"), 64, shuffle=True, transform=recipe)

    def run():
        assert sum(len(labels) for _, labels in loader) == COUNT

    return run


def test_a_warm_folder(race, images, tmp_path):
    folder = tmp_path / "folder"
    folder.mkdir()
    for number, path in zip(range(COUNT), itertools.cycle(sorted(list_images(images)))):
        shutil.copy(path, folder / f"{number:05}.jpg")
    fastrec.write_dir(folder, tmp_path / "records", labels="index", progress=False)
    race(
        "load a warm folder: RandomResizedCrop(224) and a flip",
        COUNT,
        epoch_of(fastrec.open_dir(folder, labels="index")),
        {"fastrec, the same files in records": epoch_of(fastrec.Dataset(tmp_path / "records"))},
    )


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_opening_a_million_files(figure, tmp_path):
    """The files are links with ImageNet's kind of names. Opening reads none of them."""
    for label in range(CLASSES):
        folder = tmp_path / f"n{label:08}"
        folder.mkdir()
        first, *others = (f"{folder}/{folder.name}_{n}.JPEG" for n in range(MILLION // CLASSES))
        with open(first, "wb") as file:
            file.write(b"\xff\xd8\xff")
        for path in others:
            os.link(first, path)
    start = time.perf_counter()
    ds = fastrec.open_dir(tmp_path)
    opened = time.perf_counter()
    pickled = pickle.dumps(ds)
    assert len(pickle.loads(pickled)) == MILLION
    sent = f"{time.perf_counter() - opened:.2f} s for {len(pickled) / 1e6:.0f} MB"
    peak = peak_megabytes("import sys, fastrec; fastrec.open_dir(sys.argv[1])", tmp_path)
    figure("opening a million files", f"{opened - start:.1f} s, in a process of {peak:.0f} MB")
    figure("pickling and unpickling them", sent)
