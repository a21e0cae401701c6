"""Apply one batch to a snapshot: write its segment and the new tallies into an attempt's folder."""

from collections import Counter
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax import limits
from spark_lax.answers.single import too_many_classes
from spark_lax.core.arrays import positions
from spark_lax.core.counts import Counts, SummedCounts, WorkerCounts
from spark_lax.core.exact import on_grid
from spark_lax.core.probabilities import Calibration
from spark_lax.core.shard import Shard, Vocabulary
from spark_lax.core.tallies import tally_rows
from spark_lax.engines import distributed_counts as distributed
from spark_lax.engines.base import Parts, RunCache
from spark_lax.engines.grouping import Sides, grouped, shards_for
from spark_lax.engines.tables import Computed, Derived
from spark_lax.fitting import method_limits
from spark_lax.fitting.checks import failures_counted
from spark_lax.fitting.fitted import Fitted, decided_labels
from spark_lax.fitting.sharding import Sharding
from spark_lax.fitting.shards import VoteShards
from spark_lax.formats.shapes import CALIBRATION
from spark_lax.formats.store import TABLES, no_rows, numbers_in, ranges_of
from spark_lax.methods.base import Method
from spark_lax.methods.calibrating import Evidence
from spark_lax.methods.la_onepass import LaOnePass
from spark_lax.methods.solving import Request
from spark_lax.steps import Steps
from spark_lax.store import tally_book
from spark_lax.store.attempt import Attempt
from spark_lax.store.intake import Intake
from spark_lax.store.merging import KNOWN, Merge, Merged
from spark_lax.store.settings import StoreSettings
from spark_lax.store.snapshot import Snapshot, stored_columns
from spark_lax.tables.labels import typed_classes
from spark_lax.votes.columns import Column, VoteColumns
from spark_lax.votes.repeats import REPEAT
from spark_lax.votes.rows import VoteRows
from spark_lax.wording import counted


