"""What a call that wrote a dataset has to tell."""

from dataclasses import dataclass

from ._text import count_of, format_size

Lines = list[tuple[str, str]]


@dataclass(frozen=True, repr=False, kw_only=True)
class WriteReport:
    """The result of `write_dir` or `save`.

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
