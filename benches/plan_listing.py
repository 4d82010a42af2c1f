"""Plans a conversion of a generated listing, and prints its seconds and bytes of memory as JSON.

Usage: plan_listing.py FILES DST
"""

import json
import sys
import time
from concurrent.futures import Executor

import fastrec
from fastrec._storage.store import Store

ROOT, PAGE, CLASSES = "memory:///images", 1000, 1000


class Listing:
    """Answers for the store, with ImageNet's kind of names in a scrambled order."""

    def __init__(self, files):
        self.files, self.starts, self.seconds = files, iter(range(0, files, PAGE)), 0.0

    def answer(self, method, *_):
        if method == "next_entries":
            return self.next_page()
        return {"stat": (ROOT, True, 0, 0, 0), "open_listing": 0, "close_listing": None}[method]

    def next_page(self):
        began, start = time.perf_counter(), next(self.starts, self.files)
        numbers = (n * 7919 % self.files for n in range(start, min(start + PAGE, self.files)))
        page = [
            (f"{ROOT}/n{n % CLASSES:08}/n{n % CLASSES:08}_{n:08}.JPEG", False, 110_000, n, n)
            for n in numbers
        ]
        self.seconds += time.perf_counter() - began
        return page


class Planned(Exception):
    pass


class StopAtFirstTask(Executor):
    def submit(self, *_):
        raise Planned


def memory(field):
    with open("/proc/self/status") as status:
        return 1024 * next(int(line.split()[1]) for line in status if line.startswith(field))


def main(files, dst):
    listing, write_dir = Listing(files), fastrec.write_dir
    Store._call = lambda _, __, *arguments: listing.answer(*arguments)
    before, began = memory("VmRSS"), time.perf_counter()
    try:
        write_dir(ROOT, dst, size=227, encoding="jpeg", executor=StopAtFirstTask(), progress=False)
    except Planned:
        seconds = time.perf_counter() - began - listing.seconds
        print(json.dumps({"seconds": seconds, "bytes": memory("VmHWM") - before}))


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
