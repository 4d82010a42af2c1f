"""`fastrec bench`: how fast this machine converts and loads the user's own images."""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from .._arguments import integer
from .._dataset.dataset import Dataset
from .._loader import Loader
from .._text import count_of
from .._write import write_dir


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("src", help="a folder of images")
    parser.add_argument("--size", type=int, default=227, help="side of the output (default: 227)")
    parser.add_argument("--threads", type=int, help="default: the cores this process may use")
    parser.add_argument("--rounds", type=int, default=3, help="timed runs of each (default: 3)")
    parser.add_argument("--scratch", help="where to write (default: the temporary folder)")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    rounds = integer("rounds", arguments.rounds, 1)
    with tempfile.TemporaryDirectory(prefix="fastrec-bench-", dir=arguments.scratch) as scratch:
        rates = {}
        for encoding in ("raw", "jpeg"):
            dst = Path(scratch, encoding)
            rates[f"write {encoding}"] = _rate(_converter(arguments, dst, encoding), rounds)
            dataset = Dataset(dst).to_tuple("image")
            loader = Loader(dataset, 64, shuffle=True, num_workers=arguments.threads)
            rates[f"load {encoding}"] = _rate(_epoch(loader), rounds)
        count = len(dataset)

    if arguments.json:
        print(json.dumps({"count": count, "images_per_second": rates}))
        return 0
    print(f"{count_of(count, 'image')} at {arguments.size}x{arguments.size}, median of {rounds}:")
    for work, rate in rates.items():
        print(f"  {work:<12}{rate:>10,.0f} images/s")
    return 0


def _converter(arguments: argparse.Namespace, dst: Path, encoding: str) -> Callable[[], int]:
    options = {"size": arguments.size, "threads": arguments.threads, "encoding": encoding}
    return lambda: (
        write_dir(arguments.src, dst, on_error="skip", if_exists="overwrite", **options).count
    )


def _epoch(loader: Loader) -> Callable[[], int]:
    return lambda: sum(len(images) for (images,) in loader)


def _rate(work: Callable[[], int], rounds: int) -> float:
    """The median of items per second, after one untimed run that fills the page cache."""
    work()
    rates = []
    for _ in range(rounds):
        start = time.perf_counter()
        count = work()
        rates.append(count / (time.perf_counter() - start))
    return statistics.median(rates)
