"""Photographs with their masks to 227x227 records."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import tensorflow as tf
from PIL import Image

import convert_peers as peers
import fastrec
from fastrec._bench import decoders
from measure import emptier

SIDE = peers.SIDE


def draw_masks(images, masks):
    """For each photograph, a grey PNG of a few classes in blobs that follow its brightness."""
    for path in peers.list_images(images):
        with Image.open(path) as image:
            smooth = image.convert("L").resize((12, 9)).resize(image.size, Image.Resampling.BICUBIC)
        mask = Path(mask_path(path, images, masks))
        mask.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.asarray(smooth) // 64).save(mask)


def mask_path(path, images, masks):
    return f"{masks}{os.path.splitext(path)[0].removeprefix(str(images))}.png"


def pool(decode, images, masks, dst):
    """The mask is stored raw, which spares the peer the PNG that fastrec encodes."""

    def record(path):
        mask = cv2.imread(mask_path(path, images, masks), cv2.IMREAD_UNCHANGED)
        mask = cv2.resize(mask, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)
        example = tf.train.Example()
        example.features.feature["img_raw"].bytes_list.value.append(decode(path, SIDE))
        example.features.feature["mask"].bytes_list.value.append(mask.tobytes())
        return example.SerializeToString()

    with ThreadPoolExecutor(peers.THREADS) as threads:
        peers.write_synced(threads.map(record, peers.shuffled_images(images)), dst)


def test_photographs_with_masks(race, images, tmp_path):
    masks, out = tmp_path / "masks", tmp_path / "out"
    draw_masks(images, masks)
    pools = {
        "OpenCV, thread pool": decoders.opencv_raw,
        "simplejpeg, thread pool": decoders.simplejpeg_raw,
    }
    race(
        "photographs with masks to raw",
        len(peers.list_images(images)),
        partial(fastrec.write_dir, images, out / "records", size=SIDE, masks=masks, progress=False),
        {
            name: partial(pool, decode, images, masks, out / "peer.tfrecord")
            for name, decode in pools.items()
        },
        before=emptier(out),
    )
