"""litdata and MosaicML Streaming, each with its own format, simplejpeg and OpenCV.

Both read the S3 server's address and keys from the environment.
"""

import math
import os
import random
from collections.abc import Callable
from typing import NamedTuple

os.environ["LITDATA_DISABLE_VERSION_CHECK"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import cv2
import litdata
import simplejpeg
import streaming
from litdata.streaming import Cache, downloader

# The server here has no TLS, and litdata has no setting that lets its fast client do without.
downloader._OBSTORE_CLIENT_OPTIONS["allow_http"] = True

SIDE, WORKERS = 224, os.cpu_count()
POOL = {"num_workers": WORKERS, "persistent_workers": True}


def environment_for(options):
    return {
        "AWS_ENDPOINT_URL": options["endpoint"],
        "S3_ENDPOINT_URL": options["endpoint"],
        "AWS_DEFAULT_REGION": options["region"],
        "AWS_ACCESS_KEY_ID": options["access_key_id"],
        "AWS_SECRET_ACCESS_KEY": options["secret_access_key"],
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def random_region(height, width):
    """The rows and columns of a crop, drawn as `RandomResizedCrop` draws them."""
    for _ in range(10):
        area = height * width * random.uniform(0.08, 1)
        aspect = (4 / 3) ** random.uniform(-1, 1)
        rows, columns = round(math.sqrt(area / aspect)), round(math.sqrt(area * aspect))
        if 0 < rows <= height and 0 < columns <= width:
            top, left = random.randint(0, height - rows), random.randint(0, width - columns)
            return slice(top, top + rows), slice(left, left + columns)
    return slice(None), slice(None)


def cropped(sample):
    cv2.setNumThreads(0)
    pixels = simplejpeg.decode_jpeg(sample["image"], fastdct=True, fastupsample=True, strict=False)
    crop = cv2.resize(pixels[random_region(*pixels.shape[:2])], (SIDE, SIDE))
    return cv2.flip(crop, 1) if random.random() < 0.5 else crop, sample["label"]


def write_litdata(samples, folder):
    folder.mkdir()
    chunks = Cache(str(folder), chunk_bytes="64MB")
    for number, sample in enumerate(samples):
        chunks[number] = sample
    chunks.done()
    chunks.merge()


def write_streaming(samples, folder):
    with streaming.MDSWriter(out=str(folder), columns={"image": "bytes", "label": "int"}) as shards:
        for sample in samples:
            shards.write(sample)


def litdata_loader(url, cache, batch_size):
    dataset = litdata.StreamingDataset(url, str(cache), shuffle=True, transform=cropped)
    return litdata.StreamingDataLoader(dataset, batch_size=batch_size, **POOL)


class CroppedStream(streaming.StreamingDataset):
    def __getitem__(self, index):
        return cropped(super().__getitem__(index))


def streaming_loader(url, cache, batch_size):
    dataset = CroppedStream(remote=url, local=str(cache), shuffle=True, batch_size=batch_size)
    # Forked workers would share the connection that fetched the index, and mix its replies up.
    for stream in dataset.streams:
        stream._downloader.clean_up()
    return streaming.StreamingDataLoader(dataset, batch_size=batch_size, **POOL)


class Peer(NamedTuple):
    #: In the bucket.
    folder: str
    write: Callable
    loader: Callable


PEERS = {
    "litdata": Peer("litdata", write_litdata, litdata_loader),
    "MosaicML Streaming": Peer("mds", write_streaming, streaming_loader),
}
