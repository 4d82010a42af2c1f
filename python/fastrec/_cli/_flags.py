"""Flags that several commands share."""

import argparse

from .._arguments import OnError, choices_in


def add_source(parser: argparse.ArgumentParser) -> None:
    """Add the records to read: `paths`, `on_error` and `storage_options`."""
    parser.add_argument("paths", nargs="+", metavar="PATH", help="record files, a folder or a glob")
    add_on_error(parser)
    add_storage_options(parser)


def add_on_error(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--on-error", choices=choices_in(OnError), default="raise", help="what to do about damage"
    )


def add_storage_options(parser: argparse.ArgumentParser) -> None:
    """Add --storage-options, which leaves a dict or None in `storage_options`."""
    parser.add_argument(
        "--storage-options",
        metavar="KEY=VALUE",
        action=_Setting,
        help="a setting of the object store, such as endpoint=URL; repeat it for several",
    )


class _Setting(argparse.Action):
    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        key, equals, value = str(values).partition("=")
        if not equals:
            # The text is not repeated: it may be a secret.
            parser.error(f"{option_string} takes KEY=VALUE")
        setattr(namespace, self.dest, {**(getattr(namespace, self.dest) or {}), key: value})
