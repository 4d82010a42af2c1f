"""Races between fastrec and its peers, and the one table that reports them."""

import os
import shutil
import statistics
import time
from functools import partial
from pathlib import Path

import pytest

# Before TensorFlow, which would load the system's libstdc++: conda's torch needs its own.
import torch  # noqa: F401

import fastrec
from corpus import build_corpus
from fastrec._bench.files import list_images
from measure import emptier
from table import Race, format_json, format_table

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

RACES = []
FIGURES = []


def pytest_addoption(parser):
    parser.addoption("--images", type=Path, help="a folder of small photographs")
    parser.addoption("--large-images", type=Path, help="a folder of large photographs")
    parser.addoption("--rounds", type=int, default=5, help="timed runs of each contender")
    parser.addoption("--results", type=Path, help="a JSON file for the results")


@pytest.fixture(scope="session")
def images(request, tmp_path_factory):
    """A folder of photographs of about 500x375."""
    given = request.config.getoption("--images")
    return given or build_corpus(tmp_path_factory.mktemp("images"), 500, (500, 375))


@pytest.fixture(scope="session")
def large_images(request, tmp_path_factory):
    """A folder of photographs of several megapixels."""
    given = request.config.getoption("--large-images")
    return given or build_corpus(tmp_path_factory.mktemp("large"), 24, (3600, 2400), 3)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Benchmarks write gigabytes, and pytest would keep them."""
    monkeypatch.setenv("FASTREC_CACHE", str(tmp_path / "cache"))
    yield
    shutil.rmtree(tmp_path)


@pytest.fixture
def rounds(request):
    return request.config.getoption("--rounds")


@pytest.fixture
def race(benchmark, rounds):
    """race(work, items, ours, peers, before=None): time `ours()` against each named peer.

    Every contender handles `items` items a call, and runs once untimed first. They then take turns,
    so that a noisy moment hits all alike. `before()` runs, untimed, ahead of every call.
    """

    def run(work, items, ours, peers, before=lambda: None):
        for contender in (*peers.values(), ours):
            before()
            contender()
        seconds = {name: [] for name in peers}

        def let_peers_run():
            for name, peer in peers.items():
                before()
                start = time.perf_counter()
                peer()
                seconds[name].append(time.perf_counter() - start)
            before()

        benchmark.pedantic(ours, setup=let_peers_run, rounds=rounds)
        rates = {name: items / statistics.median(times) for name, times in seconds.items()}
        benchmark.extra_info["peers"] = rates
        RACES.append(Race(work, items / benchmark.stats["median"], rates))

    return run


@pytest.fixture
def convert_race(race, tmp_path):
    """convert_race(work, src, peers, **options): `write_dir` against functions of (src, dst)."""
    out = tmp_path / "out"

    def run(work, src, peers, size=227, **options):
        race(
            work,
            len(list_images(src)),
            partial(fastrec.write_dir, src, out / "records", size=size, progress=False, **options),
            {name: partial(peer, src, out / "peer.tfrecord") for name, peer in peers.items()},
            before=emptier(out),
        )

    return run


@pytest.fixture
def figure():
    """figure(what, value): report a measurement that has no peer, such as peak memory."""
    return lambda what, value: FIGURES.append((what, value))


@pytest.fixture
def result():
    """result(race): report a `Race` that a benchmark has timed by itself."""
    return RACES.append


@pytest.fixture(autouse=True)
def results_file(request, rounds):
    """It is written after each benchmark, so that a run which is cut short keeps its figures."""
    yield
    if (path := request.config.getoption("--results")) and (RACES or FIGURES):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(format_json(RACES, FIGURES, rounds))


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.write_line(format_table(RACES, FIGURES, config.getoption("--rounds")))
