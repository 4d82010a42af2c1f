"""The table of results, as Markdown."""

import os
from typing import NamedTuple

from fastrec._bench.report import processor


class Race(NamedTuple):
    work: str
    rate: float
    peer_rates: dict[str, float]


def format_table(races: list[Race], figures: list[tuple[str, str]], rounds: int) -> str:
    lines = [f"\n{processor()}, {os.cpu_count()} cores; items per second, median of {rounds}"]
    rows = []
    for work, rate, peer_rates in races:
        ours = (work, f"{rate:,.0f}")
        for peer, peer_rate in sorted(peer_rates.items(), key=lambda peer: -peer[1]):
            rows.append((*ours, peer, f"{peer_rate:,.0f}", f"{rate / peer_rate:.2f}x"))
            ours = ("", "")
    lines += markdown(("work", "fastrec", "peer, fastest first", "peer's rate", "ratio"), rows)
    lines += markdown(("measurement", "value"), figures)
    return "\n".join(lines)


def markdown(header: tuple[str, ...], rows: list) -> list[str]:
    if not rows:
        return []
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    table = [header, ["-" * width for width in widths], *rows]
    return ["", *("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in table)]
