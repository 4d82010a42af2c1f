"""The loaders that are made for training on JPEGs, each with its fastest settings on the CPU."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from . import cropping
from .cropping import AREAS, ASPECTS, MEAN, SCALE, SHIFT, STD, Epochs, Job
from .race import Peer

_MEAN_LEVELS, _STD_LEVELS = ([255 * it for it in values] for values in (MEAN, STD))


def dali(job: Job) -> Epochs:
    """Its batches stay its own, which spares it the copy into a framework's tensors."""
    from nvidia.dali import Pipeline, fn, types

    count = len(job.paths) // job.batch_size
    ahead = min(2, count)
    pipeline = Pipeline(job.batch_size, job.threads, device_id=None, prefetch_queue_depth=ahead)
    with pipeline:
        contents, _ = fn.readers.file(files=job.paths, shuffle_after_epoch=True)
        crops = fn.decoders.image_random_crop(
            contents,
            random_area=AREAS,
            random_aspect_ratio=ASPECTS,
            use_fast_idct=True,
            adjust_orientation=False,
        )
        # Resizing to a negative width flips at no cost.
        width = fn.random.uniform(values=[float(job.side), float(-job.side)])
        images = fn.resize(crops, resize_x=width, resize_y=job.side, antialias=False)
        if job.normalizes:
            images = fn.crop_mirror_normalize(
                images, mean=_MEAN_LEVELS, std=_STD_LEVELS, dtype=types.FLOAT, output_layout="CHW"
            )
        pipeline.set_outputs(images)
    pipeline.build()
    is_new = True

    def epoch() -> Iterator[Any]:
        # Left to itself it would begin the next epoch, in another contender's time.
        nonlocal is_new
        for _ in range(1 if is_new else ahead):  # The first call of all fills the queue.
            pipeline.schedule_run()
        is_new = False
        for number in range(count):
            yield pipeline.share_outputs()[0]
            pipeline.release_outputs()
            if number + ahead < count:
                pipeline.schedule_run()

    return epoch


def _crop_with_simplejpeg(content: bytes, side: int) -> Any:
    import simplejpeg

    height, width, *_ = simplejpeg.decode_jpeg_header(content, strict=False)
    factor, (top, left, rows, columns) = cropping.draw_reduced_crop(height, width, side)
    smallest = {"min_height": -(-height // factor), "min_width": -(-width // factor)}
    pixels = simplejpeg.decode_jpeg(
        content, fastdct=True, fastupsample=True, strict=False, **smallest
    )
    return pixels[top : top + rows, left : left + columns]


def spdl(job: Job) -> Epochs:
    """Its stage decodes with simplejpeg, which is faster than SPDL's own FFmpeg."""
    from spdl.pipeline import PipelineBuilder

    def stage(paths: list[str]) -> Any:
        try:
            return cropping.make_batch(_crop_with_simplejpeg, job, paths)
        except Exception as error:  # SPDL would only log it.
            return error

    def epoch() -> Iterator[Any]:
        builder = PipelineBuilder().add_source(job.shuffled_batches())
        builder = builder.pipe(stage, concurrency=job.threads).add_sink(2)
        pipeline = builder.build(num_threads=job.threads)
        with pipeline.auto_stop():
            for batch in pipeline:
                if isinstance(batch, Exception):
                    raise batch
                yield batch

    return epoch


def _write_beton(job: Job) -> str:
    """FFCV's writer would encode the images again. This file holds the JPEGs as they are."""
    import simplejpeg
    from ffcv.fields import RGBImageField
    from ffcv.writer import DatasetWriter

    def store(field: Any, content: bytes, allocate: Any) -> None:
        field["mode"] = 0  # A JPEG.
        field["height"], field["width"], *_ = simplejpeg.decode_jpeg_header(content, strict=False)
        field["data_ptr"], space = allocate(len(content))
        space[:] = np.frombuffer(content, np.uint8)

    path, images = f"{job.records}.beton", RGBImageField()
    images.encode = store
    samples = [(Path(it).read_bytes(),) for it in job.paths]
    # A page must have room for any image, and its size is a power of two.
    page_size = 1 << max(23, max(map(os.path.getsize, job.paths)).bit_length())
    DatasetWriter(path, {"image": images}, page_size, 1).from_indexed_dataset(samples)
    return path


def ffcv(job: Job) -> Epochs:
    """Its float batches are NCHW over memory with the channels last, which spares it a copy."""
    from ffcv import transforms
    from ffcv.fields.decoders import RandomResizedCropRGBImageDecoder
    from ffcv.loader import Loader, OrderOption

    crop = RandomResizedCropRGBImageDecoder((job.side, job.side), AREAS, ASPECTS)
    steps = [crop, transforms.RandomHorizontalFlip()]
    if job.normalizes:
        levels = np.array(_MEAN_LEVELS), np.array(_STD_LEVELS)
        steps.append(transforms.NormalizeImage(*levels, np.float32))
    loader = Loader(
        _write_beton(job),
        job.batch_size,
        num_workers=job.threads,
        order=OrderOption.RANDOM,
        pipelines={"image": steps},
    )
    return lambda: (it.transpose(0, 3, 1, 2) if job.normalizes else it for (it,) in loader)


class TorchCrops:
    """For `DataLoader`. torchvision is quicker on uint8 tensors than on Pillow's images."""

    def __init__(self, job: Job) -> None:
        import torch
        from torchvision.transforms import v2

        self._job = job
        self._steps = v2.RandomResizedCrop(job.side, antialias=False), v2.RandomHorizontalFlip()
        self._scale, self._shift = (torch.tensor(it).view(3, 1, 1) for it in (SCALE, SHIFT))

    def __len__(self) -> int:
        return len(self._job.paths)

    def __getitem__(self, index: int) -> Any:
        import torch
        from torchvision import io

        crop, flip = self._steps
        image = crop(io.decode_jpeg(io.read_file(self._job.paths[index]), io.ImageReadMode.RGB))
        if not self._job.normalizes:
            return flip(image).permute(1, 2, 0)
        floats = flip(image.contiguous()).to(torch.float32)
        return floats.mul_(self._scale).add_(self._shift)


def data_loader(job: Job) -> Epochs:
    from torch.utils.data import DataLoader

    options = {"num_workers": job.threads, "persistent_workers": True}
    return partial(iter, DataLoader(TorchCrops(job), job.batch_size, shuffle=True, **options))


def peers() -> list[Peer[Job]]:
    """Each peer's `run` sets its loader up, and returns its `Epochs`."""
    return [
        Peer("DALI", ("nvidia.dali",), dali),
        Peer("SPDL", ("spdl", "simplejpeg", "cv2"), spdl),
        Peer("FFCV", ("ffcv", "numba", "simplejpeg"), ffcv),
        Peer("DataLoader", ("torch", "torchvision"), data_loader),
    ]
