"""A fitted FairCrowd rule, and how it is stored."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from spark_lax.engines.files import Location
from spark_lax.errors import InputError
from spark_lax.formats.shapes import number, require_shape, share, text, whole
from spark_lax.formats.versions import require_format, stamp


def _pair_of(fits: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and len(value) == 2 and all(map(fits, value))


_SHAPE = {
    "positive": text,
    "negative": (text, None),
    "epsilon": share,
    "seed": whole,
    "columns": {"group_col": text, **dict.fromkeys(("task_col", "label_col", "score_col", "label_type"), (text, None))},
    "thresholds": {str: number},
    "cuts": {str: _pair_of(whole)},
    "softness": {str: _pair_of(share)},
}


@dataclass(frozen=True)
class Cuts:
    """A task is positive when its (rank, hash) is at least its group's cut (see `fairness.histogram`)."""

    positive: str
    negative: str | None
    epsilon: float
    seed: int
    columns: dict[str, str | None]
    thresholds: dict[str, float]
    # Empty where the labels met ε as they were.
    cuts: dict[str, list[int]]
    # See `fairness.soft_labels`. Version 1 has none.
    softness: dict[str, list[float]] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        return {**stamp("rule"), **asdict(self)}

    @staticmethod
    def from_json(stored: Any, place: object) -> Cuts:
        require_format(stored, "rule", place)
        stored = {"softness": {}, **stored}
        require_shape(stored, _SHAPE, place)
        return Cuts(**{name: stored[name] for name in Cuts.__dataclass_fields__})


def write_rule(cuts: Cuts, file: Location, overwrite: bool) -> None:
    if file.is_folder():
        raise InputError(f"'{file}' is a folder. Name a file, such as rule.json.")
    if file.exists() and not overwrite:
        raise InputError(f"'{file}' already exists. Choose another path, or pass overwrite=True.")
    file.write_json(cuts.as_json())


def read_rule(file: Location) -> Cuts:
    if not file.exists() or file.is_folder():
        raise InputError(f"There is no rule at '{file}'. Name the file that rule.save wrote, such as rule.json.")
    return Cuts.from_json(file.read_json(), file)
