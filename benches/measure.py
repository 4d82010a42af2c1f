"""Measurements that several benchmarks share."""

import os
import shutil
import subprocess
import sys

import psutil

# getrusage would report the peak of the process that this one was forked from.
REPORT_PEAK = """
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def peak_megabytes(program: str, *arguments: object) -> float:
    """The peak resident memory of a new Python process that runs `program`, on Linux."""
    command = [sys.executable, "-c", program + REPORT_PEAK, *map(str, arguments)]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return int(output.split()[-1]) * 1024 / 1e6


def processor_seconds(pid: int) -> float:
    """What that process has used so far, with its workers."""
    parent = psutil.Process(pid)
    return sum(sum(it.cpu_times()[:4]) for it in [parent, *parent.children(recursive=True)])


def emptier(folder):
    """A `before` for a race: leaves `folder` empty, with no writes of the last run pending."""

    def empty():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        os.sync()

    return empty
