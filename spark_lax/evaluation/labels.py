"""Labels of any kind against the truth."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.core.arrays import NONE, index_in, take_or_null
from spark_lax.engines.base import Parts, Table
from spark_lax.engines.grouping import Sides, cogroup, shards_for
from spark_lax.engines.tables import Derived
from spark_lax.errors import InputError, ReliabilityWarning
from spark_lax.evaluation import truth_sample
from spark_lax.io.classes import count_spellings
from spark_lax.kinds.base import Kind, add_counters
from spark_lax.sharding.shuffle import NO_QUESTION, by_question, require_few_questions
from spark_lax.steps import announce
from spark_lax.votes.columns import Column
from spark_lax.votes.gold_marks import gold_mark, is_marked
from spark_lax.votes.hints import too_many_classes
from spark_lax.votes.keys import key_texts
from spark_lax.votes.known_labels import KnownLabels
from spark_lax.votes.names import matching
from spark_lax.votes.task_values import one_per_task
from spark_lax.votes.text import as_text

_COUNTS = ("tasks", "truths_without_label", "gold_left_out")
_MEANS = ("accuracy", "f1", "micro_f1", "macro_f1", "mean_absolute_error", "coverage", "word_error")
# A kind keeps at most three sums for each class, and a few others.
_MOST_SUMS = 4 * limits.MAX_CLASSES


def no_truth_matches() -> InputError:
    return InputError("No task has both a label and a truth. Check that both tables spell their tasks alike.")


class _Pairs(NamedTuple):
    """The tasks of one shard and one question."""

    question: str
    # `label`, `truth` and the kind's `scored_columns`, as text.
    rows: pa.Table
    # The number of each of `_COUNTS`, and the sums of the labels' confidence.
    counts: Counter[Any]


@dataclass(frozen=True)
class Scorer:
    """Scores a table of labels that has these columns."""

    kind: Kind[Any]
    task: Column
    label: Column
    question: Column | None = None

    def score(self, labels: Table, truth: Table) -> dict[str, Any]:
        shard_count = shards_for(labels.count() + truth.count())
        by_task = cogroup("task", shard_count, labels=self._label_rows(labels), truth=self._truth_rows(labels, truth))
        pairs = by_task.flat_map(_pair_up)
        kind = self.kind.for_scoring(pairs.map(lambda part: part.rows), self.label)
        sums_by_question = pairs.map(partial(_sum_up, kind)).reduce(_add_sums) or {}
        scores = {
            question: {name: sums[name] for name in _COUNTS} | kind.scores(sums, sums["tasks"])
            for question, sums in sorted(sums_by_question.items())
            if sums["tasks"]
        }
        if scores:
            total = _over_questions(scores) if self.question else scores[NO_QUESTION]
            if truth_sample.is_unlike_the_rest(sums_by_question.values()):
                total["warnings"] = announce([ReliabilityWarning(truth_sample.NOT_RANDOM)])
            return total
        if gold_tasks := sum(sums["gold_left_out"] for sums in sums_by_question.values()):
            raise InputError(
                f"Every task with a truth ({gold_tasks:,}) was given to the run as gold, and has that as its label. "
                "Score other tasks, or see held_out_accuracy in the run's summary."
            )
        raise no_truth_matches()

    def _label_rows(self, labels: Table) -> Parts[pa.Table]:
        mark = gold_mark(labels, self.label)
        scored = self.kind.scored_columns if set(self.kind.scored_columns) <= set(labels.names) else ()
        answer_names = {"label": self.label.name} | {name: name for name in scored}
        confidence = truth_sample.CONFIDENCE if truth_sample.has_confidence(labels) else None

        def as_rows(part: pa.Table) -> pa.Table:
            columns = {"task": key_texts(part, self.task), "is_gold": is_marked(part, mark)}
            for ours, name in answer_names.items():
                columns[ours] = self.kind.answers.texts(part[name], part[name].type)
            if self.question:
                columns["question"] = as_text(part[self.question.name])
            if confidence:
                columns[confidence] = part[confidence]
            return pa.table(columns)

        question = self.question.name if self.question else None
        names = [*self.task.source_names, *answer_names.values(), mark, question, confidence]
        return labels.parts([name for name in dict.fromkeys(names) if name]).map(as_rows)

    def _truth_rows(self, labels: Table, truth: Table) -> Parts[pa.Table]:
        known_labels = KnownLabels.of(truth, "truth", self.task, self.label, self.kind.answers, self.question)
        if self.question and known_labels.has_column_per_question:
            # Its other columns, such as the tasks' text, are no truths.
            columns = {
                question: names[0]
                for question in count_spellings(labels, self.question.name)
                if (names := matching(known_labels.label_names, [question]))
            }
            if not columns:
                raise no_truth_matches()
            truth = Derived(truth, {**{name: name for name in known_labels.task.source_names}, **columns})
            known_labels = replace(known_labels, label_names=list(columns))
        return self.kind.respell_known(truth.parts(known_labels.inputs).map(known_labels), self.label)


def _over_questions(of_questions: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Each question's scores, and their means, in which a question weighs by its tasks."""
    all_scores = of_questions.values()
    total: dict[str, Any] = {name: sum(scores[name] for scores in all_scores) for name in _COUNTS}
    for name in _MEANS:
        if all(scores.get(name) is not None for scores in all_scores):
            total[name] = sum(scores[name] * scores["tasks"] for scores in all_scores) / total["tasks"]
    return total | {"questions": of_questions}


def _pair_up(group: tuple[int, Sides]) -> Iterator[_Pairs]:
    _, sides = group
    no_text = pa.array([], pa.string())
    no_labels = pa.table({"task": no_text, "label": no_text, "is_gold": pa.array([], pa.bool_())})
    labels = by_question(sides.get("labels"))
    for question, truth in by_question(sides.get("truth")).items():
        yield _pairs_of(question, labels.get(question, no_labels), one_per_task(truth, "truth"))


def _pairs_of(question: str, labels: pa.Table, truth: pa.Table) -> _Pairs:
    truth_row = index_in(labels["task"], truth["task"])
    repeated = np.flatnonzero(np.bincount(truth_row[truth_row != NONE]) > 1)
    if len(repeated):
        raise InputError(
            f"Task '{pc.min(truth['task'].take(repeated))}' has several labels. Evaluate the labels of a run, not its "
            "votes, and name any column of questions with question_col= (--question-col)."
        )
    has_both = pc.and_(labels["label"].is_valid(), truth_row != NONE)
    matched = labels.append_column("truth", take_or_null(truth["gold"], truth_row)).filter(has_both)
    pairs = matched.filter(pc.invert(matched["is_gold"]))
    counts = Counter(
        tasks=len(pairs), truths_without_label=len(truth) - len(matched), gold_left_out=len(matched) - len(pairs)
    )
    counts.update(truth_sample.confidence_sums(labels, pairs))
    return _Pairs(question, pairs, counts)


def _sum_up(kind: Kind[Any], pairs: _Pairs) -> dict[str, Counter[Any]]:
    return {pairs.question: add_counters([kind.score_sums(pairs.rows), pairs.counts])}


def _add_sums(parts: list[dict[str, Counter[Any]]]) -> dict[str, Counter[Any]]:
    questions = sorted(set().union(*parts))
    require_few_questions(questions)
    total = {question: add_counters([part[question] for part in parts if question in part]) for question in questions}
    for sums in total.values():
        if len(sums) > _MOST_SUMS:
            raise too_many_classes([key[1] for key in sums if isinstance(key, tuple)])
    return total
