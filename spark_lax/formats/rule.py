"""A fitted FairCrowd rule, and how it is stored."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, Final, Literal, TypeAlias, get_args

from spark_lax.engines.files import Location
from spark_lax.errors import InputError
from spark_lax.formats.shapes import damaged, number, require_shape, share, sorted_texts, text, whole
from spark_lax.formats.versions import require_format, stamp

CriterionName: TypeAlias = Literal["parity", "opportunity", "odds", "all-classes"]
CRITERIA: tuple[CriterionName, ...] = get_args(CriterionName)
PARITY: Final = "parity"
OPPORTUNITY: Final = "opportunity"
ODDS: Final = "odds"
ALL_CLASSES: Final = "all-classes"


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
class FairRule:
    """Parity decides by `cuts`, and the other criteria by `offsets`. A rule that has neither changes no label."""

    positive: str
    negative: str | None
    epsilon: float
    seed: int
    columns: dict[str, str | None]
    thresholds: dict[str, float]
    # By group. See `fairness.parity.criterion`.
    cuts: dict[str, list[int]]
    # See `fairness.soft_labels`. Version 1 has none.
    softness: dict[str, list[float]] = field(default_factory=dict)
    criterion: CriterionName = PARITY
    # See `fairness.lp.options`. Only all-classes lists its classes.
    classes: list[str] = field(default_factory=list)
    offsets: dict[str, list[float]] = field(default_factory=dict)
    exceptions: list[list[int]] = field(default_factory=list)

    @property
    def changes_labels(self) -> bool:
        return bool(self.cuts or self.offsets)

    @property
    def rates_per_group(self) -> int:
        if self.criterion == ALL_CLASSES:
            return len(self.classes)
        return 2 if self.criterion == ODDS else 1

    def as_json(self) -> dict[str, Any]:
        return {**stamp("rule"), **asdict(self)}

    @staticmethod
    def from_json(stored: Any, place: object) -> FairRule:
        require_format(stored, "rule", place)
        stored = {"softness": {}, "criterion": PARITY, "classes": [], "offsets": {}, "exceptions": [], **stored}
        require_shape(stored, _SHAPE, place)
        rule = FairRule(**{name: stored[name] for name in FairRule.__dataclass_fields__})
        options = max(len(rule.classes), 2)
        exceptions_fit = all(0 <= option < options for _, option in rule.exceptions)
        offsets_fit = all(0 < len(offsets) == rule.rates_per_group for offsets in rule.offsets.values())
        if not (exceptions_fit and offsets_fit):
            raise damaged(place, "its offsets do not fit its criterion")
        return rule


def write_rule(rule: FairRule, file: Location, overwrite: bool) -> None:
    if file.is_folder():
        raise InputError(f"'{file}' is a folder. Name a file, such as rule.json.")
    if file.exists() and not overwrite:
        raise InputError(f"'{file}' already exists. Choose another path, or pass overwrite=True.")
    file.write_json(rule.as_json())


def read_rule(file: Location) -> FairRule:
    if not file.exists() or file.is_folder():
        raise InputError(f"There is no rule at '{file}'. Name the file that rule.save wrote, such as rule.json.")
    return FairRule.from_json(file.read_json(), file)
