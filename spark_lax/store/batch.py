"""Apply one batch to a snapshot: write its segment and the new tallies into an attempt's folder."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_lax import limits
from spark_lax.answers.single import too_many_classes
from spark_lax.core.counts import WorkerCounts
from spark_lax.core.shard import Shard, Vocabulary
from spark_lax.engines.files import Location
from spark_lax.engines.spark.cache import SparkCache
from spark_lax.engines.spark.frames import spark_type
from spark_lax.engines.tables import Computed
from spark_lax.errors import InputError
from spark_lax.fitting import method_limits
from spark_lax.fitting.fitted import Fitted, decided_labels
from spark_lax.fitting.sharding import Sharding
from spark_lax.formats.store import SCHEMAS, numbers_in, ranges_of
from spark_lax.methods.base import Method
from spark_lax.methods.la_onepass import LaOnePass
from spark_lax.steps import Steps
from spark_lax.store import tally_book
from spark_lax.store.intake import Intake
from spark_lax.store.merging import merged_votes, stored_for, with_task_facts
from spark_lax.store.settings import StoreSettings
from spark_lax.store.snapshot import Snapshot
from spark_lax.tables.labels import typed_classes
from spark_lax.votes.columns import Column, VoteColumns
from spark_lax.votes.repeats import REPEAT
from spark_lax.votes.rows import VoteRows


@dataclass
class Batch:
    before: Snapshot
    settings: StoreSettings
    intake: Intake
    folder: Location
    cache: SparkCache
    steps: Steps

    def __post_init__(self) -> None:
        self.number = self.before.number + 1
        self.state = self.before.state
        rejected = self.intake.rejected
        self.summary: dict[str, Any] = {
            "method": self.settings.method,
            "engine": self.before.engine.name,
            "rows_in": self.intake.votes + rejected.total(),
            "votes_counted": 0,
            "votes_changed": 0,
            "votes_already_stored": 0,
            "rows_rejected": rejected.total(),
            "rejected_by_reason": dict(sorted(rejected.items())),
            "tasks": 0,
            "new_tasks": 0,
            "krippendorff_alpha": None,
            "agreement_dropped": [],
            "notes": [],
            "warnings": [],
        }

    def apply(self) -> None:
        """Leaves `state` and `summary` as the manifest should hold them."""
        if not self.intake.votes:
            return
        with self.steps.step("merge", "Merging the batch with the stored votes"):
            earlier = self._write_votes()
        if not self._votes_to_decide:
            return
        with self.steps.step("fit", f"Continuing from the stored counts with {self.settings.method}"):
            kept = self._kept_tallies(earlier)
            fitted = self._fit(kept)
        with self.steps.step("write", "Writing the labels and the counts"):
            self._write_labels(fitted)
            self._write_tallies(fitted, kept)

    def _write_votes(self) -> DataFrame | None:
        """Writes all votes of the tasks that change. Returns those tasks' stored votes, if there are any."""
        before, keeps = self.before, self.settings.keep_votes
        known, segments = stored_for(self.intake, before, self.cache)
        stored = before.read("votes", segments).join(known, ["task", "commit"], "inner") if keeps and segments else None
        stored = stored and self.cache.hold_frame(stored)
        merged = self.cache.hold_frame(with_task_facts(merged_votes(self.intake.usable, stored, self.settings.seed)))
        self._count(merged)
        if not self._votes_to_decide:
            return None
        changed = merged.where("task_changed")
        self._known_tasks = known.join(changed, "task", "left_semi").count() if segments else 0
        self._votes = changed.select("task", "worker", "label", "time", "group", "gold")
        if keeps:
            self._write("votes", self._votes.withColumn("commit", F.lit(self.number)))
        return stored and stored.join(changed, "task", "left_semi")

    def _count(self, merged: DataFrame) -> None:
        offered = F.col("rows") > 0
        conflicts = [
            F.min(F.when(F.col(name) != F.col(f"other_{name}"), F.array("task", f"other_{name}", name)))
            for name in ("group", "gold")
        ]
        pairs, counted, replaced, decided, *clashes = merged.agg(
            F.count_if(offered),
            F.count_if(offered & F.col("changed")),
            F.count_if(F.col("changed") & F.col("was_stored")),
            F.count_if("task_changed"),
            *conflicts,
        ).take(1)[0]
        for what, clash in zip(("group", "gold label"), clashes, strict=True):
            if clash:
                raise InputError(
                    f"Task '{clash[0]}' has two {what}s, '{clash[1]}' and '{clash[2]}'. Give each task one {what}."
                )
        rejected = self.intake.rejected + Counter({REPEAT: self.intake.votes - pairs})
        self._votes_to_decide = decided
        self.summary |= {
            "votes_counted": counted,
            "votes_changed": replaced,
            "votes_already_stored": pairs - counted,
            "rows_rejected": rejected.total(),
            "rejected_by_reason": dict(sorted(rejected.items())),
        }

    def _kept_tallies(self, earlier: DataFrame | None) -> DataFrame:
        """The stored tallies, faded by one batch, and without the tasks that are decided again."""
        share = self.settings.kept_per_batch
        kept = self.before.tallies().withColumn("weight", tally_book.gridded(F.col("weight") * share))
        if earlier is None:
            return kept
        return self.cache.hold_frame(
            tally_book.summed(kept, tally_book.taken_back(earlier, share, self.state["age"] + 1))
        )

    def _fit(self, kept: DataFrame) -> Fitted:
        method, columns, engine = self.settings.aggregator, self.intake.columns, self.before.engine
        roles = {role: Column(role, pa.int64() if role == "time" else pa.string()) for role in [*columns.roles, "gold"]}
        # The label keeps the user's name, for messages.
        name = "label" if columns.label.name.lower() in self._votes.columns else columns.label.name
        rows = self._votes.withColumnRenamed("label", name)
        as_text = VoteColumns(**roles | {"label": Column(name)})
        sharding = Sharding([method], self.settings.shards, self.settings.seed)
        shards = sharding.run(
            engine.table(rows, "votes"), VoteRows(as_text), None, self.cache, Vocabulary(tuple(self.state["classes"]))
        )
        if shards.vocabulary.class_count > limits.MAX_CLASSES:
            raise too_many_classes(list(shards.vocabulary.classes))
        if method.iterates and self.state["workers"] > shards.driver_limit:
            raise method_limits.too_large(method, shards.vocabulary)
        typed_classes(shards.vocabulary.classes, columns.label)
        prior = (
            tally_book.counts_from(engine, kept, method, shards.vocabulary, self.cache)
            if self.state["tallies"]
            else None
        )
        prior = tally_book.per_task(prior, sum(self.state["votes_by_class"].values()) / max(self.state["tasks"], 1))
        return Fitted.of(shards, as_text, [method], prior, judged=False)

    def _write_labels(self, fitted: Fitted) -> None:
        method = fitted.solution.method
        counter, classes, engine = _counter(method), pa.array(fitted.shards.vocabulary.classes), self.before.engine
        labels = engine.frame(fitted.labels())
        if counter == method:
            labels = labels.withColumn("counted", F.col("label"))
        else:

            def counted(shard: Shard, known: WorkerCounts) -> pa.Table:
                return pa.table({"task": shard.tasks, "counted": classes.take(decided_labels(counter, shard, known))})

            rows = fitted.shards.map_shards(counted, counter.counts_for_deciding(fitted.solution.fit))
            labels = labels.join(
                engine.frame(Computed(engine, [Column("task"), Column("counted")], lambda _: rows)), "task", "inner"
            )
        stamps = {"age": F.lit(self.state["age"] + 1), "commit": F.lit(self.number)}
        self._write("labels", labels.withColumns(stamps | ({} if fitted.columns.group else {"group": F.lit(None)})))

    def _write_tallies(self, fitted: Fitted, kept: DataFrame) -> None:
        added = self.before.engine.frame(fitted.tallies(_counter(fitted.solution.method)))
        added = self.cache.hold_frame(added.withColumn("weight", F.col("votes").cast("double")))
        tallies = self._write("tallies", tally_book.summed(kept, added))
        by_class = tallies.groupBy("answer").agg(F.sum("votes")).collect()  # One row a class.
        run = fitted.summary()
        new_tasks = run["tasks"] - self._known_tasks
        self.summary |= {
            name: run[name] for name in ("tasks", "gold_tasks", "krippendorff_alpha", "shards", "warnings")
        }
        self.summary["new_tasks"] = new_tasks
        if self.state["tallies"]:
            self.summary["agreement_dropped"] = tally_book.sharp_drops(kept, added)
        self.state |= {
            "segments": ranges_of([*numbers_in(self.state["segments"]), self.number]),
            "tallies": self.number,
            "columns": {
                role: T.StructField(each.name, spark_type(each)).jsonValue()
                for role, each in self.intake.columns.roles.items()
            },
            "classes": run["classes"],
            "votes_by_class": dict(sorted(map(tuple, by_class))),
            "tasks": self.state["tasks"] + new_tasks,
            "workers": run["workers"],
            "age": self.state["age"] + 1,
        }

    def _write(self, table: str, rows: DataFrame) -> DataFrame:
        folder, reader = self.folder / table, self.before.engine.session.read.schema(SCHEMAS[table])
        fields = self.before.read(table, []).schema
        rows.select(*(F.col(field.name).cast(field.dataType) for field in fields)).hint("rebalance").write.parquet(
            folder.uri
        )
        return reader.parquet(folder.pattern)


def _counter(method: Method) -> Method:
    """Whose labels the counts follow. As in the paper, those of la-twopass follow its scan."""
    return LaOnePass(**method.settings) if isinstance(method, LaOnePass) else method
