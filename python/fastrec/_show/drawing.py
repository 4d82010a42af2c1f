"""Drawing tiles, with their masks, boxes and captions, onto one sheet."""

import colorsys
import math
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from .tiles import Box, Tile

Color = tuple[int, int, int]
Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

_GAP, _LINE = 8, 16
_PAPER, _FRAME = (255, 255, 255), (240, 240, 240)
_INK, _FAINT_INK = (20, 20, 20), (105, 105, 105)
_MASK_OPACITY = 115
#: The id that segmentation datasets, and padding, give to pixels that have no class.
_IGNORED_ID = 255


def draw_sheet(tiles: Iterable[Tile], count: int, views: int = 1) -> Image.Image:
    """`count` tiles in a grid, in which each run of `views` tiles stays in one row."""
    first = next(tiles := iter(tiles))
    # Each of a record's other pictures is a tile of its own, to the right of the image.
    width = 1 + len(first.beside)
    tiles = (it for tile in chain([first], tiles) for it in _side_by_side(tile, width))
    count, views = count * width, views * width
    columns = count if count <= 4 else views * math.ceil(math.sqrt(count) / views)
    side = 224 if count <= 100 else 96
    step_x, step_y = side + _GAP, side + 2 * _LINE + _GAP
    size = (_GAP + columns * step_x, _GAP + math.ceil(count / columns) * step_y)
    sheet, font = Image.new("RGB", size, _PAPER), _font()
    pen = ImageDraw.Draw(sheet)
    for position, tile in enumerate(tiles):
        left, top = _GAP + position % columns * step_x, _GAP + position // columns * step_y
        picture = _draw_picture(tile, side, font)
        sheet.paste(_FRAME, (left, top, left + side, top + side))
        sheet.paste(
            picture, (left + (side - picture.width) // 2, top + (side - picture.height) // 2)
        )
        lines = [line for line in ((tile.title, _INK), (tile.subtitle, _FAINT_INK)) if line[0]]
        for row, (text, ink) in enumerate(lines):
            pen.text((left, top + side + 2 + row * _LINE), _shorten(text, side, font), ink, font)
    return sheet


def _side_by_side(tile: Tile, width: int) -> list[Tile]:
    blank = [Image.new("RGB", (1, 1), _FRAME)] * width
    return [tile, *(Tile(image, "", "") for image in (tile.beside + blank)[: width - 1])]


def _font() -> Font:
    """Pillow's own font lacks most scripts, so a wider one is taken where the system has it."""
    for name in ("DejaVuSans.ttf", "Arial Unicode.ttf"):
        try:
            return ImageFont.truetype(name, 12)
        except (OSError, ImportError):
            continue
    return ImageFont.load_default(13)


def _shorten(text: str, width: int, font: Font) -> str:
    if len(text) <= width and font.getlength(text) <= width:
        return text
    text = text[:width]
    while text and font.getlength(f"{text}...") > width:
        text = text[:-1]
    return f"{text}..."


def _draw_picture(tile: Tile, side: int, font: Font) -> Image.Image:
    scale = side / max(tile.image.size)
    size = (max(1, round(tile.image.width * scale)), max(1, round(tile.image.height * scale)))
    # A tiny image shows its true pixels rather than a blur.
    resampling = Image.Resampling.NEAREST if scale >= 2 else Image.Resampling.BILINEAR
    picture = tile.image.resize(size, resampling)
    if tile.mask is not None:
        overlay = _overlay(tile.mask, size)
        picture.paste(overlay, mask=overlay)
    for number, box in enumerate(tile.boxes, 1):
        if box.mask is not None:
            shape = Image.fromarray((box.mask > 0) * np.uint8(_MASK_OPACITY))
            picture.paste(_color(number), mask=shape.resize(size, Image.Resampling.BOX))
    for box in tile.boxes:
        _draw_box(picture, box, scale, font)
        _draw_points(picture, box, scale)
    return picture


def _draw_points(picture: Image.Image, box: Box, scale: float) -> None:
    """Each point has the colour of its number, so that a left one differs from its right one."""
    pen = ImageDraw.Draw(picture)
    for number, (x, y, visibility) in enumerate([] if box.points is None else box.points.tolist()):
        if visibility > 0:
            x, y = x * scale, y * scale
            pen.ellipse((x - 2, y - 2, x + 2, y + 2), _color(number), _INK)


def _overlay(mask: NDArray[Any], size: tuple[int, int]) -> Image.Image:
    """A colour for each class, nothing over the background, and white over what is ignored."""
    rows = ((np.arange(size[1]) + 0.5) * mask.shape[0] / size[1]).astype(int)
    columns = ((np.arange(size[0]) + 0.5) * mask.shape[1] / size[0]).astype(int)
    small = np.atleast_3d(mask)[rows[:, None], columns, 0]
    ids, positions = np.unique(small, return_inverse=True)
    colors = np.array([(*_color(int(one)), _MASK_OPACITY) for one in ids], np.uint8)
    colors[ids == 0] = 0
    if not set(ids.tolist()) <= {0, _IGNORED_ID}:  # Otherwise 255 is a binary mask's object.
        colors[ids == _IGNORED_ID, :3] = 255
    return Image.fromarray(colors[positions.reshape(small.shape)])


def _draw_box(picture: Image.Image, box: Box, scale: float, font: Font) -> None:
    corners = np.nan_to_num(np.array(box.corners) * scale).reshape(2, 2)
    limits = np.subtract(picture.size, 1)
    left, top, right, bottom = np.sort(corners.clip(0, limits), axis=0).round().ravel().tolist()
    pen, color = ImageDraw.Draw(picture), _color(box.label + 1)
    pen.rectangle((left, top, right, bottom), outline=color, width=2)
    if box.name:
        name = _shorten(box.name, picture.width // 2, font)
        width = font.getlength(name) + 4
        left = max(0, min(left, picture.width - width))
        top = top - _LINE + 2 if top >= _LINE else top
        pen.rectangle((left, top, left + width, top + _LINE - 2), color)
        pen.text((left + 2, top - 1), name, _INK, font)


def _color(number: int) -> Color:
    """Steps of the golden ratio keep the hues of neighbouring ids far apart."""
    red, green, blue = colorsys.hsv_to_rgb((0.7 + number * 0.618034) % 1, 0.75, 1)
    return round(255 * red), round(255 * green), round(255 * blue)
