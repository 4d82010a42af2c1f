"""The races of training loaders: random crops of JPEGs, and the usual ImageNet recipe."""

import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

from .._write import write_dir
from . import cropping, specialists
from .files import jpeg_frame
from .process import Process
from .race import OURS, Contender, Peer, Work

#: Whether each work normalises.
WORKS = {"random crops": False, "ImageNet recipe": True}
_LARGEST_BATCH = 64


def make_job(paths: list[str], records: Path, side: int, threads: int) -> cropping.Job | None:
    """Writes `records`. The specialists read only JPEGs, and some of them no CMYK ones."""
    paths = [path for path in paths if jpeg_frame(Path(path).read_bytes()).channels in (1, 3)]
    if not paths:
        return None
    # Most peers give a whole batch to one thread, so each thread needs several.
    batch_size = max(1, min(_LARGEST_BATCH, len(paths) // (8 * threads)))
    paths = paths[: len(paths) - len(paths) % batch_size]
    with warnings.catch_warnings(action="ignore"):
        # No peer turns an image upright.
        write_dir(paths, records, labels=[0] * len(paths), orient=False, progress=False)
    return cropping.Job(paths, str(records), side, threads, batch_size, normalizes=False)


def crop_works(job: cropping.Job) -> list[Work]:
    def contender(peer: Peer[cropping.Job], normalizes: bool) -> Contender:
        own_job = replace(job, normalizes=normalizes)
        process = Process(partial(cropping.checked_epochs, peer.run, own_job))
        return Contender(
            peer.name,
            process.run,
            modules=peer.modules,
            is_required=peer.name == OURS,
            process=process,
        )

    peers = [Peer(OURS, (), cropping.with_fastrec), *specialists.peers()]
    return [
        Work(name, len(job.paths), [contender(peer, normalizes) for peer in peers])
        for name, normalizes in WORKS.items()
    ]
