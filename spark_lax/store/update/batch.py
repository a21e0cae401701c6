"""Apply one batch to a snapshot: read what the store holds on its tasks, and write its segment into an attempt."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_lax import limits
from spark_lax.engines.base import RunCache, Table, united
from spark_lax.engines.memory import MemoryEngine
from spark_lax.engines.memory.parts import MemoryParts
from spark_lax.engines.tables import Computed, of_parts
from spark_lax.formats.store import SAMPLE, TABLES, numbers_in, ranges_of
from spark_lax.steps import Steps
from spark_lax.store import fair_sums, segments
from spark_lax.store.erasure import erased_tables
from spark_lax.store.exclusions import Roster
from spark_lax.store.log.attempt import Attempt
from spark_lax.store.settings import StoreSettings
from spark_lax.store.snapshot import Snapshot, stored_columns
from spark_lax.store.update import sampling
from spark_lax.store.update.fair_refit import read_followed
from spark_lax.store.update.intake import Intake
from spark_lax.store.update.merge import KNOWN, Merge
from spark_lax.store.update.relabel import Deciding, Inputs, Outcome
from spark_lax.votes.columns import Column
from spark_lax.votes.counting import EXCLUDED
from spark_lax.votes.repeats import REPEAT
from spark_lax.wording import counted


@dataclass
class Batch:
    before: Snapshot
    settings: StoreSettings
    intake: Intake
    attempt: Attempt
    cache: RunCache
    steps: Steps
    # The workers who are left out from now on.
    roster: Roster

    def __post_init__(self) -> None:
        self.engine, self.kind = self.before.engine, self.attempt.manifest["kind"]
        self.outcome, self.followed = Outcome(self.before.state), read_followed(self.before)

    def apply(self) -> None:
        """Leaves the outcome's state as the manifest should hold it."""
        if not self.intake.size and (self.kind == "batch" or not self.before.segments):
            return
        with self.steps.step("merge", "Finding the stored votes on these tasks"):
            inputs, size = self._inputs()
        with self.steps.step("fit", f"Continuing from the stored counts with {self.settings.method}"):
            self.outcome, tables = self._decided(inputs, size)
        with self.steps.step("write", "Writing the votes, the labels and the counts"):
            self._write(tables)

    @property
    def changes_labels(self) -> bool:
        return "labels" in self.outcome.tables

    @property
    def summary(self) -> dict[str, Any]:
        counts, run, intake = self.outcome.counts, self.outcome.run, self.intake
        repeats, warnings = intake.votes - counts["excluded"] - counts["pairs"], list(run["warnings"])
        rejected = intake.seen.rejected + Counter({REPEAT: repeats, EXCLUDED: counts["excluded"]})
        if intake.gold and counts["waiting"]:
            warnings.append(
                f"{counted(counts['waiting'], 'gold task')} had no vote. Their gold is kept for when one comes; "
                "check that the gold table spells its tasks as the votes do."
            )
        if intake.seen.sums["withdrawn"] and not self.settings.keep_votes:
            warnings.append("This store keeps no votes, so rows that were rejected later cannot take any back.")
        return {
            "method": self.settings.method,
            "engine": self.engine.name,
            "rows_in": intake.votes + intake.seen.rejected.total(),
            "votes_counted": counts["counted"],
            "votes_changed": counts["changed"],
            "votes_withdrawn": counts["withdrawn"],
            "votes_already_stored": counts["pairs"] - counts["counted"],
            "rows_rejected": rejected.total(),
            "rejected_by_reason": dict(sorted(rejected.items())),
            "new_tasks": counts["new_tasks"],
            "labels_changed": counts["relabelled"],
            "labels_removed": counts["emptied"],
            "refresh_would_change": None,
            **run,
            "warnings": warnings,
        }

    def _inputs(self) -> tuple[Inputs, int]:
        before, intake, state, size = self.before, self.intake, self.before.state, self.intake.size
        inputs = {"batch": intake.rows} | ({"gold": intake.gold} if intake.gold else {})
        if state["gold"]:
            inputs["waiting"] = before.read("gold", [state["gold"]]).parts(["task", "gold"])
        if state["tallies"] and self.kind != "refresh":
            inputs["tallies"] = (tallies := before.tallies()).parts(tallies.names)
        if not before.segments:
            return inputs, size
        tasks, span = self._tasks(), {"task": tuple(intake.seen.span)} if intake.seen.span else {}
        labels = before.read("labels", before.segments, **span)  # type: ignore[arg-type]
        labels = self.engine.among(labels, tasks, size or None) if tasks else labels
        names = list(dict.fromkeys([*KNOWN, *fair_sums.INPUTS * bool(state["fairness"])]))
        known, found = self.cache.hold_and_total(
            labels.parts(names).map(lambda rows: (rows, _found_in(rows))), _add_found
        )
        inputs["known"] = known
        if found and found[0] and self.settings.keep_votes:
            holding = sorted({before.segment_holding(commit) for commit in found[0]})
            stored = before.read("votes", holding, task=found[1])
            if tasks:
                old = Computed(self.engine, [Column("task")], lambda _: known)
                stored = self.engine.among(stored, old, found[0].total())
            inputs["stored"], size = stored.parts(stored.names), size + found[0].total()
        return inputs, size

    def _tasks(self) -> Table | None:
        """Those that may change; None for all."""
        if self.kind == "refresh":
            return None
        named = self.intake.rows.union(self.intake.gold) if self.intake.gold else self.intake.rows
        if self.kind != "batch" and self.settings.keep_votes:
            earlier, later = Roster.of(self.before.manifest), self.roster
            votes = self.before.read("votes", self.before.segments).parts(["task", "worker"])
            named = votes.map(lambda rows: rows.filter(earlier.bars(rows["worker"]) != later.bars(rows["worker"])))
            named = self.cache.hold(named)
        distinct = named.map(lambda rows: pa.table({"task": rows["task"].unique()}))
        return Computed(self.engine, [Column("task")], lambda _: distinct)

    def _decided(self, inputs: Inputs, size: int) -> tuple[Outcome, Inputs]:
        before, settings, state, is_batch = self.before, self.settings, self.before.state, self.kind == "batch"
        rosters = replace(Roster.of(before.manifest), has_questions=self.roster.has_questions), self.roster
        # Only a night makes the counts a night older.
        fade, age = (settings.kept_per_batch, 1) if is_batch else (1.0, 0)
        merge = Merge(settings.seed, settings.kept_per_batch, state["age"] + age, rosters, self.kind == "refresh")
        rules = before.rule, self.followed and self.followed.rule
        deciding = Deciding(
            settings, self.intake.columns, state, self.attempt.number, merge, fade, self._sample(), *rules
        )
        tallies = min(sum(state["votes_by_class"].values()), state["workers"] * len(state["classes"]) ** 2)
        if self.engine.name == "memory" or size + tallies > limits.ROWS_IN_ONE_PLACE:
            return deciding.run(self.engine, inputs, size, self.cache)
        pieces = united([parts.map(partial(_addressed, name)) for name, parts in inputs.items()])
        made = pieces.shard(1, partial(_in_one_place, deciding, list(inputs), size))
        outcomes, *tables = self.cache.hold_apart(made, 1 + len(TABLES))
        outcome = outcomes.total_of_sums(itemgetter(0)) or Outcome(state)
        return outcome, {name: parts for name, parts in zip(TABLES, tables, strict=True) if name in outcome.tables}

    def _sample(self) -> pa.Table | None:
        before, number = self.before, self.before.state["sample"]
        if not self.settings.keep_votes:
            return None
        if not before.segments or self.kind == "refresh":
            return sampling.EMPTY
        if number and (sample := sampling.read_sample(before.folder(number) / SAMPLE)) is not None:
            return sample
        rows, roster = self.cache.hold(segments.compacted(before, before.segments, {})), Roster.of(before.manifest)
        votes = rows.map(lambda each: each["votes"].filter(~roster.bars(each["votes"]["worker"])))
        return sampling.renewed(sampling.EMPTY, votes, rows.map(itemgetter("labels")))

    def _write(self, tables: Inputs) -> None:
        before, state, number = self.before, self.outcome.state, self.attempt.number
        if self.changes_labels:
            earlier = (
                before.own_segments
                if self.kind == "refresh"
                else []
                if self.kind == "erase"
                else segments.to_take_in(before)
            )
            if earlier and self.kind != "refresh":
                rows = self.cache.hold(segments.compacted(before, earlier, tables, self.outcome.counts["to_decide"]))
                tables = tables | {name: rows.map(itemgetter(name)) for name in segments.tables_of(before)}
            state["segments"] = ranges_of([*(set(numbers_in(state["segments"])) - set(earlier)), number])
            state["columns"] = stored_columns(self.intake.columns)
        if self.kind == "erase":
            tables = erased_tables(before, tables, self.roster, self.outcome, number, self.cache)
        if self.outcome.sample is not None:
            sampling.write_sample(self.outcome.sample, self.attempt.folder / SAMPLE)
            state["sample"] = number
        made = {name: of_parts(self.engine, TABLES[name], rows) for name, rows in tables.items()}
        # One after the other, each would leave a cluster idle.
        with ThreadPoolExecutor(len(TABLES) if self.engine.name == "spark" else 1) as pool:
            list(pool.map(self.attempt.write, made, made.values()))


