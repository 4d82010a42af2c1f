"""What a conversion has to tell."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from .._inputs import Gathered
from .._inputs.problems import warn
from .._text import count_of, format_size

if TYPE_CHECKING:
    from .._native.write import Outcome

Lines = list[tuple[str, str]]


@dataclass(frozen=True, repr=False, kw_only=True)
class WriteReport:
    """The result of `write_dir`.

    Attributes:
        count: The records in the dataset.
        added: The records that this call added: fewer than `count` only after an append.
        resumed: The records among those that were kept from an interrupted run.
        classes: Class names in id order; empty where labels are plain integers.
        shards: The paths of the dataset's record files, in order.
        size: The size of those files, in bytes.
        skipped: `(path, reason)` for each input that was left out.
        ignored: The paths in `src` that are not images.
        notes: `(path, remark)` for inputs that were written with a doubt, such as a dropped box.
        clipped_boxes: The boxes that reached past the edge of their image.
        reencoded: The images whose own bytes `encoding="keep"` could not keep.
        seconds: How long the call took.
    """

    __module__ = "fastrec"

    count: int
    added: int
    resumed: int
    classes: list[str]
    shards: list[str]
    size: int
    skipped: Lines
    ignored: list[str]
    notes: Lines
    clipped_boxes: int
    reencoded: int
    seconds: float

    def __repr__(self) -> str:
        return f"<WriteReport: {self}>"

    def __str__(self) -> str:
        classes = f" of {count_of(len(self.classes), 'class', 'classes')}" if self.classes else ""
        parts = [
            f"{count_of(self.count, 'record')}{classes} in {count_of(len(self.shards), 'shard')}",
            format_size(self.size),
            f"{self.seconds:.2f} s",
        ]
        if self.added != self.count:
            parts.append(f"{self.added:,} added")
        others = {
            "resumed": self.resumed,
            "skipped": len(self.skipped),
            "ignored": len(self.ignored),
        }
        return ", ".join(
            parts + [f"{number:,} {what}" for what, number in others.items() if number]
        )


def make_report(outcome: "Outcome", inputs: Gathered, seconds: float) -> WriteReport:
    """The report, with a warning for each kind of thing in it that needs attention."""
    skipped = inputs.skipped + outcome["skipped"] + outcome["changed"]
    if skipped:
        _warn_of(f"skipped {count_of(len(skipped), 'file')}", skipped, "skipped")
    if notes := outcome["notes"]:
        _warn_of(f"{count_of(len(notes), 'doubt')} about masks or boxes", notes, "notes")
    for remark in sorted({text for _, text in outcome["image_notes"]}):
        paths = [path for path, text in outcome["image_notes"] if text == remark]
        others = f" and {len(paths) - 1:,} more (see `notes` in the report)" * (len(paths) > 1)
        warn(f"{paths[0]}{others} {remark}")
    if 0 < outcome["binary_masks"] == outcome["added"]:
        warn(
            "every mask holds only 0 and 255, and padding is 255 too, so it looks like foreground; "
            "pass mask_values={0: 0, 255: 1}, or another mask_fill"
        )
    values: dict[str, Any] = {
        **outcome,
        "skipped": skipped,
        "notes": sorted(outcome["notes"] + outcome["image_notes"]),
        "ignored": inputs.ignored,
        "seconds": seconds,
    }
    return WriteReport(**{field.name: values[field.name] for field in fields(WriteReport)})


def _warn_of(headline: str, lines: Lines, attribute: str) -> None:
    """One warning for many lines of a report."""
    shown = [f"  {path}: {text}" for path, text in lines[:3]]
    if len(lines) > len(shown):
        shown.append(f"  and {len(lines) - len(shown):,} more: see `{attribute}` in the report")
    warn(f"{headline}:", *shown)
