"""The best loader that libjpeg-turbo allows: threads decode only the crop, and OpenCV resizes it.

No product does all of this, so it is the mark to beat. It needs version 3 of the library.
"""

import collections
import ctypes
import ctypes.util
import functools
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from fastrec._bench import cropping

# These are constants of turbojpeg.h.
INIT_DECOMPRESS, PIXELS_RGB, WARNING = 1, 0, 0
SUBSAMPLING, WIDTH, HEIGHT, FAST_UPSAMPLING, FAST_DCT = 4, 5, 6, 9, 10
MCU_WIDTHS = (8, 16, 16, 8, 8, 32, 8)


class Region(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int) for name in ("left", "top", "width", "height")]


class Fraction(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int) for name in ("numerator", "denominator")]


@functools.cache
def library():
    """That of the conda environment, or else the system's. None if neither is version 3."""
    folder = Path(sys.prefix, "lib")
    own = [*folder.glob("libturbojpeg.so*"), *folder.glob("libturbojpeg*.dylib")]
    for path in filter(None, [*own, ctypes.util.find_library("turbojpeg")]):
        if hasattr(turbo := ctypes.CDLL(str(path)), "tj3Init"):
            turbo.tj3Init.restype, turbo.tj3GetErrorStr.restype = ctypes.c_void_p, ctypes.c_char_p
            # Calls that take no time keep the GIL, for which the thread would otherwise queue.
            quick = ctypes.PyDLL(str(path))
            for name in ("Get", "DecompressHeader", "SetScalingFactor", "SetCroppingRegion"):
                setattr(turbo, f"tj3{name}", getattr(quick, f"tj3{name}"))
            return turbo
    return None


class Decoder(threading.local):
    def __init__(self):
        self.handle = ctypes.c_void_p(library().tj3Init(INIT_DECOMPRESS))
        for shortcut in (FAST_UPSAMPLING, FAST_DCT):
            self.check(library().tj3Set(self.handle, shortcut, 1))

    def check(self, status):
        if status and library().tj3GetErrorCode(self.handle) != WARNING:
            raise ValueError(library().tj3GetErrorStr(self.handle).decode())

    def crop(self, content, side):
        turbo, handle, size = library(), self.handle, ctypes.c_size_t(len(content))
        self.check(turbo.tj3DecompressHeader(handle, content, size))
        shape = turbo.tj3Get(handle, HEIGHT), turbo.tj3Get(handle, WIDTH)
        factor, (top, left, rows, columns) = cropping.draw_reduced_crop(*shape, side)
        # A region must start at the left edge of an MCU.
        margin = left % (MCU_WIDTHS[turbo.tj3Get(handle, SUBSAMPLING)] // factor)
        region = Region(left - margin, top, margin + columns, rows)
        self.check(turbo.tj3SetScalingFactor(handle, Fraction(1, factor)))
        self.check(turbo.tj3SetCroppingRegion(handle, region))
        pixels = np.empty((rows, region.width, 3), np.uint8)
        address = ctypes.c_void_p(pixels.ctypes.data)
        self.check(turbo.tj3Decompress8(handle, content, size, address, 0, PIXELS_RGB))
        return pixels[:, margin:]


def epochs(job):
    threads = ThreadPoolExecutor(job.threads)
    start = functools.partial(threads.submit, cropping.make_batch, Decoder().crop, job)

    def epoch():
        started = collections.deque()
        for paths in job.shuffled_batches():
            if len(started) == 2 * job.threads:
                yield started.popleft().result()
            started.append(start(paths))
        while started:
            yield started.popleft().result()

    return epoch
