"""fastrec cat PATH..."""

import argparse
import base64
import contextlib
import itertools
import json
import math
import sys
from typing import Any

import numpy as np

from .._arguments import integer
from .._example import decode_sequence_example
from .._records import Records
from .._values import FeatureValue
from ._flags import add_source

#: What is shown of long text, and of binary data.
_MOST_CHARACTERS, _MOST_BYTES = 1000, 32


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("-n", "--limit", type=int, metavar="N", help="print at most N records")
    parser.add_argument("--full", action="store_true", help="do not abridge long bytes")


def run(arguments: argparse.Namespace) -> int:
    limit = None if arguments.limit is None else integer("--limit", arguments.limit, 0)
    options = {"on_error": arguments.on_error, "storage_options": arguments.storage_options}
    for record in itertools.islice(Records(arguments.paths, **options), limit):
        # JSON escapes control characters, so stored text cannot act on a terminal.
        sys.stdout.write(json.dumps(_record(record, arguments.full)) + "\n")
    return 0


def _record(record: bytes, full: bool) -> dict[str, Any]:
    try:
        features, lists = decode_sequence_example(record)
    except ValueError:
        features, lists = {}, {}
    if not features and not lists and record not in (b"", b"\n\0"):
        return {"record": _bytes(record, full)}
    context = {key: _feature(values, full) for key, values in features.items()}
    steps = {key: [_feature(step, full) for step in every] for key, every in lists.items()}
    return {"context": context, "feature_lists": steps} if lists else context


def _feature(values: FeatureValue, full: bool) -> Any:
    items: list[Any]
    if not isinstance(values, np.ndarray):
        items = [_bytes(value, full) for value in values]
    elif values.dtype == np.float32:
        # The shortest text of a float32 has none of the noise that widening it adds.
        items = [it if math.isfinite(it) else str(it) for it in map(float, map(str, values))]
    else:
        items = values.tolist()
    return items[0] if len(items) == 1 else items


def _bytes(value: bytes, full: bool) -> Any:
    """Text as a string. Anything abridged or binary is an object that gives its whole size."""
    with contextlib.suppress(UnicodeDecodeError):
        # Dark pixels are valid UTF-8 too.
        if "".join((text := value.decode()).split()).isprintable():
            is_short = full or len(text) <= _MOST_CHARACTERS
            return text if is_short else {"bytes": len(value), "text": text[:_MOST_CHARACTERS]}
    shown = value if full else value[:_MOST_BYTES]
    return {"bytes": len(value), "base64": base64.b64encode(shown).decode()}
