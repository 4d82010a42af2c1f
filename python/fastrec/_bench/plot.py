"""The results as bars."""

from itertools import groupby

from PIL import Image, ImageDraw, ImageFont

from .._text import abridged, printable
from .race import OURS
from .report import Report

_MARGIN, _ROW, _LONGEST_BAR, _FIGURES = 24, 30, 520, 260
_OUR_COLOR, _PEER_COLOR, _INK = (30, 110, 200), (165, 172, 180), (20, 20, 20)


def draw_bars(report: Report) -> Image.Image:
    """One group for each work, on a scale of its own, since the works differ a hundredfold."""
    font = ImageFont.load_default(17)
    groups = [(work, list(rows)) for work, rows in groupby(report.finishers, lambda it: it.work)]
    names = {it.contender: abridged(printable(it.contender), 40) for it in report.finishers}
    left = 3 * _MARGIN + round(max(map(font.getlength, names.values())))
    height = 2 * _MARGIN + _ROW * (1 + 2 * len(groups) + len(report.finishers))
    picture = Image.new("RGB", (left + _LONGEST_BAR + _FIGURES, height), "white")
    pen, y = ImageDraw.Draw(picture), _MARGIN + _ROW // 2
    pen.text((_MARGIN, y), report.heading.rstrip(":"), _INK, font, "lm")
    for work, results in groups:
        y += 2 * _ROW
        pen.text((_MARGIN, y), f"{work} ({report.unit}/s)", _OUR_COLOR, font, "lm")
        fastest = max(result.rate for result in results)
        for result in results:
            y += _ROW
            is_ours, right = result.contender == OURS, left + _LONGEST_BAR * result.rate / fastest
            pen.text((2 * _MARGIN, y), names[result.contender], _INK, font, "lm")
            pen.rectangle((left, y - 11, right, y + 11), _OUR_COLOR if is_ours else _PEER_COLOR)
            quality = "" if result.psnr is None else f"   {result.psnr:.1f} dB"
            pen.text((right + 8, y), f"{result.rate:,.0f}{quality}", _INK, font, "lm")
    return picture
