"""A platform's rectangles as our boxes, which are upright and in pixels."""

import math
from typing import Any

from spark_lax.io.text.json_records import Record

# The columns that hold the size of a task's image, in pixels.
IMAGE_WIDTH = "image_width"
IMAGE_HEIGHT = "image_height"


def upright_box(x: float, y: float, width: float, height: float, degrees: float, turns_about_corner: bool) -> Record:
    """The smallest upright box around a rectangle that is turned clockwise, about its centre or its top left corner."""
    if not degrees or width <= 0 or height <= 0:
        return {"x": x, "y": y, "width": width, "height": height}
    cos = math.cos(math.radians(degrees))
    sin = math.sin(math.radians(degrees))
    if turns_about_corner:
        centre_x = x + (width * cos - height * sin) / 2
        centre_y = y + (width * sin + height * cos) / 2
    else:
        centre_x = x + width / 2
        centre_y = y + height / 2
    across = abs(width * cos) + abs(height * sin)
    down = abs(width * sin) + abs(height * cos)
    return {"x": centre_x - across / 2, "y": centre_y - down / 2, "width": across, "height": down}


def number_in(value: Any) -> float:
    """NaN for what is no number, so that the kind rejects the answer and says why."""
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def angle_in(value: Any) -> float:
    degrees = number_in(value or 0)
    return degrees if math.isfinite(degrees) else math.nan