@dataclass
class Batch:
    before: Snapshot
    settings: StoreSettings
    intake: Intake
    attempt: Attempt
    cache: RunCache
    steps: Steps

    def __post_init__(self) -> None:
        self.engine, self.state, self._counts = self.before.engine, self.before.state, Counter[str]()
        self._run: dict[str, Any] = {"tasks": 0, "krippendorff_alpha": None, "agreement_dropped": [], "warnings": []}

    def apply(self) -> None:
        """Leaves `state` as the manifest should hold it."""
        if not self.intake.size:
            return
        with self.steps.step("merge", "Merging the batch with the stored votes"):
            merged = self._merged()
            self._counts = merged.map(lambda each: each.counts).total(lambda parts: sum(parts, Counter())) or Counter()
        if self.intake.gold or self._counts["waiting_used"] or self._counts["emptied"]:
            self.state["gold"] = self.attempt.number if self._counts["waiting"] else None
            if self.state["gold"]:
                self._write("gold", merged.map(lambda each: each.waiting))
        if not self.changes_labels:
            return
        with self.steps.step("fit", f"Continuing from the stored counts with {self.settings.method}"):
            kept = self._kept_tallies(merged)
            fitted = self._fit(merged.map(lambda each: each.votes), kept) if self._counts["to_decide"] else None
        with self.steps.step("write", "Writing the votes, the labels and the counts"):
            self._write_segment(merged, fitted, kept)

    @property
    def changes_labels(self) -> bool:
        return bool(self._counts["to_decide"] or self._counts["emptied"])

    @property
    def summary(self) -> dict[str, Any]:
        counts, intake, warnings = self._counts, self.intake, list(self._run["warnings"])
        rejected = intake.seen.rejected + Counter({REPEAT: intake.votes - counts["pairs"]})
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
            **self._run,
            "warnings": warnings,
        }

    def _merged(self) -> Parts[Merged]:
        before, intake, size = self.before, self.intake, self.intake.size
        sides = {"batch": intake.rows, "gold": intake.gold}
        if self.state["gold"]:
            sides["waiting"] = before.read("gold", [self.state["gold"]]).parts(["task", "gold"])
        if before.segments:
            named = intake.rows.union(intake.gold) if intake.gold else intake.rows
            distinct = named.map(lambda rows: pa.table({"task": rows["task"].unique()}))
            tasks = Computed(self.engine, [Column("task")], lambda _: distinct)
            labels = self.engine.among(before.read("labels", before.segments), tasks, size)
            sides["known"] = known = self.cache.hold(labels.parts([*KNOWN, "votes"]))
            # Stored votes by commit: at most one number a batch.
            votes = known.map(_votes_by_commit).total(lambda parts: sum(parts, Counter()))
            if votes and self.settings.keep_votes:
                stored = before.read("votes", sorted(set(map(before.segment_holding, votes))))
                sides["stored"] = self.engine.among(stored, tasks, size).parts(stored.names)
                size += votes.total()
        merge = Merge(self.settings.seed, self.settings.kept_per_batch, self.state["age"] + 1)
        return self.cache.hold(grouped("task", shards_for(size), 0, limits.MAX_SHARD_ROWS, **sides).map(merge))

    def _kept_tallies(self, merged: Parts[Merged]) -> Parts[pa.Table] | None:
        """The stored tallies, faded by one batch, and without the tasks that are decided again."""
        if sum(self.state["votes_by_class"].values()) <= self._counts["taken_back"]:
            return None
        stored = self.before.tallies()
        sides = grouped(
            "worker",
            tally_book.shards_of_tallies(self.state),
            kept=stored.parts(stored.names).map(partial(tally_book.faded, self.settings.kept_per_batch)),
            taken_back=merged.map(lambda each: each.taken_back) if self._counts["taken_back"] else None,
        )
        return self.cache.hold(sides.flat_map(lambda each: filter(len, [tally_book.summed(*each[1].values())])))

    def _fit(self, votes: Parts[pa.Table], kept: Parts[pa.Table] | None) -> Fitted:
        method, columns = self.settings.aggregator, self.intake.columns
        made = {each.name: each for each in TABLES["votes"] if each.name in (*columns.roles, "gold")}
        # The label keeps the user's name, for messages.
        name = "label" if columns.label.name.lower() in made else columns.label.name
        rows = Computed(self.engine, list(made.values()), lambda _: votes, self._counts["to_decide"])
        table = Derived(rows, {name if each == "label" else each: each for each in made})
        as_text = VoteColumns(**made | {"label": Column(name)})
        shards = Sharding([method], self.settings.shards, self.settings.seed).run(
            table, VoteRows(as_text), None, self.cache, Vocabulary(tuple(self.state["classes"]))
        )
        if shards.vocabulary.class_count > limits.MAX_CLASSES:
            raise too_many_classes(list(shards.vocabulary.classes))
        if method.iterates and self.state["workers"] > shards.driver_limit:
            raise method_limits.too_large(method, shards.vocabulary)
        typed_classes(shards.vocabulary.classes, columns.label)
        request = Request([method], self._prior(kept, shards) if kept else None, is_batch=True)
        if stored := self.state["calibration"]:
            start = Calibration(*(stored["start"][name] for name in CALIBRATION))
            request = replace(request, earlier=Evidence(start, np.array(stored["loss"], float)))
        fitted = Fitted.of(shards, as_text, request)
        if evidence := fitted.solution.evidence:
            self.state["calibration"] = {"start": asdict(evidence.start), "loss": evidence.loss.tolist()}
        return fitted

    def _prior(self, kept: Parts[pa.Table], shards: VoteShards) -> SummedCounts:
        workers = self.state["workers"]
        if not self.settings.aggregator.has_confusion:
            return distributed.summed(kept.map(tally_book.agreement_counts), workers, shards.driver_limit, self.cache)
        counts = distributed.summed(kept.map(partial(tally_book.confusion_counts, shards.vocabulary)), 0, 0, None)
        assert isinstance(counts, Counts)
        votes_per_task = sum(self.state["votes_by_class"].values()) / max(self.state["tasks"], 1)
        return replace(counts, totals=counts.totals | {"classes": on_grid(counts.totals["classes"] / votes_per_task)})

    def _write_segment(self, merged: Parts[Merged], fitted: Fitted | None, kept: Parts[pa.Table] | None) -> None:
        stamps, added = {"age": self.state["age"] + 1, "commit": self.attempt.number}, None
        if self.settings.keep_votes:
            self._write("votes", merged.map(lambda each: _filled("votes", stamps, each.votes)))
        # A task that has lost its votes gets a row with no label.
        sides = {
            "emptied": merged.map(lambda each: pa.table({"task": each.emptied})) if self._counts["emptied"] else None
        }
        if fitted:
            counter, labels, run = _counter(fitted.solution.method), fitted.labels(), fitted.summary()
            given = counter.counts_for_deciding(fitted.solution.fit)
            tallied = self.cache.hold(fitted.shards.map_shards(partial(_tallied, counter), given))
            sides |= {"labels": labels.parts(labels.names), "counted": tallied.map(lambda each: each[0])}
            added = tallied.map(lambda each: each[1])
            self._run |= {
                name: run[name]
                for name in ("tasks", "gold_tasks", "krippendorff_alpha", "shards", "calibration", "warnings")
            }
            self.state |= {"classes": run["classes"], "has_gold": self.state["has_gold"] or run["gold_tasks"] > 0}
            self._run["warnings"] += failures_counted(fitted.shards.summary) if self.settings.abstain is None else []
            self.state["columns"] = stored_columns(self.intake.columns)
        label_rows = grouped("task", shards_for(self._run["tasks"]), 0, None, **sides)
        self._write("labels", label_rows.flat_map(partial(_label_rows, stamps)))
        outline = self._write_tallies(kept, added)
        self._run["agreement_dropped"] = outline.drops
        self.state |= {
            "segments": ranges_of([*numbers_in(self.state["segments"]), self.attempt.number]),
            "tallies": self.attempt.number if outline.workers else None,
            "votes_by_class": dict(sorted(outline.votes_by_class.items())),
            "tasks": self.state["tasks"] + self._counts["new_tasks"] - self._counts["emptied"],
            "workers": outline.workers,
            "age": stamps["age"],
        }

    def _write_tallies(self, kept: Parts[pa.Table] | None, added: Parts[pa.Table] | None) -> tally_book.Outline:
        if kept is None and added is None:
            return tally_book.add_outlines([])
        shards = tally_book.shards_of_tallies(self.state, self._counts["to_decide"])
        tallies = self.cache.hold(grouped("worker", shards, kept=kept, added=added).map(_with_batch))
        self._write("tallies", tallies.map(lambda each: each[0]))
        return tallies.map(lambda each: each[1]).total(tally_book.add_outlines) or tally_book.add_outlines([])

    def _write(self, table: str, rows: Parts[pa.Table]) -> None:
        self.attempt.write(table, Computed(self.engine, TABLES[table], lambda _: rows))


