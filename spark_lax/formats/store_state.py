"""What a label store remembers between batches, as it stands in a manifest (docs/formats.md)."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields
from typing import Any, TypedDict

# Commit numbers, as inclusive [first, last] pairs.
Ranges = list[list[int]]
Json = dict[str, Any]
# The name of the only question in a store that has no column of questions.
ONLY_QUESTION = ""


def numbers_in(ranges: Ranges) -> list[int]:
    return [number for first, last in ranges for number in range(first, last + 1)]


def ranges_of(numbers: Iterable[int]) -> Ranges:
    ranges: Ranges = []
    for number in sorted(numbers):
        if ranges and ranges[-1][1] == number - 1:
            ranges[-1][1] = number
        else:
            ranges.append([number, number])
    return ranges


class CalibrationEvidence(TypedDict):
    """The loss on all gold so far, over a grid of calibrations around `start`."""

    start: dict[str, float]
    loss: list[float]


@dataclass(frozen=True)
class QuestionState:
    classes: list[str] = field(default_factory=list)
    votes_by_class: dict[str, int] = field(default_factory=dict)
    calibration: CalibrationEvidence | None = None


@dataclass(frozen=True)
class SourcePosition:
    """How far the store has followed a table."""

    # Tells the table from a later one of the same name.
    table_id: str
    # A Delta version, or an Iceberg snapshot id. None for an Iceberg table that had no snapshot yet.
    version: int | None


@dataclass(frozen=True)
class StoreState:
    """What a rollback restores."""

    # The batches that led to this state.
    batches: Ranges = field(default_factory=list)
    # The commits whose `votes/` and `labels/` are in use.
    segments: Ranges = field(default_factory=list)
    # The commit that holds each of these files, if there is one.
    tallies: int | None = None
    gold: int | None = None
    sample: int | None = None
    fair_sums: int | None = None
    # For answers that are not one class: the fitted model, and the votes that were decided since it was fitted.
    model: int | None = None
    votes_since_fit: int = 0

    # The user's name and type for each role, as Spark's JSON. None until a batch has had a vote.
    columns: dict[str, Json] | None = None
    # Of all questions together.
    classes: list[str] = field(default_factory=list)
    votes_by_class: dict[str, int] = field(default_factory=dict)
    calibration: CalibrationEvidence | None = None
    # Empty in a store that has no column of questions.
    questions: dict[str, QuestionState] = field(default_factory=dict)
    tasks: int = 0
    workers: int = 0
    has_gold: bool = False
    has_corrections: bool = False
    # The number of times that the half-life was applied.
    age: int = 0

    # The fairness rule, and the summary of its fit.
    rule: Json | None = None
    fairness: Json | None = None

    excluded: list[str] = field(default_factory=list)
    # Salted digests of ids.
    erased: list[str] = field(default_factory=list)

    # Where reading goes on: the time that `overlap` counts back from, the streaming query, and the followed tables.
    newest_time: int | None = None
    stream: str | None = None
    sources: dict[str, SourcePosition] = field(default_factory=dict)

    @staticmethod
    def from_json(stored: Json) -> StoreState:
        values = _fields_of(StoreState, stored)
        values["questions"] = {
            name: QuestionState(**_fields_of(QuestionState, question)) for name, question in stored["questions"].items()
        }
        values["sources"] = {
            name: SourcePosition(**_fields_of(SourcePosition, source)) for name, source in stored["sources"].items()
        }
        return StoreState(**values)

    def to_json(self) -> Json:
        return asdict(self)

    @property
    def batch_numbers(self) -> list[int]:
        return numbers_in(self.batches)

    def includes_batch(self, number: int) -> bool:
        return any(first <= number <= last for first, last in self.batches)

    @property
    def votes(self) -> int:
        """The number of votes that count."""
        return sum(self.votes_by_class.values())

    @property
    def tally_rows(self) -> int:
        """At most this many rows are in the tallies: one for each worker, answer and label."""
        return min(self.votes, self.workers * max(len(self.classes), 1) ** 2)

    def by_question(self) -> dict[str, QuestionState]:
        """Also for a store without questions, which has the one ONLY_QUESTION."""
        if self.questions or self.columns is None or "question" in self.columns:
            return dict(self.questions)
        return {ONLY_QUESTION: QuestionState(self.classes, self.votes_by_class, self.calibration)}


def _fields_of(record: type, stored: Json) -> Json:
    return {member.name: stored[member.name] for member in fields(record)}
