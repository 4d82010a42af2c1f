"""Running code in a process that has little memory, and huge images that take none to make."""

import struct
import subprocess
import sys
import zlib

from .image_files import png_chunk

_START = """
import resource, warnings, fastrec, numpy as np
warnings.simplefilter("ignore")
def status(name):
    return next(int(line.split()[1]) >> 10 for line in open("/proc/self/status") if name in line)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
"""


def run_limited(code, folder, *, spare=None, total=None):
    """The output of `code`, given `spare` more megabytes of address space or `total` in all."""
    limit = total or f"status('VmSize') + {spare}"
    head = f"{_START}resource.setrlimit(resource.RLIMIT_AS, (({limit}) << 20,) * 2)\n"
    done = subprocess.run(
        [sys.executable, "-c", head + code], cwd=folder, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout.strip()


def black_png(width, height, channels=1, bits=8):
    length = ((width * channels * bits + 7) // 8 + 1) * height
    # After a full flush a block depends on nothing before it, so it can be repeated.
    deflate, block_len = zlib.compressobj(wbits=-15), 1 << 20
    block = deflate.compress(bytes(block_len)) + deflate.flush(zlib.Z_FULL_FLUSH)
    last = deflate.compress(bytes(length % block_len)) + deflate.flush()
    adler = struct.pack(">HH", length % 65521, 1)
    color_type = (0, 4, 2, 6)[channels - 1]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        png_chunk(name, body)
        for name, body in [
            (b"IHDR", struct.pack(">IIBBBBB", width, height, bits, color_type, 0, 0, 0)),
            (b"IDAT", b"\x78\x9c" + block * (length // block_len) + last + adler),
            (b"IEND", b""),
        ]
    )
