"""The usual ways to turn a folder of images into TFRecords, each tuned for speed.

All of them list the folder, shuffle it, write one file with TensorFlow's writer and sync it. The
pools run everything but that write on their threads, with the GIL released for the heavy part.
"""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import simplejpeg
import tensorflow as tf
from PIL import Image

SIDE = 227
SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".tif", ".tiff")
THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()

# The pools already fill every core.
cv2.setNumThreads(1)


def list_images(folder):
    paths = sorted(
        os.path.join(parent, name)
        for parent, _, names in os.walk(folder)
        for name in names
        if name.lower().endswith(SUFFIXES) and not name.startswith(".")
    )
    random.Random(0).shuffle(paths)
    return paths


def example(content, label):
    message = tf.train.Example()
    message.features.feature["img_raw"].bytes_list.value.append(content)
    message.features.feature["label"].int64_list.value.append(label)
    return message.SerializeToString()


def write_synced(records, dst):
    with tf.io.TFRecordWriter(str(dst)) as writer:
        for record in records:
            writer.write(record)
    with open(dst, "rb") as file:
        os.fsync(file.fileno())


def one_thread(convert, src, dst):
    write_synced((example(convert(path), n) for n, path in enumerate(list_images(src))), dst)


def pool(convert, src, dst):
    paths = list_images(src)
    with ThreadPoolExecutor(THREADS) as threads:
        records = threads.map(lambda path, n: example(convert(path), n), paths, range(len(paths)))
        write_synced(records, dst)


def opencv(path):
    return cv2.resize(cv2.imread(path), (SIDE, SIDE)).tobytes()


def opencv_reduced(path):
    """OpenCV at the smallest of its JPEG scales that is still large enough."""
    with Image.open(path) as header:
        spare = min(header.size) // SIDE
    flags = {
        8: cv2.IMREAD_REDUCED_COLOR_8,
        4: cv2.IMREAD_REDUCED_COLOR_4,
        2: cv2.IMREAD_REDUCED_COLOR_2,
    }
    flag = next((flag for factor, flag in flags.items() if spare >= factor), cv2.IMREAD_COLOR)
    return cv2.resize(cv2.imread(path, flag), (SIDE, SIDE)).tobytes()


def pillow(path, draft=True):
    with Image.open(path) as image:
        if draft:
            image.draft("RGB", (SIDE, SIDE))
        rgb = image if image.mode == "RGB" else image.convert("RGB")
        return rgb.resize((SIDE, SIDE), Image.Resampling.BILINEAR).tobytes()


def simplejpeg_pixels(path, scaled=True):
    """libjpeg-turbo with its fast DCT, then OpenCV's resize, which does not antialias."""
    smallest = {"min_height": SIDE, "min_width": SIDE} if scaled else {}
    try:
        content = Path(path).read_bytes()
        image = simplejpeg.decode_jpeg(content, fastdct=True, fastupsample=True, **smallest)
    except ValueError:
        image = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
    return cv2.resize(image, (SIDE, SIDE))


def simplejpeg_raw(path, scaled=True):
    return simplejpeg_pixels(path, scaled).tobytes()


def simplejpeg_both_ways(path):
    return simplejpeg.encode_jpeg(simplejpeg_pixels(path), 90, colorsubsampling="420", fastdct=True)


@tf.function(input_signature=[tf.TensorSpec([], tf.string)])
def tf_pixels(path):
    content = tf.io.read_file(path)
    if tf.io.is_jpeg(content):
        spare = tf.reduce_min(tf.io.extract_jpeg_shape(content)[:2]) // SIDE
        scales = [
            lambda ratio=ratio: tf.io.decode_jpeg(content, 3, ratio, fancy_upscaling=False)
            for ratio in (1, 2, 4, 8)
        ]
        image = tf.switch_case(tf.reduce_sum(tf.cast(spare >= [2, 4, 8], tf.int32)), scales)
    else:
        image = tf.io.decode_image(content, 3, expand_animations=False)
    return tf.cast(tf.image.resize(image, (SIDE, SIDE)), tf.uint8)


def tf_data(src, dst):
    dataset = tf.data.Dataset.from_tensor_slices(list_images(src))
    dataset = dataset.map(tf_pixels, tf.data.AUTOTUNE, deterministic=False)
    batches = dataset.batch(8).prefetch(tf.data.AUTOTUNE).as_numpy_iterator()
    images = (image for batch in batches for image in batch)
    write_synced((example(image.tobytes(), n) for n, image in enumerate(images)), dst)
