"""Apply one batch to a snapshot: read what the store holds on its tasks, decide them, and write the new segment."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import pyarrow as pa

from spark_lax import limits
from spark_lax.engines.base import Parts, RunCache, Table, united
from spark_lax.engines.memory import MemoryEngine
from spark_lax.engines.memory.parts import MemoryParts
from spark_lax.engines.tables import of_parts
from spark_lax.formats.rule import FairRule
from spark_lax.formats.store import SAMPLE, TABLES, no_rows
from spark_lax.formats.store_columns import columns_to_json
from spark_lax.formats.store_state import numbers_in, ranges_of
from spark_lax.steps import Steps
from spark_lax.store import fair_sums, segments
from spark_lax.store.erasure.rewrite import rewrite_store
from spark_lax.store.log.attempt import Attempt
from spark_lax.store.other_kinds.models import is_refit_due, read_models, write_models
from spark_lax.store.settings import StoreSettings
from spark_lax.store.snapshot import Snapshot
from spark_lax.store.update import sampling
from spark_lax.store.update.intake import range_of
from spark_lax.store.update.merge import LABEL_INPUTS, Merge
from spark_lax.store.update.relabel import BatchOutcome, Relabel, Tables
from spark_lax.store.update.replay import Replay
from spark_lax.store.update.request import BatchRequest
from spark_lax.votes.columns import Column


@dataclass(frozen=True)
class Batch:
    before: Snapshot
    settings: StoreSettings
    request: BatchRequest
    attempt: Attempt
    cache: RunCache
    steps: Steps
    # The rule that the store's `fair_sums` go by.
    summed_rule: FairRule | None

    def apply(self) -> BatchOutcome:
        """Writes the batch's tables into the attempt's folder. Nothing is committed yet."""
        outcome = BatchOutcome(self.before.state)
        tables: Tables = {}
        if self._may_change_tasks():
            with self.steps.step("merge", "Finding the stored votes on these tasks"):
                inputs, size = self._read_inputs()
            with self.steps.step("fit", f"Continuing from the stored counts with {self.settings.method}"):
                outcome, tables = self._relabel(inputs, size)
        if tables or self.request.erasure:
            with self.steps.step("write", "Writing the votes, the labels and the counts"):
                self._write(outcome, tables)
        return outcome

    def _may_change_tasks(self) -> bool:
        if self.request.intake.totals.size:
            return True
        return bool(self.before.segments) and (self.request.reads_all_tasks or bool(self.request.named_workers))

    @property
    def _refits_model(self) -> bool:
        """Whether a store whose answers are not one class fits its model to all votes again."""
        if self.settings.has_classes:
            return False
        return self.request.kind not in ("batch", "retract") or is_refit_due(
            self.before.state, self.request.intake.totals.size
        )

    @property
    def _reads_all_tasks(self) -> bool:
        return self.request.reads_all_tasks or self._refits_model

    def _read_inputs(self) -> tuple[Tables, int]:
        """The inputs of `Relabel.run`, and about how many rows they have."""
        before = self.before
        intake = self.request.intake
        inputs = {"batch": intake.rows}
        if intake.gold:
            inputs["gold"] = intake.gold
        if before.state.gold:
            inputs["waiting_gold"] = before.read("gold", [before.state.gold]).parts(no_rows("gold").column_names)
        if before.state.tallies and not self.request.decides_all:
            tallies = before.tallies()
            inputs["tallies"] = tallies.parts(tallies.names)
        if not before.segments:
            return inputs, intake.totals.size

        # A task's label row says which commit holds its votes, so most segments' votes are never opened.
        inputs["labels"], location = self._read_stored_labels()
        if location.votes_by_commit and self.settings.keep_votes:
            holders = sorted({before.segment_holding(commit) for commit in location.votes_by_commit})
            votes = before.read("votes", holders, task=(location.task_range[0], location.task_range[1]))
            if not self._reads_all_tasks:
                votes = before.engine.semi_join(votes, self._as_tasks(inputs["labels"]), location.votes)
            inputs["votes"] = votes.parts(votes.names)
        return inputs, intake.totals.size + location.votes

    def _read_stored_labels(self) -> tuple[Parts[pa.Table], "_VoteLocation"]:
        before = self.before
        totals = self.request.intake.totals
        if self._reads_all_tasks:
            labels = before.read("labels", before.segments)
        else:
            lowest, highest = totals.task_range or (None, None)
            labels = before.read("labels", before.segments, task=(lowest, highest))
            labels = before.engine.semi_join(labels, self._tasks_that_may_change(), totals.size or None)
        names = list(dict.fromkeys([*LABEL_INPUTS, *fair_sums.INPUTS])) if before.state.fairness else LABEL_INPUTS
        with_locations = labels.parts(names).map(lambda rows: (rows, _locate_votes(rows)))
        held, location = self.cache.persist_and_reduce(with_locations, _add_locations)
        return held, location or _add_locations([])

    def _tasks_that_may_change(self) -> Table:
        """Those of the batch and its gold; or, when workers are excluded or included, those that they voted on."""
        intake = self.request.intake
        rows = intake.rows.union(intake.gold) if intake.gold else intake.rows
        if self.request.named_workers and self.settings.keep_votes:
            was_barred = self.before.exclusions.is_barred
            is_barred = self.request.exclusions.is_barred
            votes = self.before.read("votes", self.before.segments).parts(["task", "worker"])
            rows = self.cache.persist(
                votes.map(lambda part: part.filter(was_barred(part["worker"]) != is_barred(part["worker"])))
            )
        return self._as_tasks(rows)

    def _as_tasks(self, rows: Parts[pa.Table]) -> Table:
        distinct = rows.map(lambda part: pa.table({"task": part["task"].unique()}))
        return of_parts(self.before.engine, [Column("task")], distinct)

    def _relabel(self, inputs: Tables, size: int) -> tuple[BatchOutcome, Tables]:
        relabel = self._make_relabel()
        engine = self.before.engine
        rows = size * self.settings.answer_kind.answers.size + self.before.state.tally_rows
        if engine.name == "memory" or rows > limits.ROWS_IN_ONE_PLACE:
            return relabel.run(engine, inputs, size, self.cache)
        # A small batch runs on the memory engine inside one Spark task, which saves some twenty jobs.
        pieces = united([parts.map(partial(_send_to_one_task, name)) for name, parts in inputs.items()])
        results = pieces.shuffle(1, partial(_relabel_in_one_task, relabel, list(inputs), size))
        outcomes, *tables = self.cache.persist_apart(results, 1 + len(TABLES))
        outcome = outcomes.reduce_sums(itemgetter(0)) or BatchOutcome(self.before.state)
        return outcome, {name: parts for name, parts in zip(TABLES, tables, strict=True) if name in outcome.table_names}

    def _make_relabel(self) -> Relabel:
        before = self.before
        request = self.request
        intake = request.intake
        # Only `update` applies the half-life.
        is_update = request.kind == "batch"
        replay = None
        if intake.feed:
            replay = Replay(intake.feed.mode, has_pre_images=intake.totals.pre_images > 0, seed=self.settings.seed)
        merge = Merge(
            settings=self.settings,
            age=before.state.age + 1 if is_update else before.state.age,
            exclusions_before=before.exclusions,
            exclusions=request.exclusions,
            decides_all=request.decides_all,
            keeps_other_votes=self._refits_model,
            replay=replay,
        )
        return Relabel(
            settings=self.settings,
            columns=intake.columns,
            state=before.state,
            commit=self.attempt.number,
            merge=merge,
            decay=self.settings.decay if is_update else 1.0,
            sample=self._read_sample(),
            rule=before.rule,
            summed_rule=self.summed_rule,
            models={} if self._refits_model else read_models(before),
        )

    def _read_sample(self) -> pa.Table | None:
        before = self.before
        if not self.settings.keep_votes or not self.settings.has_classes:
            return None
        if not before.segments or self.request.decides_all:
            return sampling.EMPTY
        if before.state.sample:
            sample = sampling.read_sample(before.folder(before.state.sample) / SAMPLE)
            if sample is not None:
                return sample
        # It was lost, or the store is of version 1.
        is_barred = before.exclusions.is_barred
        rows = self.cache.persist(segments.compact(before, before.segments))
        votes = rows.map(lambda shard: shard["votes"].filter(~is_barred(shard["votes"]["worker"])))
        return sampling.renew(sampling.EMPTY, votes.map(sampling.draw_lots), rows.map(itemgetter("labels")))

    def _write(self, outcome: BatchOutcome, tables: Tables) -> None:
        if "labels" in tables:
            outcome.state = replace(outcome.state, columns=columns_to_json(self.request.intake.columns))
        if self.request.erasure:
            tables = rewrite_store(self.request.erasure, self.before, self.attempt, outcome, tables, self.cache)
        elif "labels" in tables:
            tables = self._add_segment(outcome, tables)
        if outcome.sample is not None:
            sampling.write_sample(outcome.sample, self.attempt.folder / SAMPLE)
            outcome.state = replace(outcome.state, sample=self.attempt.number)

        engine = self.before.engine
        if outcome.models is not None:
            outcome.state = replace(outcome.state, model=self.attempt.number if outcome.models else None)
        if outcome.models:
            write_models(engine, self.attempt, outcome.models)
        typed_tables = [of_parts(engine, TABLES[name], parts) for name, parts in tables.items()]
        # Written one after the other, each would leave a cluster idle.
        with ThreadPoolExecutor(len(TABLES) if engine.name == "spark" else 1) as pool:
            list(pool.map(self.attempt.write, tables, typed_tables))

    def _add_segment(self, outcome: BatchOutcome, tables: Tables) -> Tables:
        """Lists the batch's segment in the state. Some earlier ones are compacted into it, so that they stay few."""
        before = self.before
        if self.request.decides_all:
            replaced = before.recent_segments
        else:
            replaced = segments.segments_to_merge(before)
            if replaced:
                rows = self.cache.persist(segments.compact(before, replaced, tables, outcome.counts.votes_to_decide))
                tables = tables | {name: rows.map(itemgetter(name)) for name in before.segment_tables}
        remaining = set(numbers_in(outcome.state.segments)).difference(replaced)
        outcome.state = replace(outcome.state, segments=ranges_of([*remaining, self.attempt.number]))
        return tables


