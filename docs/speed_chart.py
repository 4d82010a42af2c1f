"""Redraws speed-chart.svg from the results that `make bench` leaves in target/bench.json.

Usage: speed_chart.py [RESULTS]
"""

import json
import sys
from html import escape
from pathlib import Path
from typing import Any

WORKS = {
    "random crops": "Random crops and flips, to uint8",
    "ImageNet recipe": "The ImageNet recipe, to normalised floats",
}
COLOURS = {"first epoch": "#9cc3ec", "later epochs": "#1e6ec8"}
WIDTH, MARGIN, LEFT, LONGEST_BAR, BAR = 720, 20, 170, 480, 16


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height}" fill="{colour}"/>'


def ratios_of(rows: list[dict[str, Any]], work: str) -> dict[str, list[float]]:
    """For each peer, the fastest first, fastrec's ratio in each kind of epoch."""
    ratios: dict[str, list[float]] = {}
    for epoch in COLOURS:
        for row in (row for row in rows if row["work"] == f"{work}, {epoch}"):
            ratios.setdefault(row["peer"], []).append(row["ratio"])
    if not ratios:
        sys.exit(f"The results lack the race of {work}: run make bench ONLY=specialists")
    return dict(sorted(ratios.items(), key=lambda peer: peer[1]))


def draw(results: dict[str, Any]) -> str:
    panels = {title: ratios_of(results["rows"], work) for work, title in WORKS.items()}
    unit = LONGEST_BAR / max(1, *(max(it) for panel in panels.values() for it in panel.values()))
    heading = "fastrec's images a second, as a multiple of each loader's"
    parts = [text(MARGIN, 32, heading, 'font-size="18" font-weight="bold"')]
    for x, (epoch, colour) in zip((MARGIN, LEFT), COLOURS.items(), strict=True):
        parts += [box(x, 46, 14, 14, colour), text(x + 20, 58, epoch)]
    y = 66
    for title, panel in panels.items():
        parts.append(text(MARGIN, y + 28, title, 'font-weight="bold"'))
        top = y = y + 40
        for peer, ratios in panel.items():
            parts.append(text(LEFT - 10, y + BAR + 5, peer, 'text-anchor="end"'))
            for ratio, colour in zip(ratios, COLOURS.values(), strict=True):
                parts.append(box(LEFT, y, unit * ratio, BAR - 1, colour))
                parts.append(
                    text(LEFT + unit * ratio + 6, y + 12, f"{ratio:.1f}\N{MULTIPLICATION SIGN}")
                )
                y += BAR
            y += 10
        parts.append(box(LEFT + unit, top - 4, 1, y - top, "#222"))
        parts.append(text(LEFT + unit, y + 10, "as fast", 'font-size="12" text-anchor="middle"'))
        y += 10
    machine = "{cores} cores of {processor}".format(**results["machine"])
    note = f"{machine}; the median of {results['rounds']} runs."
    parts.append(text(MARGIN, y + 28, note, 'font-size="12" fill="#555"'))
    height = y + 28 + MARGIN
    size = f'width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
    font = 'font-family="sans-serif" font-size="14" fill="#222"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
    return "\n".join([opening, box(0, 0, WIDTH, height, "white"), *parts, "</svg>\n"])


if __name__ == "__main__":
    docs = Path(__file__).parent
    source = Path(sys.argv[1]) if sys.argv[1:] else docs.parent / "target" / "bench.json"
    (docs / "speed-chart.svg").write_text(draw(json.loads(source.read_text())), "utf-8")