def _addressed(name: str, rows: pa.Table) -> tuple[int, tuple[str, pa.Table]]:
    return 0, (name, rows)


def _in_one_place(
    deciding: Deciding, names: list[str], size: int, _: int, arrived: Iterator[tuple[str, pa.Table]]
) -> Iterator[tuple[int, Any]]:
    """On the memory engine, inside one Spark task, which saves some twenty jobs."""
    engine, pieces = MemoryEngine(), list(arrived)
    inputs = {name: engine.parts([rows for own, rows in pieces if own == name]) for name in names}
    outcome, tables = deciding.run(engine, inputs, size, engine.cache())
    yield 0, outcome
    for name, parts in tables.items():
        assert isinstance(parts, MemoryParts)
        yield from ((1 + list(TABLES).index(name), rows) for rows in parts.run())


_Found = tuple[Counter[int], Any]


def _found_in(labels: pa.Table) -> _Found:
    """Stored votes by commit, which is at most one number a batch; and the lowest and the highest task."""
    sums = labels.group_by("commit").aggregate([("votes", "sum"), ("task", "count")]).to_pylist()
    votes = Counter({row["commit"]: max(row["votes_sum"] or 0, row["task_count"]) for row in sums})
    return votes, tuple(pc.min_max(labels["task"]).as_py().values()) if len(labels) else ()


def _add_found(parts: list[_Found]) -> _Found:
    ends = [end for _, span in parts for end in span]
    return sum((votes for votes, _ in parts), Counter()), (min(ends), max(ends)) if ends else ()
