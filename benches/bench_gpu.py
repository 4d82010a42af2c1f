"""How long the training step of a ResNet-50 waits for its data."""

import statistics
import time
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
import torchvision
from torch.utils.data import DataLoader, StackDataset, Subset

import fastrec
from corpus import distinct_copies
from fastrec import transforms as T
from fastrec._bench import specialists
from fastrec._bench.crop_works import make_job
from fastrec._bench.cropping import MEAN, SCALE, SHIFT, STD
from fastrec._native.loader import available_threads

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

DEVICE, SIDE, BATCH, DISTINCT_IMAGES = "cuda", 224, 256, 2048
#: An epoch's first steps are left out, since a real epoch has thousands more.
FIRST_STEPS, STEPS = 8, 72


def with_fastrec(job, order):
    recipe = [T.RandomResizedCrop(SIDE), T.RandomHorizontalFlip()]
    recipe += [T.Normalize(MEAN, STD), T.ChannelsFirst()]
    ds = fastrec.Dataset(job.records).subset(order).to_tuple("image", "label")
    options = {"output": "torch", "device": DEVICE, "channels_last": True}
    return fastrec.Loader(ds, BATCH, shuffle=True, transform=recipe, **options)


class TunedDataLoader:
    """The workers make uint8 batches in page-locked memory. A second stream copies and normalises
    each while the step before it runs, as the fastest training scripts do."""

    def __init__(self, job, order):
        crops = specialists.TorchCrops(replace(job, normalizes=False))
        ds = Subset(StackDataset(crops, [0] * len(crops)), order.tolist())
        options = {"num_workers": job.threads, "persistent_workers": True, "pin_memory": True}
        self.loader = DataLoader(ds, BATCH, shuffle=True, **options)
        self.scale, self.shift = (torch.tensor(it, device=DEVICE) for it in (SCALE, SHIFT))
        self.streams = torch.get_device_module(DEVICE)
        self.copying = self.streams.Stream()

    def __iter__(self):
        training = self.streams.current_stream()
        for batch in self.loader:
            with self.streams.stream(self.copying):
                pixels, labels = (it.to(DEVICE, non_blocking=True) for it in batch)
                images = torch.addcmul(self.shift, pixels, self.scale).permute(0, 3, 1, 2)
            training.wait_stream(self.copying)
            if images.is_cuda:
                images.record_stream(training)
                labels.record_stream(training)
            yield images, labels


def training_step():
    model = torchvision.models.resnet50().to(DEVICE, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9, fused=True)

    def step(images, labels):
        assert images.shape == (BATCH, 3, SIDE, SIDE) and images.device.type == DEVICE
        assert images.is_contiguous(memory_format=torch.channels_last)
        with torch.autocast(DEVICE, torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return step


def mark():
    """The device notes when its queue of work reaches this point."""
    event = torch.cuda.Event(enable_timing=True)
    event.record()
    return event


def train(step, batches):
    """The milliseconds of a step: in all, with the device idle, and of this thread in `next`."""
    spans, asking, asked = [], [], time.perf_counter()
    for batch in batches:
        asking.append(1000 * (time.perf_counter() - asked))
        start = mark()
        step(*batch)
        spans.append((start, mark()))
        # This thread keeps one step ahead of the device, as in a script that logs its loss.
        if len(spans) > 1:
            spans[-2][1].synchronize()
        asked = time.perf_counter()
    assert len(spans) == STEPS
    spans[-1][1].synchronize()
    steps = list(pairwise(spans[FIRST_STEPS - 1 :]))
    return (
        statistics.mean(before.elapsed_time(end) for (_, before), (_, end) in steps),
        statistics.mean(before.elapsed_time(start) for (_, before), (start, _) in steps),
        statistics.mean(asking[FIRST_STEPS:]),
    )


def test_gpu_waiting(images, tmp_path, rounds, figure, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    paths = distinct_copies(images, tmp_path / "images", DISTINCT_IMAGES)
    job = make_job(paths, tmp_path / "records", SIDE, available_threads())
    order = np.arange(STEPS * BATCH) % len(job.paths)
    loaders = {"fastrec": with_fastrec(job, order), "DataLoader": TunedDataLoader(job, order)}
    loaders["one batch that stays on the device"] = [next(iter(loaders["fastrec"]))] * STEPS
    step, runs = training_step(), {name: [] for name in loaders}
    for _ in range(1 + rounds):
        for name, batches in loaders.items():
            runs[name].append(train(step, batches))
    figure("the GPU", torch.cuda.get_device_name())
    for name, (_, *timed) in runs.items():
        whole, idle, asking = map(statistics.median, zip(*timed, strict=True))
        waits = f"the GPU waits {idle:.2f} ms, and the training thread {asking:.2f} ms"
        figure(f"a ResNet-50's step of {BATCH} images: {name}", f"{whole:.1f} ms; {waits}")
