"""Buys past votes again, round by round, to show what each way of buying them would have given."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.core.arrays import combine_chunks, index_in, last_of_runs, sort_order, to_numpy
from spark_lax.core.hashing import hash_longs, salted, text_keys
from spark_lax.engines.base import Table
from spark_lax.errors import InputError
from spark_lax.pipeline.run import Run
from spark_lax.planning.planner import plan_votes
from spark_lax.planning.state import state_of_run
from spark_lax.sharding.opening import Votes
from spark_lax.votes.blanks import null_if_blank
from spark_lax.votes.keys import key_texts
from spark_lax.votes.known_labels import KnownLabels
from spark_lax.votes.rows import VoteRows

Strategy: TypeAlias = Literal["even", "planned", "routed"]
STRATEGIES: tuple[Strategy, ...] = ("even", "planned", "routed")
# Stands for whichever worker comes next. The control character keeps it apart from the user's ids.
_ANYONE = "\x00anyone"


class Step(NamedTuple):
    votes: int
    # The labels of the votes so far.
    run: Run
    # The sum of the gains that the plans so far have forecast.
    forecast: float


def sample_votes(votes: Votes, most: int) -> tuple[pa.Table, float]:
    """`task`, `worker` and `label` of about `most` votes at most, on whole tasks; and the share of the tasks."""
    share = min(most / max(votes.table.count(), 1), 1.0)
    rows = (
        votes.table.parts(votes.columns.inputs).map(partial(_sampled_votes, votes.rows, share)).reduce(pa.concat_tables)
    )
    if rows is None or not len(rows):
        raise InputError("No row is a vote. Check the source, and the columns of tasks, workers and labels.")
    # Of a worker's repeated votes on a task, the latest counts.
    rows = rows.take(sort_order(**{name: rows[name] for name in ("task", "worker", "time", "text")}))
    pairs = to_numpy(pc.binary_join_element_wise(rows["task"], rows["worker"], "\x00"))
    return rows.filter(last_of_runs(pairs)).select(["task", "worker", "label"]).combine_chunks(), share


def sample_truth(truth: Table, votes: Votes, share: float) -> pa.Table:
    """`task` and `label` of the tasks that `sample_votes` takes."""
    known = KnownLabels.of(truth, "truth", votes.columns.task, votes.columns.label, votes.rows.answers)

    def sampled(part: pa.Table) -> pa.Table:
        rows = pa.table({"task": key_texts(part, known.task, known.votes_task), "label": part[known.label_names[0]]})
        rows = rows.filter(rows["task"].is_valid())
        return rows.filter(_draws(rows["task"], "replay") < share)

    rows = truth.parts(known.inputs).map(sampled).reduce(pa.concat_tables)
    if rows is None:
        raise InputError("The truth has no rows. Check its source, or leave it out.")
    return rows


@dataclass(frozen=True)
class Market:
    """Past votes, none of which is seen before it is bought."""

    # From `sample_votes`.
    votes: pa.Table
    aggregate: Callable[[pa.Table], Run]
    seed: int
    # What a planned round buys, as a share of the votes so far.
    round_share: float

    def buy(self, strategy: Strategy, checkpoints: Sequence[int]) -> Iterator[Step]:
        """Starts with one vote on each task, and gives a step at each of the rising numbers of votes."""
        task = index_in(self.votes["task"], self.votes["task"].unique())
        pair = pc.binary_join_element_wise(self.votes["task"], self.votes["worker"], "\x00")
        luck = _draws(pair, f"votes {self.seed}")
        in_order = np.lexsort((luck, task))
        turn = np.empty(len(task), np.int64)
        turn[in_order] = np.arange(len(task)) - np.searchsorted(task[in_order], task[in_order])
        evenly = np.lexsort((_draws(self.votes["task"], f"tasks {self.seed}"), turn))

        is_bought = turn == 0
        forecast = 0.0
        run = self.aggregate(self.votes.filter(is_bought))
        for checkpoint in checkpoints:
            while (spent := int(is_bought.sum())) < checkpoint:
                unbought = evenly[~is_bought[evenly]]
                size = checkpoint - spent
                chosen = unbought[:0]
                if strategy != "even" and checkpoint < len(task):
                    size = min(size, max(int(spent * self.round_share), 1))
                    chosen, gain = self._plan(run, unbought, size, strategy == "routed")
                    forecast += gain
                # Once the plan sees nothing to gain, the rest is spread evenly, so that the curves can be compared.
                is_bought[chosen if len(chosen) else unbought[:size]] = True
                run = self.aggregate(self.votes.filter(is_bought))
            yield Step(checkpoint, run, forecast)

    def _plan(self, run: Run, unbought: np.ndarray, size: int, is_routed: bool) -> tuple[np.ndarray, float]:
        """The positions of the votes that `next_votes` buys, and their expected gain."""
        offers = self.votes.select(["task", "worker"]).take(unbought)
        if not is_routed:
            next_of_task = index_in(offers["task"].unique(), offers["task"])
            unbought = unbought[next_of_task]
            offers = pa.table({"task": offers["task"].take(next_of_task), "worker": pa.repeat(_ANYONE, len(unbought))})
        plan = plan_votes(state_of_run(run), size, offers, confidence=None, min_gain=0.0)
        asked = plan.table.parts(["task", "worker"]).reduce(pa.concat_tables)
        assert asked is not None
        keys = [pc.binary_join_element_wise(rows["task"], rows["worker"], "\x00") for rows in (asked, offers)]
        return unbought[index_in(*keys)], plan.summary["expected_gain"]


def describe_saving(summary: Mapping[str, Any]) -> str:
    needed = [
        f"{strategy} buying {'never' if share is None else f'with {share:.0%} of them'}"
        for strategy, share in summary["share_to_match_majority"].items()
    ]
    return f"As good as a majority of all votes: {'; '.join(needed)}."


def _sampled_votes(as_rows: VoteRows, share: float, part: pa.Table) -> pa.Table:
    rows = as_rows(part)
    sampled = pa.table(
        {
            "task": null_if_blank(rows["task"]),
            "worker": null_if_blank(rows["worker"]),
            "time": rows["time"].fill_null(0) if "time" in rows.column_names else np.zeros(len(rows), np.int64),
            "text": null_if_blank(rows["label"]),
            "label": part[as_rows.columns.label.name],
        }
    )
    counts = np.logical_and.reduce([to_numpy(sampled[name].is_valid()) for name in ("task", "worker", "text")])
    if "left_out" in rows.column_names:
        counts &= to_numpy(rows["left_out"].is_null())
    sampled = sampled.filter(counts)
    return sampled.filter(_draws(sampled["task"], "replay") < share)


def _draws(texts: pa.ChunkedArray, purpose: str) -> np.ndarray:
    """From 0 to 1, by a hash, so that every engine draws the same."""
    return (hash_longs(text_keys(combine_chunks(texts)), salted(purpose)) >> np.uint64(11)) / 2.0**53