def _send_to_one_task(name: str, rows: pa.Table) -> tuple[int, tuple[str, pa.Table]]:
    return 0, (name, rows)


def _relabel_in_one_task(
    relabel: Relabel, names: list[str], size: int, _: int, pieces: Iterator[tuple[str, pa.Table]]
) -> Iterator[tuple[int, Any]]:
    """Gives the outcome at the address 0, and the rows of each of TABLES at the addresses after it."""
    engine = MemoryEngine()
    rows_by_name: dict[str, list[pa.Table]] = {name: [] for name in names}
    for name, rows in pieces:
        rows_by_name[name].append(rows)
    inputs = {name: engine.parts(rows) for name, rows in rows_by_name.items()}
    outcome, tables = relabel.run(engine, inputs, size, engine.cache())
    yield 0, outcome
    for name, parts in tables.items():
        assert isinstance(parts, MemoryParts)
        for rows in parts.run():
            yield 1 + list(TABLES).index(name), rows


class _VoteLocation(NamedTuple):
    """Where the stored votes on a batch's tasks are."""

    # At most one number for each batch.
    votes_by_commit: Counter[int]
    task_range: list[str]

    @property
    def votes(self) -> int:
        return self.votes_by_commit.total()


def _locate_votes(labels: pa.Table) -> _VoteLocation:
    sums = labels.group_by("commit").aggregate([("votes", "sum"), ("task", "count")]).to_pylist()
    # A task with no label has no count of votes, but may have votes that do not count.
    votes = Counter({row["commit"]: max(row["votes_sum"] or 0, row["task_count"]) for row in sums})
    return _VoteLocation(votes, range_of(labels["task"]))


def _add_locations(parts: list[_VoteLocation]) -> _VoteLocation:
    ends = pa.array([task for part in parts for task in part.task_range], pa.string())
    return _VoteLocation(sum((part.votes_by_commit for part in parts), Counter()), range_of(ends))
