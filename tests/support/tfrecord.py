"""The TFRecord container in plain Python, to make files that fastrec did not write."""

import gzip
import itertools
import random
import struct
import zlib


def _crc_of_byte(value):
    for _ in range(8):
        value = value >> 1 ^ (0x82F63B78 if value & 1 else 0)
    return value


_TABLE = [_crc_of_byte(value) for value in range(256)]

COMPRESS = {None: bytes, "gzip": gzip.compress, "zlib": zlib.compress}


def masked_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = _TABLE[(crc ^ byte) & 0xFF] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def header(length):
    field = struct.pack("<Q", length)
    return field + masked_crc(field)


def framed(records):
    return b"".join(header(len(record)) + record + masked_crc(record) for record in records)


def boundaries(records):
    """Where each record starts, then where the last ends."""
    return [0, *itertools.accumulate(len(record) + 16 for record in records)]


def write_foreign(path, records, compression=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(COMPRESS[compression](framed(records)))
    return path


def some_records(count, size=40, seed=0):
    """Distinct records of up to twice `size` bytes, which compress to about half."""
    rng = random.Random(seed)
    return [b"%d:" % i + rng.randbytes(rng.randrange(size)).hex().encode() for i in range(count)]


def flip(path, offset, bit=0):
    with open(path, "r+b") as file:
        file.seek(offset)
        byte = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([byte ^ 1 << bit]))
