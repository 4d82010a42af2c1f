"""A user's own command as a contender."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from .._errors import Error
from .._text import abridged
from .files import sync


def split_command(command: str) -> list[str]:
    """The words of `command`, with quotes as a shell reads them. No shell ever runs it."""
    try:
        # On Windows a backslash separates folders.
        words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise ValueError(f"--against {command!r}: {error}") from None
    if not all(any(place in word for word in words) for place in ("{src}", "{dst}")):
        raise ValueError(
            f'--against {command!r} must name both places, as in "python mine.py {{src}} {{dst}}"'
        )
    return words


def run_command(words: list[str], src: Path, dst: Path) -> None:
    """Runs it, and waits for what it wrote to reach the disk."""
    if any(re.search(r"\{dst\}[/\\]", word) for word in words):
        dst.mkdir()
    places = {"{src}": str(src), "{dst}": str(dst)}
    arguments = [re.sub(r"\{(src|dst)\}", lambda it: places[it[0]], word) for word in words]
    done = subprocess.run(
        arguments,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    if done.returncode != 0:
        output = abridged(done.stdout.strip())
        raise Error(f"{shlex.join(words)} failed with status {done.returncode}\n{output}".strip())
    sync(dst.parent)
