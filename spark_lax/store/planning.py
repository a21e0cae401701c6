"""A store as the planner sees it. The plan follows from the stored labels, so nothing is fitted again."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import mask, to_numpy
from spark_lax.core.probabilities import Calibration
from spark_lax.core.value_of_votes import VoteValue, skill_from_agreement
from spark_lax.engines.base import Parts, Table, united
from spark_lax.errors import InputError
from spark_lax.formats.store_state import ONLY_QUESTION
from spark_lax.methods.selection.calibration import Evidence
from spark_lax.planning.state import GAIN_COLUMNS, QuestionState, VotingState
from spark_lax.sharding.task_table import KEY, TaskTable
from spark_lax.store import contents
from spark_lax.store.other_kinds import label_rows as kind_rows
from spark_lax.store.other_kinds.reading import workers_by_question
from spark_lax.store.question_keys import id_in, of_question, question_in, with_column
from spark_lax.store.snapshot import Snapshot


def state_of_store(snapshot: Snapshot, tasks: Any, keep: Any, names_workers: bool) -> VotingState:
    settings = snapshot.settings
    columns = snapshot.columns
    if columns is None:
        raise InputError("The store has no vote yet, so there is nothing to plan from. Run update first.")
    if names_workers:
        settings.require_kept_votes("A plan that names workers")
    if keep is not None and tasks is None:
        raise InputError("A store holds no other columns of its tasks to keep. Give them in tasks= (--tasks).")
    task_table = None if tasks is None else TaskTable.of(snapshot.engine.table(tasks, "tasks"), None, columns, keep)

    labels = contents.label_rows(snapshot)
    names = ["label", "confidence", "probabilities", "votes"]
    if settings.has_classes:
        workers = {question: contents.workers(snapshot, question) for question in snapshot.state.by_question()}
    else:
        kind_columns = kind_rows.label_columns(settings, columns)
        labels = kind_rows.from_stored(labels, kind_columns)
        names = [column.name for column in kind_columns if column.name in GAIN_COLUMNS]
        workers = workers_by_question(snapshot)
    label_parts = labels.parts(["task", *names, "gold", "corrected"])
    questions = {
        question: QuestionState(
            kind=settings.answer_kind,
            value=_vote_value(snapshot, question, table) if settings.has_classes else VoteValue(),
            labels=label_parts.map(partial(_labels_of, question)),
        )
        for question, table in workers.items()
    }

    answers: Parts[pa.Table] = snapshot.engine.parts([])
    wanted: list[Parts[pa.Table]] = []
    if settings.keep_votes:
        answers = contents.current_votes(snapshot).map(partial(_who_answered_what, columns.question is not None))
        if settings.min_votes > 1 or snapshot.state.excluded:
            # Such tasks have votes, but too few that count for a label.
            wanted.append(answers.map(lambda rows: pa.table({"task": rows["task"].unique()})))
    if task_table:
        wanted.append(task_table.rows().map(lambda rows: pa.table({"task": rows[KEY]})))
    exclusions = snapshot.exclusions
    return VotingState(
        engine=snapshot.engine,
        columns=columns,
        questions=questions,
        task_count=snapshot.state.tasks,
        answers_on=lambda _: answers,
        workers=united([table.parts(["worker", "votes", "quality"]) for table in workers.values()]),
        wanted_tasks=united(wanted) if wanted else None,
        tasks=task_table,
        is_barred=lambda worker: worker in exclusions.excluded or exclusions.has_erased(worker),
    )


def _labels_of(question: str, rows: pa.Table) -> pa.Table:
    if question != ONLY_QUESTION:
        rows = of_question(question, "task", rows)
        rows = with_column(rows, "task", id_in(rows["task"]))
    return rows.append_column("settled", pa.array(mask(rows["gold"]) | mask(rows["corrected"])))


def _who_answered_what(has_questions: bool, votes: pa.Table) -> pa.Table:
    if not has_questions:
        return votes.select(["task", "worker"])
    return pa.table(
        {"question": question_in(votes["task"]), "task": id_in(votes["task"]), "worker": id_in(votes["worker"])}
    )


def _vote_value(snapshot: Snapshot, question: str, workers: Table) -> VoteValue:
    """The crowd's agreement comes from the workers' tallies, since a batch's alpha is only that of its own votes."""
    state = snapshot.state.by_question()[question]
    by_part = workers.parts(["votes", "peer_agreement", "chance_agreement"]).map(_agreement_sums)
    sums = by_part.reduce(lambda parts: np.sum(parts, axis=0))
    votes, agreed, by_chance = (0, 0, 0) if sums is None else sums
    alpha = (agreed - by_chance) / (votes - by_chance) if votes > by_chance else None
    calibration = snapshot.settings.aggregator.tempered(is_panel=False, has_groups=False)
    if state.calibration:
        evidence = Evidence(Calibration(**state.calibration["start"]), np.array(state.calibration["loss"], float))
        calibration = evidence.calibration
    return VoteValue(
        class_count=max(len(state.classes), 2),
        skill=skill_from_agreement(alpha, sum(snapshot.state.votes_by_class.values()), snapshot.state.tasks),
        calibration=calibration,
    )


def _agreement_sums(workers: pa.Table) -> np.ndarray:
    workers = workers.drop_null()
    votes = to_numpy(workers["votes"])
    return np.array(
        [votes.sum(), votes @ to_numpy(workers["peer_agreement"]), votes @ to_numpy(workers["chance_agreement"])]
    )
