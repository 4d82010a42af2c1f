import gc
import os
import selectors
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

# With TensorFlow's objects in memory, collecting at the usual rate takes a tenth of the run.
gc.set_threshold(50_000)

# Seeded and quick. No deadline: timing belongs in the benchmarks.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_BESIDE_THE_PROJECT = Path(__file__).parents[2] / "shared" / "data"
# Tests change the current folder, and on Windows the drive with it.
REAL_DATA = Path(os.environ.get("FASTREC_DATA", _BESIDE_THE_PROJECT)).absolute()


def pytest_addoption(parser):
    parser.addoption("--emulated", action="store_true", help="under qemu or Wine")


def pytest_configure(config):
    # Wine 8 may refuse the byte that wakes an event loop while another thread is sending one.
    if config.option.emulated and os.name == "nt":
        select = selectors.SelectSelector.select
        selectors.SelectSelector.select = lambda self, timeout=None: select(
            self, 0.1 if timeout is None else timeout
        )


def pytest_runtest_setup(item):
    marks, is_emulated = {mark.name for mark in item.iter_markers()}, item.config.option.emulated
    if is_emulated and ("tensorflow" in marks or "tf" in item.fixturenames):
        pytest.importorskip("tensorflow")
    if "posix" in marks and os.name != "posix":
        pytest.skip("needs fork, signals, pipes, links, sparse files or names that Windows lacks")
    if "linux" in marks and (sys.platform != "linux" or is_emulated):
        pytest.skip("needs Linux's own limits, mounts or /proc")
    if "forks_beside_threads" in marks and is_emulated:
        pytest.skip("qemu itself hangs or aborts in the child of a process that has threads")


@pytest.fixture(scope="session")
def data():
    """The folder of real photographs, records and logs, which is not part of the project."""
    if not REAL_DATA.is_dir():
        pytest.skip(f"no real data at {REAL_DATA}; set FASTREC_DATA")
    return REAL_DATA


@pytest.fixture(scope="session")
def tf():
    import tensorflow

    return tensorflow


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the indexes of foreign files out of the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FASTREC_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def cli():
    """Run `fastrec ARGUMENTS` in a new process."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "fastrec", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run
