"""Shuffled training batches, and parsing Examples into arrays. Every contender checks checksums,
but for PyTorch's, which reads the image files themselves."""

import itertools
import os

import numpy as np
import tensorflow as tf
import torch
from PIL import Image
from torchvision import transforms as torchvision_transforms

import fastrec
from fastrec._bench import loading
from fastrec.features import Fixed
from fastrec.transforms import RandomHorizontalFlip, RandomResizedCrop

AUTOTUNE = tf.data.AUTOTUNE
CORES = os.cpu_count()
BATCH = 64
LABEL = tf.io.FixedLenFeature((), tf.int64)
STRING = tf.io.FixedLenFeature((), tf.string)


def write(images, dst, count, **options):
    """Records of `count` images, repeating the folder's as needed, and those images' paths."""
    found = sorted(path for path in images.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    paths = list(itertools.islice(itertools.cycle(found), count))
    fastrec.write_dir(paths, dst, labels="index", shards=8, **options)
    return fastrec.Dataset(dst).to_tuple("image", "label"), paths


def one_pass(batches, count):
    """A function that runs through `batches`, and checks that they hold `count` records."""

    def run():
        assert sum(len(labels) for _, labels in batches) == count

    return run


def parallel_map(records, function):
    return records.map(function, num_parallel_calls=AUTOTUNE, deterministic=False)


def test_raw_batches(race, images, tmp_path):
    count = 4096
    ds, _ = write(images, tmp_path / "raw", count, size=227)

    job = loading.Job(str(tmp_path / "raw"), 227, CORES, "raw")

    def peer(buffer_size):
        epoch = loading.tf_data(job, buffer_size)
        return lambda: one_pass(((it, it) for it in epoch()), count)()

    ours = one_pass(fastrec.Loader(ds, BATCH, shuffle=True), count)
    peers = {"tf.data": peer(None), "tf.data, 8 MB reads": peer(8 << 20)}
    race("load raw 227x227, shuffled", count, ours, peers)


class ImageFiles(torch.utils.data.Dataset):
    def __init__(self, paths):
        self.paths = paths
        self.transform = torchvision_transforms.Compose(
            [
                torchvision_transforms.RandomResizedCrop(224),
                torchvision_transforms.RandomHorizontalFlip(),
            ]
        )

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        image = Image.open(self.paths[index])
        return np.array(
            self.transform(image if image.mode == "RGB" else image.convert("RGB"))
        ), index


def crop_with_tensorflow(record):
    parsed = tf.io.parse_single_example(record, {"image": STRING, "label": LABEL})
    corner, size, _ = tf.image.sample_distorted_bounding_box(
        tf.image.extract_jpeg_shape(parsed["image"]),
        tf.zeros((0, 0, 4)),
        min_object_covered=0,
        aspect_ratio_range=(3 / 4, 4 / 3),
        area_range=(0.08, 1),
        max_attempts=10,
        use_image_if_no_bounding_boxes=True,
    )
    window = tf.concat([corner[:2], size[:2]], 0)
    crop = tf.image.decode_and_crop_jpeg(
        parsed["image"], window, channels=3, dct_method="INTEGER_FAST"
    )
    image = tf.cast(tf.image.resize(crop, (224, 224)), tf.uint8)
    return tf.image.random_flip_left_right(image), parsed["label"]


def test_random_crops_of_jpegs(race, images, tmp_path):
    count = 1024
    ds, paths = write(images, tmp_path / "jpeg", count)
    augment = [RandomResizedCrop(224), RandomHorizontalFlip()]
    crops = parallel_map(loading.shuffled_records(ds.files), crop_with_tensorflow)
    files = torch.utils.data.DataLoader(
        ImageFiles(paths), BATCH, shuffle=True, num_workers=CORES, persistent_workers=True
    )
    peers = {
        "DataLoader, Pillow": one_pass(files, count),
        "tf.data, decode_and_crop_jpeg": one_pass(crops.batch(BATCH).prefetch(AUTOTUNE), count),
    }
    ours = one_pass(fastrec.Loader(ds, BATCH, shuffle=True, transform=augment), count)
    race("load JPEGs, random crop and flip", count, ours, peers)


def test_parse_into_arrays(race, tmp_path):
    count, batch, rng = 200_000, 1024, np.random.default_rng(0)
    with fastrec.Writer(tmp_path / "rows", shard_size="25MB") as writer:
        writer.write_columns(
            {
                "values": rng.random((count, 224), np.float32),
                "tokens": rng.integers(0, 50_000, (count, 32)),
                "label": rng.integers(0, 1000, count),
            }
        )
    features = {
        "values": Fixed("float32", 224),
        "tokens": Fixed("int64", 32),
        "label": Fixed("int64"),
    }
    spec = {name: tf.io.FixedLenFeature(it.shape, it.dtype) for name, it in features.items()}
    ds = fastrec.Dataset(tmp_path / "rows", features)

    def through(batches):
        return lambda: one_pass(((it, it["label"]) for it in batches), count)()

    def peer(readers):
        records = tf.data.TFRecordDataset(ds.files, buffer_size=1 << 20, num_parallel_reads=readers)
        parsed = parallel_map(records.batch(batch), lambda rows: tf.io.parse_example(rows, spec))
        return through(parsed.prefetch(AUTOTUNE))

    peers = {"tf.io.parse_example": peer(None), "tf.io.parse_example, parallel reads": peer(CORES)}
    race("parse 1 KB records into arrays", count, through(fastrec.Loader(ds, batch)), peers)
