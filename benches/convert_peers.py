"""The peers of `fastrec bench` as functions of `(src, dst)`, and two that TensorFlow writes for."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import tensorflow as tf

from fastrec._bench import converting, decoders
from fastrec._bench.files import list_images
from fastrec._bench.report import usable_cores

SIDE, THREADS = 227, usable_cores()


def on_folder(convert, side=SIDE, encoding="raw"):
    return lambda src, dst: convert(converting.Job(Path(src), dst, side, THREADS, encoding))


def pool(decode, side=SIDE, **options):
    return on_folder(partial(converting.pool, partial(decode, **options)), side)


def contenders(side=SIDE, encoding="raw", without=()):
    """All that `fastrec bench` races, but for the libraries in `without`."""
    return {
        peer.name: on_folder(peer.run, side, encoding)
        for peer in converting.peers(encoding)
        if not peer.name.startswith(without)
    }


def shuffled_images(folder):
    paths = list_images(folder)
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


def classic_loop(src, dst):
    contents = (decoders.opencv_raw(path, SIDE, reduced=False) for path in shuffled_images(src))
    write_synced((example(content, n) for n, content in enumerate(contents)), dst)


def pool_into_tensorflow(src, dst):
    """It shows whether the other pools lose anything by writing with fastrec's `Writer`."""

    def record(numbered):
        return example(decoders.simplejpeg_raw(numbered[1], SIDE), numbered[0])

    with ThreadPoolExecutor(THREADS) as threads:
        write_synced(threads.map(record, enumerate(shuffled_images(src))), dst)
