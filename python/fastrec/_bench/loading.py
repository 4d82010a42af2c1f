"""The usual ways to get shuffled batches of images out of records that `write_dir` wrote."""

import io
import random
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from .._example import decode_example
from .._records import Records
from .converting import in_pool
from .decoders import opencv_decode
from .libraries import on_threads, opencv, tensorflow
from .race import Peer

BATCH = 64
_SHUFFLE_BUFFER = 1000


@dataclass(frozen=True)
class Job:
    path: str
    side: int
    threads: int
    #: "raw" or "jpeg".
    encoding: str

    @property
    def key(self) -> str:
        return "img_raw" if self.encoding == "raw" else "image"

    @cached_property
    def files(self) -> list[str]:
        return Records(self.path).files

    @cached_property
    def places(self) -> list[tuple[str, int, int]]:
        """The file, offset and size of each image: an index for the peers that have no reader."""
        places = []
        for path in self.files:
            with open(path, "rb") as file:
                while header := file.read(12):
                    start, record = file.tell(), file.read(struct.unpack_from("<Q", header)[0] + 4)
                    content = decode_example(record[:-4])[self.key][0]
                    places.append((path, start + record.index(content), len(content)))
        return places


def pool(
    decode: Callable[[bytes, Any], object], job: Job, side: int = 0
) -> Callable[[], Iterator[Any]]:
    """Each thread makes whole batches, with no checksums. `decode` fills its second argument."""
    shape = (side or job.side, side or job.side, 3)

    def make_batch(places: list[tuple[str, int, int]]) -> Any:
        batch = np.empty((len(places), *shape), np.uint8)
        files = {path: open(path, "rb", 0) for path in {it[0] for it in places}}  # noqa: SIM115
        try:
            for out, (path, offset, size) in zip(batch, places, strict=True):
                files[path].seek(offset)
                decode(files[path].read(size), out)
        finally:
            for file in files.values():
                file.close()
        return batch

    def epoch() -> Iterator[Any]:
        places = random.sample(job.places, len(job.places))
        size = max(1, min(BATCH, len(places) // (4 * job.threads)))
        batches = [places[at : at + size] for at in range(0, len(places), size)]
        return in_pool(make_batch, batches, job.threads)

    return epoch


def _with_opencv(content: bytes, out: Any) -> None:
    cv2 = opencv()
    cv2.cvtColor(opencv_decode(content, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB, out)


def _with_pillow(content: bytes, out: Any) -> None:
    from PIL import Image

    out[:] = Image.open(io.BytesIO(content))


def _with_simplejpeg(content: bytes, out: Any) -> None:
    import simplejpeg

    simplejpeg.decode_jpeg(content, fastdct=True, fastupsample=True, buffer=out)


def shuffled_records(files: list[str], buffer_size: int | None = None) -> Any:
    """tf.data has no global shuffle: it interleaves shuffled files and shuffles within a buffer."""
    tf = tensorflow()
    shards = tf.data.Dataset.from_tensor_slices(files).shuffle(len(files))
    read = partial(tf.data.TFRecordDataset, buffer_size=buffer_size)
    records = shards.interleave(read, num_parallel_calls=tf.data.AUTOTUNE, deterministic=False)
    return records.shuffle(_SHUFFLE_BUFFER)


def tf_data(job: Job, buffer_size: int | None = None) -> Callable[[], Iterator[Any]]:
    tf = tensorflow()
    spec = {job.key: tf.io.FixedLenFeature((), tf.string)}

    def raw_batch(records: Any) -> Any:
        pixels = tf.io.decode_raw(tf.io.parse_example(records, spec)[job.key], tf.uint8)
        return tf.reshape(pixels, (-1, job.side, job.side, 3))

    def jpeg(record: Any) -> Any:
        content = tf.io.parse_single_example(record, spec)[job.key]
        return tf.io.decode_jpeg(content, 3, fancy_upscaling=False, dct_method="INTEGER_FAST")

    records = shuffled_records(job.files, buffer_size)
    if job.encoding == "raw":
        batches = records.batch(BATCH).map(raw_batch, tf.data.AUTOTUNE)
    else:
        batches = records.map(jpeg, tf.data.AUTOTUNE).batch(BATCH)
    return partial(iter, on_threads(batches, job.threads))


def peers(encoding: str) -> list[Peer[Job]]:
    """Each peer's `run` builds a pipeline, and returns what makes one pass over it."""
    pools = [
        Peer("OpenCV, thread pool", ("cv2",), partial(pool, _with_opencv)),
        Peer("Pillow, thread pool", ("PIL",), partial(pool, _with_pillow)),
        Peer("simplejpeg, thread pool", ("simplejpeg",), partial(pool, _with_simplejpeg)),
    ]
    return [*(pools if encoding == "jpeg" else []), Peer("tf.data", ("tensorflow",), tf_data)]
