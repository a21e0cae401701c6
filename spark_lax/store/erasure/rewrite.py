"""The tables of an erase: one segment that takes the place of all."""

from dataclasses import replace
from functools import partial
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import Array, map_entries, maps_of, mask, to_numpy
from spark_lax.engines.base import Parts, RunCache
from spark_lax.engines.grouping import Sides, cogroup
from spark_lax.formats.store import Compaction, no_rows
from spark_lax.formats.store_state import ranges_of
from spark_lax.store import segments, tallies
from spark_lax.store.erasure.plan import Erasure
from spark_lax.store.log.attempt import Attempt
from spark_lax.store.question_keys import MARK, keyed, question_in, with_column
from spark_lax.store.snapshot import Snapshot
from spark_lax.store.update.relabel import BatchOutcome, Tables, with_questions


def rewrite_store(
    erasure: Erasure, before: Snapshot, attempt: Attempt, outcome: BatchOutcome, tables: Tables, cache: RunCache
) -> Tables:
    """All current rows of the store, given the `tables` of the tasks that were decided again."""
    attempt.manifest.redacted = _lines_to_redact(erasure, before)
    if not erasure.rewrites_store:
        return tables
    attempt.manifest.base = Compaction(commit=attempt.number, through=attempt.number)
    outcome.state = replace(outcome.state, segments=ranges_of([attempt.number]))
    rows = cache.persist(segments.compact(before, before.segments, tables, outcome.counts.votes_to_decide))
    labels = rows.map(itemgetter("labels"))
    if before.settings.keep_votes:
        votes = rows.map(itemgetter("votes")).map(partial(_without_erased_workers, erasure))
        return tables | {"labels": labels, "votes": votes}
    return tables | _rewrite_without_votes(erasure, before, attempt, outcome, labels, cache)


def _lines_to_redact(erasure: Erasure, before: Snapshot) -> list[str]:
    """As digests, so that a later clean-up can finish the work without knowing the ids."""
    lines: set[str] = set()
    for number in before.commits:
        summary = before.at(number).manifest.summary
        lines.update(summary.get("notes", []), summary.get("warnings", []))
    return sorted(map(erasure.exclusions.digest, lines.difference(erasure.without_mentions(lines))))


def _without_erased_workers(erasure: Erasure, rows: pa.Table) -> pa.Table:
    return rows.filter(~erasure.exclusions.is_erased(rows["worker"]))


def _rewrite_without_votes(
    erasure: Erasure,
    before: Snapshot,
    attempt: Attempt,
    outcome: BatchOutcome,
    labels: Parts[pa.Table],
    cache: RunCache,
) -> Tables:
    """No task can be decided again. The workers leave the tallies, and a task whose class is lost loses its label."""
    stored = before.tallies()
    by_worker = cogroup("worker", tallies.shard_count(before.state), stored=stored.parts(stored.names))
    summed = cache.persist(by_worker.map(partial(_remaining_tallies, erasure)))
    totals = summed.map(itemgetter(1)).reduce(tallies.add_totals) or tallies.add_totals([])
    questions = {
        name: replace(
            question, classes=[label for label in question.classes if (name, label) not in erasure.lost_classes]
        )
        for name, question in before.state.by_question().items()
    }
    state = with_questions(outcome.state, questions, totals, erasure.exclusions.has_questions)
    outcome.state = replace(state, tallies=attempt.number if totals.workers else None)
    if erasure.lost_classes:
        labels = cache.persist(labels.map(partial(_without_lost_classes, erasure)))
        tasks = labels.map(len).reduce(sum) or 0
        outcome.counts.lost_labels = before.state.tasks - tasks
        outcome.state = replace(outcome.state, tasks=tasks)
        outcome.table_names.append("labels")
    return {"labels": labels, "tallies": summed.map(itemgetter(0))}


def _remaining_tallies(erasure: Erasure, shard: tuple[int, Sides]) -> tuple[pa.Table, tallies.TallyTotals]:
    rows = _without_erased_workers(erasure, shard[1]["stored"])
    rows = rows.filter(~_is_lost(erasure, rows["worker"], rows["label"]))
    return tallies.add_batch(rows, no_rows("tallies"), erasure.exclusions.has_questions)


def _without_lost_classes(erasure: Erasure, labels: pa.Table) -> pa.Table:
    labels = labels.filter(~_is_lost(erasure, labels["task"], labels["label"]))
    counted = pc.if_else(_is_lost(erasure, labels["task"], labels["counted"]), labels["label"], labels["counted"])
    row, classes, probabilities = map_entries(labels["probabilities"])
    is_lost = _is_lost(erasure, labels["task"].take(row), classes)
    remaining = 1 - np.bincount(row[is_lost], to_numpy(probabilities)[is_lost], len(labels))
    rescaled = np.minimum(to_numpy(probabilities) / remaining[row], 1)
    maps = maps_of(row[~is_lost], pc.filter(classes, ~is_lost), rescaled[~is_lost], np.ones(len(labels), bool))
    labels = with_column(with_column(labels, "probabilities", maps), "counted", counted)
    return with_column(labels, "confidence", pa.array(np.minimum(to_numpy(labels["confidence"]) / remaining, 1)))


def _is_lost(erasure: Erasure, keys: Array, labels: Array) -> np.ndarray:
    """`keys` are stored tasks or workers, which begin with any question."""
    lost = pa.array([MARK.join(lost_class) for lost_class in erasure.lost_classes], pa.string())
    questions = question_in(keys) if erasure.exclusions.has_questions else ""
    return mask(pc.is_in(keyed(questions, labels), lost))
