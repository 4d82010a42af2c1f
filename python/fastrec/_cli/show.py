"""`fastrec show`"""

import argparse

from .._dataset.dataset import Dataset
from .._show import contact_sheet
from .._text import printable
from ._flags import add_storage_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help="a record file, a folder or a glob")
    parser.add_argument(
        "-o",
        "--output",
        "--path",
        default="contact-sheet.png",
        metavar="FILE",
        help="the picture to write (default: %(default)s)",
    )
    parser.add_argument("-n", "--n", type=int, default=25, help="how many records (default: 25)")
    parser.add_argument(
        "--on-error", choices=("raise", "skip"), default="raise", help="what to do about damage"
    )
    add_storage_options(parser)


def run(arguments: argparse.Namespace) -> int:
    options = arguments.storage_options
    dataset = Dataset(arguments.dataset, on_error=arguments.on_error, storage_options=options)
    contact_sheet(dataset, arguments.n, arguments.output, options)
    print(printable(arguments.output))
    return 0
