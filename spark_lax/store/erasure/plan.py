"""What a store holds of the workers who are to be erased."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, mask
from spark_lax.errors import InputWarning, SparkLaxWarning
from spark_lax.formats.store_state import ONLY_QUESTION
from spark_lax.store import contents
from spark_lax.store.exclusions import Exclusions
from spark_lax.store.log.damage import is_intact
from spark_lax.store.question_keys import question_in, with_column
from spark_lax.store.snapshot import Snapshot
from spark_lax.wording import listed


class QuestionClass(NamedTuple):
    question: str
    label: str


@dataclass(frozen=True)
class Erasure:
    workers: list[str]
    # Of this store, with only these workers erased.
    exclusions: Exclusions
    # Those of whom no file holds a vote. If that is all of them, no table is written again and the history stays.
    absent_workers: list[str]
    # The classes that nobody else has used.
    lost_classes: frozenset[QuestionClass]
    # Whether the labels' probabilities list one of those, and the store has the votes to decide again without it.
    needs_refresh: bool

    @property
    def rewrites_store(self) -> bool:
        return len(self.absent_workers) < len(self.workers)

    @property
    def notes(self) -> list[str]:
        if not self.needs_refresh:
            return []
        return ["All tasks were decided again, so that no label names a class that only erased workers used."]

    @property
    def warnings(self) -> list[SparkLaxWarning]:
        if not self.absent_workers:
            return []
        names = listed(f"'{worker}'" for worker in self.absent_workers)
        return [InputWarning(f"The store holds no vote by {names}. Later ones are kept out. Check the spelling.")]

    def without_mentions(self, lines: Iterable[str]) -> list[str]:
        """The notes or warnings that name no erased worker and no lost class."""
        names = [*self.workers, *(lost.label for lost in self.lost_classes)]
        return [line for line in lines if not any(_mentions(line, name) for name in names)]


def _mentions(line: str, name: str) -> bool:
    # A message may cut a long name short.
    if len(name) > 30:
        return name[:30] in line
    return name in line and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", line) is not None


class _Usage(NamedTuple):
    workers: set[str]
    classes: set[QuestionClass]


def plan_erasure(before: Snapshot, workers: list[str]) -> Erasure:
    erasing = Exclusions(before.exclusions.salt, before.exclusions.has_questions, frozenset(), frozenset()).erasing(
        workers
    )
    # Also the batches that were rolled back, and the votes that were replaced since.
    table, label_column = ("votes", "label") if before.settings.keep_votes else ("tallies", "answer")
    commits = [number for number in before.commits if (before.folder(number) / table).exists()]
    intact = [number for number in commits if is_intact(before.at(number), table)]
    rows = before.read(table, intact).parts(["worker", label_column])
    if not before.settings.has_classes:
        rows = rows.map(lambda part: with_column(part, "label", pa.repeat("", len(part))))
    usage = rows.map(partial(_usage_by, erasing, True, label_column)).reduce(_add_usages) or _add_usages([])

    # What a damaged file holds is unknown, so it must go as well.
    absent_workers = [worker for worker in workers if worker not in usage.workers] if intact == commits else []
    lost_classes = _unused_by_others(before, erasing, usage.classes) if before.settings.has_classes else set()
    current_classes = {
        QuestionClass(name, label)
        for name, question in before.state.by_question().items()
        for label in question.classes
    }
    needs_refresh = bool(lost_classes & current_classes)
    if not before.settings.has_classes:  # A class may be any part of such an answer.
        needs_refresh = len(absent_workers) < len(workers)
    return Erasure(
        workers=workers,
        exclusions=erasing,
        absent_workers=absent_workers,
        lost_classes=frozenset(lost_classes),
        needs_refresh=needs_refresh and before.settings.keep_votes,
    )


def _unused_by_others(before: Snapshot, erasing: Exclusions, classes: set[QuestionClass]) -> set[QuestionClass]:
    if classes:
        tallies = before.tallies().parts(["worker", "answer"])
        usage = tallies.map(partial(_usage_by, erasing, False, "answer")).reduce(_add_usages)
        classes = classes - usage.classes if usage else classes
    if classes and (before.state.has_gold or before.state.has_corrections):
        labels = contents.label_rows(before).parts(["task", "label", "gold", "corrected"])
        usage = labels.map(partial(_usage_by_gold, erasing.has_questions)).reduce(_add_usages)
        classes = classes - usage.classes if usage else classes
    return classes


def _usage_by(erasing: Exclusions, of_erased: bool, label_column: str, rows: pa.Table) -> _Usage:
    """The classes in the rows of the erased workers, or in those of all others. Only erased workers are listed."""
    rows = rows.filter(erasing.is_erased(rows["worker"]) == of_erased)
    workers = pc.unique(erasing.ids(rows["worker"])).to_pylist() if of_erased else []
    return _Usage(set(workers), _classes_in(rows["worker"], rows[label_column], erasing.has_questions))


def _usage_by_gold(has_questions: bool, labels: pa.Table) -> _Usage:
    labels = labels.filter(mask(labels["gold"]) | mask(labels["corrected"]))
    return _Usage(set(), _classes_in(labels["task"], labels["label"], has_questions))


def _classes_in(keys: Array, labels: Array, has_questions: bool) -> set[QuestionClass]:
    questions = question_in(keys) if has_questions else pa.repeat(ONLY_QUESTION, len(keys))
    distinct = pa.table({"question": questions, "label": labels}).group_by(["question", "label"]).aggregate([])
    return {QuestionClass(**row) for row in distinct.to_pylist()}


def _add_usages(parts: list[_Usage]) -> _Usage:
    return _Usage(set().union(*(part.workers for part in parts)), set().union(*(part.classes for part in parts)))
