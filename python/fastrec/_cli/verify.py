"""fastrec verify PATH..."""

import argparse
import dataclasses
import json
from typing import Any

from .._verify import VerifyReport, verify
from . import BAD_DATA
from ._flags import add_storage_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", nargs="+", help="a file, a folder or a glob")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument(
        "--progress",
        action=argparse.BooleanOptionalAction,
        help="count the bytes read (default: on a terminal)",
    )
    add_storage_options(parser)


def run(arguments: argparse.Namespace) -> int:
    report = verify(
        arguments.path, progress=arguments.progress, storage_options=arguments.storage_options
    )
    print_report(report, arguments.json, str(report))
    return 0 if report else BAD_DATA


def print_report(report: VerifyReport, as_json: bool, summary: str, **more: Any) -> None:
    if as_json:
        print(json.dumps({"ok": report.ok, **dataclasses.asdict(report), **more}, indent=2))
    else:
        print(*report.problems, summary, sep="\n")
