"""Timing contenders that take turns."""

import importlib.util
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

OURS = "fastrec"
#: The package that provides each module that a peer needs.
PACKAGES = {
    "cv2": "opencv-python-headless",
    "PIL": "pillow",
    "simplejpeg": "simplejpeg",
    "tensorflow": "tensorflow",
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

    def missing_packages(self) -> list[str]:
        return [PACKAGES[name] for name in self.modules if not importlib.util.find_spec(name)]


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
    for turn in range(1 + rounds):
        for contender, result in zip(work.contenders, results, strict=True):
            try:
                if result.failure is None:
                    seconds = _time(contender, work)
                    if turn == 0:
                        result.psnr = judge(contender.images())
                    else:
                        result.rates.append(work.count / seconds)
            except Exception as error:
                if contender.is_required:
                    raise
                cause = str(error).strip().partition("\n")[0]
                result.failure = f"{type(error).__name__}: {cause}"
            on_run()
    for result in results:
        result.ratio = None if result.failure else results[0].rate / result.rate
    return results


def _time(contender: Contender, work: Work) -> float:
    work.before()
    start = time.perf_counter()
    contender.run()
    return time.perf_counter() - start
