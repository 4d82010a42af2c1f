"""The table of results, as Markdown and as JSON."""

import json
from typing import NamedTuple

from fastrec._bench.race import PACKAGES
from fastrec._bench.report import processor, usable_cores, versions


class Race(NamedTuple):
    work: str
    rate: float
    peer_rates: dict[str, float]
    #: Each peer's processor time over fastrec's, where that was measured.
    cpu_ratios: dict[str, float] | None = None


def format_json(races: list[Race], figures: list[tuple[str, str]], rounds: int) -> str:
    rows = [
        {
            "work": work,
            "per_second": rate,
            "peer": peer,
            "peer_per_second": peer_rate,
            "ratio": rate / peer_rate,
            "cpu_ratio": cpu_ratios and cpu_ratios[peer],
        }
        for work, rate, peer_rates, cpu_ratios in races
        for peer, peer_rate in peer_rates.items()
    ]
    machine = {"processor": processor(), "cores": usable_cores()}
    about = {"machine": machine, "versions": versions(PACKAGES), "rounds": rounds}
    return json.dumps(about | {"rows": rows, "figures": dict(figures)}, indent=1)


def format_table(races: list[Race], figures: list[tuple[str, str]], rounds: int) -> str:
    lines = [f"\n{processor()}, {usable_cores()} cores; items per second, median of {rounds}"]
    rows = []
    for work, rate, peer_rates, cpu_ratios in races:
        ours = (work, f"{rate:,.0f}")
        for peer, peer_rate in sorted(peer_rates.items(), key=lambda peer: -peer[1]):
            by_cpu = f"{cpu_ratios[peer]:.2f}x" if cpu_ratios else ""
            rows.append((*ours, peer, f"{peer_rate:,.0f}", f"{rate / peer_rate:.2f}x", by_cpu))
            ours = ("", "")
    header = ("work", "fastrec", "peer, fastest first", "peer's rate", "ratio", "of CPU time")
    lines += markdown(header, rows)
    lines += markdown(("measurement", "value"), figures)
    return "\n".join(lines)


def markdown(header: tuple[str, ...], rows: list) -> list[str]:
    if not rows:
        return []
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    table = [header, ["-" * width for width in widths], *rows]
    return ["", *("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in table)]
