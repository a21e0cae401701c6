"""Labels of any kind against the truth."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import NONE, positions, taken
from spark_lax.engines.base import Table
from spark_lax.engines.grouping import Sides, grouped, shards_for
from spark_lax.engines.tables import Derived
from spark_lax.errors import InputError
from spark_lax.io.classes import count_spellings
from spark_lax.kinds.base import Kind, add_counters
from spark_lax.sharding.questions import of_question
from spark_lax.votes.columns import Column
from spark_lax.votes.gold_marks import gold_mark, is_marked
from spark_lax.votes.keys import key_texts
from spark_lax.votes.known_labels import KnownLabels
from spark_lax.votes.names import matching
from spark_lax.votes.packing import one_per_task, too_many_classes

_COUNTS = ("tasks", "truths_without_label", "gold_left_out")
_MEANS = ("accuracy", "micro_f1", "macro_f1", "mean_absolute_error", "coverage")
# A kind keeps at most three sums for each class, and a few others.
_MOST_SUMS = 4 * limits.MAX_CLASSES


class NoTruthError(InputError):
    """No task can be scored."""


def no_truth_matches() -> InputError:
    return NoTruthError("No task has both a label and a truth. Check that both tables spell their tasks alike.")


class _Pairs(NamedTuple):
    """Of one shard of tasks."""

    # `label`, `truth` and the kind's `scored_columns`, as text.
    rows: pa.Table
    # The number of each of `_COUNTS`.
    counts: Counter[Any]


@dataclass(frozen=True)
class Scorer:
    """Scores a table of labels that has these columns."""

    kind: Kind[Any]
    task: Column
    label: Column
    question: Column | None = None

    def score(self, labels: Table, truth: Table) -> dict[str, Any]:
        return self._score_questions(labels, truth) if self.question else self._score_one_question(labels, truth)

    def _score_questions(self, labels: Table, truth: Table) -> dict[str, Any]:
        """Each question's scores, and their means, in which a question weighs by its tasks."""
        assert self.question
        questions = sorted(count_spellings(labels, self.question.name))
        if len(questions) > limits.MAX_QUESTIONS:
            raise InputError(
                f"'{self.question.name}' has more than {limits.MAX_QUESTIONS} values. Check question_col=."
            )
        layout = KnownLabels.of(truth, "truth", self.task, self.label, self.kind.answers, self.question)
        by_question = {}
        for question in questions:
            if truth_on_it := _truth_of_question(truth, layout, question):
                with suppress(NoTruthError):
                    labels_on_it = of_question(labels, self.question.name, question)
                    by_question[question] = self._score_one_question(labels_on_it, truth_on_it)
        if not by_question:
            raise no_truth_matches()
        all_scores = by_question.values()
        total: dict[str, Any] = {name: sum(scores[name] for scores in all_scores) for name in _COUNTS}
        for name in _MEANS:
            if all(scores.get(name) is not None for scores in all_scores):
                total[name] = sum(scores[name] * scores["tasks"] for scores in all_scores) / total["tasks"]
        return total | {"questions": by_question}

    def _score_one_question(self, labels: Table, truth: Table) -> dict[str, Any]:
        known_labels = KnownLabels.of(truth, "truth", self.task, self.label, self.kind.answers)
        truths = self.kind.respell_known(truth.parts(known_labels.inputs).map(known_labels), self.label)
        mark = gold_mark(labels, self.label)
        scored = list(self.kind.scored_columns) if set(self.kind.scored_columns) <= set(labels.names) else []
        names = [*self.task.source_names, self.label.name, *scored, *([mark] if mark else [])]
        given = labels.parts(list(dict.fromkeys(names))).map(partial(self._as_text, scored, mark))
        by_task = grouped("task", shards_for(labels.count() + truth.count()), labels=given, truth=truths)
        pairs = by_task.flat_map(_pair_up)

        kind = self.kind.for_scoring(pairs.map(lambda shard: shard.rows), self.label)
        sums = pairs.map(lambda shard: add_counters([kind.score_sums(shard.rows), shard.counts])).total(_add_sums)
        if sums and sums["tasks"]:
            return {name: sums[name] for name in _COUNTS} | kind.scores(sums, sums["tasks"])
        if sums and sums["gold_left_out"]:
            raise NoTruthError(
                f"Every task with a truth ({sums['gold_left_out']:,}) was given to the run as gold, and has that as "
                "its label. Score other tasks, or see held_out_accuracy in the run's summary."
            )
        raise no_truth_matches()

    def _as_text(self, scored: list[str], mark: str | None, rows: pa.Table) -> pa.Table:
        answers = {"label": rows[self.label.name], **{name: rows[name] for name in scored}}
        texts = {name: self.kind.answers.texts(values, values.type) for name, values in answers.items()}
        return pa.table({"task": key_texts(rows, self.task), "is_gold": is_marked(rows, mark), **texts})


def _truth_of_question(truth: Table, layout: KnownLabels, question: str) -> Table | None:
    if layout.question:
        return of_question(truth, layout.question.name, question)
    label_names = matching(layout.label_names, [question])
    if not label_names:
        return None
    return Derived(truth, {**{name: name for name in layout.task.source_names}, "label": label_names[0]})


def _pair_up(group: tuple[int, Sides]) -> list[_Pairs]:
    _, sides = group
    if "truth" not in sides:
        return []
    truth = one_per_task(sides["truth"], "truth")
    no_text = pa.array([], pa.string())
    labels = sides.get("labels", pa.table({"task": no_text, "label": no_text, "is_gold": pa.array([], pa.bool_())}))
    truth_row = positions(labels["task"], truth["task"])
    repeated = np.flatnonzero(np.bincount(truth_row[truth_row != NONE]) > 1)
    if len(repeated):
        raise InputError(
            f"Task '{pc.min(truth['task'].take(repeated))}' has several labels. Evaluate the labels of a run, not its "
            "votes, and name any column of questions with question_col= (--question-col)."
        )
    has_both = pc.and_(labels["label"].is_valid(), truth_row != NONE)
    matched = labels.append_column("truth", taken(truth["gold"], truth_row)).filter(has_both)
    pairs = matched.filter(pc.invert(matched["is_gold"]))
    counts = Counter(
        tasks=len(pairs), truths_without_label=len(truth) - len(matched), gold_left_out=len(matched) - len(pairs)
    )
    return [_Pairs(pairs, counts)]


def _add_sums(parts: list[Counter[Any]]) -> Counter[Any]:
    sums = add_counters(parts)
    if len(sums) > _MOST_SUMS:
        raise too_many_classes([key[1] for key in sums if isinstance(key, tuple)])
    return sums
