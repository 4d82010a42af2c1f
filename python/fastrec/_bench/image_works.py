"""The races on images: converting them, and loading what was converted."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from .._dataset.dataset import Dataset
from .._errors import Error
from .._loader import Loader
from .._records import Records
from .._report import WriteReport
from .._text import count_of
from .._write import write_dir
from . import converting, loading
from .command import run_command, split_command
from .crop_works import crop_works, make_job
from .files import empty, list_images
from .quality import stored_images
from .race import OURS, Contender, Work


@dataclass(frozen=True)
class ImageRaces:
    src: Any
    scratch: Path
    side: int
    threads: int
    has_peers: bool
    commands: list[str]

    @property
    def _out(self) -> Path:
        return self.scratch / "out"

    def convert(self, dst: Path, encoding: Any, exact: bool = False) -> WriteReport:
        options: dict[str, Any] = {"size": self.side, "threads": self.threads, "progress": False}
        return write_dir(self.src, dst, encoding=encoding, exact=exact, on_error="skip", **options)

    def _convert_again(self, dst: Path, encoding: str) -> WriteReport:
        with warnings.catch_warnings(action="ignore"):
            return self.convert(dst, encoding)

    def keep_only_sound_images(self, shown_as: str) -> None:
        """Deletes from the sample what fastrec skips or ignores, so that all do the same work.
        Messages name the originals, in the folder `shown_as`."""

        def about_originals(message: object) -> str:
            return str(message).replace(str(self.src), os.path.normpath(shown_as))

        try:
            with warnings.catch_warnings(record=True) as doubts:
                # Only a full decode finds all damage.
                self.convert(self._out, "raw", exact=True)
        except Error as error:
            raise Error(about_originals(error)) from None
        for doubt in doubts:
            warnings.warn(about_originals(doubt.message), stacklevel=1)
        kept = {Path(self.src, path) for path in Dataset(self._out).columns("path")["path"]}
        for path in set(map(Path, list_images(self.src))) - kept:
            path.unlink()

    def works(self) -> list[Work]:
        works: list[Work] = []
        for encoding in ("raw", "jpeg"):
            # Only the first conversion of all gives its warnings.
            convert = self._convert_again if works or self._out.exists() else self.convert
            count = convert(self.scratch / encoding, encoding).count
            works += [self._writing(encoding, count), self._loading(encoding, count)]
        if self.has_peers:
            job = make_job(list_images(self.src), self.scratch / "kept", self.side, self.threads)
            works += crop_works(job) if job else []
        return [*works, self._commands(count)] if self.commands else works

    def _writing(self, encoding: str, count: int) -> Work:
        dst = self._out / "records"
        job = converting.Job(self.src, dst, self.side, self.threads, encoding)
        images = partial(stored_images, dst)
        contenders = [
            Contender(OURS, partial(self._convert_again, dst, encoding), images, is_required=True)
        ]
        for peer in converting.peers(encoding) if self.has_peers else []:
            contenders.append(Contender(peer.name, partial(peer.run, job), images, peer.modules))
        return Work(f"write {encoding}", count, contenders, partial(empty, self._out))

    def _loading(self, encoding: str, count: int) -> Work:
        job = loading.Job(str(self.scratch / encoding), self.side, self.threads, encoding)
        dataset = Dataset(job.path).to_tuple("image")
        loader = Loader(dataset, loading.BATCH, shuffle=True, num_workers=self.threads)

        def contender(name: str, prepare: Callable[[], Callable[[], Iterator[Any]]]) -> Contender:
            def run() -> None:
                if sum(map(len, prepare()())) != count:
                    raise Error(f"{name} did not load every image")

            return Contender(name, run, lambda: (it for batch in prepare()() for it in batch))

        ours = contender(OURS, lambda: lambda: (images for (images,) in loader))
        contenders = [replace(ours, is_required=True)]
        for peer in loading.peers(encoding) if self.has_peers else []:
            theirs = contender(peer.name, cache(partial(peer.run, job)))
            contenders.append(replace(theirs, modules=peer.modules))
        return Work(f"load {encoding}", count, contenders)

    def _commands(self, count: int) -> Work:
        """A command pays for starting its interpreter, so fastrec runs as a command too."""
        dst = self._out / "records"

        def contender(name: str, words: list[str]) -> Contender:
            def images() -> Iterator[bytes]:
                files = sorted(path for path in self._out.rglob("*") if path.is_file())
                if not files:
                    raise Error(f"{name} wrote nothing at {{dst}}")
                try:
                    written = dst if dst.exists() else self._out
                    if (found := len(Records(written))) != count:
                        said = f"{count_of(found, 'record')} for {count_of(count, 'image')}"
                        warnings.warn(f"{name} wrote {said}", stacklevel=1)
                    yield from stored_images(written)
                except (Error, OSError, ValueError):  # It may write another format.
                    return

            return Contender(name, partial(run_command, words, self.src, dst), images, (), True)

        ours = [sys.executable, "-m", "fastrec", "write", "{src}", "{dst}"]
        ours += [f"--size={self.side}", f"--threads={self.threads}"]
        theirs = [contender(command, split_command(command)) for command in self.commands]
        contenders = [contender(OURS, ours), *theirs]
        return Work("write, as a command", count, contenders, partial(empty, self._out))
