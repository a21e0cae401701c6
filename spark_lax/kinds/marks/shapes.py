"""How a span and a box are written, and what makes one faulty."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

# Whole numbers up to here are exact as floats.
_LARGEST = 10**12
# Boxes are rounded to this many decimals, which hides the noise of adding a width to an edge.
_DECIMALS = 6


class FaultyAnswerError(Exception):
    """Its text is the reason for which the row is rejected."""


class Shape(ABC):
    noun: ClassVar[str]
    # For each of its numbers, the keys under which it is read. The first is the one under which it is written.
    keys: ClassVar[Sequence[Sequence[str]]]
    number_type: ClassVar[pa.DataType]
    # Two objects that overlap by this much are taken for one, unless some worker marked both.
    rival_iou: ClassVar[float]
    # The least intersection over union at which two marks count as the same, and as overlapping.
    strict_iou: ClassVar[float]
    loose_iou: ClassVar[float]

    @property
    def names(self) -> list[str]:
        return [keys[0] for keys in self.keys]

    @property
    def fields(self) -> list[tuple[str, pa.DataType]]:
        return [*((name, self.number_type) for name in self.names), ("label", pa.string())]

    def numbers_in(self, mark: Mapping[str, Any]) -> list[float]:
        numbers = []
        for keys in self.keys:
            value = mark.get(keys[0])
            if value is None:
                value = next((mark[key] for key in keys if mark.get(key) is not None), None)
            if value is None:
                raise FaultyAnswerError(f"{self.noun} with no {keys[0]}")
            try:
                number = float(value)
            except (TypeError, ValueError, OverflowError):
                number = np.nan
            if isinstance(value, bool) or not abs(number) <= _LARGEST:
                raise FaultyAnswerError(f"{self.noun} whose {keys[0]} is no usable number")
            numbers.append(number)
        return numbers

    @abstractmethod
    def checked(self, numbers: Sequence[float]) -> tuple[float, ...]:
        """The numbers as they are written. Raises `FaultyAnswerError`."""

    @abstractmethod
    def to_edges(self, numbers: np.ndarray) -> np.ndarray:
        """From a row of its numbers for each mark to the layout of `core.overlap`."""

    @abstractmethod
    def from_edges(self, edges: np.ndarray) -> np.ndarray: ...


class Span(Shape):
    """From `start` up to `end`, which is left out. The unit is the user's: characters, tokens or milliseconds."""

    noun = "span"
    keys = (("start", "start_offset", "startOffset"), ("end", "end_offset", "endOffset"))
    number_type = pa.int64()
    rival_iou = 0.0
    strict_iou = 1.0
    loose_iou = 0.0

    def checked(self, numbers: Sequence[float]) -> tuple[float, ...]:
        start, end = numbers
        if not (start.is_integer() and end.is_integer()):
            raise FaultyAnswerError("span whose offsets are no whole numbers")
        if end < start:
            raise FaultyAnswerError("span that ends before its start")
        if end == start:
            raise FaultyAnswerError("span with no length")
        if start < 0:
            raise FaultyAnswerError("span with a negative start")
        return int(start), int(end)

    def to_edges(self, numbers: np.ndarray) -> np.ndarray:
        return numbers.astype(float)

    def from_edges(self, edges: np.ndarray) -> np.ndarray:
        return edges.astype(np.int64)


class Box(Shape):
    """From its top left corner, which may lie outside the image."""

    noun = "box"
    keys = (("x", "left"), ("y", "top"), ("width", "w"), ("height", "h"))
    number_type = pa.float64()
    rival_iou = 0.5
    strict_iou = 0.75
    loose_iou = 0.5

    def checked(self, numbers: Sequence[float]) -> tuple[float, ...]:
        x, y, width, height = (round(number, _DECIMALS) + 0.0 for number in numbers)
        if x + width <= x or y + height <= y:
            raise FaultyAnswerError("box with no area")
        return x, y, width, height

    def to_edges(self, numbers: np.ndarray) -> np.ndarray:
        return np.hstack([numbers[:, :2], numbers[:, :2] + numbers[:, 2:]])

    def from_edges(self, edges: np.ndarray) -> np.ndarray:
        return np.hstack([edges[:, :2], edges[:, 2:] - edges[:, :2]]).round(_DECIMALS)