def _counter(method: Method) -> Method:
    """Whose labels the counts follow. As in the paper, those of la-twopass follow its scan."""
    return LaOnePass(**method.settings) if isinstance(method, LaOnePass) else method


def _votes_by_commit(labels: pa.Table) -> Counter[int]:
    sums = labels.group_by("commit").aggregate([("votes", "sum")]).to_pylist()
    return Counter({row["commit"]: row["votes_sum"] or 0 for row in sums})


def _tallied(counter: Method, shard: Shard, known: WorkerCounts) -> tuple[pa.Table, pa.Table]:
    label = decided_labels(counter, shard, known)
    labels = pa.table({"task": shard.tasks, "counted": pa.array(shard.vocabulary.classes).take(label)})
    return labels, tally_rows(shard, label, np.ones(len(label)))


def _with_batch(group: tuple[int, Sides]) -> tuple[pa.Table, tally_book.Outline]:
    return tally_book.with_batch(*(group[1].get(name, no_rows("tallies")) for name in ("kept", "added")))


def _label_rows(stamps: dict[str, int], group: tuple[int, Sides]) -> list[pa.Table]:
    sides = group[1]
    rows = [sides["emptied"]] if "emptied" in sides else []
    if "labels" in sides:
        at = positions(sides["labels"]["task"], sides["counted"]["task"])
        rows.append(sides["labels"].append_column("counted", sides["counted"]["counted"].take(at)))
    return [_filled("labels", stamps, each) for each in rows]


def _filled(table: str, stamps: dict[str, int], rows: pa.Table) -> pa.Table:
    """With every column of the table: a stamp, or else null."""

    def missing(column: Column) -> pa.Array:
        is_stamp = column.name in stamps
        return pa.repeat(stamps[column.name], len(rows)) if is_stamp else pa.nulls(len(rows), column.type)

    return pa.table({c.name: rows[c.name] if c.name in rows.column_names else missing(c) for c in TABLES[table]})
