"""fastrec copy PATH... DST"""

import argparse
import itertools
import os

from .._arguments import Compression, IfExists, choices_in
from .._dataset.dataset import Dataset
from .._dataset.joining import concat
from .._text import printable
from ._flags import add_source

_SAVE_DEFAULTS = Dataset.save.__kwdefaults__ or {}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("dst", metavar="DST", help="a folder, or one file ending in .tfrecord")
    add = parser.add_argument
    add("--shards", type=int, metavar="N", help="the number of files, with equal counts")
    add("--shard-size", metavar="SIZE", help="or else their size (default: %(default)s)")
    add("--shuffle", action="store_true", help="shuffle all the records")
    add("--seed", type=int, metavar="N", help="of the shuffle (default: %(default)s)")
    add("--compression", choices=choices_in(Compression), help="(default: none)")
    add("--if-exists", choices=choices_in(IfExists), help="(default: %(default)s)")
    parser.set_defaults(**_SAVE_DEFAULTS)


def run(arguments: argparse.Namespace) -> int:
    options = {name: getattr(arguments, name) for name in _SAVE_DEFAULTS}
    report = open_joined(arguments).save(arguments.dst, **options)
    print(f"{printable(arguments.dst)}: {report}")
    return 0


def open_joined(arguments: argparse.Namespace) -> Dataset:
    """Opens each dataset alone, since their class lists may differ."""
    options = {"on_error": arguments.on_error, "storage_options": arguments.storage_options}
    groups = itertools.groupby(arguments.paths, _dataset_of)
    return concat(Dataset(list(paths), **options) for _, paths in groups)


def _dataset_of(path: str) -> str:
    """The shards that a shell's glob names open together, so that their manifest is read once."""
    manifest = os.path.join(os.path.dirname(path), "_fastrec", "manifest.json")
    return manifest if os.path.isfile(path) and os.path.exists(manifest) else path
