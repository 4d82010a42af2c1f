"""The usual ways to turn a folder of images into TFRecords.

Each lists the folder, shuffles it, converts on every thread, writes the features that fastrec
writes, and syncs. They write with fastrec's `Writer`, which is faster than TensorFlow's.
"""

import os
import random
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from .._storage import slashed
from .._writer import Writer
from . import decoders
from .files import list_images
from .libraries import on_threads, tensorflow
from .race import Peer

Decoder = Callable[[str, int], bytes]


@dataclass(frozen=True)
class Job:
    src: Path
    dst: Path
    side: int
    threads: int
    #: "raw" or "jpeg".
    encoding: str = "raw"

    def shuffled_paths(self) -> list[str]:
        paths = list_images(self.src)
        random.Random(0).shuffle(paths)
        return paths


def write(job: Job, images: Iterable[tuple[str, bytes]]) -> None:
    key, skip = "img_raw" if job.encoding == "raw" else "image", len(str(job.src)) + 1
    constant = {"height": job.side, "width": job.side, "channels": 3, "color": b"rgb"}
    with Writer(job.dst) as writer:
        for label, (path, content) in enumerate(images):
            writer.write(
                {
                    key: content,
                    "label": label,
                    "path": os.fsencode(slashed(path[skip:])),
                    **constant,
                }
            )


def in_pool(function: Callable[[Any], Any], items: list[Any], threads: int) -> Iterator[Any]:
    """Maps in order, with few results in memory. Items go in runs, because a task costs as much
    as a tiny image does."""
    run_len = max(1, min(16, len(items) // (16 * threads)))
    runs = (items[at : at + run_len] for at in range(0, len(items), run_len))
    with ThreadPoolExecutor(threads) as pool:
        tasks = (pool.submit(lambda run: list(map(function, run)), run) for run in runs)
        started: list[Any] = list(islice(tasks, 4 * threads))
        while started:
            started += islice(tasks, 1)
            yield from started.pop(0).result()


def pool(decode: Decoder, job: Job) -> None:
    paths = job.shuffled_paths()
    contents = in_pool(lambda path: decode(path, job.side), paths, job.threads)
    write(job, zip(paths, contents, strict=True))


@cache
def _tensorflow_decoder(side: int, encoding: str) -> Any:
    tf = tensorflow()

    def decode(path: Any) -> Any:
        content = tf.io.read_file(path)

        def reduced_jpeg() -> Any:
            spare = tf.reduce_min(tf.io.extract_jpeg_shape(content)[:2]) // side
            quickly = partial(tf.io.decode_jpeg, fancy_upscaling=False, dct_method="INTEGER_FAST")
            scales = [partial(quickly, content, 3, ratio) for ratio in (1, 2, 4, 8)]
            return tf.switch_case(tf.reduce_sum(tf.cast(spare >= [2, 4, 8], tf.int32)), scales)

        other = partial(tf.io.decode_image, content, 3, expand_animations=False)
        image = tf.cond(tf.io.is_jpeg(content), reduced_jpeg, other)
        pixels = tf.cast(tf.image.resize(image, (side, side)) + 0.5, tf.uint8)
        is_raw = encoding == "raw"
        return path, pixels if is_raw else tf.io.encode_jpeg(pixels, quality=decoders.QUALITY)

    return tf.function(decode, input_signature=[tf.TensorSpec([], tf.string)], autograph=False)


def tf_data(job: Job) -> None:
    tf = tensorflow()
    paths = tf.data.Dataset.from_tensor_slices(list(map(os.fsencode, job.shuffled_paths())))
    images = paths.map(_tensorflow_decoder(job.side, job.encoding), tf.data.AUTOTUNE)
    batches = on_threads(images.batch(8), job.threads).as_numpy_iterator()
    rows = (row for batch in batches for row in zip(*batch, strict=True))
    write(job, ((os.fsdecode(path), bytes(content)) for path, content in rows))


def peers(encoding: str) -> list[Peer[Job]]:
    def pooled(library: str, modules: tuple[str, ...], raw: Decoder, jpeg: Decoder) -> Peer[Job]:
        decode = raw if encoding == "raw" else jpeg
        return Peer(f"{library}, thread pool", modules, partial(pool, decode))

    return [
        pooled("OpenCV", ("cv2",), decoders.opencv_raw, decoders.opencv_jpeg),
        pooled("Pillow", ("PIL",), decoders.pillow_raw, decoders.pillow_jpeg),
        pooled(
            "simplejpeg", ("simplejpeg", "cv2"), decoders.simplejpeg_raw, decoders.simplejpeg_jpeg
        ),
        Peer("tf.data", ("tensorflow",), tf_data),
    ]
