"""fastrec export PATH... FOLDER"""

import argparse

from .._text import count_of, printable
from ._flags import add_source
from .copy import open_joined


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("folder", metavar="FOLDER", help="an empty or new folder")


def run(arguments: argparse.Namespace) -> int:
    dataset = open_joined(arguments)
    dataset.export(arguments.folder)
    print(f"{printable(arguments.folder)}: {count_of(len(dataset), 'image')}")
    return 0
