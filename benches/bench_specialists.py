"""Random crops of JPEGs, against the loaders that are made for them. Each has its own process."""

import contextlib
import shutil
import statistics
import time
from dataclasses import replace
from functools import partial

import pytest

import turbo_loop
from corpus import distinct_copies
from fastrec._bench import cropping, specialists
from fastrec._bench.crop_works import WORKS, make_job
from fastrec._bench.libraries import is_installed
from fastrec._bench.process import Process
from fastrec._native.loader import available_threads
from measure import processor_seconds
from support.crops import check_crops, job_of_ramps
from table import Race

SIDE, IMAGES_PER_CORE = 224, 768
FIRST, LATER = "first epoch", "later epochs"
#: How to set each peer up, or None where it is not installed.
PEERS = {
    "libjpeg-turbo loop": turbo_loop.epochs if turbo_loop.library() else None,
    **{
        peer.name: peer.run if all(map(is_installed, peer.modules)) else None
        for peer in specialists.peers()
    },
}


def checking(set_up, job):
    return lambda: [check_crops(set_up, replace(job, normalizes=it)) for it in (False, True)]


@pytest.mark.parametrize("name", PEERS)
def test_a_peer_makes_the_right_pictures(name, tmp_path):
    if PEERS[name] is None:
        pytest.skip(f"{name} is not installed, and does not race")
    with Process(partial(checking, PEERS[name], job_of_ramps(tmp_path))) as process:
        process.run()


@pytest.fixture(scope="module")
def job(images, tmp_path_factory):
    folder, threads = tmp_path_factory.mktemp("crops"), available_threads()
    paths = distinct_copies(images, folder / "images", IMAGES_PER_CORE * threads)
    yield make_job(paths, folder / "records", SIDE, threads)
    shutil.rmtree(folder)


def with_its_set_up(job):
    return lambda: cropping.checked_epochs(cropping.with_fastrec, job)()


def timed(process):
    """The seconds of one run: by the clock, and of processor time."""
    before, start = processor_seconds(process.pid), time.perf_counter()
    process.run()
    return time.perf_counter() - start, processor_seconds(process.pid) - before


@pytest.mark.parametrize("work", WORKS)
def test_epochs(work, job, rounds, result):
    """fastrec learns its seek points in a process's first epoch, so each of those has a new
    process, and includes opening the dataset. The peers' set-up is never timed."""
    job = replace(job, normalizes=WORKS[work])
    loaders = {LATER: cropping.with_fastrec} | {name: it for name, it in PEERS.items() if it}
    runs, processes = {name: [] for name in (FIRST, *loaders)}, {}
    with contextlib.ExitStack() as stack:
        for name, set_up in loaders.items():
            process = Process(partial(cropping.checked_epochs, set_up, job))
            processes[name] = stack.enter_context(process)
            process.run()
        for _ in range(rounds):
            with Process(partial(with_its_set_up, job)) as process:
                runs[FIRST].append(timed(process))
            for name, process in processes.items():
                runs[name].append(timed(process))
    peers = {name: [*map(statistics.median, zip(*it, strict=True))] for name, it in runs.items()}
    ours, count = {name: peers.pop(name) for name in (FIRST, LATER)}, len(job.paths)
    rates = {name: count / seconds for name, (seconds, _) in peers.items()}
    for epoch, (seconds, our_cpu) in ours.items():
        cpu_ratios = {name: cpu / our_cpu for name, (_, cpu) in peers.items()}
        result(Race(f"{work}, {epoch}", count / seconds, rates, cpu_ratios))
