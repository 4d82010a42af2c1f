"""fastrec repair PATH... DST"""

import argparse

from .._text import count_of, printable
from .._verify import repair
from . import BAD_DATA, verify


def add_arguments(parser: argparse.ArgumentParser) -> None:
    verify.add_arguments(parser)
    parser.add_argument("dst", metavar="DST", help="a folder, or one file ending in .tfrecord")
    parser.add_argument(
        "--if-exists",
        choices=("error", "overwrite"),
        default="error",
        help="(default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> int:
    report = repair(
        arguments.path,
        arguments.dst,
        if_exists=arguments.if_exists,
        progress=arguments.progress,
        storage_options=arguments.storage_options,
    )
    copied, left = count_of(report.count, "record"), count_of(len(report.problems), "problem")
    summary = f"{printable(arguments.dst)}: copied {copied}; the source has {left}"
    verify.print_report(report, arguments.json, summary)
    # Damage is what a repair expects. It has failed only if it saved nothing.
    return 0 if report.count or report.ok else BAD_DATA
