"""All that the planner needs to know of a result or of a store. Ids are text."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import mask
from spark_lax.core.counts import AGREED, VOTES, Counts, WorkerCounts
from spark_lax.core.shard import Shard
from spark_lax.core.value_of_votes import VoteValue
from spark_lax.engines.base import Engine, Parts, united
from spark_lax.engines.distributed_counts import count_parts
from spark_lax.kinds.base import Fitted, Kind, Labeller
from spark_lax.pipeline.run import Run
from spark_lax.sharding.shuffle import NO_QUESTION
from spark_lax.sharding.task_table import KEY, TaskTable
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.columns import VoteColumns
from spark_lax.votes.text import as_text

# The columns of `labels` that a kind's `gains` may read.
GAIN_COLUMNS = ("label", "confidence", "probabilities", "margin", "votes")
_NEARLY_ONE_VOTE = 1.1


@dataclass(frozen=True, kw_only=True)
class QuestionState:
    kind: Kind[Any]
    value: VoteValue
    # `task`, those of GAIN_COLUMNS that the kind has, and `settled` for gold and corrections.
    labels: Parts[pa.Table]


@dataclass(frozen=True, kw_only=True)
class VotingState:
    engine: Engine
    columns: VoteColumns
    # Votes that name no questions have only NO_QUESTION.
    questions: Mapping[str, QuestionState]
    # A task counts once for each question on which it has a label.
    task_count: int
    # Gives `question`, `task` and `worker` of the answers on at least these tasks, whether or not they counted.
    answers_on: Callable[[pa.Array], Parts[pa.Table]]
    # `worker`, `votes` and `quality`. A worker may have several rows.
    workers: Parts[pa.Table]
    # Tasks that should have a label, in the column `task`. None if all that are known have one.
    wanted_tasks: Parts[pa.Table] | None = None
    tasks: TaskTable | None = None
    # Says of a worker whether they must not be asked.
    is_barred: Callable[[str], bool]
    # Whether a second vote would mostly make a tie, which the forecast counts as a gain.
    forecasts_ties: bool = False


def state_of_run(run: Run) -> VotingState:
    votes = run.votes
    wanted = []
    if run.tasks and not run.tasks.is_votes:
        wanted.append(run.tasks.rows().map(lambda rows: pa.table({"task": rows[KEY]})))
    if run.vote_summary.tasks_without_votes:
        answers = votes.parts().map(_who_answered_what)
        wanted.append(answers.map(lambda rows: pa.table({"task": rows["task"].unique()})))
    return VotingState(
        engine=votes.engine,
        columns=votes.columns,
        questions={question: _question_state(fitted) for question, fitted in run.fits.items()},
        task_count=run.vote_summary.tasks,
        answers_on=partial(_answers_on, run),
        workers=united([_worker_records(run, question) for question in run.fits]),
        wanted_tasks=united(wanted) if wanted else None,
        tasks=run.tasks,
        is_barred=frozenset(votes.options.counting.exclude).__contains__,
        forecasts_ties=any(map(_would_tie, run.fits.values())),
    )


def _answers_on(run: Run, tasks: pa.Array) -> Parts[pa.Table]:
    if run.vote_summary.rejected.total():
        return run.votes.parts().map(_who_answered_what)
    # The shards hold every answer, so the source need not be read again.
    return united([fit.shards.map_shards(partial(_voters, name, tasks), None) for name, fit in run.fits.items()])


def _would_tie(fitted: Fitted[Any]) -> bool:
    """A weighted vote knows nothing of workers whose votes were never compared, and has no prior of the classes."""
    summary = fitted.shards.summary
    is_weighted_vote = fitted.kind.answers.is_class and not fitted.solution.method.has_confusion
    return is_weighted_vote and summary.votes < _NEARLY_ONE_VOTE * summary.tasks


def _question_state(fitted: Fitted[Any]) -> QuestionState:
    labeller = fitted.labeller
    names = [column.name for column in labeller.columns if column.name in GAIN_COLUMNS]
    labels = fitted.shards.map_shards(partial(_label_rows, labeller, names), fitted.solution.deciding_counts)
    return QuestionState(kind=fitted.kind, value=fitted.vote_value, labels=labels)


def _label_rows(labeller: Labeller[Any], names: list[str], shard: Shard, counts: WorkerCounts) -> pa.Table:
    return labeller.rows(["task", *names], shard, counts).append_column("settled", pa.array(shard.gold >= 0))


def _who_answered_what(rows: pa.Table) -> pa.Table:
    question = as_text(rows["question"]) if "question" in rows.column_names else pa.repeat(NO_QUESTION, len(rows))
    answers = pa.table({"question": question, "task": as_text(rows["task"]), "worker": as_text(rows["worker"])})
    return answers.filter(pc.is_valid(null_if_blank(answers["task"])))


def _voters(question: str, wanted: pa.Array, shard: Shard, _: WorkerCounts) -> pa.Table:
    task = np.repeat(np.arange(len(shard.tasks)), shard.sizes)
    is_wanted = mask(pc.is_in(shard.tasks, wanted))[task]
    tasks = shard.tasks.take(task[is_wanted])
    workers = shard.workers.take(shard.worker[is_wanted])
    return pa.table({"question": pa.repeat(question, len(tasks)), "task": tasks, "worker": workers})


def _worker_records(run: Run, question: str) -> Parts[pa.Table]:
    fitted = run.fits[question]
    if fitted.kind.answers.is_class:
        # The whole table of workers would take another pass over the votes.
        return count_parts(run.votes.engine, fitted.solution.fit.counts).map(_agreement_records)
    return run.worker_rows(question).parts(["worker", "votes", "quality"])


def _agreement_records(counts: Counts) -> pa.Table:
    votes = counts.rows[:, VOTES]
    return pa.table({"worker": counts.workers, "votes": votes, "quality": counts.rows[:, AGREED] / votes.clip(1e-9)})
