"""What a conversion has to tell."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any

from .._inputs.gathering import Gathered
from .._inputs.problems import warn
from .._report import Lines, WriteReport
from .._text import count_of, spelled

if TYPE_CHECKING:
    from .._native.write import Outcome


def make_report(outcome: "Outcome", inputs: Gathered, seconds: float) -> WriteReport:
    """The report, with a warning for each kind of thing in it that needs attention."""
    skipped = _spelled(inputs.skipped + outcome["skipped"] + outcome["changed"])
    notes = _spelled(outcome["notes"])
    if skipped:
        _warn_of(f"skipped {count_of(len(skipped), 'file')}", skipped, "skipped")
    if notes:
        _warn_of(f"{count_of(len(notes), 'note')} on images that were written", notes, "notes")
    values: dict[str, Any] = {
        **outcome,
        "skipped": skipped,
        "notes": notes,
        "ignored": list(map(spelled, inputs.ignored)),
        "seconds": seconds,
    }
    return WriteReport(**{field.name: values[field.name] for field in fields(WriteReport)})


def _spelled(lines: Lines) -> Lines:
    return [(spelled(path), text) for path, text in lines]


def _warn_of(headline: str, lines: Lines, attribute: str) -> None:
    """One warning for many lines of a report."""
    shown = [f"  {path}: {text}" for path, text in lines[:3]]
    if len(lines) > len(shown):
        shown.append(f"  and {len(lines) - len(shown):,} more: see `{attribute}` in the report")
    warn(f"{headline}:", *shown)
