"""fastrec index PATH..."""

import argparse
import os
import re
import warnings

from .. import _native
from .._storage import locate
from .._text import count_of, printable
from .._verify import checked, report_of
from . import BAD_DATA, verify


def add_arguments(parser: argparse.ArgumentParser) -> None:
    verify.add_arguments(parser)
    parser.add_argument(
        "--text",
        action="store_true",
        help="also write NAME.tfindex, the text index of DALI and the tfrecord package",
    )
    parser.add_argument(
        "--text-dir", metavar="FOLDER", help="write the text indexes there, not beside the files"
    )


def run(arguments: argparse.Namespace) -> int:
    records = checked(arguments.path, arguments.progress, arguments.storage_options)
    report, shards = report_of(records), records.shards
    texts = _text_paths(shards, arguments.text_dir) if arguments.text or arguments.text_dir else []
    saved = _native.records.save_indexes(records)
    if any(path is None for _, path in saved):
        warnings.warn("a folder is read-only, so its indexes went to the cache", stacklevel=1)
    exported = []
    for position, _ in saved if texts else ():
        _native.records.save_text_index(records, position, texts[position])
        exported.append(texts[position])

    count = count_of(sum(shards[position][1] for position, _ in saved), "record")
    lines = [*map(printable, exported), f"indexed {count} in {count_of(len(saved), 'file')}"]
    if len(saved) < len(shards):
        lines.append("damaged files were left out: see `fastrec repair`")
    indexes = [path for _, path in saved if path]
    verify.print_report(
        report, arguments.json, "\n".join(lines), indexes=indexes, text_indexes=exported
    )
    return 0 if report else BAD_DATA


def _text_paths(shards: list[tuple[str, int, int, str | None]], folder: str | None) -> list[str]:
    paths, folder = [], folder and locate(folder).path
    for path, _, _, compression in shards:
        if compression:
            raise ValueError(f"{path} is compressed; a text index can only describe a plain file")
        if folder and ("://" in folder) != ("://" in path):
            raise ValueError("--text-dir and the records must both be local, or both be URLs")
        parent, name = os.path.split(path)
        # Without ".tfrecord", so that no glob for the records matches it.
        stem = re.sub(r"\.tfrecords?", "", name, flags=re.IGNORECASE)
        paths.append(os.path.join(folder or parent, f"{stem}.tfindex"))
    if len(set(paths)) < len(paths):
        raise ValueError("two files would get the same text index; index them separately")
    if folder and "://" not in folder:
        os.makedirs(folder, exist_ok=True)
    return paths
