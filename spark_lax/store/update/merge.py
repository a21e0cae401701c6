"""One shard of a batch, together with what the store holds on its tasks."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_lax.answers.single import encode, per_task
from spark_lax.core.arrays import NONE, Array, last_of_runs, mask, numbers, only_where, positions, sort_order, taken
from spark_lax.core.hashing import task_keys
from spark_lax.engines.grouping import Sides
from spark_lax.formats.store import no_rows
from spark_lax.store import tallies as tally_book
from spark_lax.store.exclusions import Roster
from spark_lax.votes.repeats import NO_TIME, repeating, superseded, times_of

_VOTE = ["task", "worker", "label", "time"]
_ROW = [*_VOTE, "group", "gold"]
KNOWN = ["task", "label", "votes", "counted", "age", "commit"]


class Merged(NamedTuple):
    # The votes that count on the tasks that must be decided; and those of excluded workers, which are only kept.
    votes: pa.Table
    barred: pa.Table
    # What those tasks had added to the tallies, negated; and their label rows until now.
    taken_back: pa.Table
    replaced: pa.Table
    # Those of the tasks on which no vote counts.
    emptied: pa.Array
    # Gold for tasks that have no vote.
    waiting: pa.Table
    counts: Counter[str]


@dataclass(frozen=True)
class Merge:
    """The sides are the `batch`, its `gold`, gold that is `waiting`, the `known` labels and the `stored` votes."""

    seed: int
    kept_per_batch: float
    age: int
    # Before this batch, and after it.
    rosters: tuple[Roster, Roster]
    # Whether to decide every task that is given, or only those that have changed.
    decides_all: bool = False

    def __call__(self, group: tuple[int, Sides]) -> Merged:
        sides, nothing, (earlier, roster) = group[1], no_rows("votes").select(_ROW), self.rosters
        batch = sides.get("batch", nothing.append_column("withdrawn", pa.array([], pa.bool_())))
        is_withdrawn, is_erased = mask(batch["withdrawn"]), roster.erases(batch["worker"])
        offered, withdrawn = (_only(batch.select(_ROW), (is_withdrawn == each) & ~is_erased) for each in (False, True))
        gold, waiting = (sides.get(name, no_rows("gold")) for name in ("gold", "waiting"))
        latest, stored = current_rows(sides.get("known", no_rows("labels")), sides.get("stored"))
        stored, known = stored.select(_ROW), latest.filter(latest["counted"].is_valid())

        everything = [offered, stored, withdrawn, gold, waiting, latest]
        tasks, task = encode(
            pa.chunked_array([chunk for each in everything for chunk in each["task"].chunks], pa.string())
        )
        of_offered, of_stored, _, of_gold, of_waiting, of_latest = np.split(
            task, np.cumsum(list(map(len, everything)))[:-1]
        )
        rows = pa.concat_tables([offered, stored, withdrawn])
        is_barred, was_barred = roster.bars(rows["worker"]), earlier.bars(stored["worker"])
        counts, changed, totals = self._votes_that_count(
            rows, task[: len(rows)], tasks, len(offered), len(stored), is_barred
        )
        totals["excluded"] = int(is_barred[: len(offered)].sum() + (is_erased & ~is_withdrawn).sum())

        had_group, had_gold = (_per_task(stored[name], name, tasks, of_stored) for name in ("group", "gold"))
        groups = pc.coalesce(_per_task(offered["group"], "group", tasks, of_offered), had_group)
        given = ((gold, of_gold), (offered, of_offered), (waiting, of_waiting))
        golds = pc.coalesce(*(_per_task(each["gold"], "gold label", tasks, at) for each, at in given), had_gold)
        has_votes, is_touched, is_known = np.zeros((3, len(tasks)), bool)
        has_votes[task[counts[~is_barred[counts]]]], is_touched[task[changed]] = True, True
        is_known[of_latest[mask(latest["counted"].is_valid())]] = True
        is_touched[of_stored[was_barred != is_barred[len(offered) :][: len(stored)]]] = True
        is_touched[of_latest] |= self.decides_all
        for new, old in ((groups, had_group), (golds, had_gold)):
            is_touched |= has_votes & mask(pc.not_equal(new.fill_null(""), old.fill_null("")))

        kept = counts[is_touched[task[counts]]]
        votes = rows.select(_VOTE) if len(kept) == len(rows) else rows.select(_VOTE).take(kept)
        votes = votes.append_column("group", groups.take(task[kept])).append_column("gold", golds.take(task[kept]))
        votes, barred = _only(votes, ~is_barred[kept]), votes.filter(is_barred[kept])
        undone = stored.filter(is_touched[of_stored] & ~was_barred)
        still_waiting = pa.table({"task": tasks, "gold": only_where(~has_votes, golds)}).drop_null()
        emptied = is_touched & ~has_votes
        totals |= {"to_decide": len(votes), "taken_back": len(undone), "blank": int(emptied.sum())}
        totals |= {"new_tasks": int((has_votes & ~is_known).sum()), "emptied": int((emptied & is_known).sum())}
        totals |= {"waiting": len(still_waiting), "waiting_used": int(has_votes[of_waiting].sum())}
        taken_back = tally_book.taken_back(
            undone[: 0 if self.decides_all else None], known, self.kept_per_batch, self.age
        )
        replaced = latest.filter(is_touched[of_latest] & is_known[of_latest])
        barred = barred.filter(~roster.erases(barred["worker"]))
        return Merged(votes, barred, taken_back, replaced, pc.filter(tasks, emptied), still_waiting, Counter(totals))

    def _votes_that_count(
        self, rows: pa.Table, task: np.ndarray, tasks: pa.Array, offered: int, stored: int, is_barred: np.ndarray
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
        is_offered_again = mask(pc.is_in(pa.array(answer), pa.array(answer[is_offered & is_same]))) & has_own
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
        totals = {
            "pairs": int(last_of_runs(np.sort(pair[is_offered & ~is_barred])).sum()),
            "counted": int((is_new & ~is_barred).sum()),
            "withdrawn": len(gone),
        }
        totals["changed"] = int((is_new & has_own & ~is_barred).sum())
        return np.flatnonzero(counts), np.concatenate([np.flatnonzero(is_new), gone]), totals


def current_rows(labels: pa.Table, votes: pa.Table | None) -> tuple[pa.Table, pa.Table]:
    """Each task's latest label row, and the votes of that commit."""
    task = encode(labels["task"])[1]
    order = sort_order(task=task, commit=labels["commit"])
    labels, votes = labels.take(order[last_of_runs(task[order])]), no_rows("votes") if votes is None else votes
    commit = numbers(taken(labels["commit"], positions(votes["task"], labels["task"])).fill_null(NONE))
    return labels, votes.filter(commit == numbers(votes["commit"]))


def _only(rows: pa.Table, keep: np.ndarray) -> pa.Table:
    return rows if keep.all() else rows.filter(keep)


def _per_task(column: Array, what: str, tasks: pa.Array, task: np.ndarray) -> pa.Array:
    return (
        pa.nulls(len(tasks), pa.string()) if column.null_count == len(column) else per_task(column, what, tasks, task)
    )
