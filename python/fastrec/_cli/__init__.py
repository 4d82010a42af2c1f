"""The command line. Each command is a module with `add_arguments(parser)` and `run(arguments)`."""

import argparse
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence

from .._errors import Error
from .._native import VERSION
from .._text import printable

BAD_DATA, BAD_USAGE, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141

_COMMANDS = {
    "write": "convert a folder of images to TFRecords",
    "info": "describe TFRecords, or a dataset that is not yet converted",
    "show": "draw a contact sheet of a dataset",
    "cat": "print records as JSON Lines",
    "copy": "merge, reshard, shuffle or recompress TFRecords",
    "export": "write the images of a dataset as files in class folders",
    "verify": "check every record",
    "repair": "copy the intact records of damaged files",
    "index": "index TFRecords that another tool wrote",
    "events": "list or export TensorBoard logs",
    "bench": "race fastrec against its peers on your own data",
}


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        # A pipe on Windows has the system's code page, which lacks most of the world's names.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = _parse(sys.argv[1:] if argv is None else argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _complain(f"warning: {message}")
            status: int = arguments.run(arguments)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        # Otherwise the flush at exit fails on the same pipe, and prints a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except KeyboardInterrupt:
        _complain("interrupted")
        return INTERRUPTED
    except OSError as error:
        _complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return BAD_USAGE if isinstance(error, FileExistsError) else BAD_DATA
    except (Error, MemoryError) as error:
        _complain(str(error) or "out of memory")
        return BAD_DATA
    except (ValueError, TypeError, ImportError) as error:
        _complain(str(error))
        return BAD_USAGE


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="fastrec", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"fastrec {VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, purpose in _COMMANDS.items():
        # No abbreviations: a new flag would break the scripts that used one.
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        if argv and argv[0] == name:
            module = importlib.import_module(f".{name}", __name__)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(argv)


def _complain(message: str) -> None:
    print("fastrec:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
