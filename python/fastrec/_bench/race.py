"""Timing contenders that take turns."""

import contextlib
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from .libraries import is_installed, try_importing
from .process import Process, cause_of
from .quiet import silenced

OURS = "fastrec"
#: The package that provides each module that a peer needs.
PACKAGES = {
    "cv2": "opencv-python-headless",
    "ffcv": "ffcv",
    "numba": "numba",
    "nvidia.dali": "nvidia-dali-cuda120",
    "PIL": "pillow",
    "simplejpeg": "simplejpeg",
    "spdl": "spdl",
    "tensorflow": "tensorflow",
    "torch": "torch",
    "torchvision": "torchvision",
}

_Job = TypeVar("_Job")


@dataclass(frozen=True)
class Peer(Generic[_Job]):
    """Another library's way to do a job."""

    name: str
    modules: tuple[str, ...]
    run: Callable[[_Job], Any]


@dataclass(frozen=True)
class Contender:
    name: str
    #: Does the whole work once.
    run: Callable[[], object]
    #: The images that the latest run made, as arrays or as the bytes that a record holds.
    images: Callable[[], Iterable[Any]] = tuple
    modules: Sequence[str] = ()
    #: Whether its failure ends the race. Another contender's failure only takes it out.
    is_required: bool = False
    #: The process that `run` works in, unless that is this one.
    process: Process | None = None

    def missing_packages(self) -> list[str]:
        return [PACKAGES[name] for name in self.modules if not is_installed(name)]


@dataclass(frozen=True)
class Work:
    name: str
    #: The images or records that one run handles.
    count: int
    #: The first is fastrec.
    contenders: Sequence[Contender]
    #: Runs before every run of a contender, untimed.
    before: Callable[[], object] = lambda: None


@dataclass
class Result:
    work: str
    contender: str
    rates: list[float] = field(default_factory=list)
    psnr: float | None = None
    #: fastrec's rate over this contender's.
    ratio: float | None = None
    failure: str | None = None

    @property
    def rate(self) -> float:
        return statistics.median(self.rates)


def race(
    work: Work,
    rounds: int,
    judge: Callable[[Iterable[Any]], float | None],
    on_run: Callable[[], object],
) -> list[Result]:
    """Runs each contender once untimed, and then `rounds` times, in turns, so that a noisy moment
    hits all alike. `judge` gives the PSNR of a contender's images."""
    results = [Result(work.name, contender.name) for contender in work.contenders]
    with contextlib.ExitStack() as stack:
        for contender in work.contenders:
            if contender.process:
                stack.push(contender.process)
        for turn in range(1 + rounds):
            for contender, result in zip(work.contenders, results, strict=True):
                if result.failure is None:
                    with _watching(contender, result):
                        seconds = _time(contender, work)
                        if turn == 0:
                            result.psnr = judge(contender.images())
                        else:
                            result.rates.append(work.count / seconds)
                on_run()
    for result in results:
        result.ratio = None if result.failure else results[0].rate / result.rate
    return results


@contextlib.contextmanager
def _watching(contender: Contender, result: Result) -> Iterator[None]:
    """A peer's logs are discarded, and its error becomes its result."""
    if contender.is_required:
        yield
        return
    try:
        with silenced():
            yield
    except Exception as error:
        result.failure = cause_of(error)


def _time(contender: Contender, work: Work) -> float:
    if contender.process is None:
        try_importing(contender.modules)
    work.before()
    start = time.perf_counter()
    contender.run()
    return time.perf_counter() - start
