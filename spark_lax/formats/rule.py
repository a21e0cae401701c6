"""A fitted FairCrowd rule, and how it is stored."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from spark_lax.engines.files import Location
from spark_lax.errors import InputError
from spark_lax.formats.shapes import damaged, number, require_shape, share, sorted_texts, text, whole
from spark_lax.formats.versions import require_format, stamp

PARITY, OPPORTUNITY, ODDS, ALL_CLASSES = CRITERIA = ("parity", "opportunity", "odds", "all-classes")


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
    "criterion": lambda value: value in CRITERIA,
    "classes": sorted_texts,
    "offsets": {str: [number]},
    "exceptions": [_pair_of(whole)],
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
    criterion: str = PARITY
    # For the other criteria, in place of cuts: see `fairness.choices`. Only all-classes lists its classes.
    classes: list[str] = field(default_factory=list)
    offsets: dict[str, list[float]] = field(default_factory=dict)
    exceptions: list[list[int]] = field(default_factory=list)

    @property
    def measures(self) -> int:
        """How many rates each group has."""
        return len(self.classes) if self.criterion == ALL_CLASSES else 1 + (self.criterion == ODDS)

    def as_json(self) -> dict[str, Any]:
        return {**stamp("rule"), **asdict(self)}

    @staticmethod
    def from_json(stored: Any, place: object) -> Cuts:
        require_format(stored, "rule", place)
        stored = {"softness": {}, "criterion": PARITY, "classes": [], "offsets": {}, "exceptions": [], **stored}
        require_shape(stored, _SHAPE, place)
        rule = Cuts(**{name: stored[name] for name in Cuts.__dataclass_fields__})
        is_off = any(not 0 <= option < max(len(rule.classes), 2) for _, option in rule.exceptions)
        if is_off or any(not 0 < len(each) == rule.measures for each in rule.offsets.values()):
            raise damaged(place, "its offsets do not fit its criterion")
        return rule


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
