"""Satellite chips of 13 bands, 64x64 pixels and 16 bits: converting them, and loading them."""

import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import tensorflow as tf
import tifffile
import torch
from torch.utils.data import DataLoader

import convert_peers as peers
import fastrec
from fastrec import transforms as T
from measure import emptier

COUNT, SIDE, BANDS, CROP, BATCH = 2000, 64, 13, 56, 64
MEAN = np.linspace(900, 2600, BANDS, dtype=np.float32)
STD = np.linspace(250, 1200, BANDS, dtype=np.float32)


@pytest.fixture
def chips(tmp_path):
    """Uncompressed, as EuroSAT's are."""
    rng, paths = np.random.default_rng(0), []
    for number in range(COUNT):
        paths.append(tmp_path / "chips" / str(number % 10) / f"{number}.tif")
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        pixels = rng.integers(0, 10_000, (SIDE, SIDE, BANDS), np.uint16)
        tifffile.imwrite(paths[-1], pixels, photometric="minisblack", planarconfig="contig")
    return paths


def pool(paths, threads, dst):
    def record(path):
        example = tf.train.Example()
        features = example.features.feature
        features["img_raw"].bytes_list.value.append(tifffile.imread(path).tobytes())
        features["label"].int64_list.value.append(int(path.parent.name))
        return example.SerializeToString()

    with ThreadPoolExecutor(threads) as workers:
        peers.write_synced(workers.map(record, random.sample(paths, len(paths))), dst)


def test_converting_bands(race, chips, tmp_path):
    src, out = tmp_path / "chips", tmp_path / "out"
    race(
        "13-band TIFFs to raw",
        COUNT,
        partial(fastrec.write_dir, src, out / "records", color="keep", progress=False),
        {
            f"tifffile, pool of {threads}": partial(pool, chips, threads, out / "peer.tfrecord")
            for threads in sorted({1, peers.THREADS})
        },
        before=emptier(out),
    )


class Chips(torch.utils.data.Dataset):
    """numpy, which is quicker here than torchvision's transforms."""

    def __init__(self, paths):
        self.paths = paths

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        top, left = (random.randint(0, SIDE - CROP) for _ in range(2))
        pixels = tifffile.imread(self.paths[index])[top : top + CROP, left : left + CROP]
        pixels = pixels[:, ::-1] if random.random() < 0.5 else pixels
        floats = pixels.transpose(2, 0, 1).astype(np.float32, order="C")
        floats -= MEAN[:, None, None]
        floats /= STD[:, None, None]
        return torch.from_numpy(floats), int(self.paths[index].parent.name)


def test_loading_bands(race, chips, tmp_path):
    def drain(loader):
        assert sum(len(images) for images, _ in loader) == COUNT

    fastrec.write_dir(tmp_path / "chips", tmp_path / "records", color="keep", progress=False)
    steps = [
        T.RandomCrop(CROP),
        T.RandomHorizontalFlip(),
        T.Normalize(MEAN, STD),
        T.ChannelsFirst(),
    ]
    ds = fastrec.Dataset(tmp_path / "records").to_tuple("image", "label")
    theirs = partial(DataLoader, Chips(chips), BATCH, shuffle=True)
    loaders = {
        "DataLoader over tifffile": theirs(num_workers=peers.THREADS, persistent_workers=True),
        "DataLoader over tifffile, no workers": theirs(),
    }
    race(
        "13 bands: crop, flip, Normalize",
        COUNT,
        partial(drain, fastrec.Loader(ds, BATCH, shuffle=True, transform=steps, output="torch")),
        {name: partial(drain, loader) for name, loader in loaders.items()},
    )
