"""The ways to give a box as four numbers."""

from typing import Any

import numpy as np


def from_corners(boxes: Any, format: str | None) -> Any:
    if format in (None, "xyxy"):
        return boxes
    start, sides = boxes[:, :2], boxes[:, 2:] - boxes[:, :2]
    return np.hstack([start + sides / 2 if format == "cxcywh" else start, sides])


def to_corners(boxes: Any, format: str | None) -> Any:
    if format in (None, "xyxy"):
        return boxes
    start = boxes[:, :2] - boxes[:, 2:] / 2 if format == "cxcywh" else boxes[:, :2]
    return np.hstack([start, start + boxes[:, 2:]])


def areas_of(boxes: Any, format: str | None = None) -> Any:
    sides = boxes[:, 2:] - boxes[:, :2] if format in (None, "xyxy") else boxes[:, 2:]
    return sides[:, 0] * sides[:, 1]
