"""Converting and loading in processes that may use 1, 2, 4 and so on of the machine's cores."""

import contextlib
import os
import shutil
import statistics
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import fastrec
from corpus import distinct_copies
from fastrec import transforms as T
from fastrec._bench.cropping import MEAN, STD
from fastrec._bench.process import Process
from fastrec._native.loader import available_threads
from measure import emptier, processor_seconds

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sets the affinity of processes")

#: The work grows with the cores, so that a run on many is not all start and end.
IMAGES_PER_CORE, BATCH = 1024, 64
CROPS = [T.RandomResizedCrop(224), T.RandomHorizontalFlip()]


def processors():
    """Those that this process may use. A core's second thread comes after every core's first."""
    allowed, threads_of = sorted(os.sched_getaffinity(0)), {}

    def place_in_its_core(number):
        file = Path(f"/sys/devices/system/cpu/cpu{number}/topology/thread_siblings_list")
        siblings = threads_of.setdefault(file.read_text() if file.exists() else number, [])
        siblings.append(number)
        return len(siblings)

    # A container's quota may be smaller than its affinity.
    return sorted(allowed, key=place_in_its_core)[: available_threads()]


def converting(folder, cores, **options):
    paths = sorted((folder / "images").iterdir()) * cores
    dst = folder / "out" / "records"
    return lambda: fastrec.write_dir(paths, dst, size=227, progress=False, **options).count


def loading(folder, cores, recipe):
    ds = fastrec.Dataset(folder / "records").to_tuple("image", "label")
    ds = ds.subset(np.tile(np.arange(len(ds)), 2 * cores))
    loader = fastrec.Loader(ds, BATCH, shuffle=True, transform=recipe)
    return lambda: sum(len(labels) for _, labels in loader)


WORKS = {
    "converting to 227x227 raw": converting,
    "converting to 227x227 JPEG": partial(converting, encoding="jpeg"),
    "loading random crops": partial(loading, recipe=CROPS),
    "loading the ImageNet recipe": partial(
        loading, recipe=[*CROPS, T.Normalize(MEAN, STD), T.ChannelsFirst()]
    ),
}


def restricted(allowed, work, folder):
    """fastrec is left to choose its threads, as on a machine that has only these processors."""
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), allowed)
    assert available_threads() == len(allowed)
    return WORKS[work](folder, len(allowed))


@pytest.fixture(scope="module")
def folder(images, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scaling")
    paths = distinct_copies(images, folder / "images", IMAGES_PER_CORE)
    fastrec.write_dir(paths, folder / "records", labels="index", progress=False)
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("work", WORKS)
def test_cores(work, folder, rounds, figure):
    allowed, empty = processors(), emptier(folder / "out")
    counts = sorted({len(allowed), *(2**power for power in range(len(allowed).bit_length()))})
    runs = {cores: [] for cores in counts}
    with contextlib.ExitStack() as stack:
        processes = [
            stack.enter_context(Process(partial(restricted, allowed[:cores], work, folder)))
            for cores in counts
        ]
        for _ in range(1 + rounds):
            for cores, process in zip(counts, processes, strict=True):
                empty()
                before, start = processor_seconds(process.pid), time.perf_counter()
                count, seconds = process.run(), time.perf_counter() - start
                busy = (processor_seconds(process.pid) - before) / seconds
                runs[cores].append((count / seconds, busy))
    medians = {n: [*map(statistics.median, zip(*it[1:], strict=True))] for n, it in runs.items()}
    for cores, (rate, busy) in medians.items():
        gain = f"{rate / medians[1][0]:.2f}x one core"
        what = f"{work}, {cores} core" + "s" * (cores > 1)
        figure(what, f"{rate:,.0f} images/s, {gain}, {busy:.1f} cores busy")
