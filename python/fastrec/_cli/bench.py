"""`fastrec bench`: fastrec against its peers, on this machine and the user's own data."""

import argparse
import contextlib
import dataclasses
import errno
import importlib.util
import itertools
import json
import os
import tempfile
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from .._arguments import integer
from .._bench.command import split_command
from .._bench.files import copy_sample, list_images
from .._bench.image_works import ImageRaces
from .._bench.quality import Judge
from .._bench.race import Work, race
from .._bench.record_works import RecordRaces
from .._bench.report import Report, usable_cores
from .._errors import Error
from .._progress import is_watched, progress_bar
from .._records import Records
from .._text import count_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("src", help="a folder of images, or TFRecords")
    parser.add_argument(
        "--size", type=int, default=227, help="side of the output (default: %(default)s)"
    )
    parser.add_argument("--threads", type=int, help="default: the cores this process may use")
    parser.add_argument(
        "--rounds", type=int, default=3, help="timed runs of each (default: %(default)s)"
    )
    parser.add_argument("--scratch", help="where to write (default: the temporary folder)")
    parser.add_argument(
        "--peers",
        choices=("all", "none"),
        default="all",
        help="all that are installed (the default), or none, to time fastrec on all of src",
    )
    parser.add_argument(
        "--against",
        metavar="COMMAND",
        action="append",
        default=[],
        help='race a converter of your own, such as "python mine.py {src} {dst}"',
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--plot", metavar="FILE", help="draw the result as bars, in an image file")


@dataclasses.dataclass(frozen=True)
class _Programme:
    works: list[Work]
    unit: str
    #: The images or records in `src`, where only some of them may be used.
    total: int = 0
    judge: Callable[[Iterable[Any]], float | None] = lambda _: None


def run(arguments: argparse.Namespace) -> int:
    _check(arguments)
    # After a failure files may still be open, which Windows can refuse to delete.
    with tempfile.TemporaryDirectory(
        prefix="fastrec-bench-", dir=arguments.scratch, ignore_cleanup_errors=True
    ) as scratch:
        report = _race_all(_programme(arguments, Path(scratch).absolute()), arguments)
    if arguments.json:
        print(json.dumps(report.as_json()))
    elif arguments.peers == "none" and not arguments.against:
        print(report.as_rates())
    else:
        print(report.as_table())
    if arguments.plot:
        from .._bench.plot import draw_bars

        draw_bars(report).save(arguments.plot)
    return 0


def _check(arguments: argparse.Namespace) -> None:
    """Whatever can be refused is refused before the races."""
    integer("rounds", arguments.rounds, 1)
    integer("size", arguments.size, 1)
    given = arguments.threads
    arguments.threads = usable_cores() if given is None else integer("threads", given, 1)
    for command in arguments.against:
        split_command(command)
    if arguments.plot:
        if importlib.util.find_spec("PIL") is None:
            raise ImportError("--plot needs Pillow: pip install pillow")
        plot = Path(arguments.plot)
        if plot.suffix.lower() not in (".png", ".jpg", ".jpeg", ".pdf", ".webp"):
            raise ValueError(f"--plot {plot} must end in .png, .jpg, .pdf or .webp")
        if not plot.parent.is_dir():
            raise FileNotFoundError(errno.ENOENT, "No such folder", str(plot.parent))


def _programme(arguments: argparse.Namespace, scratch: Path) -> _Programme:
    src, side, threads = arguments.src, arguments.size, arguments.threads
    has_peers = arguments.peers == "all"
    paths = list_images(src)
    if (records := _records_at(src, paths)) is not None:
        if arguments.against:
            raise ValueError(f"--against converts images, and {src} holds records")
        works = RecordRaces(records, src, threads, has_peers).works()
        return _Programme(works, "record", len(records))

    if not paths or not (has_peers or arguments.against):
        works = ImageRaces(src, scratch, side, threads, False, []).works()
        if arguments.against:
            raise ValueError(f"--against needs a folder of image files, and {src} is not one")
        if has_peers:
            warnings.warn("the peers read only folders of images; pass --peers none", stacklevel=1)
        return _Programme(works, "image")

    sample = scratch / "images"
    sample.mkdir()
    copy_sample(paths, src, sample, side, threads)
    races = ImageRaces(sample, scratch, side, threads, has_peers, arguments.against)
    races.keep_only_sound_images(shown_as=src)
    programme = _Programme(races.works(), "image", len(paths))
    if importlib.util.find_spec("PIL") is None:
        return programme
    return dataclasses.replace(programme, judge=Judge(list_images(sample), side))


def _records_at(src: str, images: list[str]) -> Records | None:
    """A single picture beside records is taken for their contact sheet."""
    if len(images) > 1:
        return None
    with contextlib.suppress(FileNotFoundError):
        try:
            records = Records(src)
        except Error:
            # A file that is no TFRecord may be an archive or a table of images.
            if os.path.isdir(src) or "record" in os.path.basename(src) or "tfrec" in src:
                raise
            return None
        if not len(records):
            raise Error(f"{src} has no records")
        return records
    return None


def _race_all(programme: _Programme, arguments: argparse.Namespace) -> Report:
    missing, works = dict[str, list[str]](), []
    for work in programme.works:
        missing |= {it.name: wanted for it in work.contenders if (wanted := it.missing_packages())}
        present = [it for it in work.contenders if it.name not in missing]
        works.append(dataclasses.replace(work, contenders=present))
    runs, done = (
        (1 + arguments.rounds) * sum(len(it.contenders) for it in works),
        itertools.count(1),
    )
    results = []
    with progress_bar(is_watched(), "racing", "runs", total=runs) as move:
        for work in works:
            results += race(
                work, arguments.rounds, programme.judge, lambda: move and move(next(done), runs)
            )

    count, size = works[0].count, arguments.size
    amount = count_of(count, programme.unit)
    if programme.total > count:
        amount = f"{count:,} of {count_of(programme.total, programme.unit)}"
    shape = f" at {size}x{size}" if programme.unit == "image" else ""
    names = ("src", "size", "threads", "rounds", "peers", "against")
    settings = {name: getattr(arguments, name) for name in names}
    heading = f"{amount}{shape}, median of {arguments.rounds}:"
    modules = {module for work in works for it in work.contenders for module in it.modules}
    return Report(heading, f"{programme.unit}s", count, settings, results, missing, modules)
