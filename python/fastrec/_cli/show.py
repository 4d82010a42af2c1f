"""`fastrec show`"""

import argparse
import inspect

from .._dataset.dataset import Dataset
from .._show import contact_sheet
from .._text import printable
from ._flags import add_on_error, add_storage_options

_DEFAULT_N = inspect.signature(Dataset.show).parameters["n"].default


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
    parser.add_argument(
        "-n", "--n", type=int, default=_DEFAULT_N, help="how many records (default: %(default)s)"
    )
    add_on_error(parser)
    add_storage_options(parser)


def run(arguments: argparse.Namespace) -> int:
    options = arguments.storage_options
    dataset = Dataset(arguments.dataset, on_error=arguments.on_error, storage_options=options)
    contact_sheet(dataset, arguments.n, arguments.output, options)
    print(printable(arguments.output))
    return 0
