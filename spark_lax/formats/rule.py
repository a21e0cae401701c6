"""A fitted FairCrowd rule, and how it is stored."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from spark_lax.engines.files import Location
from spark_lax.errors import InputError
from spark_lax.formats.versions import require_format, stamp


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

    def as_json(self) -> dict[str, Any]:
        return {**stamp("rule"), **asdict(self)}

    @staticmethod
    def from_json(stored: Any, place: object) -> Cuts:
        require_format(stored, "rule", place)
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
