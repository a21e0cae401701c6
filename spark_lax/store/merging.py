"""One shard of a batch, together with what the store holds on its tasks."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.answers.single import encode, per_task
from spark_lax.core.arrays import NONE, last_of_runs, mask, numbers, only_where, positions, sort_order, taken
from spark_lax.core.hashing import task_keys
from spark_lax.engines.grouping import Sides
from spark_lax.formats.store import no_rows
from spark_lax.store import tally_book
from spark_lax.votes.repeats import NO_TIME, repeating, superseded, times_of

_VOTE = ["task", "worker", "label", "time"]
_ROW = [*_VOTE, "group", "gold"]
KNOWN = ["task", "counted", "age", "commit"]


class Merged(NamedTuple):
    # All votes of the tasks that must be decided.
    votes: pa.Table
    # What those tasks had added to the tallies, negated.
    taken_back: pa.Table
    # Stored tasks that have no vote left.
    emptied: pa.Array
    # Gold for tasks that have no vote.
    waiting: pa.Table
    counts: Counter[str]


@dataclass(frozen=True)
class Merge:
    """The sides are the `batch`, its `gold`, gold that is `waiting`, and the `known` labels and `stored` votes."""

    seed: int
    kept_per_batch: float
    age: int

    def __call__(self, group: tuple[int, Sides]) -> Merged:
        sides, nothing = group[1], no_rows("votes").select(_ROW)
        batch = sides.get("batch", nothing.append_column("withdrawn", pa.array([], pa.bool_())))
        offered, withdrawn = (batch.filter(mask(batch["withdrawn"]) == each).select(_ROW) for each in (False, True))
        gold, waiting = (sides.get(name, no_rows("gold")) for name in ("gold", "waiting"))
        known, stored = _current(sides.get("known", no_rows("labels").select(KNOWN)), sides.get("stored"))

        everything = [offered, stored, withdrawn, gold, waiting]
        tasks, task = encode(
            pa.chunked_array([chunk for each in everything for chunk in each["task"].chunks], pa.string())
        )
        of_offered, of_stored, _, of_gold, of_waiting = np.split(task, np.cumsum(list(map(len, everything)))[:-1])
        rows = pa.concat_tables([offered, stored, withdrawn])
        counts, changed, totals = self._votes_that_count(rows, task[: len(rows)], tasks, len(offered), len(stored))

        had_group, had_gold = (per_task(stored[name], name, tasks, of_stored) for name in ("group", "gold"))
        groups = pc.coalesce(per_task(offered["group"], "group", tasks, of_offered), had_group)
        given = ((gold, of_gold), (offered, of_offered), (waiting, of_waiting))
        golds = pc.coalesce(*(per_task(each["gold"], "gold label", tasks, at) for each, at in given), had_gold)

        has_votes, is_touched = np.zeros((2, len(tasks)), bool)
        has_votes[task[counts]], is_touched[task[changed]] = True, True
        for new, old in ((groups, had_group), (golds, had_gold)):
            is_touched |= has_votes & mask(pc.not_equal(new.fill_null(""), old.fill_null("")))
        decided = counts[is_touched[task[counts]]]
        votes = rows.select(_VOTE).take(decided)
        votes = votes.append_column("group", groups.take(task[decided])).append_column(
            "gold", golds.take(task[decided])
        )

        earlier, is_known = stored.filter(is_touched[of_stored]), positions(tasks, known["task"]) != NONE
        emptied = pc.filter(tasks, is_touched & ~has_votes)
        still_waiting = pa.table({"task": tasks, "gold": only_where(~has_votes, golds)}).drop_null()
        totals |= {"to_decide": len(votes), "taken_back": len(earlier), "emptied": len(emptied)}
        totals |= {"new_tasks": int((has_votes & ~is_known).sum()), "waiting": len(still_waiting)}
        totals["waiting_used"] = int(has_votes[of_waiting].sum())
        taken_back = tally_book.taken_back(earlier, known, self.kept_per_batch, self.age)
        return Merged(votes, taken_back, emptied, still_waiting, Counter(totals))

    def _votes_that_count(
        self, rows: pa.Table, task: np.ndarray, tasks: pa.Array, offered: int, stored: int
    ) -> tuple[np.ndarray, np.ndarray, dict[str, int]]:
        """The positions of the votes that count, and of the rows that change the store.

        The rows are those offered, then those stored, and then those that their platform has withdrawn.
        """
        (workers, worker), (labels, label) = encode(rows["worker"]), encode(rows["label"])
        pair, times = task.astype(np.int64) * len(workers) + worker, times_of(rows)
        assert times is not None
        answer, at = pair * (len(labels) + 1) + label + 1, np.arange(len(rows))
        is_offered, is_stored = at < offered, (at >= offered) & (at < offered + stored)

        # The stored row of each row's pair.
        own = positions(pa.array(pair), pa.array(pair[is_stored])) + offered
        has_own = own >= offered
        own = np.where(has_own, own, at)
        is_same = has_own & (label == label[own])
        is_offered_again = np.isin(answer, answer[is_offered & is_same]) & has_own
        is_not_older = (times >= times[own]) | (times == NO_TIME)
        withdraws = ~is_offered & ~is_stored & has_own & (is_same | (label == NONE)) & is_not_older
        gone = np.unique(own[withdraws & ~is_offered_again[own]])

        counts = is_offered | is_stored
        counts[gone] = False
        if len(rivals := repeating(counts, pair)):
            facts = {"is_offered": (is_offered | is_offered_again)[rivals], "is_stored": is_same[rivals]}
            keys = task_keys(tasks, self.seed)[task[rivals]]
            counts[rivals[superseded(rows.take(rivals), pair[rivals], keys, **facts)]] = False
        is_new = counts & ~(is_same & (times == times[own]))
        totals = {"pairs": len(np.unique(pair[is_offered])), "counted": int(is_new.sum()), "withdrawn": len(gone)}
        totals["changed"] = int((is_new & has_own).sum())
        return np.flatnonzero(counts), np.concatenate([np.flatnonzero(is_new), gone]), totals


def _current(labels: pa.Table, votes: pa.Table | None) -> tuple[pa.Table, pa.Table]:
    """Each task's latest label row, unless it has lost its votes, and the votes of that commit."""
    task = encode(labels["task"])[1]
    order = sort_order(task=task, commit=labels["commit"])
    labels = labels.take(order[last_of_runs(task[order])])
    labels, votes = labels.filter(labels["counted"].is_valid()), no_rows("votes") if votes is None else votes
    commit = numbers(taken(labels["commit"], positions(votes["task"], labels["task"])).fill_null(NONE))
    return labels, votes.filter(commit == numbers(votes["commit"])).select(_ROW)
